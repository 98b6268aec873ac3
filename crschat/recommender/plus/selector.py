"""Choosing the question, and the list.

The question is greedy in the NDCG that the belief expects, over both answers. The list keeps to a
few quotas: by chance alone, a safe bet can outrank what the person just asked for, and one wish can
crowd out another, which a person reads as not being heard.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import entr

from crschat.catalog.catalog import Catalog
from crschat.recommender.plus.belief import Belief, PurposeBelief
from crschat.recommender.policy import DISCOUNTS, IDEAL_GAINS, LIST_SIZE, Candidate, Evidence, best

_PLACES = np.arange(1.0, LIST_SIZE + 1)
SHORTLIST = 24
POOL = 160
"""Only this many of the likeliest items are taken to be able to reach the list."""
ENTROPY_WEIGHT = 0.05
"""A little credit for what an answer tells, which pays off in later turns."""
SETTLED = 0.05
"""A question is settled when one answer has less than this chance."""
PURPOSE_FIRST = 2.3
"""A known purpose also sharpens every later question, which one step of look-ahead misses."""
ITEMS_TOLD = 4
"""A purpose tells about each of the few items that a person wants."""
AFTER_A_SKIP = 0.4
"""Anyone knows their purpose, but who skips one question about it may well skip the next."""

MOST_REFUSED = 2
"""Items with an attribute that got a no."""
RESERVED = 4
"""Places shared among the yeses, so that each of the latest is seen."""


def rank_questions(
    catalog: Catalog, belief: Belief, chances: np.ndarray, pool: np.ndarray, unasked: np.ndarray
) -> list[Candidate]:
    """Open questions, best first; settled ones only when no open one is found.

    `chances` are the belief's after refinement, and `pool` holds the likeliest items.
    """
    wanted = max(belief.chances.sum(), 1)
    share = (catalog.holders @ (belief.chances / wanted).astype(np.float32)).clip(0, 1)
    rough_no = (1 - share) ** np.float32(wanted)
    rough = np.where(unasked, rough_no * (1 - rough_no), -np.inf)
    ranked = best(rough, 12 * SHORTLIST)
    found: list[tuple[int, float, float]] = []
    for attributes in (ranked[:SHORTLIST], ranked[SHORTLIST:]):
        if len(attributes):
            found += _look_ahead(catalog, belief, chances, pool, attributes)
        if still_open := [
            (a, gain, yes) for a, gain, yes in found if SETTLED <= yes <= 1 - SETTLED
        ]:
            found = still_open
            break
    return [Candidate(*each) for each in sorted(found, key=lambda each: -each[1])]


def best_topic(
    belief: PurposeBelief, chances: np.ndarray, topics: list[str], skips: int
) -> tuple[str, float]:
    """The best question about purpose, and what narrowing it is worth beside `answerable`'s gains.

    That counts only what answers tell about the items, as running and cycling want the same ones.
    """
    yes_chance, joint = belief.look_ahead(chances, topics)
    now, told = joint[:, 0].sum(0), _entropy(yes_chance)
    shares, yes_if_wanted = now / max(now.sum(), 1e-300), joint[0] / np.maximum(now, 1e-300)
    of_an_item = _entropy(yes_if_wanted @ shares) - _entropy(yes_if_wanted) @ shares
    tellings = np.stack([told, np.minimum(told, ITEMS_TOLD * of_an_item)])
    gain, worth = _gain(joint, now, chances.sum(), tellings)
    return topics[gain.argmax()], float(worth.max() * PURPOSE_FIRST * AFTER_A_SKIP**skips)


def answerable(
    questions: list[Candidate], answerability: np.ndarray, aptness: np.ndarray, evidence: Evidence
) -> list[Candidate]:
    """Allow for the chance that a person cannot answer, which grows with each of their skips."""
    known = aptness * answerability ** (1 + len(evidence.replied("skip")))
    weighed = (replace(q, gain=q.gain * float(known[q.attribute])) for q in questions)
    return sorted(weighed, key=lambda question: -question.gain)


def _look_ahead(
    catalog: Catalog, belief: Belief, chances: np.ndarray, pool: np.ndarray, attributes: np.ndarray
) -> Iterator[tuple[int, float, float]]:
    """Each attribute with its gain and its chance of a yes."""
    holders = [catalog.items_with(attribute) for attribute in attributes]
    rows = np.repeat(np.arange(len(holders)), [len(items) for items in holders])
    items = np.concatenate(holders, dtype=np.intp)
    no_chance, with_no = belief.if_unwanted(rows, items, len(holders), pool)
    with_no *= chances[pool] / np.maximum(belief.chances[pool], 1e-300)
    joint = np.array([with_no, np.maximum(chances[pool] - with_no, 0)])
    gain = _gain(joint, chances[pool], chances.sum(), _entropy(no_chance))
    return zip(attributes.tolist(), gain.tolist(), (1 - no_chance).tolist(), strict=True)


def expected_ndcg(chances: np.ndarray, wanted: float) -> np.ndarray:
    """Of the best list along the last axis, for someone who wants about `wanted` items."""
    top = np.sort(chances)[..., : -LIST_SIZE - 1 : -1]
    ideal = np.interp(wanted, _PLACES, IDEAL_GAINS)
    return np.asarray(top @ DISCOUNTS[: top.shape[-1]] / ideal)


def _gain(joint: np.ndarray, now: np.ndarray, wanted: float, told: np.ndarray) -> np.ndarray:
    """`joint` is replies x questions x items, and `told` is each question's information."""
    better = expected_ndcg(joint, wanted).sum(0) - expected_ndcg(now, wanted)
    return np.asarray(better + ENTROPY_WEIGHT * told)


