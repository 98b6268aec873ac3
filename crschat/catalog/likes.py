"""Reading who liked what from ratings, purchases, counts or bare pairs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog import roles
from crschat.catalog.cells import is_missing, text_of
from crschat.catalog.ratings import (
    YES,
    are_latest,
    find_rating,
    is_tick_column,
    parse_rating,
    read_scale,
)
from crschat.catalog.raw import Items, ones
from crschat.catalog.references import SHARED, UNKNOWN, ItemFinder
from crschat.catalog.report import Report
from crschat.catalog.tables import (
    Column,
    Columns,
    Headerless,
    MissingColumn,
    Table,
    as_list,
    open_table,
)
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

COLUMNS = {
    "user": roles.USER,
    "item": roles.ITEM,
    "rating": roles.RATING,
    "count": roles.COUNT,
    "time": roles.TIME,
    "returned": roles.RETURNED,
    "status": roles.STATUS,
    "order": roles.ORDER,
}
OWNER = "me"
"""The one user of a library that names none."""

_NOBODY = {
    "guest",
    "anonymous",
    "anon",
    "unknown",
    "undefined",
    "nil",
    "[deleted]",
    "(blank)",
    "<na>",
}
_TAKEN_BACK = re.compile(
    r"(?:wc-)?(?:return(?:ed)?|refund(?:ed)?|cancell?(?:ed|ation)?|void(?:ed)?|failed)"
)


@dataclass(frozen=True)
class _Coded:
    """A column whose work is done once for each distinct cell: row i holds values[codes[i]]."""

    values: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Any) -> "_Coded":
        coded = cells.combine_chunks().dictionary_encode()
        values = coded.dictionary.to_pylist()
        texts = [cell if cell.isascii() and cell.isalnum() else text_of(cell) for cell in values]
        return cls(texts, coded.indices.to_numpy())

    def each(self, convert: Callable[[str], object], dtype: type) -> np.ndarray:
        converted: np.ndarray = np.array(list(map(convert, self.values)), dtype=dtype)[self.codes]
        return converted

    def uses(self, rows: np.ndarray) -> Counter[str]:
        counts, uses = np.bincount(self.codes[rows]), Counter[str]()
        for code in np.flatnonzero(counts).tolist():
            uses[self.values[code]] += int(counts[code])
        return uses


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
    import pyarrow as pa

    users: dict[str, int] = {}
    finder, width = ItemFinder(items), len(items.ids)
    files = []
    for path in paths:
        with _opened(path, columns, finder, progress, layout) as table:
            files.append(_usable_rows(table, finder, users, report))
    rows = {role: [file[role] for file in files] for role in files[0]}
    pairs, counts = np.concatenate(rows["pair"]), np.concatenate(rows["count"])
    distinct, which = np.unique(pairs, return_inverse=True)
    report.count("Repeated user-item rows merged", len(pairs) - len(distinct))

    ratings, times = (pa.chunked_array(rows[role]) for role in ("rating", "time"))
    column = next(iter(table.mapping.get("rating", ())), "")
    liked, rated = _rated_well(
        _Coded.of(ratings), times, which, column, table.path, min_rating, report
    )
    kept = np.bincount(which, counts, len(distinct)) > 0
    returned = ~kept & (np.bincount(which, counts < 0, len(distinct)) > 0)
    never = ~kept & ~returned & ~rated
    report.count("Interactions dropped, as they were returned or cancelled", int(returned.sum()))
    report.count("Interactions dropped, as their count is 0", int(never.sum()))
    chosen = distinct[liked & ~returned & ~never]

    likers, positions = np.unique(chosen // width, return_inverse=True)
    names = list(users)
    report.count("Users dropped, as they like nothing", len(names) - len(likers))
    report.add("User ids that differ from another only in case, which stay apart", _twins(names))
    likes = ones(positions, chosen % width, (len(likers), width))
    return [names[user] for user in likers.tolist()], likes


@contextmanager
def _opened(
    path: Path,
    columns: Columns,
    finder: ItemFinder,
    progress: Progress,
    layout: Headerless | None,
) -> Iterator[Table]:
    with ExitStack() as stack:
        try:
            table = stack.enter_context(open_table(path, columns, progress, layout))
        except MissingColumn as error:
            if error.role is None and (layout := _bare_layout(path, finder)):
                pass
            elif error.role == "user" and columns["user"] == roles.USER and finder.is_from(path):
                columns = {**columns, "user": replace(roles.USER, required=False)}
            else:
                raise
            table = stack.enter_context(open_table(path, columns, progress, layout))
        if "rating" in columns:
            find_rating(table)
        if shared := finder.shared_column(table.header, columns["item"]):
            table.choose("item", columns["item"].named(shared))
        if "order" not in table.mapping and table.mapping["item"][0].lower().startswith("lineitem"):
            table.choose(
                "order", Column(("name",))
            )  # beside line items, a bare name is the order's
        yield table


def _bare_layout(path: Path, finder: ItemFinder) -> Headerless | None:
    """Ratings with no header, as Amazon's come. The items tell which column is theirs."""
    for separator in (",", "\t", "::"):
        names = ("first", "second", "rating", "timestamp")
        columns = {name: Column((name,)) for name in names[:2]}
        with (
            suppress(CrschatError),
            open_table(path, columns, layout=Headerless(separator, names)) as table,
        ):
            cells = _whole(table)[1]
            first, second = (finder.known(_Coded.of(cells[name]).values) for name in names[:2])
            if min(first, second) < 0.1 * max(first, second):
                pair = ("item", "user") if first > second else ("user", "item")
                return Headerless(separator, (*pair, *names[2:]))
    return None


