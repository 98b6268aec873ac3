"""Means, intervals and paired tests. The unit is the user, over test pairs and seeds alike."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np

from crschat.evaluation.experiment import Evaluation, Experiment, Outcome
from crschat.recommender.policy import MAX_TURNS
from crschat.recommender.simulation import Rule
from crschat.reporting import statistics
from crschat.reporting.statistics import Contrast, Estimate, Measure, corrected

Entry = tuple[str, Rule]
"""A policy under a rule."""
Comparison = tuple[str, Entry, Entry]
"""A metric, and the two that are compared on it."""


class Results:
    def __init__(self, evaluation: Evaluation) -> None:
        self.experiment, self.outcomes = evaluation.experiment, evaluation.outcomes
        self.catalog = evaluation.catalog
        first = next(iter(self.outcomes.values()))
        self.people = first.records.person
        self.measures = {metric: self._measure(metric) for metric in first.scores}
        self.main_metric = next(iter(self.measures))
        self.rule_pairs = _rule_pairs(self.experiment)
        self._estimates = {metric: m.estimates() for metric, m in self.measures.items()}
        tested = dict(self._contrasts())
        self.findings = dict(zip(tested, corrected(list(tested.values())), strict=True))

    def under(self, rule: Rule) -> list[Outcome]:
        return [self.outcomes[policy, rule] for policy in self.experiment.policies]

    def estimate(self, metric: str, entry: Entry) -> Estimate:
        return self._estimates[metric][label(entry)]

    def lead(self, metric: str, first: Entry, second: Entry) -> int:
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

    def _metric_json(self, metric: str, outcome: Outcome) -> dict[str, Any]:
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
        for measure, rules, other in product(self.measures.values(), self.rule_pairs, others):
            a, b = (first, rules[0]), (other, rules[1])
            samples = measure.samples[label(a)], measure.samples[label(b)]
            if test := statistics.compare(*samples, measure.level, paired=True):
                yield (measure.name, a, b), Contrast(measure, label(a), label(b), test)


def _rule_pairs(experiment: Experiment) -> list[tuple[Rule, Rule]]:
    """The first policy's rule and the others': the same one, or a larger budget."""
    if experiment.protocol == "budget":
        return [(a, b) for a in experiment.questions for b in experiment.questions if a <= b]
    return [(pace, pace) for pace in experiment.paces]


def label(entry: Entry) -> str:
    return f"{entry[0]} at {entry[1]}" if isinstance(entry[1], int) else f"{entry[0]} ({entry[1]})"


def _named(entry: Entry) -> dict[str, Any]:
    policy, rule = entry
    return {"policy": policy, "questions" if isinstance(rule, int) else "pace": rule}


def _interval_json(estimate: Estimate) -> dict[str, Any]:
    values = {"mean": estimate.mean, "low": estimate.low, "high": estimate.high}
    return {name: None if math.isnan(value) else value for name, value in values.items()}
