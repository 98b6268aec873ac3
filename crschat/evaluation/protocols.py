"""The three protocols with simulated users: setting test items aside, playing, and scoring.

Policies see the other likes, and cut their own validation items from those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Dataset, row
from crschat.errors import CrschatError
from crschat.recommender.policy import (
    DISCOUNTS,
    IDEAL_GAINS,
    LIST_SIZE,
    MAX_TURNS,
    Answer,
    Evidence,
    Pace,
    Policy,
    Rejection,
    commonest,
)
from crschat.recommender.registry import DEFAULT_POLICY
from crschat.recommender.simulation import Case, Rule, SimulatedUser, Situation, hold_out, rollout

Split = Literal["random", "official"]
TEST_SHARE = 0.1

Protocol = Literal["multi", "single", "budget"]
Scores = dict[str, np.ndarray]
"""For each metric, a value for each conversation. The first metric is the protocol's main one."""
NO_QUESTION = -1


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
    """Meet users as strangers who name this many of their items."""
    hide_history: bool = False
    """Keep strangers' unnamed items off their lists too, as a known user's history is."""
    sample: int | None = None
    """Play only this many of a seed's conversations."""
    seeds: tuple[int, ...] = (0,)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.questions if self.protocol == "budget" else self.paces

    @property
    def rule_pairs(self) -> list[tuple[Rule, Rule]]:
        """The first policy's rule and the others': the same one, or a larger budget."""
        if self.protocol == "budget":
            return [(a, b) for a in self.questions for b in self.questions if a <= b]
        return [(pace, pace) for pace in self.paces]


def split_off_test(
    data: Dataset, split: Split, seed: int, validation: bool = False
) -> tuple[Dataset, csr_array]:
    """With `validation`, the test items are thrown away and a second cut takes their place."""
    rng, likes = np.random.default_rng(seed), data.likes
    for part in (2, 1) if validation else (2,):
        if split == "random":
            test = hold_out(likes, TEST_SHARE, rng)
        elif data.official_split:
            test = likes * data.official_split[part]
        else:
            raise CrschatError("These data have no official split: use --split random.")
        likes = likes - test
    if not test.nnz:
        fewest = "three" if validation else "two"
        raise CrschatError(f"Nothing to test on: no user in these data likes {fewest} items.")
    return Dataset(data.catalog, data.users, likes), test


def with_commonest_attributes(data: Dataset, count: int) -> Dataset:
    """Keep the askable attributes that most items have. Likes play no part, so no test leaks."""
    catalog = data.catalog
    ranked = commonest(catalog, len(catalog.attributes))  # all, so that ties go by position
    kept = np.sort(ranked[:count])
    coarse = replace(
        catalog,
        attributes=[catalog.attributes[attribute] for attribute in kept],
        has=csr_array(catalog.has[:, kept]).sorted_indices(),
        unspoken=frozenset(),
        aliases={},
    )
    return replace(data, catalog=coarse)


def cases_for(training: Dataset, test: csr_array, experiment: Experiment, seed: int) -> list[Case]:
    """One conversation for each user, or under `single` for each test pair."""
    cases = []
    for user in np.flatnonzero(np.diff(test.indptr)).tolist():
        rng = np.random.default_rng([seed, user])
        history, targets = row(training.likes, user), row(test, user)
        person = Evidence(
            history=tuple(history.tolist()) if experiment.named is None else (),
            user=user if experiment.named is None else None,
            likes=tuple(rng.permutation(history)[: experiment.named or 0].tolist()),
            hidden=tuple(history.tolist()) if experiment.hide_history else (),
            seeking="one" if experiment.protocol == "single" else "several",
            seed=seed,
        )
        for wanted in targets[:, None] if experiment.protocol == "single" else [targets]:
            simulated = SimulatedUser(
                training.catalog, wanted, int(rng.integers(2**31)), experiment.noise
            )
            cases.append(Case(simulated, person, user).opened())
    # In their own order, so that a user's conversations share one computed prior.
    kept = np.sort(np.random.default_rng(seed).permutation(len(cases))[: experiment.sample])
    return [cases[index] for index in kept]


