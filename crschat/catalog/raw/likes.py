"""Who likes what, from ratings, purchases, counts or bare pairs."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from crschat.catalog.catalog import ones
from crschat.catalog.raw import SHARED, UNKNOWN, FileOptions, ItemFinder, Likes, RawItems, Report
from crschat.catalog.tables import MissingColumn, Table, as_list, open_table, roles
from crschat.catalog.tables.cells import is_missing, number_of, text_of
from crschat.catalog.tables.formats import Headerless
from crschat.catalog.tables.ratings import (
    YES,
    are_latest,
    find_rating,
    is_tick_column,
    parse_rating,
    read_scale,
)
from crschat.catalog.tables.roles import Column, Columns, name_key
from crschat.errors import CrschatError

OWNER = "me"
"""The one user of a library that names none."""

_NOBODY = re.compile(r"guest|anon(?:ymous)?|unknown|undefined|nil|-1|\[deleted\]|\(blank\)")
_RETURNED = re.compile(
    r"(?:wc-)?(?:return|refund)(?:ed)?|(?:dis|un)liked?|thumbs?.down|👎", re.IGNORECASE
)
_GENERATED = re.compile(r"[^@ ]*[a-z\d][A-Z][^@ ]*$")
_CANCELLED = re.compile(r"(?:wc-)?(?:cancell?(?:ed|ation)?|void(?:ed)?|failed)", re.IGNORECASE)


@dataclass(frozen=True)
class Coded:
    """A column whose work is done once for each distinct cell: row i holds values[codes[i]]."""

    values: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Any) -> "Coded":
        if cells.null_count == len(cells):
            return cls([""], np.zeros(len(cells), np.int8))
        coded = cells.fill_null("").dictionary_encode().chunks  # they share one dictionary
        values = coded[-1].dictionary.to_pylist()
        texts = [cell if cell.isascii() and cell.isalnum() else text_of(cell) for cell in values]
        return cls(texts, np.concatenate([chunk.indices.to_numpy() for chunk in coded]))

    def each(self, convert: Callable[[str], object], dtype: type) -> np.ndarray:
        converted: np.ndarray = np.array(list(map(convert, self.values)), dtype=dtype)
        if (converted == converted[0]).all():
            return np.full(len(self.codes), converted[0], dtype)
        return converted.take(self.codes)

    def at(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def uses(self, rows: np.ndarray | slice = slice(None)) -> Counter[str]:
        counts, uses = np.bincount(self.codes[rows]), Counter[str]()
        for code in np.flatnonzero(counts).tolist():
            uses[self.values[code]] += int(counts[code])
        return uses


@dataclass(frozen=True)
class Interactions:
    """Of the rows that have a user and a known item."""

    users: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    """Below 0 for a return."""
    ratings: list[Any]
    """Arrow arrays of text, as are the times."""
    times: list[Any]
    rating_column: str


def read_likes(
    paths: Sequence[Path],
    items: RawItems,
    options: FileOptions,
    report: Report,
    layout: Headerless | None = None,
    regulars: Collection[str] = (),
) -> Likes:
    """Of the users who like anything. `regulars` are known to, whatever these files say."""
    if not paths:
        report.note("No interactions, so recommendations rest on attributes alone")
        return Likes.none(items)
    columns = {
        role: column.named(getattr(options, f"{role}_column", None))
        for role, column in roles.INTERACTIONS.items()
    }
    if options.rating_column == "none":
        columns["rating"] = Column(())
    users, finder, width = dict[str, int](), ItemFinder(items), len(items.ids)
    files = [_read_file(path, columns, layout, finder, users, report) for path in paths]
    user, item = np.concatenate([f.users for f in files]), np.concatenate([f.items for f in files])
    names = list(users)
    user, merged = _respelled_users(names, user, report)
    pairs, which = _distinct(user * width + item)
    report.count("Repeated user-item rows merged", len(which) - len(pairs))
    liked, rated = _rated_well(files, which, paths[0], options.min_rating, report, bool(regulars))
    low_user, low_item = np.divmod(pairs[rated & ~liked], width)

    counts = np.concatenate([file.counts for file in files])
    if (counts <= 0).any():
        none_left = np.bincount(which, counts) <= 0
        returned = none_left & (np.bincount(which, counts < 0) > 0)
        never = none_left & ~returned & ~rated
        report.count("Interactions dropped, as returned or taken back", int(returned.sum()))
        report.count("Interactions dropped, as cancelled or counted 0", int(never.sum()))
        liked &= ~returned & ~never

    user, item = np.divmod(pairs[liked], width)
    is_liker = np.bincount(user, minlength=len(names)) > 0
    is_liker |= np.array([name in regulars for name in names], bool)
    report.count("Users dropped, as they like nothing", len(names) - merged - int(is_liker.sum()))
    likers = [names[number] for number in np.flatnonzero(is_liker).tolist()]
    rows, shape, kept = np.cumsum(is_liker) - 1, (len(likers), width), is_liker[low_user]
    low = ones(rows[low_user[kept]], low_item[kept], shape)
    return Likes(likers, ones(rows[user], item, shape), low)


def _read_file(
    path: Path,
    columns: Columns,
    layout: Headerless | None,
    finder: ItemFinder,
    users: dict[str, int],
    report: Report,
) -> Interactions:
    """`users` gains the number of each new user."""
    try:
        table = Table(path, columns, report.progress, layout)
    except MissingColumn as error:
        if error.role == "user" and columns["user"] == roles.USER and finder.is_from(path):
            columns = {**columns, "user": replace(roles.USER, required=False)}
        elif error.role or not (layout := _bare_layout(path, finder)):
            raise
        table = Table(path, columns, report.progress, layout)
    with closing(table):
        _settle_columns(table, finder)
        rows = _Rows(table, report)
    usable = rows.whole()
    user = rows.users(users, usable)
    usable &= user >= 0
    item = rows.items(finder, usable)
    usable &= item >= 0
    kept = slice(None) if usable.all() else usable
    ratings, times = (rows.cells[role] for role in ("rating", "time"))
    if kept is usable:
        ratings, times = ratings.filter(usable), times.filter(usable)
    [column] = table.mapping.get("rating", [""])
    counts = rows.counts()[kept]
    return Interactions(user[kept], item[kept], counts, ratings.chunks, times.chunks, column)


def _settle_columns(table: Table, finder: ItemFinder) -> None:
    if table.columns["rating"].names:
        find_rating(table)
    if shared := finder.shared_column(table.header, table.columns["item"]):
        table.choose("item", roles.ITEM.named(shared))
    if table.mapping.get("item's name") == table.mapping["item"]:
        table.choose("item's name", Column(()))
    is_line_item = name_key(table.mapping["item"][0]).startswith("lineitem")
    if is_line_item and "order" not in table.mapping:  # a bare name is then the order's
        table.choose("order", Column(("name",)))


def _bare_layout(path: Path, finder: ItemFinder) -> Headerless | None:
    """Ratings with no header, as Amazon's come. The items tell which column is theirs."""
    names = ("first", "second", "rating", "timestamp")
    columns = {name: Column((name,)) for name in names[:2]}
    for separator in (",", "\t", "::"):
        trial = Headerless(separator, names)
        with suppress(CrschatError), open_table(path, columns, layout=trial) as table:
            rows = _Rows(table, Report())
            first, second = (finder.known(rows[name].values) for name in columns)
            if min(first, second) < 0.1 * max(first, second):
                pair = ("item", "user") if first > second else ("user", "item")
                return Headerless(separator, (*pair, *names[2:]))
    return None


