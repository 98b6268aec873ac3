"""Training `upsrec-plus`.

The prior, the refiner and the Q-network each practise on held-out likes that the parts before
them have not seen. The item graph is then summarised once more, from every like.
"""

from dataclasses import replace

import numpy as np

from crschat.catalog.catalog import Dataset
from crschat.catalog.facts import FAME
from crschat.progress import Progress, track
from crschat.recommender.factorization import train_factorization
from crschat.recommender.newcomers import fame_offsets
from crschat.recommender.plus.graph import summarise
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.plus.practice import Fold, hold_out_folds
from crschat.recommender.plus.train_pacing import train_pacing
from crschat.recommender.plus.train_prior import train_prior
from crschat.recommender.plus.train_refiner import train_refiner
from crschat.recommender.plus.validation import validate
from crschat.recommender.policy import Weights
from crschat.recommender.simulation import with_enough_users

MOST_RESERVED = 400


def train(data: Dataset, seed: int, progress: Progress) -> Weights:
    rng, catalog = np.random.default_rng(seed), data.catalog
    likes = with_enough_users(data.likes, catalog, rng)
    made_up = likes is not data.likes
    held_out = hold_out_folds(likes, rng)
    fitted = train_factorization(likes - sum(held_out[1:], held_out[0]), catalog.has, rng, progress)
    # As directions, and an attribute as the mean of its items, so that all three compare by angle.
    items = _directions(fitted["items"])
    attributes = _directions(catalog.holders @ (items * np.sqrt(likes.sum(0) + 1)[:, None]))
    if made_up:
        items = _directions(catalog.has @ attributes.astype(np.float32))
    weights = {"items": items, "attributes": attributes}
    folds = [
        Fold(likes - part, part, summarise(likes - part, rng))
        for part in track(held_out, "Mapping the items", progress)
    ]
    policies = [UpsRecPlus(catalog, weights | fold.graph) for fold in folds]
    cases = [
        (policy, case)
        for policy, fold in zip(policies, folds, strict=True)
        for case in fold.cases(catalog, rng, False) + fold.cases(catalog, rng, True)[::2]
    ]

    # The validation report is on people whom the networks never practised on.
    people = np.unique([case.person for _, case in cases if case.person < len(data.users)])
    reserved = set(rng.permutation(people)[: min(len(people) // 10, MOST_RESERVED)].tolist())
    checks = [(p, case) for p, case in cases if case.person in reserved and case.evidence.history]
    cases = [(policy, case) for policy, case in cases if case.person not in reserved]

    def learn(more: Weights) -> None:
        for known in (weights, *(policy.weights for policy in policies)):
            known.update(more)

    learn(train_prior([(by.signals, case) for by, case in cases], made_up, rng, progress))
    cases = [cases[index] for index in rng.permutation(len(cases))[: _cases_for(len(catalog.ids))]]
    if catalog.attributes:
        learn(train_refiner(cases, rng, progress))
    learn(train_pacing(cases, rng, progress))
    if checks:
        learn(validate(checks[:MOST_RESERVED], progress))
    if FAME in catalog.facts.numbers:
        weights["popularity"] = fame_offsets(replace(data, likes=likes))
    elif made_up and data.likes.nnz:  # single purchases tell no tastes, but they tell what sells
        weights["popularity"] = np.log1p(data.likes.sum(0), dtype=np.float32)
    return weights | summarise(likes, rng)


def _cases_for(items: int) -> int:
    """A small catalogue needs little practice, and in a large one each simulated turn is slow."""
    return min(40 + items, max(40_000_000 // items, 600))


def _directions(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9), np.float16)
