"""Training `upsrec-plus`.

The prior, the refiner and the Q-network each practise on held-out likes that the parts before
them have not seen. The item graph is then summarised once more, from every like.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import orthogonal_procrustes

from crschat.catalog.catalog import Catalog, Dataset
from crschat.catalog.facts import FAME
from crschat.progress import Progress
from crschat.recommender.newcomers import fame_offsets
from crschat.recommender.plus.graph import directions, summarise
from crschat.recommender.plus.pacing import train_pacing
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.plus.practice import hold_out_folds, practice_cases
from crschat.recommender.plus.train_prior import prior_sample, train_prior
from crschat.recommender.plus.train_refiner import train_refiner
from crschat.recommender.policy import LIST_SIZE, Weights, best
from crschat.recommender.simulation import (
    Case,
    Situation,
    practise,
    rollout,
    spread,
    with_enough_users,
)

MOST_RESERVED = 200
QUESTIONS = 5
"""Asked for the validation report."""


class Practising(UpsRecPlus):
    """A ninth of each history is held out, so this expects as many items as the final model."""

    wanted_per_liked = 1 / 8


def train(data: Dataset, seed: int, progress: Progress) -> Weights:
    rng, catalog = np.random.default_rng(seed), data.catalog
    likes = with_enough_users(data.likes, catalog, rng)
    made_up = likes is not data.likes
    held_out = hold_out_folds(likes, rng)
    seen = [likes - part for part in held_out]
    mapping = partial(summarise, catalog.has, seed)
    final, *graphs = spread(catalog, mapping, [likes, *seen], "Mapping the items", progress)
    # The networks practise in the first fold's space, so the final one is turned to match it.
    rotation, _ = orthogonal_procrustes(final["items"].astype("f"), graphs[0]["items"].astype("f"))
    final["items"] = directions(final["items"] @ rotation)
    policies = [Practising(catalog, _with_attributes(catalog, g, made_up)) for g in graphs]
    folds = [practice_cases(catalog, *pair, rng) for pair in zip(seen, held_out, strict=True)]

    # The validation report is on people whom the networks never practised on.
    real = [case for case in folds[0][0] if case.person < len(data.users)]
    checks = real[: min(len(real) // 10, MOST_RESERVED)]
    reserved = {case.person for case in checks}

    def others(cases: list[Case]) -> list[Case]:
        return [case for case in cases if case.person not in reserved]

    policy, samples = policies[0], []
    for by, (known, strangers) in zip(policies, folds, strict=True):
        cases = others(known + strangers[::2])
        samples += practise(by, cases, prior_sample, "Gathering signals", progress)
    learned = train_prior(samples, made_up, rng, progress)
    policy.weights |= learned
    known, strangers = (cases[: _cases_for(len(catalog.ids))] for cases in folds[0])
    if catalog.attributes:
        some = others(known[: len(known) // 5 + 10] + strangers[-len(known) // 4 - 10 :])
        learned |= train_refiner(policy, some, rng, progress)
        policy.weights |= learned
    learned |= train_pacing(policy, known, strangers, rng, progress)
    if checks:
        scores = practise(policy, checks, _validate, "Validating", progress)
        learned["validation"] = np.array([len(checks), *np.mean(scores, 0), QUESTIONS], np.float32)
    if FAME in catalog.facts.numbers:
        learned["popularity"] = fame_offsets(replace(data, likes=likes))
    elif made_up and data.likes.nnz:  # single purchases tell no tastes, but they tell what sells
        learned["popularity"] = np.log1p(data.likes.sum(0), dtype=np.float32)
    return _with_attributes(catalog, final, made_up) | learned


def _with_attributes(catalog: Catalog, graph: Weights, made_up: bool) -> Weights:
    """An attribute is the mean of its items, so that it compares with them by angle."""
    items = graph["items"]
    attributes = directions(catalog.holders @ (items * np.sqrt(graph["fans"] + 1)[:, None]))
    if made_up:
        items = directions(catalog.has @ attributes.astype(np.float32))
    return graph | {"items": items, "attributes": attributes}


def _cases_for(items: int) -> int:
    """A small catalogue needs little practice, and in a large one each simulated turn is slow."""
    return min(20 + items // 3, 1800, max(15_000_000 // items, 400))


def _validate(start: Situation) -> list[float]:
    """NDCG of the most popular items, of the first list, and of the list after some questions."""
    fans = start.policy.weights["fans"].astype(float)
    fans[start.evidence.ruled_out] = -np.inf
    opened = Situation(start.policy, start.user, start.user.open(start.evidence))
    lists = (rollout(start, 0), rollout(opened, QUESTIONS))
    return [start.user.ndcg(best(fans, LIST_SIZE)), *(turns[-1].ndcg for turns in lists)]
