"""Which ratings are likes, on whatever scale they were given."""

from pathlib import Path

import numpy as np

from crschat.catalog.report import Report
from crschat.errors import CrschatError

_SCALES = (1, 5, 10, 100)
_LIKED_FROM = 0.7
"""The share of the top of the scale at which a rating is a like: 3.5 of 5, 7 of 10."""
_ENOUGH_TO_SHOW_SCALE = 30


def liked_pairs(
    pairs: np.ndarray, ratings: np.ndarray, min_rating: float | None, path: Path, report: Report
) -> np.ndarray:
    """The distinct pairs that are likes."""
    distinct, which = np.unique(pairs, return_inverse=True)
    rated = ~np.isnan(ratings)
    if not rated.any():
        if min_rating is not None:
            raise CrschatError(f"{path} has no ratings for --min-rating: give --rating-column.")
        report.count("Repeated user-item rows merged", len(pairs) - len(distinct))
        report.note("No ratings, so every interaction is a like (name any with --rating-column)")
        return distinct

    report.count("Repeated user-item rows merged, by mean rating", len(pairs) - len(distinct))
    sound = rated
    if min_rating is None:
        min_rating, top = _threshold(ratings[rated], path)
        sound = rated & (ratings <= top)
        report.count(f"Ratings dropped, as they are above {top:g}", int((rated & ~sound).sum()))
    report.note(f"A rating of {min_rating:g} or more is a like (change with --min-rating)")
    votes = np.bincount(which, sound)
    means = np.bincount(which, np.where(sound, ratings, 0)) / np.maximum(votes, 1)
    high = (votes > 0) & (means >= min_rating - 1e-9)
    unrated = np.bincount(which, rated) == 0
    report.count("Interactions dropped, as their rating is lower", int((~high & (votes > 0)).sum()))
    report.count("Interactions with no rating, taken as likes", int(unrated.sum()))
    if not (high | unrated).any():
        raise CrschatError(f"No rating in {path} is {min_rating:g} or more: lower --min-rating.")
    liked: np.ndarray = distinct[high | unrated]
    return liked


def _threshold(ratings: np.ndarray, path: Path) -> tuple[float, float]:
    """The lowest rating that is a like, and the top of the scale. A few typos move neither."""
    for top in _SCALES:
        above = ratings[ratings > top]
        # In a short file one typo is a large share, but it tends to lie far off: 55 for 5.
        allowed = 0.2 if top > 1 and (above > 2 * top).all() else 0.05
        if len(above) > allowed * len(ratings):
            continue
        if top == 1:
            return 0.5, top
        highest = float(ratings[ratings <= top].max())
        if len(ratings) >= _ENOUGH_TO_SHOW_SCALE and 1 < highest <= _LIKED_FROM * top:
            return round(_LIKED_FROM * highest, 2), highest  # out of 3, 7 or 20
        return _LIKED_FROM * top, top
    raise CrschatError(
        f"Ratings in {path} reach {ratings.max():g}: say what counts as a like with --min-rating."
    )
