"""Practice cases: simulated people whose targets the signals have not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog, row
from crschat.recommender.policy import Evidence, Weights
from crschat.recommender.simulation import Case, SimulatedUser, hold_out

HELD_OUT_SHARE = 0.1
CASES = 6000
MOST_FOLDS = 3
MOST_NAMED = 6
"""A practice stranger names fewer items than this."""


@dataclass(frozen=True)
class Fold:
    seen: csr_array
    held_out: csr_array
    graph: Weights
    """Summarised from `seen` alone."""

    def cases(self, catalog: Catalog, rng: np.random.Generator, stranger: bool) -> list[Case]:
        cases = []
        for user in np.flatnonzero(np.diff(self.held_out.indptr)).tolist():
            history = row(self.seen, user)
            if stranger:
                named = rng.permutation(history)[: rng.integers(MOST_NAMED)]
                evidence = Evidence(likes=tuple(named.tolist()))
            else:
                evidence = Evidence(history=tuple(history.tolist()))
            seed = int(rng.integers(2**31))
            cases.append(
                Case(SimulatedUser(catalog, row(self.held_out, user), seed), evidence, user)
            )
        return cases


def hold_out_folds(likes: csr_array, rng: np.random.Generator) -> list[csr_array]:
    """Disjoint sets of held-out likes: one from a sample of users, or several if they are few."""
    users = np.flatnonzero(np.diff(likes.indptr) >= 2)
    folds = [hold_out(likes, HELD_OUT_SHARE, rng, rng.permutation(users)[:CASES])]
    while len(folds) < min(CASES // len(users), MOST_FOLDS):
        share = HELD_OUT_SHARE / (1 - HELD_OUT_SHARE * len(folds))
        folds.append(hold_out(likes - sum(folds[1:], folds[0]), share, rng))
    return folds
