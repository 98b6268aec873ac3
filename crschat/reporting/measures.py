"""What was measured in each group, and how the groups compare."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from crschat.reporting import statistics
from crschat.reporting.statistics import ALPHA, Estimate, Level, Sample, Test


@dataclass(frozen=True)
class Measure:
    name: str
    samples: Mapping[str, Sample]
    """By condition, system or policy."""
    level: Level = "interval"
    bounds: tuple[float, float] | None = None
    """None: from zero up."""
    percent: bool = False
    digits: int = 2

    def estimates(self) -> dict[str, Estimate]:
        bounds = self.bounds or (0, math.inf)
        return {
            group: statistics.estimate([*sample.values()], self.level).within(*bounds)
            for group, sample in self.samples.items()
        }

    def shown(self, value: float, sign: str = "") -> str:
        return number(value, f"{sign}z.0%" if self.percent else f"{sign}z.{self.digits}f")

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
