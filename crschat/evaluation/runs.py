"""Each policy's conversations on each seed, stored in chunks so that a killed run resumes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crschat.catalog.catalog import Catalog, Dataset
from crschat.cluster import Cluster
from crschat.errors import CrschatError
from crschat.evaluation import cache
from crschat.evaluation.records import Records, cut_short, joined, record
from crschat.progress import Progress, silent
from crschat.recommender.policy import Evidence, Weights
from crschat.recommender.registry import load_policy, weights_owner
from crschat.recommender.simulation import Case, Rule, SimulatedUser

CHUNK = 150


@dataclass(frozen=True)
class Trial:
    """What all policies meet under one seed."""

    seed: int
    training: Dataset
    cases: list[Case]

    @cached_property
    def fingerprint(self) -> str:
        return cache.of_data(self.training)

    @cached_property
    def chunks(self) -> dict[str, list[Case]]:
        """By fingerprint."""
        chunks = (self.cases[start : start + CHUNK] for start in range(0, len(self.cases), CHUNK))
        return {cache.of_cases(chunk): chunk for chunk in chunks}


class Run:
    def __init__(self, policy: str, trial: Trial, rules: Sequence[Rule]) -> None:
        self.policy, self.trial, self.rules = policy, trial, rules
        self.owner = weights_owner(policy)
        self.weights_path = cache.weights_path(self.owner, trial.fingerprint, trial.seed)
        self.code = cache.of_code(policy)
        key = cache.fingerprint(policy, self.code, self.weights_path.name)
        self.folder = cache.place("records", policy, key)
        self._records: dict[tuple[str, Rule], Records] = {}

    def missing(self, chunk: str) -> list[Rule]:
        """The rules under which neither this run nor any other has played the chunk."""
        for rule in self.rules:
            if (chunk, rule) not in self._records and (stored := self._read(chunk, rule)):
                self._records[chunk, rule] = stored
        return [rule for rule in self.rules if (chunk, rule) not in self._records]

    def keep(self, chunk: str, rules: Sequence[Rule], played: Sequence[Records]) -> None:
        for rule, records in zip(rules, played, strict=True):
            cache.write(self._path(chunk, rule), vars(records))
            self._records[chunk, rule] = records

    def play(self, progress: Progress) -> None:
        """Play what is missing, in this process."""
        trial, policy, done = self.trial, None, 0
        stage = f"{self.policy}, seed {trial.seed}: Playing"
        for chunk, cases in trial.chunks.items():
            if rules := self.missing(chunk):
                policy = policy or cache.trained_policy(
                    self.policy, trial.training, trial.seed, progress
                )
                progress(stage, done, len(trial.cases))
                self.keep(chunk, rules, record(policy, cases, rules))
            done += len(cases)
        if policy:
            progress(stage, done, done)

    def records(self, rule: Rule) -> Records:
        return joined([self._records[chunk, rule] for chunk in self.trial.chunks])

    def _path(self, chunk: str, rule: Rule) -> Path:
        return self.folder / f"{'budget' if isinstance(rule, int) else rule}-{chunk}"

    def _read(self, chunk: str, rule: Rule) -> Records | None:
        if not (arrays := cache.read(self._path(chunk, rule))):
            return None
        stored = Records(**arrays)
        if not isinstance(rule, int):
            return stored
        return cut_short(stored, rule) if stored.asked.shape[1] > rule else None


class _Training(NamedTuple):
    path: Path
    owner: str
    code: str
    data: Dataset
    seed: int


class _PackedCase(NamedTuple):
    """A case without its catalogue, which travels once for all tasks."""

    targets: list[int]
    seed: int
    noise: float
    evidence: Evidence
    person: int

    @classmethod
    def of(cls, case: Case) -> "_PackedCase":
        user = case.user
        return cls(sorted(user.targets), user.seed, user.noise, case.evidence, case.person)

    def unpacked(self, catalog: Catalog) -> Case:
        user = SimulatedUser(catalog, np.array(self.targets), self.seed, self.noise)
        return Case(user, self.evidence, self.person)


class _Playing(NamedTuple):
    number: int
    policy: str
    code: str
    weights_path: Path
    cases: list[_PackedCase]
    rules: list[Rule]


def spread(runs: Sequence[Run], cluster: Cluster, progress: Progress) -> None:
    """Train and play all that the runs lack: a task for each training, then for each chunk.

    The other processes see no files: all is sent to them, and kept by this one.
    """
    gaps = [
        (run, chunk, rules)
        for run in runs
        for chunk in run.trial.chunks
        if (rules := run.missing(chunk))
    ]
    if not gaps:
        return
    weights = _weights({run.weights_path: run for run, _, _ in gaps}, cluster, progress)
    # A cluster gets all weights once. This machine's workers get them with each task.
    groups = [list(weights)] if cluster.remote else [[path] for path in weights]
    progress(stage := "Playing", done := 0, len(gaps))
    for paths in groups:
        tasks = (_playing(n, *gap) for n, gap in enumerate(gaps) if gap[0].weights_path in paths)
        work = partial(_play, runs[0].trial.training.catalog, {p: weights[p] for p in paths})
        for number, played in cluster.map(work, tasks):
            run, chunk, rules = gaps[number]
            run.keep(chunk, rules, played)
            progress(stage, done := done + 1, len(gaps))


def _playing(number: int, run: Run, chunk: str, rules: list[Rule]) -> _Playing:
    cases = [_PackedCase.of(case) for case in run.trial.chunks[chunk]]
    return _Playing(number, run.policy, run.code, run.weights_path, cases, rules)


def _weights(runs: dict[Path, Run], cluster: Cluster, progress: Progress) -> dict[Path, Weights]:
    weights, tasks = {}, []
    with ExitStack() as locks:
        for path, run in sorted(runs.items()):  # in one order, lest two drivers block each other
            locks.enter_context(cache.locked(path, run.owner, progress))
            if (stored := cache.read(path)) is not None:
                weights[path] = stored
            else:
                code, trial = cache.of_code(run.owner), run.trial
                tasks.append(_Training(path, run.owner, code, trial.training, trial.seed))
        progress(stage := "Training", len(weights), len(runs))
        # A lone training spreads its own work over this machine's cores.
        alone = len(tasks) == 1 and not cluster.remote
        for path, trained in [_train(tasks[0], progress)] if alone else cluster.map(_train, tasks):
            weights[path] = cache.write(path, trained)
            progress(stage, len(weights), len(runs))
    return weights


def _train(task: _Training, progress: Progress = silent) -> tuple[Path, Weights]:
    _check_code(task.owner, task.code)
    return task.path, cache.train_weights(task.owner, task.data, task.seed, progress)


def _play(
    catalog: Catalog, weights: dict[Path, Weights], task: _Playing
) -> tuple[int, list[Records]]:
    _check_code(task.policy, task.code)
    # Ray lends arrays read-only, and a policy may write to its own.
    own = {name: array.copy() for name, array in weights[task.weights_path].items()}
    cases = [case.unpacked(catalog) for case in task.cases]
    return task.number, record(load_policy(task.policy, catalog, own), cases, task.rules)


def _check_code(policy: str, code: str) -> None:
    if cache.of_code(policy) != code:
        raise CrschatError(f"A worker has other code for {policy}: install the same on every node.")
