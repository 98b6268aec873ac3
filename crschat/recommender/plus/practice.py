"""Practice cases: simulated people whose targets the signals have not seen."""

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog, row
from crschat.recommender.policy import Evidence
from crschat.recommender.simulation import Case, SimulatedUser, hold_out

HELD_OUT_SHARE = 1 / 9
CASES = 4000
MOST_FOLDS = 2
MOST_NAMED = 6
"""A practice stranger names fewer items than this."""


def practice_cases(
    catalog: Catalog, seen: csr_array, held_out: csr_array, rng: np.random.Generator
) -> tuple[list[Case], list[Case]]:
    """Each user as a known user, and as a stranger, in random order."""
    known, strangers = [], []
    for person in rng.permutation(np.flatnonzero(np.diff(held_out.indptr))).tolist():
        history = row(seen, person)
        user = SimulatedUser(catalog, row(held_out, person), int(rng.integers(2**31)))
        named = rng.permutation(history)[: rng.integers(MOST_NAMED)]
        known.append(Case(user, Evidence(history=tuple(history.tolist())), person))
        strangers.append(Case(user, Evidence(likes=tuple(named.tolist())), person))
    return known, strangers


def hold_out_folds(likes: csr_array, rng: np.random.Generator) -> list[csr_array]:
    """Disjoint sets of held-out likes: one from a sample of users, or several if they are few."""
    users = np.flatnonzero(np.diff(likes.indptr) >= 2)
    folds = [hold_out(likes, HELD_OUT_SHARE, rng, rng.permutation(users)[:CASES])]
    while len(folds) < min(CASES // len(users), MOST_FOLDS):
        share = HELD_OUT_SHARE / (1 - HELD_OUT_SHARE * len(folds))
        folds.append(hold_out(likes - sum(folds[1:], folds[0]), share, rng))
    return folds
