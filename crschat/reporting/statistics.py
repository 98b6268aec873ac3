"""What was measured in each group, and how the groups compare.

Intervals are 95% and tests are two-sided.
"""

import math
import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

import numpy as np
import scipy  # It loads `scipy.stats` on first use, so a study's server never waits for that.

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
MIN_SIZE = 3
MAX_EXACT_STEPS = 2e8
"""Rank tests are exact up to about 580 pairs, or two groups of 70, ties or not."""

Level = Literal["binary", "ordinal", "interval"]
Sample = Mapping[str, float]
"""One value for each independent unit: a participant, a simulated user, or a rated question."""


@dataclass(frozen=True)
class Estimate:
    n: int
    mean: float = math.nan
    sd: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def within(self, low: float, high: float) -> "Estimate":
        return replace(self, low=max(self.low, low), high=min(self.high, high))


@dataclass(frozen=True)
class Test:
    difference: Estimate
    name: str
    p: float
    effect_name: str
    effect: float


def estimate(values: Sequence[float] | np.ndarray, level: Level = "interval") -> Estimate:
    """Wilson's interval for a proportion, Student's otherwise."""
    x, n = np.asarray(values, dtype=float), len(values)
    if n < 2:
        return Estimate(n, *x)
    mean, sd = float(x.mean()), float(x.std(ddof=1))
    if level == "binary":
        low, high = scipy.stats.binomtest(int(x.sum()), n).proportion_ci(1 - ALPHA, "wilson")
        return Estimate(n, mean, sd, float(low), float(high))
    margin = float(scipy.stats.t.ppf(1 - ALPHA / 2, n - 1)) * sd / math.sqrt(n)
    return Estimate(n, mean, sd, mean - margin, mean + margin)


def by_unit(units: np.ndarray, values: np.ndarray) -> np.ndarray:
    """One value for each unit, in sorted order, where a unit may have given several.

    Their mean is that of all `values`, and their standard error is its cluster-robust one.
    """
    _, unit, counts = np.unique(units, return_inverse=True, return_counts=True)
    mean = values.mean()
    return np.asarray(mean + np.bincount(unit, values - mean) / counts.mean())


def compare(first: Sample, second: Sample, level: Level, paired: bool) -> Test | None:
    """The test of `first` minus `second` that fits; None with too few units."""
    if paired:
        shared = [unit for unit in first if unit in second]
        a, b = (np.array([sample[unit] for unit in shared]) for sample in (first, second))
    else:
        a, b = (np.array(list(sample.values())) for sample in (first, second))
    if min(len(a), len(b)) < MIN_SIZE:
        return None
    if level == "binary":
        return _mcnemar(a, b) if paired else _fisher(a, b)
    return against_zero(a - b, level) if paired else _independent(a, b, level)


def against_zero(differences: np.ndarray, level: Level) -> Test:
    # Rounding keeps ties tied: means of thirds differ in their last bits.
    d = differences.round(9)
    spread = estimate(d)
    if not np.ptp(d):
        p = float(scipy.stats.binomtest(len(d), len(d)).pvalue) if d[0] else 1.0
        return Test(spread, "sign test", p, "dz", math.nan)
    effect = spread.mean / spread.sd
    if level == "ordinal":
        return Test(spread, "Wilcoxon", _wilcoxon(d), "dz", effect)
    return Test(spread, "paired t", float(scipy.stats.ttest_1samp(d, 0).pvalue), "dz", effect)


def holm(ps: Sequence[float]) -> list[float]:
    """P-values that hold the chance of any false finding to alpha, however tests are related."""
    order = np.argsort(ps)
    adjusted = np.empty(len(ps))
    adjusted[order] = np.maximum.accumulate(np.sort(ps) * np.arange(len(ps), 0, -1)).clip(max=1)
    return [float(p) for p in adjusted]


def sample_size(effect: float, power: float, alpha: float, paired: bool) -> int:
    """The pairs, or the size of each group, with which a t test has this power."""
    groups = 1 if paired else 2

    def enough(n: int) -> bool:
        freedom = groups * (n - 1)
        critical = scipy.stats.t.isf(alpha / 2, freedom)
        return bool(scipy.stats.nct.sf(critical, freedom, effect * math.sqrt(n / groups)) >= power)

    most = MIN_SIZE
    while not enough(most):
        most *= 2
    return bisect_left(range(most), True, MIN_SIZE, key=enough)


def cronbach_alpha(rows: Sequence[Sequence[float]]) -> float:
    """How well the items (columns) of a score agree."""
    x = np.array(rows, dtype=float)
    if len(x) < MIN_SIZE or x.shape[1] < 2 or not np.ptp(x.sum(axis=1)):
        return math.nan
    items = x.shape[1]
    return float(items / (items - 1) * (1 - x.var(axis=0).sum() / x.sum(axis=1).var()))


def krippendorff_alpha(units: Sequence[Sequence[float]]) -> float:
    """How well raters agree, taking their ratings as intervals."""
    rated = [np.array(unit, dtype=float) for unit in units if len(unit) > 1]
    if not rated or not np.ptp(everything := np.concatenate(rated)):
        return math.nan
    within = sum(len(unit) * unit.var(ddof=1) for unit in rated) / len(everything)
    return float(1 - within / everything.var(ddof=1))