def _entropy(chance: np.ndarray) -> np.ndarray:
    chance = chance.clip(0, 1)
    return np.asarray(entr(chance) + entr(1 - chance))


def without_namesakes(scores: np.ndarray, names: list[str]) -> np.ndarray:
    """Rule out all but the best of the leading items that share a name, such as a chain's shops,
    but leave enough of them to fill a list."""
    seen, repeats = set(), []
    for item in best(scores, 20 * LIST_SIZE).tolist():
        if names[item] in seen:
            repeats.append(item)
        seen.add(names[item])
    needed = max(LIST_SIZE - (np.isfinite(scores).sum() - len(repeats)), 0)
    scores = scores.copy()
    scores[repeats[needed:]] = -np.inf
    return scores


def compose(
    scores: np.ndarray,
    yeses: list[np.ndarray],
    noes: list[np.ndarray],
    most_unasked: int,
    most_refused: int = MOST_REFUSED,
) -> np.ndarray:
    """The best items, of which at most `most_unasked` satisfy no yes.

    `yeses` and `noes` hold each answer's items.
    """
    unasked, refused = np.full(len(scores), bool(yeses)), np.zeros(len(scores), bool)
    for items in yeses:
        unasked[items] = False
    for items in noes:
        refused[items] = True
    acceptable = np.where(refused, -np.inf, scores)
    chosen: set[int] = set()
    for items in yeses[-RESERVED:]:
        chosen.update(items[best(acceptable[items], max(RESERVED // len(yeses), 1))].tolist())

    favourites = best(scores, LIST_SIZE)
    fitting = best(np.where(unasked, -np.inf, acceptable), LIST_SIZE)
    room = np.array([most_unasked, most_refused])
    for item in _ranked(scores, np.union1d(favourites, fitting)).tolist():
        takes = (unasked[item], refused[item])
        if len(chosen) < LIST_SIZE and item not in chosen and (room >= takes).all():
            room -= takes
            chosen.add(item)
    # When too few items fit, the quotas give way; the one on noes last.
    for fallback in (acceptable, scores):
        if len(chosen) < LIST_SIZE:
            spare = [item for item in best(fallback, LIST_SIZE).tolist() if item not in chosen]
            chosen.update(spare[: LIST_SIZE - len(chosen)])
    return _ranked(scores, np.array(sorted(chosen), np.intp))


def _ranked(scores: np.ndarray, items: np.ndarray) -> np.ndarray:
    return items[np.argsort(-scores[items], kind="stable")]
