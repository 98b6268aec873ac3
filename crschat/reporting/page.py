"""A report as one HTML page that needs no other file. Every value is escaped."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from crschat.reporting import charts, strips
from crschat.reporting.sections import Report


def templates(*packages: str) -> Environment:
    """The shared templates, and those of some other packages."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in ("crschat.reporting", *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def to_html(report: Report) -> str:
    page = templates().get_template("report.html")
    return page.render(report=report, lay_out_strips=strips.lay_out, lay_out_chart=charts.lay_out)
