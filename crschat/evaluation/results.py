"""Running an experiment, and what came of it: means, intervals and paired tests."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np

from crschat.catalog.catalog import Catalog, Dataset
from crschat.cluster import Cluster
from crschat.evaluation.protocols import Experiment, Records, Scores, with_commonest_attributes
from crschat.evaluation.runs import run
from crschat.progress import Progress, silent
from crschat.recommender.policy import MAX_TURNS
from crschat.recommender.registry import policy_class
from crschat.recommender.simulation import Rule
from crschat.reporting import statistics
from crschat.reporting.statistics import Contrast, Estimate, Measure, corrected

Contender = tuple[str, Rule]
"""A policy under a rule."""
Comparison = tuple[str, Contender, Contender]
"""A metric, and the two that are compared on it."""


@dataclass(frozen=True)
class Performance:
    """One policy's conversations under one rule. All outcomes hold the same people in order."""

    policy: str
    rule: Rule
    records: Records
    scores: Scores
    seeds: np.ndarray
    """Each conversation's."""


def evaluate(
    data: Dataset,
    experiment: Experiment,
    progress: Progress = silent,
    cluster: Cluster | None = None,
) -> "Results":
    for policy in experiment.policies:
        policy_class(policy)  # a broken plug-in is to fail before the others take hours
    if experiment.attributes is not None:
        data = with_commonest_attributes(data, experiment.attributes)
    chunks, outcomes = run(data, experiment, progress, cluster), {}
    for policy, rule in product(experiment.policies, experiment.rules):
        own = [chunk for chunk in chunks if chunk.policy == policy]
        seeds = np.array([chunk.seed for chunk in own for _ in chunk.cases])
        records = Records.joined([chunk.under(rule) for chunk in own])
        scores = records.scores(experiment.protocol)
        outcomes[policy, rule] = Performance(policy, rule, records, scores, seeds)
    return Results(experiment, data.catalog, outcomes)


class Results:
    """The unit of its statistics is the user, over test pairs and seeds alike."""

    def __init__(
        self, experiment: Experiment, catalog: Catalog, outcomes: dict[Contender, Performance]
    ) -> None:
        self.experiment, self.catalog, self.outcomes = experiment, catalog, outcomes
        first = next(iter(self.outcomes.values()))
        self.people = first.records.person
        self.measures = {metric: self._measure(metric) for metric in first.scores}
        self.main_metric = next(iter(self.measures))
        self._estimates = {metric: m.estimates() for metric, m in self.measures.items()}
        tested = dict(self._contrasts())
        self.findings = dict(zip(tested, corrected(list(tested.values())), strict=True))

    def under(self, rule: Rule) -> list[Performance]:
        return [self.outcomes[policy, rule] for policy in self.experiment.policies]

    def estimate(self, metric: str, entry: Contender) -> Estimate:
        return self._estimates[metric][label(entry)]

    def lead(self, metric: str, first: Contender, second: Contender) -> int:
        """1 if `first` is significantly better, -1 if significantly worse, and else 0."""
        finding = self.findings.get((metric, first, second))
        if not (finding and finding.significant):
            return 0
        return 1 if (finding.contrast.test.difference.mean < 0) == (metric == "AT") else -1

    def as_json(self) -> dict[str, Any]:
        results = [
            _named(entry)
            | {"conversations": len(outcome.seeds)}
            | {"metrics": {metric: self._metric_json(metric, outcome) for metric in self.measures}}
            for entry, outcome in self.outcomes.items()
        ]
        comparisons = [
            {
                "metric": metric,
                "first": _named(first),
                "second": _named(second),
                "difference": _interval_json(finding.contrast.test.difference),
                "p": finding.contrast.test.p,
                "adjusted_p": finding.adjusted_p,
                "significant": finding.significant,
            }
            for (metric, first, second), finding in self.findings.items()
        ]
        return asdict(self.experiment) | {"results": results, "comparisons": comparisons}

    def _metric_json(self, metric: str, outcome: Performance) -> dict[str, Any]:
        values = outcome.scores[metric]
        by_seed = [values[outcome.seeds == seed].mean() for seed in self.experiment.seeds]
        estimate = self.estimate(metric, (outcome.policy, outcome.rule))
        return _interval_json(estimate) | {"by_seed": by_seed}

    def _measure(self, metric: str) -> Measure:
        users, samples = np.unique(self.people).astype(str).tolist(), {}
        for entry, outcome in self.outcomes.items():
            values = statistics.by_unit(self.people, outcome.scores[metric]).tolist()
            samples[label(entry)] = dict(zip(users, values, strict=True))
        if metric == "AT":
            return Measure(metric, samples, bounds=(1, MAX_TURNS))
        return Measure(metric, samples, bounds=(0, 1), digits=3)

    def _contrasts(self) -> Iterator[tuple[Comparison, Contrast]]:
        first, *others = self.experiment.policies
        rule_pairs = self.experiment.rule_pairs
        for measure, (own, theirs), other in product(self.measures.values(), rule_pairs, others):
            a, b = (first, own), (other, theirs)
            samples = measure.samples[label(a)], measure.samples[label(b)]
            if test := statistics.compare(*samples, measure.level, paired=True):
                yield (measure.name, a, b), Contrast(measure, label(a), label(b), test)


def label(entry: Contender) -> str:
    return f"{entry[0]} at {entry[1]}" if isinstance(entry[1], int) else f"{entry[0]} ({entry[1]})"


def _named(entry: Contender) -> dict[str, Any]:
    policy, rule = entry
    return {"policy": policy, "questions" if isinstance(rule, int) else "pace": rule}


def _interval_json(estimate: Estimate) -> dict[str, Any]:
    values = {"mean": estimate.mean, "low": estimate.low, "high": estimate.high}
    return {name: None if math.isnan(value) else value for name, value in values.items()}
