"""Scores of real people's needs under several conditions, and their report."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any
from zlib import crc32

import numpy as np

from crschat.recommender.policy import DISCOUNTS
from crschat.reporting import Document, Section, estimates_section, statistics, tests_section
from crschat.reporting.statistics import Contrast, Finding, Measure, corrected

FOLDS = 5
FEWEST_FOR_A_ROW = 5


@dataclass(frozen=True)
class Plan:
    """The options of `crschat evaluate` that these protocols take."""

    questions: int = 5
    named: int = 0
    sample: int | None = None
    seed: int = 0
    without: tuple[str, ...] = ()
    """Sources of the fit to leave out."""


def fold_of(person: str, seed: int) -> int:
    return crc32(f"{seed} fold {person}".encode()) % FOLDS


def ndcg(shown: np.ndarray, targets: Collection[int], wanted: int) -> float:
    """`wanted` counts the targets that the catalogue lacks too."""
    hits = np.isin(shown, list(targets))
    return float(DISCOUNTS[: len(hits)] @ hits / DISCOUNTS[:wanted].sum())


class Played:
    """A person with several needs counts once, with their mean."""

    def __init__(
        self, pairs: Sequence[tuple[str, str]], metric: str = "NDCG@10", units: str = "people"
    ) -> None:
        """`pairs` are the conditions to compare; the first pair is also given by purpose."""
        self.pairs, self.metric, self.units = pairs, metric, units
        self._rows: list[tuple[str, str | None, Mapping[str, float]]] = []

    def add(self, person: str, purpose: str | None, scores: Mapping[str, float]) -> None:
        self._rows.append((person, purpose, scores))

    @property
    def people(self) -> int:
        return len({person for person, _, _ in self._rows})

    def measure(self) -> Measure:
        scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for person, _, by_condition in self._rows:
            for condition, score in by_condition.items():
                scores[condition][person].append(score)
        means = {c: {person: fmean(s) for person, s in each.items()} for c, each in scores.items()}
        return Measure(self.metric, means, bounds=(0, 1), digits=3)

    def findings(self) -> list[Finding]:
        measure, contrasts = self.measure(), []
        for first, second in self.pairs:
            samples = measure.samples[first], measure.samples[second]
            if test := statistics.compare(*samples, measure.level, paired=True):
                contrasts.append(Contrast(measure, first, second, test))
        return corrected(contrasts)

    def by_purpose(self) -> dict[str, tuple[int, list[float]]]:
        """For the purposes that enough people have: how many do, and their mean scores."""
        conditions = self.pairs[0]
        rows: dict[str, list[list[float]]] = defaultdict(list)
        for _, purpose, scores in self._rows:
            if purpose and all(condition in scores for condition in conditions):
                rows[purpose].append([scores[condition] for condition in conditions])
        common = sorted(rows, key=lambda purpose: -len(rows[purpose]))
        return {
            purpose: (len(rows[purpose]), np.mean(rows[purpose], 0).tolist())
            for purpose in common
            if len(rows[purpose]) >= FEWEST_FOR_A_ROW
        }

    def report(self, title: str) -> Document:
        text = f"{self.people:,} {self.units}."
        sections = [estimates_section("Scores", text, [self.measure()], "Condition")]
        if findings := self.findings():
            sections.append(tests_section(findings))
        rows = [
            (purpose, count, *(f"{score:.3f}" for score in scores))
            for purpose, (count, scores) in self.by_purpose().items()
        ]
        if rows:
            sections.append(Section("By purpose", "", ("Purpose", "n", *self.pairs[0]), rows))
        return Document(title, "", [], sections, findings)

    def as_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            self.units: self.people,
            "results": {name: each.mean for name, each in self.measure().estimates().items()},
            "comparisons": [
                {
                    "first": finding.contrast.first,
                    "second": finding.contrast.second,
                    "difference": finding.contrast.test.difference.mean,
                    "p": finding.contrast.test.p,
                    "adjusted_p": finding.adjusted_p,
                    "significant": finding.significant,
                }
                for finding in self.findings()
            ],
            "purposes": {
                purpose: {"n": count} | dict(zip(self.pairs[0], scores, strict=True))
                for purpose, (count, scores) in self.by_purpose().items()
            },
        }
