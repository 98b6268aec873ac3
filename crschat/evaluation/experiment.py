"""Every policy on every seed: what to run, and running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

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
from crschat.evaluation.runs import Run, Trial
from crschat.evaluation.spreading import spread
from crschat.progress import Progress, silent
from crschat.recommender.policy import Pace
from crschat.recommender.registry import DEFAULT_POLICY, policy_class
from crschat.recommender.simulation import FEWEST_ITEMS_TO_SPREAD, Rule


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
class Outcome:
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
    outcomes: dict[tuple[str, Rule], Outcome]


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
            outcomes[policy, rule] = Outcome(policy, rule, experiment.protocol, records, seeds)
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