def _whole(table: Table) -> tuple[np.ndarray, dict[str, Any]]:
    """The line numbers, and each role's cells as Arrow strings."""
    import pyarrow as pa

    text, lines, chunks = pa.large_string(), [], {role: list[Any]() for role in table.columns}
    for numbers, found in table.batches():
        lines.append(np.asarray(numbers, dtype=np.int32))
        for role, column in found.items():
            cells = next(iter(column.values()), pa.nulls(len(numbers), text))
            if not re.match("u?int|(large_)?string", str(getattr(cells, "type", ""))):
                cells = [
                    c if type(c) is str and c.isascii() else text_of(c) for c in as_list(cells)
                ]
            chunks[role].append(pa.array(cells, text) if type(cells) is list else cells.cast(text))
    whole = {role: pa.chunked_array(chunks[role], text).fill_null("") for role in table.mapping}
    return np.concatenate(lines), whole


def _usable_rows(
    table: Table, finder: ItemFinder, users: dict[str, int], report: Report
) -> dict[str, Any]:
    """Of the rows that have a user and a known item: pair, count, rating and time."""
    import pyarrow as pa

    lines, cells = _whole(table)

    def coded(role: str, absent: str = "") -> _Coded:
        return (
            _Coded.of(cells[role])
            if role in cells
            else _Coded([absent], np.zeros(len(lines), np.int8))
        )

    item_ids, ratings, user_ids = coded("item"), coded("rating"), coded("user", OWNER)
    has_item, faults = item_ids.each(bool, bool), ratings.each(_fault_in_rating, object)
    whole = has_item & ~faults.astype(bool)
    for row in np.flatnonzero(~whole).tolist():
        table.broken.add(int(lines[row]), faults[row] or "no item")
    report.table(table, int(whole.sum()))
    if "user" not in cells:
        report.note(f"No user column, so this is one person's library: the user is {OWNER!r}")

    def number(name: str) -> int:
        return (
            UNKNOWN
            if is_missing(name) or name.lower() in _NOBODY
            else users.setdefault(name, len(users))
        )

    user = user_ids.each(number, np.int64)
    orders = (
        coded("order")
        if "order" in cells and ("status" in cells or user.min(initial=0) < 0)
        else None
    )
    if orders and len(guests := np.flatnonzero((user < 0) & orders.each(bool, bool))):
        buyer = _by_order(orders, user + 1) - 1  # exports may name the buyer on one line only
        for row in guests.tolist():
            user[row] = (
                buyer[row]
                if buyer[row] >= 0
                else number(f"guest {orders.values[orders.codes[row]]}")
            )
        report.count(
            "Guests' rows, each order counting as one user", int((buyer[guests] < 0).sum())
        )
    if len(nobody := np.flatnonzero(whole & (user < 0))):
        if len(nobody) == whole.sum():
            raise CrschatError(f"No row of {table.path} names a user: check --user-column.")
        report.note(
            f"Rows dropped, as they name no user: {len(nobody):,} (first: line {lines[nobody[0]]})"
        )
    usable = whole & (user >= 0)

    item = _items_in(item_ids, usable, table, finder, report)
    usable &= item >= 0
    back = coded("status").each(lambda text: bool(_TAKEN_BACK.fullmatch(text.lower())), bool)
    if orders:  # and its status, too
        back |= (_by_order(orders, back) > 0) & ~coded("status").each(bool, bool)
    back |= coded("returned").each(lambda text: text.lower() in YES | {"1", "1.0"}, bool)
    counts = coded("count").each(_count_in, np.float32)
    counts[back] = -np.maximum(np.abs(counts[back]), 1)
    rows = {"pair": (user * len(finder.items.ids) + item)[usable], "count": counts[usable]}
    for role in ("rating", "time"):
        blank = pa.repeat(pa.scalar("", pa.large_string()), len(rows["pair"]))
        rows[role] = cells[role].filter(usable).combine_chunks() if role in cells else blank
    return rows


