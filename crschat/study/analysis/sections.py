"""The parts of a report, which the terminal and the HTML page both draw."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from crschat.study.analysis import statistics
from crschat.study.analysis.statistics import ALPHA, Estimate, Level, Sample, Test


@dataclass(frozen=True)
class Measure:
    name: str
    samples: dict[str, Sample]
    """By condition or system."""
    level: Level = "interval"
    bounds: tuple[float, float] | None = None
    """None: from zero up."""
    percent: bool = False

    def estimates(self) -> dict[str, Estimate]:
        low, high = self.bounds or (0, math.inf)
        found = {g: statistics.estimate([*s.values()], self.level) for g, s in self.samples.items()}
        return {
            group: Estimate(e.n, e.mean, e.sd, max(e.low, low), min(e.high, high))
            for group, e in found.items()
        }

    def shown(self, value: float, sign: str = "") -> str:
        return number(value, f"{sign}z.0%" if self.percent else f"{sign}z.2f")

    def interval(self, estimate: Estimate, sign: str = "") -> str:
        mean, low, high = (
            self.shown(x, sign) for x in (estimate.mean, estimate.low, estimate.high)
        )
        return mean if math.isnan(estimate.low) else f"{mean} [{low}, {high}]"


class Contrast(NamedTuple):
    measure: Measure
    first: str
    second: str
    test: Test


class Finding(NamedTuple):
    contrast: Contrast
    adjusted_p: float

    @property
    def significant(self) -> bool:
        return self.adjusted_p < ALPHA

    def __str__(self) -> str:
        measure, first, second, test = self.contrast
        way = "higher" if test.difference.mean > 0 else "lower"
        gap = measure.interval(test.difference, "+")
        return f"{measure.name} is {way} for {first} than for {second}: {gap}."


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    header: tuple[str, ...] = ()
    rows: list[tuple[object, ...]] = field(default_factory=list)
    bars: dict[str, int] = field(default_factory=dict)
    plots: list[Measure] = field(default_factory=list)
    long: bool = False
    """Left out of the terminal's summary."""


def number(value: float, form: str = "z.2f") -> str:
    return "–" if math.isnan(value) else format(value, form)


def means(groups: list[str], values: Iterable[tuple[str, str, float | None]]) -> dict[str, Sample]:
    """From (group, unit, value), each unit's mean in each group."""
    gathered: dict[str, dict[str, list[float]]] = {group: defaultdict(list) for group in groups}
    for group, unit, value in values:
        if value is not None:
            gathered[group][unit].append(value)
    return {g: {unit: fmean(xs) for unit, xs in units.items()} for g, units in gathered.items()}


def contrasts(measures: list[Measure], paired: bool) -> list[Contrast]:
    return [
        Contrast(measure, first, second, test)
        for measure in measures
        for (first, a), (second, b) in combinations(measure.samples.items(), 2)
        if (test := statistics.compare(a, b, measure.level, paired))
    ]


def corrected(family: list[Contrast]) -> list[Finding]:
    adjusted = statistics.holm([contrast.test.p for contrast in family])
    return [Finding(*pair) for pair in zip(family, adjusted, strict=True)]


def estimates_section(title: str, text: str, measures: list[Measure], group: str) -> Section:
    rows: list[tuple[object, ...]] = [
        (measure.name * (place == 0), name, e.n, measure.interval(e), measure.shown(e.sd))
        for measure in measures
        for place, (name, e) in enumerate(measure.estimates().items())
    ]
    return Section(
        title, text, ("Measure", group, "n", "Mean [95% CI]", "SD"), rows, plots=measures
    )


def tests_section(findings: list[Finding]) -> Section:
    rows: list[tuple[object, ...]] = []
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
    text = (
        f"Two-sided tests, with Holm's correction over all {len(rows)}; * marks a corrected p "
        f"under {ALPHA}. Intervals are not corrected. Effect sizes: Hedges' g, Cohen's dz for "
        "paired values, Cohen's h for proportions."
    )
    header = ("Measure", "Contrast", "Difference [95% CI]", "Effect", "Test", "p", "Holm p")
    return Section("Tests", text, header, rows)


def counts_section(title: str, text: str, what: str, counts: Counter[str]) -> Section:
    rows: list[tuple[object, ...]] = list(counts.items())
    return Section(title, text, (what, "Count"), rows, bars=dict(counts))


def _p(p: float) -> str:
    return "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")