class _Rows:
    """A file's columns by role. `rows["status"]` is all empty if the file has no such column."""

    def __init__(self, table: Table, report: Report) -> None:
        import pyarrow as pa

        self._table, self._report, self._coded = table, report, dict[str, Coded]()
        lines, chunks = [], {role: list[Any]() for role in table.columns}
        for numbers, found in table.batches():
            lines.append(np.asarray(numbers, dtype=np.int32))
            for role, column in found.items():
                chunks[role].append(_strings(next(iter(column.values()), None), len(numbers)))
        self._lines = np.concatenate(lines)
        self.cells = {role: pa.chunked_array(chunks[role]) for role in chunks}

    def __getitem__(self, role: str) -> Coded:
        return self._coded.get(role) or self._coded.setdefault(role, Coded.of(self.cells[role]))

    def whole(self) -> np.ndarray:
        """Which rows have an item, and no rating that cannot be read."""
        ratings = self["rating"]
        whole: np.ndarray = self["item"].each(bool, bool)
        if not whole.all():
            whole |= self["item's name"].each(bool, bool)
        whole &= ~ratings.each(_fault_in_rating, bool)
        for row in np.flatnonzero(~whole).tolist():
            fault = _fault_in_rating(ratings.at(row)) or "no item"
            self._table.broken.add(int(self._lines[row]), fault)
        self._report.table(self._table, int(whole.sum()))
        return whole

    def users(self, numbers: dict[str, int], rows: np.ndarray) -> np.ndarray:
        guest = "0" if "order" in self._table.mapping else ""  # shops number their guests 0

        def number(name: str) -> int:
            is_nobody = name == guest or is_missing(name) or _NOBODY.fullmatch(name.lower())
            return UNKNOWN if is_nobody else numbers.setdefault(name, len(numbers))

        if "user" not in self._table.mapping:
            self._report.note(f"No user column, so this is one person's library: user {OWNER!r}")
            return np.full(len(rows), number(OWNER))
        user = self["user"].each(number, np.int64)
        if (user < 0).any():
            user = np.where(user < 0, self._in_order(user + 1) - 1, user)
            guests = np.flatnonzero((user < 0) & self["order"].each(bool, bool))
            user[guests] = [number(f"guest {self['order'].at(row)}") for row in guests.tolist()]
            self._report.count("Guests' orders, each taken as a user", len(set(user[guests])))
        if len(nobody := self._lines[rows & (user < 0)]):
            if len(nobody) == rows.sum():
                raise CrschatError(
                    f"No row of {self._table.path} names a user: check --user-column."
                )
            first = f"(first: line {nobody[0]})"
            self._report.note(f"Rows dropped, as they name no user: {len(nobody):,} {first}")
        return user

    def items(self, finder: ItemFinder, rows: np.ndarray) -> np.ndarray:
        cells, table, report = self["item"], self._table, self._report
        positions = finder.positions(cells.values, table.mapping["item"][0], table.path)
        found: np.ndarray = np.array(positions, np.int64).take(cells.codes)
        if "item's name" in table.mapping and (found < 0).any():
            # A name stands in where the id is empty, but never overrules one.
            by_name = self["item's name"].each(finder.by_line_name, np.int64)
            found = np.where(cells.each(bool, bool), found, by_name)
        unknown, shared = (cells.uses(rows & (found == fault)) for fault in (UNKNOWN, SHARED))
        if unknown and not (rows & (found >= 0)).any():
            raise CrschatError(
                f"No item in {table.path} (such as {next(iter(unknown))[:40]!r}) is among the "
                f"items (such as {finder.items.ids[0][:40]!r}): "
                "check --item-column and --id-column."
            )
        report.count("Interactions dropped, as their item is not in the catalogue", unknown.total())
        report.add("Items in interactions but not in the catalogue", dict(unknown.most_common()))
        report.add("Interactions dropped, as several items have their name", shared.elements())
        return found

    def counts(self) -> np.ndarray:
        def has_status(pattern: re.Pattern[str]) -> np.ndarray:
            has = self["status"].each(lambda text: bool(pattern.fullmatch(text)), bool)
            if has.any():
                has |= (self._in_order(has) > 0) & ~self["status"].each(bool, bool)
            return has

        counts = self["count"].each(_count_in, np.float32)
        returned = self["returned"].each(lambda text: text.lower() in YES or text == "1", bool)
        returned |= has_status(_RETURNED)
        counts[returned] = -np.maximum(np.abs(counts[returned]), 1)
        counts[has_status(_CANCELLED)] = 0
        return counts

    def _in_order(self, values: np.ndarray) -> np.ndarray:
        """The highest value in each row's order. Exports fill some cells on its first row only."""
        orders = self["order"]
        highest = np.zeros(len(orders.values), np.int64)
        np.maximum.at(highest, orders.codes, values)
        found: np.ndarray = highest[orders.codes] * orders.each(bool, bool)
        return found


