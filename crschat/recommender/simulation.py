"""Simulated users, for training policies and for measuring them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from crschat.catalog.catalog import Catalog
from crschat.recommender.policy import (
    DISCOUNTS,
    MAX_TURNS,
    Answer,
    Evidence,
    Pace,
    Policy,
    Rejection,
    Reply,
    best,
    commonest,
)

FEWEST_USERS = 20
MOST_MADE_UP = 12_000
WANTED_SHARE = 0.2
"""A seeker says yes to an attribute that this share of their items have."""
COMMONLY_KNOWN = 15


class SimulatedUser:
    """Wants some items, and says yes to an attribute that any of them has."""

    def __init__(self, catalog: Catalog, targets: np.ndarray, seed: int, noise: float = 0) -> None:
        self.catalog, self.seed, self.noise = catalog, seed, noise
        self.targets = set(targets.tolist())
        self.wanted = {a for target in self.targets for a in catalog.attributes_of(target).tolist()}

    def open(self, evidence: Evidence) -> Evidence:
        """Volunteer one attribute of one target, unless no target has any."""
        options = [self.catalog.attributes_of(target) for target in sorted(self.targets)]
        options = [attributes for attributes in options if len(attributes)]
        if not options:
            return evidence
        rng = np.random.default_rng(self.seed)
        attribute = rng.choice(options[rng.integers(len(options))])
        return evidence.after(Answer(int(attribute), "yes", volunteered=True))

    def answer(self, attribute: int) -> Answer:
        # Seeded by attribute, so that policies being compared meet the same mistakes.
        errs = (
            self.noise > 0 and np.random.default_rng([self.seed, attribute]).random() < self.noise
        )
        return Answer(attribute, "yes" if (attribute in self.wanted) != errs else "no")

    def hits(self, items: np.ndarray) -> np.ndarray:
        """The places in a list, from 0, that hold a target."""
        return np.flatnonzero([item in self.targets for item in items.tolist()])

    def ndcg(self, items: np.ndarray) -> float:
        return float(DISCOUNTS[self.hits(items)].sum() / DISCOUNTS[: len(self.targets)].sum())


class Seeker:
    """Has a purpose, or none, and wants some items for it."""

    def __init__(
        self, catalog: Catalog, purpose: str | None, targets: Sequence[int], expert: bool = True
    ) -> None:
        """Anyone but an `expert` skips the attributes that few items have."""
        self.catalog, self.purpose = catalog, purpose
        self._wanted = catalog.has[list(targets)].sum(0) >= max(WANTED_SHARE * len(targets), 1)
        known = len(catalog.attributes) if expert else COMMONLY_KNOWN
        self._known = set(commonest(catalog, known).tolist())

    def reply(self, attribute: str, purposes: Sequence[str] = ()) -> Reply:
        """To a question's `attribute` and `purposes`."""
        if purposes:
            return "yes" if self.purpose in purposes else "no"
        position = self.catalog.attribute_index[attribute]
        if position not in self._known:
            return "skip"
        return "yes" if self._wanted[position] else "no"


@dataclass(frozen=True)
class Case:
    """A simulated user, and what is known of them before the first turn."""

    user: SimulatedUser
    evidence: Evidence
    person: int = 0
    """Their row in the data, which a stranger's evidence does not tell."""

    def opened(self) -> "Case":
        return replace(self, evidence=self.user.open(self.evidence))


def first_hit(policy: Policy, case: Case, pace: Pace) -> tuple[int, np.ndarray]:
    """The first list that holds a target, and its turn from 1. A failure has an empty list."""
    evidence = case.evidence
    for turn in range(1, MAX_TURNS):
        outlook = policy.consider(evidence)
        if outlook.prefers_asking(pace) and outlook.questions():
            evidence = evidence.after(case.user.answer(outlook.questions()[0].attribute))
        elif len(case.user.hits(items := outlook.top())):
            return turn, items
        else:
            evidence = evidence.after(Rejection(tuple(items.tolist())))
    return MAX_TURNS, np.zeros(0, np.intp)


def list_after(policy: Policy, case: Case, questions: int) -> np.ndarray:
    """The list after that many questions, or as many as there are."""
    evidence = case.evidence
    for _ in range(questions):
        for candidate in policy.consider(evidence).questions()[:1]:
            evidence = evidence.after(case.user.answer(candidate.attribute))
    return policy.consider(evidence).top()


def hold_out(
    likes: csr_array, share: float, rng: np.random.Generator, users: np.ndarray | None = None
) -> csr_array:
    """A random share, and at least one, of the items of each user who has two or more."""
    counts = np.diff(likes.indptr)
    taken = np.maximum(1, np.floor(counts * share + 0.5)) * (counts >= 2)
    if users is not None:
        taken *= np.isin(np.arange(len(counts)), users)
    rows = np.repeat(np.arange(len(counts)), counts)
    shuffled = np.lexsort((rng.random(likes.nnz), rows))
    chosen = shuffled[np.arange(likes.nnz) - likes.indptr[rows] < taken[rows]]
    return csr_array((likes.data[chosen], (rows[chosen], likes.indices[chosen])), likes.shape)


def with_enough_users(likes: csr_array, catalog: Catalog, rng: np.random.Generator) -> csr_array:
    """Where hardly anyone has liked two items, add made-up people who each like similar items."""
    if (np.diff(likes.indptr) >= 2).sum() >= FEWEST_USERS:
        return likes
    items = len(catalog.ids)
    rarity = np.log((items + 1) / (np.diff(catalog.holders.indptr) + 0.5))
    tastes = []
    for item in np.resize(rng.permutation(items), np.clip(items, 200, MOST_MADE_UP)):
        attributes = catalog.attributes_of(item)
        shared = rarity[attributes] @ catalog.holders[attributes] + rng.random(items)
        shared[item] = np.inf
        tastes.append(np.sort(best(shared, int(np.clip(items // 4, 2, 10)))))
    columns = np.stack(tastes)
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    made_up = csr_array((np.ones(columns.size), columns.ravel(), starts), (len(columns), items))
    return vstack([likes, made_up], "csr", np.float32)
