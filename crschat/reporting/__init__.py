"""The reports of evaluations and of studies: their parts, and their summary in the terminal.

`statistics` works out the figures, and `page` draws a whole report as HTML.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from crschat.language.english import printable
from crschat.reporting.statistics import ALPHA, Estimate, Finding, Measure, number

PIPE_WIDTH = 140
EFFECT_SIZES = {
    "g": "Hedges' g",
    "dz": "Cohen's dz for paired values",
    "h": "Cohen's h for proportions",
}


class Point(NamedTuple):
    x: float
    y: Estimate
    name: str = ""
    """What to call it, if not by its x."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_name: str
    lines: dict[str, list[Point]]
    """A line's look follows its place here, so an empty one keeps the others' looks in step."""
    from_zero: bool = True
    percent: bool = False

    def shown(self, value: float) -> str:
        return f"{value:.1%}" if self.percent else f"{value:.3f}"


@dataclass(frozen=True)
class Cell:
    """A table's cell that stands out."""

    text: str
    bold: bool = False
    shade: float = 0
    """From 0 to 1."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    header: tuple[str, ...] = ()
    rows: Sequence[tuple[object, ...]] = ()
    bars: dict[str, int] = field(default_factory=dict)
    strips: Sequence[Measure] = ()
    charts: Sequence[Chart] = ()
    long: bool = False
    """Left out of the terminal's summary."""


@dataclass(frozen=True)
class Document:
    title: str
    warning: str
    summary: list[str]
    sections: list[Section]
    findings: list[Finding]
    stamp: str = ""
    """Printed on every figure, as a figure may be seen without its report."""


def estimates_section(title: str, text: str, measures: list[Measure], group: str) -> Section:
    rows = [
        (measure.name * (place == 0), name, e.n, measure.interval(e), measure.shown(e.sd))
        for measure in measures
        for place, (name, e) in enumerate(measure.estimates().items())
    ]
    return Section(
        title, text, ("Measure", group, "n", "Mean [95% CI]", "SD"), rows, strips=measures
    )


def tests_section(findings: list[Finding]) -> Section:
    rows = []
    for finding in findings:
        measure, first, second, test = finding.contrast
        rows.append(
            (
                measure.name,
                f"{first} − {second}",
                measure.interval(test.difference, "+"),
                f"{test.effect_name} {number(test.effect, '+z.2f')}",
                test.name,
                _p(test.p),
                _p(finding.adjusted_p) + " *" * finding.significant,
            )
        )
    effects = dict.fromkeys(EFFECT_SIZES[f.contrast.test.effect_name] for f in findings)
    text = (
        f"Two-sided tests, with Holm's correction over all {len(rows)}; * marks a corrected p "
        f"under {ALPHA}. Intervals are not corrected. Effect sizes: {', '.join(effects)}."
    )
    header = ("Measure", "Contrast", "Difference [95% CI]", "Effect", "Test", "p", "Holm p")
    return Section("Tests", text, header, rows)


def counts_section(title: str, text: str, what: str, counts: Counter[str]) -> Section:
    return Section(title, text, (what, "Count"), list(counts.items()), bars=dict(counts))


def _p(p: float) -> str:
    return "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def print_summary(report: Document) -> None:
    # Not at the top, where a study's server would wait for it.
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def text(value: object, style: str = "") -> Text:
        return Text(printable(str(value)), style)

    console = Console() if Console().is_terminal else Console(width=PIPE_WIDTH)
    console.print(text(report.title, "bold"))
    if report.warning:
        console.print(text(report.warning, "bold yellow"))
    for section in report.sections:
        if not section.long:
            console.print(Text("\n") + text(section.title, "bold"))
            if section.text:
                console.print(text(section.text, "dim"))
            columns = (
                Column(text(name), overflow="fold", no_wrap="CI]" in name)
                for name in section.header
            )
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
            for row in section.rows:
                table.add_row(*(text(c, "bold" * (isinstance(c, Cell) and c.bold)) for c in row))
            console.print(table)
    console.print()
    for line in (*report.summary, *[report.warning] * bool(report.warning)):
        console.print(text(line, "bold"))


def templates(*packages: str) -> Environment:
    """The shared templates, and those of some other packages. Every value is escaped."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in ("crschat.reporting", *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
