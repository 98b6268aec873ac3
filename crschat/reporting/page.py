"""A report as one HTML page that needs no other file, and its figures as files for a paper."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup, escape

from crschat.files import replacing
from crschat.reporting.charts import Chart
from crschat.reporting.drawing import Drawable, draw
from crschat.reporting.markup import templates
from crschat.reporting.sections import Report, Section

FORMS = ("pdf", "svg")


class Plot(NamedTuple):
    title: str
    file: str
    what: Drawable


def to_html(report: Report) -> str:
    def drawn(plot: Plot) -> dict[str, object]:
        (svg,) = draw(plot.what, note=report.stamp)
        text = svg.decode()
        # Several drawings share the page, so each needs ids of its own.
        text = re.sub(r"<[^>]+>", lambda tag: _with_own_ids(tag[0], plot.file), text)
        described = f'<svg role="img" aria-label="{escape(plot.title)}" '
        return {
            **plot._asdict(),
            "svg": Markup(described + text.split("<svg ", 1)[1]),
            "download": b64encode(svg).decode(),
            "chart": plot.what if isinstance(plot.what, Chart) else None,
        }

    sections = [(section, [*map(drawn, plots)]) for section, plots in _plots(report)]
    return templates().get_template("report.html").render(report=report, sections=sections)


def write_figures(report: Report, folder: Path) -> list[Path]:
    paths = []
    for plot in (plot for _, plots in _plots(report) for plot in plots):
        for form, content in zip(FORMS, draw(plot.what, FORMS, report.stamp), strict=True):
            paths.append(folder / f"{plot.file}.{form}")
            with replacing(paths[-1]) as draft:
                draft.write_bytes(content)
    return paths


def _plots(report: Report) -> Iterator[tuple[Section, list[Plot]]]:
    taken: Counter[str] = Counter()

    def plot(section: Section, title: str, what: Drawable) -> Plot:
        words = re.findall(r"\w+", " ".join(dict.fromkeys([section.title, title])).lower())
        file = "-".join(words)[:60] or "figure"
        taken[file] += 1
        file += f"-{taken[file]}" * (taken[file] > 1)
        return Plot(title, file, what)

    for section in report.sections:
        titled: list[tuple[str, Drawable]] = [(each.name, each) for each in section.strips]
        titled += [(chart.title, chart) for chart in section.charts]
        titled += [(section.title, section.bars)] * bool(section.bars)
        yield section, [plot(section, *each) for each in titled]


def _with_own_ids(tag: str, prefix: str) -> str:
    return re.sub(r'(?<= id=")|(?<=href="#)|(?<=url\(#)', f"{prefix}-", tag)
