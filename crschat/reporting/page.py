"""A report as one HTML page that needs no other file."""

from crschat.reporting import charts, strips
from crschat.reporting.markup import templates
from crschat.reporting.sections import Report


def to_html(report: Report) -> str:
    page = templates().get_template("report.html")
    return page.render(report=report, lay_out_strips=strips.lay_out, lay_out_chart=charts.lay_out)
