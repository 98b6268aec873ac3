"""Every policy on every seed: what to run, running it, and what came of it."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from crschat.catalog.catalog import Catalog, Dataset
from crschat.cluster import Cluster, Cores, cores
from crschat.evaluation.protocols import (
    Setting,
    Split,
    cases_for,
    split_off_test,
    with_commonest_attributes,
)
from crschat.evaluation.records import Protocol, Records, Scores, cut_short, final_scores, joined
from crschat.evaluation.runs import Run, Trial, spread
from crschat.progress import Progress, silent
from crschat.recommender.policy import MAX_TURNS, Pace
from crschat.recommender.registry import DEFAULT_POLICY, policy_class
from crschat.recommender.simulation import FEWEST_ITEMS_TO_SPREAD, Rule
from crschat.reporting import statistics
from crschat.reporting.statistics import Contrast, Estimate, Measure, corrected

Contender = tuple[str, Rule]
"""A policy under a rule."""
Comparison = tuple[str, Contender, Contender]
"""A metric, and the two that are compared on it."""


@dataclass(frozen=True)
class Experiment:
    """The options of `crschat evaluate`."""

    policies: tuple[str, ...] = (DEFAULT_POLICY,)
    protocol: Protocol = "multi"
    paces: tuple[Pace, ...] = ("balanced",)
    questions: tuple[int, ...] = (5,)
    split: Split = "random"
    validation: bool = False
    attributes: int | None = None
    noise: float = 0
    named: int | None = None
    hide_history: bool = False
    sample: int | None = None
    seeds: tuple[int, ...] = (0,)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.questions if self.protocol == "budget" else self.paces


@dataclass(frozen=True)
class Performance:
    """One policy's conversations under one rule. All outcomes hold the same people in order."""

    policy: str
    rule: Rule
    protocol: Protocol
    records: Records
    seeds: np.ndarray
    """Each conversation's."""

    @cached_property
    def scores(self) -> Scores:
        return final_scores(self.protocol, self.records)


@dataclass(frozen=True)
class Evaluation:
    experiment: Experiment
    catalog: Catalog
    outcomes: dict[tuple[str, Rule], Performance]


def evaluate(
    data: Dataset,
    experiment: Experiment,
    progress: Progress = silent,
    cluster: Cluster | None = None,
) -> Evaluation:
    """Only what the cache lacks is trained and played."""
    for policy in experiment.policies:
        policy_class(policy)  # a broken plug-in is to fail before the others take hours
    if experiment.attributes is not None:
        data = with_commonest_attributes(data, experiment.attributes)
    played = (max(experiment.questions),) if experiment.protocol == "budget" else experiment.paces
    runs = [
        Run(policy, trial, played)
        for trial in _trials(data, experiment)
        for policy in experiment.policies
    ]
    if cluster and cluster.remote:
        spread(runs, cluster, progress)
    elif cores() > 1 and len(data.catalog.ids) >= FEWEST_ITEMS_TO_SPREAD:
        spread(runs, Cores(), progress)
    for run in runs:
        run.play(progress)
    outcomes = {}
    for policy in experiment.policies:
        own = [run for run in runs if run.policy == policy]
        seeds = np.repeat(experiment.seeds, [len(run.trial.cases) for run in own])
        for rule in experiment.rules:
            if isinstance(rule, int):
                records = cut_short(joined([run.records(played[0]) for run in own]), rule)
            else:
                records = joined([run.records(rule) for run in own])
            outcomes[policy, rule] = Performance(policy, rule, experiment.protocol, records, seeds)
    return Evaluation(experiment, data.catalog, outcomes)


def _trials(data: Dataset, experiment: Experiment) -> Iterator[Trial]:
    setting = Setting(
        experiment.protocol,
        noise=experiment.noise,
        named=experiment.named,
        sample=experiment.sample,
        hide_history=experiment.hide_history,
    )
    for seed in experiment.seeds:
        training, test = split_off_test(data, experiment.split, seed, experiment.validation)
        yield Trial(seed, training, cases_for(training, test, setting, seed))


class Results:
    """Means, intervals and paired tests. The unit is the user, over test pairs and seeds alike."""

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


def label(entry: Contender) -> str:
    return f"{entry[0]} at {entry[1]}" if isinstance(entry[1], int) else f"{entry[0]} ({entry[1]})"


def _named(entry: Contender) -> dict[str, Any]:
    policy, rule = entry
    return {"policy": policy, "questions" if isinstance(rule, int) else "pace": rule}


def _interval_json(estimate: Estimate) -> dict[str, Any]:
    values = {"mean": estimate.mean, "low": estimate.low, "high": estimate.high}
    return {name: None if math.isnan(value) else value for name, value in values.items()}