@dataclass(frozen=True)
class Records:
    """A row for each conversation, and in all but the first two a column for each turn."""

    person: np.ndarray
    targets: np.ndarray
    """How many items were wanted."""
    asked: np.ndarray
    """The attribute, or NO_QUESTION."""
    yes: np.ndarray
    hits: np.ndarray
    """Which places in the list held a target. Under a budget, in the list it would have shown."""
    item_auc: np.ndarray
    """As the turn began; NaN once the conversation is over, or where it is undefined."""
    attribute_auc: np.ndarray

    @classmethod
    def blank(cls, cases: Sequence[Case], rule: Rule) -> "Records":
        shape = len(cases), rule + 1 if isinstance(rule, int) else MAX_TURNS - 1
        return cls(
            person=np.array([case.person for case in cases], np.int32),
            targets=np.array([len(case.user.targets) for case in cases], np.int32),
            asked=np.full(shape, NO_QUESTION, np.int32),
            yes=np.zeros(shape, bool),
            hits=np.zeros((*shape, LIST_SIZE), bool),
            item_auc=np.full(shape, np.nan, np.float32),
            attribute_auc=np.full(shape, np.nan, np.float32),
        )

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def cut_short(self, questions: int) -> "Records":
        """A budget's conversations are the beginnings of a larger budget's."""
        columns = (a[:, : questions + 1].copy() if a.ndim > 1 else a for a in vars(self).values())
        short = Records(*columns)
        short.asked[:, -1], short.yes[:, -1] = NO_QUESTION, False
        return short

    @property
    def turns(self) -> np.ndarray:
        """The turn of success, counted from 1; a failure counts MAX_TURNS."""
        found = self.hits.max(2)
        return np.where(found.any(1), found.argmax(1) + 1, MAX_TURNS)

    def scores(self, protocol: Protocol) -> Scores:
        """Of each conversation's last list."""
        hits = self.hits[:, -1] if protocol == "budget" else self.hits.max(1)
        found, turns = hits.sum(1), self.turns.astype(float)
        if protocol == "single":
            gain = np.where(found, hdcg(turns, hits.argmax(1) + 1), 0)
            return {"SR@15": found.astype(float), "AT": turns, "hDCG": gain}
        ideal = IDEAL_GAINS[np.minimum(self.targets, LIST_SIZE) - 1]
        ndcg = (hits * DISCOUNTS).sum(1) / ideal
        scores = {"NDCG@10": ndcg, "HT@10": found / self.targets, "P@10": found / LIST_SIZE}
        return scores if protocol == "budget" else scores | {"AT": turns}


def record(policy: Policy, cases: Sequence[Case], rules: Sequence[Rule]) -> list[Records]:
    """The records under each rule. A turn that several rules reach is computed once."""
    books = [Records.blank(cases, rule) for rule in rules]
    for number, case in enumerate(cases):
        start, aucs = (
            Situation(policy, case.user, case.evidence),
            cache(partial(_aucs, case)),
        )
        for rule, book in zip(rules, books, strict=True):
            turns = rollout(start, rule)
            # Under a budget, a policy that has run out of questions stays as it is.
            turns += turns[-1:] * (rule + 1 - len(turns) if isinstance(rule, int) else 0)
            for column, turn in enumerate(turns):
                cell, now = (number, column), turn.before
                book.item_auc[cell], book.attribute_auc[cell] = aucs(now)
                if isinstance(turn.step, Answer):
                    book.asked[cell], book.yes[cell] = turn.step.attribute, turn.step.reply == "yes"
                if isinstance(rule, int) or isinstance(turn.step, Rejection):
                    book.hits[cell][case.user.hits(now.move(asks=False).items)] = True
    return books


def play(policy: Policy, case: Case, experiment: Experiment) -> dict[str, float]:
    """One conversation's scores under the experiment's first rule, with nothing stored."""
    (records,) = record(policy, [case], experiment.rules[:1])
    return {name: values.item() for name, values in records.scores(experiment.protocol).items()}


def _aucs(case: Case, now: Situation) -> tuple[float, float]:
    """Of the items and of the attributes. Items that the user came with count on neither side."""
    embedding = np.asarray(now.outlook.embedding, np.float32)  # doubles take 5 times as long
    of_items = auc(now.outlook.scores, list(case.user.targets), case.evidence.ruled_out)
    if not len(embedding):
        return of_items, np.nan
    return of_items, auc(now.policy.attribute_vectors @ embedding, list(case.user.wanted))


def auc(scores: np.ndarray, wanted: list[int], neither: Sequence[int] = ()) -> float:
    """The chance that something wanted outscores something unwanted; a tie counts half."""
    good, bad = scores[wanted], np.sort(np.delete(scores, [*wanted, *neither]))
    if not (len(good) and len(bad)):
        return np.nan
    beaten = bad.searchsorted(good, "left").sum() + bad.searchsorted(good, "right").sum()
    return float(beaten / (2 * len(good) * len(bad)))


def hdcg(turn: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """For a success at that turn and rank, both counted from 1."""
    now, later = 1 / np.log2(turn + 1), 1 / np.log2(turn + 2)
    return np.asarray(later + (now - later) / np.log2(rank + 1))
