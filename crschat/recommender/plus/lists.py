"""Making a list that visibly follows the answers.

By chance alone, a safe bet can outrank what the person just asked for, and one wish can crowd out
another. A person reads that as not being heard, so a list keeps to a few quotas.
"""

import numpy as np

from crschat.recommender.policy import LIST_SIZE, best

MOST_REFUSED = 2
"""Items with an attribute that got a no."""
RESERVED = 4
"""Places shared among the yeses, so that each of the latest is seen."""


def without_namesakes(scores: np.ndarray, names: list[str]) -> np.ndarray:
    """Rule out all but the best of the leading items that share a name, such as a chain's shops."""
    scores, seen = scores.copy(), set()
    for item in best(scores, 20 * LIST_SIZE).tolist():
        if names[item] in seen:
            scores[item] = -np.inf
        seen.add(names[item])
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
