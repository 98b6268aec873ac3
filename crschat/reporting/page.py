"""A report as one HTML page that needs no other file, and its figures as files for a paper.

The figures have the width of a paper's column, or of a phone. Only this module imports Matplotlib.
"""

import io
import math
import re
import textwrap
import warnings
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style
import numpy as np
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from crschat.files import write_bytes
from crschat.language.english import printable
from crschat.reporting import Chart, Document, Section, templates
from crschat.reporting.statistics import Measure

FORMS = ("pdf", "svg")


Drawable = Chart | Measure | Mapping[str, int]

WIDTH = 3.4
"""In inches."""
COLOURS = ("#0b63a8", "#b34a00", "#00755a", "#9a3f80", "#1c2330", "#7d6a00")
MARKERS = "os^Dv"
MOST_MARKERS, MOST_BANDS, MOST_BARS = 16, 4, 30
BINS = 40
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#dde1e8",
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "crschat",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


class Plot(NamedTuple):
    title: str
    file: str
    what: Drawable


def to_html(report: Document) -> str:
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


def write_figures(report: Document, folder: Path) -> list[Path]:
    paths = []
    for plot in (plot for _, plots in _plots(report) for plot in plots):
        for form, content in zip(FORMS, draw(plot.what, FORMS, report.stamp), strict=True):
            paths.append(folder / f"{plot.file}.{form}")
            write_bytes(paths[-1], content)
    return paths


def _plots(report: Document) -> Iterator[tuple[Section, list[Plot]]]:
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


def draw(what: Drawable, forms: tuple[str, ...] = ("svg",), note: str = "") -> list[bytes]:
    """The figure as a file in each form. It has no title, as a paper sets its own caption."""
    with _styled():
        figure = Figure(layout="constrained")
        axes = figure.add_subplot()
        if isinstance(what, Chart):
            height = _lines(axes, what)
        elif isinstance(what, Measure):
            height = _strips(axes, what)
        else:
            height = _bars(axes, what)
        if note:
            figure.suptitle(wrapped := _label(note, 55, 4), fontsize=7, color="#a3260f")
            height += 0.13 * (wrapped.count("\n") + 1)
        figure.set_size_inches(WIDTH, height)
        return [_saved(figure, form) for form in forms]


@contextmanager
def _styled() -> Iterator[None]:
    """Whatever the user's own Matplotlib settings say."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _saved(figure: Figure, form: str) -> bytes:
    file = io.BytesIO()
    undated = ("Date", "Creator", "Type", "Format") if form == "svg" else ("CreationDate",)
    figure.savefig(file, format=form, metadata=dict.fromkeys(undated))
    return file.getvalue()


def _lines(axes: Axes, chart: Chart) -> float:
    """Lines differ in marker and dash, so that none rests on colour alone."""
    drawn = [(look, *line) for look, line in enumerate(chart.lines.items()) if line[1]]
    handles: list[Any] = []
    for look, _, points in drawn:
        xs, colour = [point.x for point in points], COLOURS[look % len(COLOURS)]
        means, lows, highs = np.array([(p.y.mean, p.y.low, p.y.high) for p in points]).T
        hollow = look // len(MARKERS) % 2
        if len(set(xs)) == 1:
            axes.vlines(xs, lows, highs, colour, linewidth=0.8)
        elif not handles or len(drawn) <= MOST_BANDS:  # many bands at once hide the lines
            axes.fill_between(xs, lows, highs, color=colour, alpha=0.13, linewidth=0)
        handles += axes.plot(
            xs,
            means,
            "--" if hollow else "-",
            color=colour,
            linewidth=1.1,
            marker=MARKERS[look % len(MARKERS)],
            markersize=3.5,
            markerfacecolor="white" if hollow else colour,
            markevery=math.ceil(len(xs) / MOST_MARKERS),
            zorder=2 + 1 / (1 + look),
        )
    if chart.from_zero:
        axes.set_ylim(bottom=0)
    if chart.percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    whole = all(float(point.x).is_integer() for *_, points in drawn for point in points)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=whole, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set(xlabel=_label(chart.x_name, 45), ylabel=_label(chart.title, 36))
    axes.grid(axis="y")
    longest = max((len(name) for _, name, _ in drawn), default=0)
    columns = 3 if longest <= 8 else 2 if longest <= 15 else 1
    names = [_label(name, 36) for _, name, _ in drawn]
    axes.figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
    return 2.5 + 0.17 * math.ceil(sum(name.count("\n") + 1 for name in names) / columns)


def _strips(axes: Axes, measure: Measure) -> float:
    """Close values share a dot, whose area grows with their number."""
    highest = max((x for sample in measure.samples.values() for x in sample.values()), default=0)
    low, high = measure.bounds or (0, highest or 1)
    step = (high - low) / BINS
    bins = [Counter(round(x / step) * step for x in s.values()) for s in measure.samples.values()]
    area = min(14, 160 / max((count for each in bins for count in each.values()), default=1))
    for row, (counts, found) in enumerate(zip(bins, measure.estimates().values(), strict=True)):
        colour, sizes = COLOURS[row % len(COLOURS)], [area * count for count in counts.values()]
        axes.scatter([*counts], [row] * len(counts), sizes, colour, alpha=0.3, linewidths=0)
        axes.plot([found.low, found.high], [row, row], color=colour, linewidth=2)
        axes.plot([found.mean], [row], "|", color=colour, markersize=13, markeredgewidth=2)
    axes.set_xlim(low - 2 * step, high + 2 * step)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=high - low > 2, steps=[1, 2, 5, 10]))
    if measure.percent:
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[5, 10]))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel(label := _label(measure.name, 30, 3))
    axes.grid(axis="x")
    return 0.55 + 0.14 * label.count("\n") + _rows(axes, [*measure.samples], 0.32)


def _bars(axes: Axes, counts: Mapping[str, int]) -> float:
    names = [*counts][:MOST_BARS]
    values = [counts[name] for name in names]
    axes.bar_label(axes.barh(range(len(names)), values, 0.65, color=COLOURS[0]), padding=3)
    axes.set(xlim=(0, 1.2 * max([*values, 1])), xticks=[])
    axes.spines["bottom"].set_visible(False)
    return 0.15 + _rows(axes, names, 0.22)


def _rows(axes: Axes, names: list[str], least: float) -> float:
    """Name the rows from the top down, and return the height that they need."""
    labels = [_label(name, 18, 4) for name in names]
    axes.set_yticks(range(len(names)), labels)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    return len(names) * max(least, *(0.15 * (label.count("\n") + 1) + 0.04 for label in labels))


def _label(text: str, width: int, lines: int = 2) -> str:
    return textwrap.fill(printable(text), width, max_lines=lines, placeholder="…")