def _strings(cells: Any, count: int) -> Any:
    import pyarrow as pa

    if cells is None:
        return pa.nulls(count, pa.large_string())
    if re.match("u?int|(large_)?string", str(getattr(cells, "type", ""))):
        return cells if cells.type == pa.large_string() else cells.cast(pa.large_string())
    texts = [c if type(c) is str and c.isascii() else text_of(c) for c in as_list(cells)]
    return pa.array(texts, pa.large_string())


def _fault_in_rating(cell: str) -> str:
    try:
        parse_rating(cell)
    except ValueError as error:
        return str(error)
    return ""


def _count_in(cell: str) -> float:
    """One where it is not a number. Accounts write -2 as (2) or 2-."""
    count = number_of(re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", cell))
    return 1 if count is None else max(-1e9, min(count, 1e9))


def _distinct(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs, and which of them each row is. A plain sort is far the quicker test."""
    if np.diff(np.sort(pairs)).all():
        return pairs, np.arange(len(pairs))
    return np.unique(pairs, return_inverse=True)


def _rated_well(
    files: list[Interactions],
    which: np.ndarray,
    path: Path,
    bar: float | None,
    report: Report,
    adds: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, whether its ratings let it be a like, and whether it has any."""
    import pyarrow as pa

    cells = Coded.of(pa.chunked_array([c for f in files for c in f.ratings], pa.large_string()))
    size, column = int(which.max(initial=-1)) + 1, files[0].rating_column
    if all(map(is_missing, cells.values)):
        if bar is not None:
            raise CrschatError(f"{path} has no ratings for --min-rating: give --rating-column.")
        if size and is_tick_column(column):
            raise CrschatError(f"Nothing is ticked in {column!r} of {path}: tick what is liked.")
        report.note("No ratings, so every interaction is a like (name any with --rating-column)")
        return np.ones(size, bool), np.zeros(size, bool)

    scale = read_scale(cells.uses(), column, path, bar)
    ratings = cells.each(lambda cell: scale.values.get(cell, np.nan), float)
    typos, least = cells.each(scale.typos.__contains__, bool), scale.liked_from - 1e-9
    report.count(f"Ratings dropped, as they are off the scale of {scale.top:g}", int(typos.sum()))
    report.note(f"A rating of {scale.liked_from:g} or more is a like (change with --min-rating)")
    liked, low, mistyped = (
        _any(which, rows, size) for rows in (ratings >= least, ratings < least, typos)
    )
    if (disputed := liked & low).any():
        rows = np.flatnonzero(disputed[which] & ~np.isnan(ratings))
        times = pa.chunked_array([chunk for file in files for chunk in file.times])
        rows = rows[are_latest(times, rows, which[rows], path)]
        liked[disputed] = np.bincount(which[rows], ratings[rows] - least, size)[disputed] >= 0
        settled = "Conflicting ratings settled by the latest, or else by their mean"
        report.count(settled, int(disputed.sum()))
    report.count("Interactions dropped, as their rating is lower", int((low & ~liked).sum()))
    rated = liked | low
    unrated = ~rated & ~mistyped
    if scale.is_yes_or_no:
        report.count("Interactions dropped, as they have no yes or no", int(unrated.sum()))
    else:
        report.count("Interactions with no rating, taken as likes", int(unrated.sum()))
        liked |= unrated
    if not (liked.any() or adds):
        cause = f"No rating in {path} is {scale.liked_from:g} or more"
        raise CrschatError(f"{cause}: lower --min-rating.")
    return liked, rated


def _any(which: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    found = np.zeros(size, bool)
    found[which[rows]] = True
    return found


def _respelled_users(names: list[str], user: np.ndarray, report: Report) -> tuple[np.ndarray, int]:
    """Typed names and addresses are one user in any letter case; generated ids are not."""
    alike: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        if not name.isdigit():
            alike.setdefault(normalize("NFKC", name).casefold().rstrip("."), []).append(number)
    if not (twins := [numbers for numbers in alike.values() if len(numbers) > 1]):
        return user, 0
    shown = (" / ".join(names[number] for number in numbers) for numbers in twins)
    if sum(bool(_GENERATED.match(name)) for name in names) > 0.1 * len(names):
        report.add("User ids that differ only in case, which stay apart", shown)
        return user, 0
    report.add("Users merged, as their names differ only in case", shown)
    same, uses = np.arange(len(names)), np.bincount(user, minlength=len(names))
    for numbers in twins:
        same[numbers] = max(
            numbers, key=lambda n: (uses[n], names[n].isascii(), names[n][-1] != ".")
        )
    return same[user], sum(map(len, twins)) - len(twins)
