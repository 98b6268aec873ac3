"""Reading who liked what from ratings, counts or bare pairs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from unicodedata import normalize

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog import roles
from crschat.catalog.cells import number_of
from crschat.catalog.columns import Columns
from crschat.catalog.formats.columnar import Coded, Columnar
from crschat.catalog.ratings import liked_pairs
from crschat.catalog.raw import Items, ones
from crschat.catalog.report import Report
from crschat.catalog.tables import Headerless, Table, open_table
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

COLUMNS = {"user": roles.USER, "item": roles.ITEM, "rating": roles.RATING, "count": roles.COUNT}

_SOUNDS_LIKE_RATING = re.compile(r"rating|rated|score|stars", re.IGNORECASE)
_ABOUT_RATING = re.compile(r"av(era)?g|mean|count|num|date|time|id$|[ _](at|on|by)$", re.IGNORECASE)
_UNKNOWN = -1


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
    user_ids: dict[str, int] = {}
    unknown: Counter[str] = Counter()
    find, width = _item_finder(items), len(items.ids)
    pairs, ratings = [], []
    for path in paths:
        with open_table(path, _with_rating(path, columns, layout), progress, layout) as table:
            rows = table.whole_columns()
        users, item_ids = rows.columns["user"], rows.columns["item"]
        rated, usable = _usable(rows, table, report)
        user = _each(users, lambda user_id: user_ids.setdefault(user_id, len(user_ids)), np.int64)
        item = _each(item_ids, find, np.int64)
        codes, counts = np.unique(item_ids.codes[usable & (item == _UNKNOWN)], return_counts=True)
        for code, count in zip(codes.tolist(), counts.tolist(), strict=True):
            unknown[item_ids.values[code]] += count
        usable &= item != _UNKNOWN
        pairs.append((user * width + item)[usable])
        ratings.append(rated[usable])
    if unknown and not sum(map(len, pairs)):
        raise CrschatError(
            f"No item in {paths[0]} (such as {next(iter(unknown))[:40]!r}) is among the items "
            f"(such as {items.ids[0][:40]!r}): check --item-column and --id-column."
        )
    report.count("Interactions dropped, as their item is not in the catalogue", unknown.total())
    report.add("Items in interactions but not in the catalogue", dict(unknown.most_common()))

    liked = liked_pairs(
        np.concatenate(pairs), np.concatenate(ratings), min_rating, paths[0], report
    )
    likers, positions = np.unique(liked // width, return_inverse=True)
    report.count("Users dropped, as they like nothing", len(user_ids.keys() - {""}) - len(likers))
    names = list(user_ids)
    report.add("User ids that differ from another only in case, which stay apart", _twins(names))
    return [names[user] for user in likers.tolist()], ones(
        positions, liked % width, (len(likers), width)
    )


def _twins(ids: list[str]) -> list[str]:
    first: dict[str, str] = {}
    lettered = (text for text in ids if not text.isdigit())
    return [t for t in lettered if first.setdefault(normalize("NFKC", t).casefold(), t) != t]


def _with_rating(path: Path, columns: Columns, layout: Headerless | None) -> Columns:
    """Also accept names such as "My Rating": a missed rating would make every row a like."""
    if "rating" not in columns:
        return columns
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


def _each(column: Coded, convert: Callable[[str], object], dtype: type) -> np.ndarray:
    converted: np.ndarray = np.array(list(map(convert, column.values)), dtype=dtype)[column.codes]
    return converted


def _usable(rows: Columnar, table: Table, report: Report) -> tuple[np.ndarray, np.ndarray]:
    """Each row's rating (NaN for none), and whether the row is whole and counts."""
    absent = Coded([""], np.zeros(len(rows.lines), dtype=np.int8))
    rating = rows.columns.get("rating", absent)
    ratings = _each(rating, _rating_of, float)
    has_user, has_item = (_each(rows.columns[role], bool, bool) for role in ("user", "item"))
    whole = has_user & has_item & ~np.isinf(ratings)
    for row in np.flatnonzero(~whole).tolist():
        cell = rating.values[rating.codes[row]]
        problem = f"the rating {cell[:40]!r} is not a number" if has_item[row] else "no item"
        table.broken.add(int(rows.lines[row]), problem if has_user[row] else "no user")
    report.table(table, int(whole.sum()))
    never = whole & (_each(rows.columns.get("count", absent), _rating_of, float) == 0)
    report.count("Interactions dropped, as their count is 0", int(never.sum()))
    return ratings, whole & ~never


def _rating_of(text: str) -> float:
    """NaN for an empty cell, and infinity for one that is not a number."""
    try:
        rating = number_of(text)
    except ValueError:
        return math.inf
    return math.nan if rating is None else rating


def _item_finder(items: Items) -> Callable[[str], int]:
    by_id = items.index()

    @cache
    def by_name() -> dict[str, int]:
        keys = [name.casefold() for name in items.names]
        uses = Counter(keys)
        # A name that is a number could be mistaken for an id that is missing from the items.
        return {key: at for at, key in enumerate(keys) if uses[key] == 1 and not key.isdigit()}

    def find(text: str) -> int:
        if (position := by_id.get(text)) is not None:
            return position
        # pandas writes 12 as 12.0 in a column that has a gap.
        return by_id.get(text.removesuffix(".0"), by_name().get(text.casefold(), _UNKNOWN))

    return find
