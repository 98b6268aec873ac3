"""One policy's conversations on one seed, stored in chunks so that a killed run resumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from crschat.catalog.catalog import Dataset
from crschat.evaluation import cache
from crschat.evaluation.records import Records, cut_short, joined, record
from crschat.progress import Progress
from crschat.recommender.registry import weights_owner
from crschat.recommender.simulation import Case, Rule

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
