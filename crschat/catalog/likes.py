"""Reading who liked what from ratings, counts or bare pairs."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog import roles
from crschat.catalog.cells import number_of, text_of
from crschat.catalog.columns import Columns
from crschat.catalog.raw import Items, ones
from crschat.catalog.report import Report
from crschat.catalog.tables import Headerless, open_table
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

COLUMNS = {"user": roles.USER, "item": roles.ITEM, "rating": roles.RATING, "count": roles.COUNT}

_SCALES = (1, 5, 10, 100)
_LIKED_FROM = 0.7
"""The share of the top of the scale at which a rating is a like: 3.5 of 5, 7 of 10."""
_SOUNDS_LIKE_RATING = re.compile(r"rating|rated|score|stars", re.IGNORECASE)
_ABOUT_RATING = re.compile(r"av(era)?g|mean|count|num|date|time|id$|[ _](at|on|by)$", re.IGNORECASE)
_UNKNOWN = -1


@dataclass
class _Rows:
    """Interactions as parallel arrays; a row with no rating has NaN."""

    user_ids: dict[str, int] = field(default_factory=dict)
    users: "array[int]" = field(default_factory=lambda: array("i"))
    items: "array[int]" = field(default_factory=lambda: array("i"))
    ratings: "array[float]" = field(default_factory=lambda: array("d"))
    unknown: Counter[str] = field(default_factory=Counter)


def read_likes(
    paths: Sequence[Path],
    items: Items,
    report: Report,
    progress: Progress = silent,
    columns: Columns = COLUMNS,
    *,
    min_rating: float | None = None,
    layout: Headerless | None = None,
) -> tuple[list[str], csr_array]:
    """The users who like anything, and users x items."""
    rows, find = _Rows(), _item_finder(items)
    for path in paths:
        _read(path, _with_rating(path, columns, layout), layout, find, rows, report, progress)
    if rows.unknown and not rows.items:
        raise CrschatError(
            f"No item in {paths[0]} (such as {next(iter(rows.unknown))[:40]!r}) is among the items "
            f"(such as {items.ids[0][:40]!r}): check --item-column and --id-column."
        )
    report.count(
        "Interactions dropped, as their item is not in the catalogue", rows.unknown.total()
    )
    report.add("Those items", (item_id for item_id, _ in rows.unknown.most_common()))

    width = len(items.ids)
    pairs = np.asarray(rows.users, dtype=np.int64) * width + np.asarray(rows.items)
    liked = _liked(pairs, np.asarray(rows.ratings), min_rating, paths[0], report)
    likers, positions = np.unique(liked // width, return_inverse=True)
    report.count("Users dropped, as they like nothing", len(rows.user_ids) - len(likers))
    user_ids = list(rows.user_ids)
    return [user_ids[u] for u in likers], ones(positions, liked % width, (len(likers), width))


def _with_rating(path: Path, columns: Columns, layout: Headerless | None) -> Columns:
    """Also accept names such as "My Rating": a missed rating would make every row a like."""
    with open_table(path, columns, layout=layout) as table:
        if "rating" in table.mapping:
            return {role: column for role, column in columns.items() if role != "count"}
        likely = [
            name
            for name in table.header
            if _SOUNDS_LIKE_RATING.search(name) and not _ABOUT_RATING.search(name)
        ]
    if len(likely) > 1:
        raise CrschatError(f"{path}: choose one of {', '.join(likely)} with --rating-column.")
    return {**columns, "rating": roles.RATING.named(*likely)}


def _read(
    path: Path,
    columns: Columns,
    layout: Headerless | None,
    find: Callable[[str], int],
    rows: _Rows,
    report: Report,
    progress: Progress,
) -> None:
    count = zeros = 0
    user_ids = rows.user_ids
    with open_table(path, columns, progress, layout) as table:
        for line, record in table:
            user, item_id = text_of(record["user"]), text_of(record["item"])
            if not user or not item_id:
                table.broken.add(line, "no item" if user else "no user")
                continue
            try:
                rating = _rating_of(record["rating"])
            except ValueError as error:
                table.broken.add(line, f"the rating {error}")
                continue
            count += 1
            if record.get("count") in (0, "0", "0.0", "0,0"):
                zeros += 1
            elif (item := find(item_id)) == _UNKNOWN:
                rows.unknown[item_id] += 1
            else:
                rows.users.append(user_ids.setdefault(user, len(user_ids)))
                rows.items.append(item)
                rows.ratings.append(rating)
    report.table(table, count)
    report.count("Interactions dropped, as their count is 0", zeros)


def _rating_of(cell: Any) -> float:
    if cell is None:
        return math.nan
    return _parsed(cell if isinstance(cell, str) else text_of(cell))


@lru_cache(maxsize=4096)
def _parsed(text: str) -> float:
    rating = number_of(text)
    return math.nan if rating is None else rating


def _item_finder(items: Items) -> Callable[[str], int]:
    by_id = items.index()
    uses = Counter(name.casefold() for name in items.names)
    # A name that is a number could be mistaken for an id that is missing from the items.
    by_name = {
        key: position
        for position, name in enumerate(items.names)
        if uses[key := name.casefold()] == 1 and not key.isdigit()
    }

    def find(text: str) -> int:
        if (position := by_id.get(text)) is not None:
            return position
        # pandas writes 12 as 12.0 in a column that has a gap.
        return by_id.get(text.removesuffix(".0"), by_name.get(text.casefold(), _UNKNOWN))

    return find


def _liked(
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
        # Stray values lie far off the scale (55 for 5); a thin top end of a scale does not.
        strays = len(above) <= 0.1 * len(ratings) and (above > 2 * top).all() and top > 1
        if not len(above) or strays or len(above) <= 0.005 * len(ratings):
            return (top / 2 if top == 1 else _LIKED_FROM * top), top
    raise CrschatError(
        f"Ratings in {path} reach {ratings.max():g}: say what counts as a like with --min-rating."
    )
