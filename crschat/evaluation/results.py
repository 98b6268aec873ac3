"""Means, intervals and paired tests. The unit is the user, over test pairs and seeds alike."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from crschat.evaluation.experiment import Evaluation, Experiment, Outcome
from crschat.evaluation.recording import Rule
from crschat.recommender.policy import MAX_TURNS
from crschat.reporting import statistics
from crschat.reporting.measures import Contrast, Finding, Measure, corrected
from crschat.reporting.statistics import Estimate

Entry = tuple[str, Rule]
"""A policy under a rule."""
Comparison = tuple[str, Entry, Entry]
"""A metric, and the two that are compared on it."""


class Results:
    def __init__(self, evaluation: Evaluation) -> None:
        self.experiment, self.outcomes = evaluation.experiment, evaluation.outcomes
        self.first = next(iter(self.outcomes.values()))
        self.measures = {metric: self._measure(metric) for metric in self.first.scores}
        self.main_metric = next(iter(self.measures))
        self._estimates = {metric: m.estimates() for metric, m in self.measures.items()}
        tested = {
            (metric, a, b): Contrast(measure, label(a), label(b), test)
            for metric, measure in self.measures.items()
            for a, b in pairs(self.experiment)
            if (
                test := statistics.compare(
                    measure.samples[label(a)], measure.samples[label(b)], "interval", paired=True
                )
            )
        }
        findings = corrected(list(tested.values()))
        self.findings: dict[Comparison, Finding] = dict(zip(tested, findings, strict=True))

    def estimate(self, metric: str, entry: Entry) -> Estimate:
        return self._estimates[metric][label(entry)]

    def wins(self, metric: str, first: Entry, second: Entry) -> bool:
        """Whether `first` is significantly better."""
        finding = self.findings.get((metric, first, second))
        if not (finding and finding.significant):
            return False
        return (finding.contrast.test.difference.mean < 0) == (metric == "AT")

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
        people = self.first.records.person
        users = np.unique(people).astype(str).tolist()
        samples = {
            label(entry): dict(
                zip(users, statistics.by_unit(people, o.scores[metric]), strict=True)
            )
            for entry, o in self.outcomes.items()
        }
        if metric == "AT":
            return Measure(metric, samples, bounds=(1, MAX_TURNS))
        return Measure(metric, samples, bounds=(0, 1), digits=3)


def pairs(experiment: Experiment) -> list[tuple[Entry, Entry]]:
    """The first policy against each other one: under the same rule, and under larger budgets."""
    first, *others = experiment.policies
    return [
        ((first, own), (other, theirs))
        for own, theirs in rule_pairs(experiment)
        for other in others
    ]


def rule_pairs(experiment: Experiment) -> list[tuple[Rule, Rule]]:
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
