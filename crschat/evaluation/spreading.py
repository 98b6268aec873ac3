"""Training and playing on a cluster. Workers see no files: all is sent, and kept by the driver."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crschat.catalog.catalog import Dataset
from crschat.cluster import Cluster
from crschat.errors import CrschatError
from crschat.evaluation import cache
from crschat.evaluation.recording import Records, Rule, record
from crschat.evaluation.runs import Run, playing_code
from crschat.evaluation.trained import train_weights
from crschat.progress import Progress, silent
from crschat.recommender.policy import Weights
from crschat.recommender.registry import load_policy
from crschat.recommender.simulation import Case


class _Training(NamedTuple):
    path: Path
    owner: str
    code: str
    data: Dataset
    seed: int


class _Playing(NamedTuple):
    run: int
    chunk: str
    policy: str
    code: str
    path: Path
    cases: list[Case]
    rules: list[Rule]


def spread(runs: Sequence[Run], cluster: Cluster, progress: Progress) -> None:
    """Train and play all that the runs lack."""
    playing = [
        _Playing(number, chunk, run.policy, run.code, run.weights_path, cases, rules)
        for number, run in enumerate(runs)
        for chunk, cases in run.trial.chunks.items()
        if (rules := run.missing(chunk))
    ]
    if not playing:
        return
    weights = _weights([runs[n] for n in sorted({task.run for task in playing})], cluster, progress)
    stage, rules_of = "Playing on the cluster", {task[:2]: task.rules for task in playing}
    progress(stage, 0, len(playing))
    results = cluster.map(partial(_play, weights), playing)
    for done, (number, chunk, played) in enumerate(results, 1):
        runs[number].keep(chunk, rules_of[number, chunk], played)
        progress(stage, done, len(playing))


def _weights(runs: Sequence[Run], cluster: Cluster, progress: Progress) -> dict[Path, Weights]:
    needed = {run.weights_path: run for run in runs}
    weights = {path: found for path in needed if (found := cache.read(path)) is not None}
    training = [
        _Training(path, run.owner, playing_code(run.owner), run.trial.training, run.trial.seed)
        for path, run in needed.items()
        if path not in weights
    ]
    if training:
        progress(stage := "Training on the cluster", 0, len(training))
        for done, (path, trained) in enumerate(cluster.map(_train, training), 1):
            weights[path] = cache.write(path, trained)
            progress(stage, done, len(training))
    return weights


def _train(task: _Training) -> tuple[Path, Weights]:
    _check_code(task.owner, task.code)
    return task.path, train_weights(task.owner, task.data, task.seed, silent)


def _play(weights: dict[Path, Weights], task: _Playing) -> tuple[int, str, list[Records]]:
    _check_code(task.policy, task.code)
    policy = load_policy(task.policy, task.cases[0].user.catalog, weights[task.path])
    return task.run, task.chunk, record(policy, task.cases, task.rules)


def _check_code(policy: str, code: str) -> None:
    if playing_code(policy) != code:
        raise CrschatError(f"A worker has other code for {policy}: install the same on every node.")