def _wilcoxon(d: np.ndarray) -> float:
    """SciPy's exact methods either ignore ties or list all 2^n signs, so sums are counted here."""
    d = d[d != 0]
    if len(d) ** 3 > MAX_EXACT_STEPS:
        return float(scipy.stats.wilcoxon(d).pvalue)
    ranks = _doubled_ranks(abs(d))
    ways = np.zeros(ranks.sum() + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return _two_sided(ways, ranks[d > 0].sum())


def _mann_whitney(a: np.ndarray, b: np.ndarray) -> float:
    few, many = sorted((a, b), key=len)
    ranks = _doubled_ranks(np.concatenate([few, many]))
    if 2 * (len(few) * len(ranks)) ** 2 > MAX_EXACT_STEPS:
        return float(scipy.stats.mannwhitneyu(a, b).pvalue)
    ways = np.zeros((len(few) + 1, len(few) * ranks.max() + 1))  # by count of ranks, and their sum
    ways[0, 0] = 1
    ordered = np.sort(ranks)
    sums = np.concatenate([[0], ordered.cumsum()])
    for seen, rank in enumerate(ordered):
        # Only the counts that can still reach len(few), and the sums that those can have.
        least, most = max(0, seen - len(many)), min(seen, len(few) - 1)
        low, high = sums[least], sums[seen] - sums[seen - most] + 1
        ways[least + 1 : most + 2, low + rank : high + rank] += ways[least : most + 1, low:high]
    return _two_sided(ways[-1], ranks[: len(few)].sum())


def _doubled_ranks(values: np.ndarray) -> np.ndarray:
    """Whole numbers, although tied values share the mean of their ranks."""
    return np.asarray(2 * scipy.stats.rankdata(values), dtype=int)


def _two_sided(ways: np.ndarray, found: int) -> float:
    return float(min(1, 2 * min(ways[: found + 1].sum(), ways[found:].sum()) / ways.sum()))


def _independent(a: np.ndarray, b: np.ndarray, level: Level) -> Test:
    a, b, n = a.round(9), b.round(9), len(a) + len(b)
    first, second = estimate(a), estimate(b)
    gap = first.mean - second.mean
    if not (np.ptp(a) or np.ptp(b)):
        p = min(1.0, 2 / math.comb(n, len(a))) if a[0] != b[0] else 1.0
        return Test(Estimate(n, gap), "permutation", p, "g", math.nan)
    pooled = math.sqrt(((len(a) - 1) * first.sd**2 + (len(b) - 1) * second.sd**2) / (n - 2))
    hedges_g = gap / pooled * (1 - 3 / (4 * n - 9))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # one group may be constant
        welch = scipy.stats.ttest_ind(a, b, equal_var=False)
    difference = Estimate(n, gap, pooled, *map(float, welch.confidence_interval(1 - ALPHA)))
    if level == "ordinal":
        return Test(difference, "Mann–Whitney", _mann_whitney(a, b), "g", hedges_g)
    return Test(difference, "Welch's t", float(welch.pvalue), "g", hedges_g)


def _fisher(a: np.ndarray, b: np.ndarray) -> Test:
    p = float(scipy.stats.fisher_exact([[x.sum(), len(x) - x.sum()] for x in (a, b)]).pvalue)
    # Agresti and Caffo's interval: one success and one failure are added to each group.
    pa, pb = ((x.sum() + 1) / (len(x) + 2) for x in (a, b))
    error = math.sqrt(pa * (1 - pa) / (len(a) + 2) + pb * (1 - pb) / (len(b) + 2))
    return _proportions("Fisher's exact", p, a, b, len(a) + len(b), pa - pb, error)


def _mcnemar(a: np.ndarray, b: np.ndarray) -> Test:
    wins, losses = int((a > b).sum()), int((a < b).sum())
    p = float(scipy.stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    # Agresti and Min's interval: a half is added to each of the four cells.
    n = len(a) + 2
    error = math.sqrt(wins + losses + 1 - (wins - losses) ** 2 / n) / n
    return _proportions("McNemar's exact", p, a, b, len(a), (wins - losses) / n, error)


def _proportions(
    name: str, p: float, a: np.ndarray, b: np.ndarray, n: int, centre: float, error: float
) -> Test:
    low, high = max(-1, centre - Z * error), min(1, centre + Z * error)
    cohens_h = 2 * (math.asin(math.sqrt(a.mean())) - math.asin(math.sqrt(b.mean())))
    return Test(
        Estimate(n, float(a.mean() - b.mean()), math.nan, low, high), name, p, "h", cohens_h
    )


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
            group: estimate([*sample.values()], self.level).within(*bounds)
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
        if (test := compare(a, b, measure.level, paired))
    ]


def corrected(family: list[Contrast]) -> list[Finding]:
    adjusted = holm([contrast.test.p for contrast in family])
    return [Finding(*pair) for pair in zip(family, adjusted, strict=True)]
