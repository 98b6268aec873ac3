"""Choosing the question: greedy in the NDCG that the belief expects, over both answers."""

import numpy as np
from scipy.special import entr

from crschat.catalog.catalog import Catalog
from crschat.recommender.plus.belief import Belief
from crschat.recommender.policy import DISCOUNTS, LIST_SIZE, Candidate, best

SHORTLIST = 48
POOL = 160
"""Only this many of the likeliest items are taken to be able to reach the list."""
ENTROPY_WEIGHT = 0.05
"""A little credit for what an answer tells, which pays off in later turns."""
SETTLED = 0.05
"""A question is settled when one answer has less than this chance."""


def rank_questions(
    catalog: Catalog, belief: Belief, chances: np.ndarray, unasked: np.ndarray
) -> list[Candidate]:
    """Open questions, best first; settled ones only when no open one is found.

    `chances` are the belief's after refinement.
    """
    wanted = max(belief.chances.sum(), 1)
    share = (catalog.holders @ (belief.chances / wanted).astype(np.float32)).clip(0, 1)
    rough_no = (1 - share) ** np.float32(wanted)
    rough = np.where(unasked, rough_no * (1 - rough_no), -np.inf)
    pool = best(chances, POOL)
    candidates: list[Candidate] = []
    for attributes in np.split(best(rough, 6 * SHORTLIST), [SHORTLIST]):
        if len(attributes):
            candidates += _look_ahead(catalog, belief, chances, pool, attributes)
        candidates.sort(key=lambda candidate: -candidate.gain)
        if still_open := [c for c in candidates if SETTLED <= (c.yes_chance or 0) <= 1 - SETTLED]:
            return still_open
    return candidates


def _look_ahead(
    catalog: Catalog, belief: Belief, chances: np.ndarray, pool: np.ndarray, attributes: np.ndarray
) -> list[Candidate]:
    holders = [catalog.items_with(attribute) for attribute in attributes]
    rows = np.repeat(np.arange(len(holders)), [len(items) for items in holders])
    items = np.concatenate(holders, dtype=np.intp)
    no_chance, with_no = belief.if_unwanted(rows, items, len(holders), pool)
    with_no *= chances[pool] / np.maximum(belief.chances[pool], 1e-300)
    joint = np.stack([with_no, np.maximum(chances[pool] - with_no, 0)])
    gain = expected_ndcg(joint, chances.sum()).sum(0) - expected_ndcg(chances[pool], chances.sum())
    gain += ENTROPY_WEIGHT * _entropy(no_chance)
    return list(map(Candidate, attributes.tolist(), gain.tolist(), (1 - no_chance).tolist()))


def expected_ndcg(chances: np.ndarray, wanted: float) -> np.ndarray:
    """Of the best list along the last axis, for someone who wants about `wanted` items."""
    top = np.sort(chances)[..., : -LIST_SIZE - 1 : -1]
    ideal = np.interp(wanted, np.arange(LIST_SIZE) + 1, DISCOUNTS.cumsum())
    return np.asarray(top @ DISCOUNTS[: top.shape[-1]] / ideal)


def _entropy(chance: np.ndarray) -> np.ndarray:
    return np.asarray(entr(chance) + entr(1 - chance))