def _items_in(
    cells: _Coded, rows: np.ndarray, table: Table, finder: ItemFinder, report: Report
) -> np.ndarray:
    positions = finder.positions(cells.values, table.mapping["item"][0], table.path)
    found: np.ndarray = np.array(positions, np.int64)[cells.codes]
    unknown, shared = (cells.uses(rows & (found == fault)) for fault in (UNKNOWN, SHARED))
    if unknown and not (rows & (found >= 0)).any():
        raise CrschatError(
            f"No item in {table.path} (such as {next(iter(unknown))[:40]!r}) is among the items "
            f"(such as {finder.items.ids[0][:40]!r}): check --item-column and --id-column."
        )
    report.count("Interactions dropped, as their item is not in the catalogue", unknown.total())
    report.add("Items in interactions but not in the catalogue", dict(unknown.most_common()))
    report.add("Interactions dropped, as several items have their name", shared.elements())
    return found


def _by_order(orders: _Coded, values: np.ndarray) -> np.ndarray:
    """For each row, the highest value in any row of its order."""
    highest = np.zeros(len(orders.values), np.int64)
    np.maximum.at(highest, orders.codes, values)
    found: np.ndarray = highest[orders.codes] * orders.each(bool, bool)
    return found


def _fault_in_rating(cell: str) -> str:
    try:
        parse_rating(cell)
    except ValueError as error:
        return str(error)
    return ""


def _count_in(cell: str) -> float:
    """One where it is not a number. Accounts write -2 as (2) or 2-."""
    cell = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", cell)
    return 1 if _fault_in_rating(cell) else (parse_rating(cell) or (1,))[0]


def _rated_well(
    cells: _Coded,
    times: Any,
    which: np.ndarray,
    column: str,
    path: Path,
    bar: float | None,
    report: Report,
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, whether its ratings let it be a like, and whether it has any."""
    size = int(which.max(initial=-1)) + 1
    if all(map(is_missing, cells.values)):
        if bar is not None:
            raise CrschatError(f"{path} has no ratings for --min-rating: give --rating-column.")
        if size and is_tick_column(column):
            raise CrschatError(
                f"Nothing is ticked in {column!r} of {path}: give --rating-column none."
            )
        report.note("No ratings, so every interaction is a like (name any with --rating-column)")
        return np.ones(size, bool), np.zeros(size, bool)

    scale = read_scale(cells.uses(np.ones(len(which), bool)), column, path, bar)
    ratings = cells.each(lambda cell: scale.values.get(cell, np.nan), float)
    typos, counting = cells.each(scale.typos.__contains__, bool), ~np.isnan(ratings)
    report.count(f"Ratings dropped, as they are off the scale of {scale.top:g}", int(typos.sum()))
    report.note(f"A rating of {scale.liked_from:g} or more is a like (change with --min-rating)")
    high = ratings >= scale.liked_from - 1e-9
    votes, ayes = np.bincount(which, counting), np.bincount(which, high)
    if len(disputed := np.flatnonzero(((ayes > 0) & (ayes < votes))[which] & counting)):
        counting[disputed] = are_latest(times, disputed, which[disputed], path)
        settled = "by the latest, or else by the mean"
        report.count(
            f"Pairs with conflicting ratings, settled {settled}", len(set(which[disputed]))
        )
        votes = np.bincount(which, counting)
    means = np.bincount(which, np.where(counting, ratings, 0)) / np.maximum(votes, 1)
    liked = (votes > 0) & (means >= scale.liked_from - 1e-9)
    report.count(
        "Interactions dropped, as their rating is lower", int((~liked & (votes > 0)).sum())
    )
    unrated = (votes == 0) & (np.bincount(which, typos) == 0)
    if scale.is_yes_or_no:
        report.count(
            "Interactions dropped, as they have neither a yes nor a no", int(unrated.sum())
        )
    else:
        report.count("Interactions with no rating, taken as likes", int(unrated.sum()))
        liked |= unrated
    if not liked.any():
        raise CrschatError(
            f"No rating in {path} is {scale.liked_from:g} or more: lower --min-rating."
        )
    return liked, votes > 0


def _twins(ids: list[str]) -> list[str]:
    first: dict[str, str] = {}
    lettered = (text for text in ids if not text.isdigit())
    return [t for t in lettered if first.setdefault(normalize("NFKC", t).casefold(), t) != t]
