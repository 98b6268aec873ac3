"""Simulated users, for training policies and for measuring them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog
from crschat.recommender.policy import (
    DISCOUNTS,
    MAX_TURNS,
    Answer,
    Evidence,
    Outlook,
    Pace,
    Policy,
    Rejection,
)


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


@dataclass(frozen=True)
class Case:
    """A simulated user, and what is known of them before the first turn."""

    user: SimulatedUser
    evidence: Evidence


def asks(outlook: Outlook, pace: Pace) -> bool:
    return outlook.prefers_asking(pace) and bool(outlook.questions())


def lists_shown(policy: Policy, case: Case, pace: Pace) -> Iterator[tuple[int, np.ndarray]]:
    """Each list with its turn, from 1, for a user who turns every list down."""
    evidence = case.evidence
    for turn in range(1, MAX_TURNS):
        outlook = policy.consider(evidence)
        if asks(outlook, pace):
            evidence = evidence.after(case.user.answer(outlook.questions()[0].attribute))
        else:
            items = outlook.top()
            yield turn, items
            evidence = evidence.after(Rejection(tuple(items.tolist())))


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
