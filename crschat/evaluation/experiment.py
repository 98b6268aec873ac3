"""Train, play and summarise: every policy on every seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crschat.catalog.catalog import Dataset
from crschat.evaluation.protocols import Scores, Setting, cases_for, play
from crschat.evaluation.splits import Split, split_off_test
from crschat.evaluation.trained import trained_policy
from crschat.progress import Progress, silent, track

RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float
    by_seed: list[float]


@dataclass(frozen=True)
class Result:
    policy: str
    conversations: int
    metrics: dict[str, Estimate]


def evaluate(
    data: Dataset,
    policies: Sequence[str],
    setting: Setting,
    split: Split = "random",
    seeds: Sequence[int] = (0,),
    progress: Progress = silent,
) -> list[Result]:
    played: dict[str, list[tuple[int, int, Scores]]] = {name: [] for name in policies}
    for seed in dict.fromkeys(seeds):
        training, test = split_off_test(data, split, seed)
        cases = cases_for(training, test, setting, seed)
        for name, conversations in played.items():
            policy = trained_policy(name, training, seed, progress)
            for case in track(cases, f"Playing {name}, seed {seed}", progress):
                conversations.append((seed, case.person, play(policy, case, setting)))
    return [summarise(name, conversations) for name, conversations in played.items()]


def summarise(policy: str, conversations: list[tuple[int, int, Scores]]) -> Result:
    """Means with 95% bootstrap intervals. Users are resampled whole, over pairs and seeds alike."""
    seeds, people, scores = zip(*conversations, strict=True)
    person = np.unique(people, return_inverse=True)[1]
    values = np.array([list(one.values()) for one in scores], float)
    totals = np.stack([np.bincount(person, column) for column in (*values.T, None)], 1)
    rng = np.random.default_rng(0)
    draws = np.stack(
        [totals[rng.integers(len(totals), size=len(totals))].sum(0) for _ in range(RESAMPLES)]
    )
    low, high = np.quantile(draws[:, :-1] / draws[:, -1:], [0.025, 0.975], axis=0).tolist()
    by_seed = np.stack([values[np.equal(seeds, seed)].mean(0) for seed in dict.fromkeys(seeds)], 1)
    estimates = map(Estimate, values.mean(0).tolist(), low, high, by_seed.tolist())
    return Result(policy, len(scores), dict(zip(scores[0], estimates, strict=True)))
