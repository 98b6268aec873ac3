"""A data set as its files have it, before its attributes are cleaned.

`items` reads the file of items, with its `tags` and `facts`, and `likes` reads the interactions.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from scipy.sparse import csr_array

from crschat.catalog.catalog import Facts
from crschat.catalog.tables import Table, as_list, open_table, roles
from crschat.catalog.tables.cells import is_missing, label_of, text_of
from crschat.catalog.tables.formats import Headerless
from crschat.catalog.tables.roles import Column, Columns, name_key
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

UNKNOWN, SHARED = -1, -2
"""In place of a position: no item is called so, or several are."""
_TOLERATED_SHARE = 0.05
_TOLERATED_ROWS = 2


@dataclass
class Report:
    """What reading and cleaning did to the user's data, and why."""

    progress: Progress = silent
    notes: list[str] = field(default_factory=list)
    changes: dict[str, list[str]] = field(default_factory=dict)
    """What was done and why -> everything that it was done to."""

    def note(self, text: str) -> None:
        self.notes.append(text)

    def count(self, what: str, number: int) -> None:
        if number:
            self.note(f"{what}: {number:,}")

    def add(self, what: str, subjects: Iterable[str]) -> None:
        for subject in subjects:
            self.changes.setdefault(what, []).append(subject)

    def table(self, table: Table, rows: int) -> None:
        """Record a finished table's columns and broken rows. Too many of those stop the work."""
        broken = table.broken
        if broken.count > max(_TOLERATED_ROWS, _TOLERATED_SHARE * rows) or (broken.count > rows):
            raise broken.too_many()
        self.notes += [f"{table.path.name}: {note}" for note in table.notes]
        found = [(role, table.mapping[role]) for role in table.columns if role in table.mapping]
        roles = ", ".join(f"{role} = {' + '.join(names)}" for role, names in found)
        unused = ", ".join(name for name in table.header if name and not table.is_used(name))
        self.note(
            f"{table.path.name}: {rows:,} rows; {roles}"
            + (f"; not used: {unused}" if unused else "")
        )
        if broken.count:
            self.note(f"{table.path.name}: skipped {broken.count:,} broken rows ({broken})")

    def rows(
        self, path: Path, columns: Columns, layout: Headerless | None = None
    ) -> Iterator[tuple[str, ...]]:
        """A whole table as text, recorded once it is read."""
        count = 0
        with open_table(path, columns, self.progress, layout) as table:
            for _, record in table:
                count += 1
                yield tuple(map(label_of, record.values()))
        self.table(table, count)

    def lines(self, examples: int | None = None) -> Iterator[str]:
        """The report as text, with each list cut to `examples` if that is given."""
        yield from map(text_of, self.notes)
        for what, subjects in self.changes.items():
            if examples is None:
                yield f"{what}: {len(subjects):,}"
                yield from (f"  {text_of(subject)}" for subject in subjects)
            else:
                shown = "; ".join(subject[:60] for subject in subjects[:examples])
                more = "; ..." if len(subjects) > examples else ""
                yield text_of(f"{what}: {len(subjects):,} ({shown}{more})")


@dataclass(frozen=True)
class FileOptions:
    """What a user can say about their files, under the names of the flags of `crschat train`."""

    user_column: str | None = None
    item_column: str | None = None
    rating_column: str | None = None
    id_column: str | None = None
    name_column: str | None = None
    attribute_columns: tuple[str, ...] = ()
    attribute_separator: str | None = None
    min_rating: float | None = None
    tags: tuple[Path, ...] = ()
    link: str | None = None
    link_column: str | None = None
    keep_unavailable: bool = False

    @classmethod
    def among(cls, flags: Mapping[str, Any]) -> "FileOptions":
        return cls(**{own.name: flags[own.name] for own in fields(cls) if own.name in flags})

    def or_else(self, **usual: Any) -> "FileOptions":
        """With a source's own settings wherever the user gave none."""
        return replace(self, **{name: getattr(self, name) or usual[name] for name in usual})

    def refuse(self, source: str) -> None:
        """For a source whose layout leaves nothing to choose."""
        if self != FileOptions():
            raise CrschatError(
                f"{source} data have fixed columns and no ratings: drop those flags."
            )


@dataclass
class RawItems:
    ids: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    attributes: list[list[str]] = field(default_factory=list)
    id_column: str = ""
    """What the file calls the ids, which often tells what the items are."""
    keys: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    """Every column that another file may refer to: its cells, and the id in each of their rows."""
    file: Path | None = None
    facts: Facts = field(default_factory=Facts)
    banded: set[str] = field(default_factory=set)
    """The numbers among the facts that are to become attributes too."""
    currency: str = ""
    phrases: dict[str, str] = field(default_factory=dict)
    """How to ask about attributes whose column tells more than their name."""
    kin: list[list[str]] = field(default_factory=list)
    """The ids that each item is said to be like, or nothing at all."""
    left_out: list[str] = field(default_factory=list)
    """The ids of what is hidden or sold out."""

    def add(self, item_id: str, name: str, attributes: list[str]) -> None:
        self.ids.append(item_id)
        self.names.append(name)
        self.attributes.append(attributes)

    def index(self) -> dict[str, int]:
        return {item_id: position for position, item_id in enumerate(self.ids)}


class Likes(NamedTuple):
    users: list[str]
    liked: csr_array
    """Users x items, as are the others."""
    rated_low: csr_array | None = None
    official_split: tuple[csr_array, csr_array, csr_array] | None = None

    @classmethod
    def none(cls, items: RawItems) -> "Likes":
        nothing = csr_array((0, len(items.ids)), dtype="float32")
        return cls([], nothing, nothing)


@dataclass
class RawData:
    items: RawItems
    likes: Likes
    origin: str
    kind: str
    """Which file in `kinds/` has the words for these items."""
    report: Report
    taggings: list[tuple[str, int, str]] = field(default_factory=list)
    """(user, item position, tag): anyone's labels, which must earn their place."""
    crowd_tagged: bool = False
    """The items' attributes are such labels too, but who gave them is not known."""


class Sheet:
    """A file of items as columns. In JSON and in workbooks, one may begin late or break off."""

    def __init__(self, table: Table) -> None:
        self.table, self.lines, self.cells = table, list[int](), dict[str, list[Any]]()
        self.ids: list[str] = []
        """The item that each row belongs to, once that is settled."""
        self._texts: dict[str, list[str]] = {}
        for numbers, found in table.batches():
            for name, cells in {n: c for role in found.values() for n, c in role.items()}.items():
                column = self.cells.setdefault(name, [])
                column += [None] * (len(self.lines) - len(column)) + as_list(cells)
            self.lines += map(int, numbers)
        for column in self.cells.values():
            column += [None] * (len(self.lines) - len(column))

    def __getitem__(self, name: str) -> list[str]:
        if name not in self._texts:
            self._texts[name] = list(map(text_of, self.cells[name]))
        return self._texts[name]

    def find(self, column: Column) -> list[str]:
        """The names of the columns that match, best first."""
        names = list(self.cells)
        return [names[at] for at in replace(column, every=True).among(names)]

    def use(self, role: str, name: str) -> list[str]:
        """A column's text, noting for the report what it was used for."""
        self.table.columns.setdefault(role, Column(()))
        used = self.table.mapping.setdefault(role, [])
        used += [name] * (name not in used)
        return self[name]

    def per_item(self, items: RawItems, cells: Sequence[str]) -> list[str]:
        """From a cell for each row to each item's first that is not empty."""
        first = {i: cell for i, cell in zip(self.ids[::-1], cells[::-1], strict=True) if cell}
        return [first.get(item_id, "") for item_id in items.ids]


class ItemFinder:
    """How another file finds the items: by their ids, by any other key, or by name."""

    def __init__(self, items: RawItems) -> None:
        self.items, self._by_id = items, items.index()

    def is_from(self, path: Path) -> bool:
        return bool(self.items.file and path.samefile(self.items.file))

    def known(self, values: Sequence[str]) -> int:
        return len(self._by_id.keys() & values)

    def shared_column(self, header: Sequence[str], wanted: Column) -> str | None:
        """Of several columns that may name the item, the one that is called as the items' id."""
        keys = [self.items.id_column, *(key for key in self.items.keys if name_key(key) == "sku")]
        ids = (key for key in keys if name_key(key) != "id" and not roles.NAME.among([key]))
        own = Column(tuple(ids)).among(header)
        return header[own[0]] if own and wanted == roles.ITEM else None

    def positions(self, values: list[str], column: str, path: Path) -> list[int]:
        """For the distinct cells of a column of `path`."""
        index = self._index_for(column, values, path)

        def find(text: str) -> int:
            if name_key(column) == "lineitemname":
                return self.by_line_name(text)
            # pandas writes 12 as 12.0 in a column that has a gap.
            return index.get(text.removesuffix(".0"), self.by_name(text))

        return [index[text] if text in index else find(text) for text in values]

    def by_name(self, text: str) -> int:
        return self._by_text.get(text.casefold(), UNKNOWN)

    def by_line_name(self, text: str) -> int:
        """In an order, a variant such as "Fern Mug - Small" stands for its product."""
        found = self.by_name(text)
        return self.by_name(text.rpartition(" - ")[0]) if found == UNKNOWN else found

    def _index_for(self, column: str, values: list[str], path: Path) -> dict[str, int]:
        """The id, or the items' column of the same name, unless another knows twice as many."""
        keys = [key for key in self.items.keys if not roles.NAME.among([key])]
        namesakes = (key for key in keys if name_key(key) == name_key(column))
        alike = next(namesakes, self.items.id_column)
        if set(keys) <= {self.items.id_column}:
            return self._by_id
        indexes = {key: self._index(key) for key in dict.fromkeys([alike, *keys])}
        used = {value.removesuffix(".0") for value in values}
        key = max(indexes, key=lambda key: len(indexes[key].keys() & used) * (1 + (key == alike)))
        if shared := next((value for value in used if indexes[key].get(value) == SHARED), None):
            raise CrschatError(
                f"{path} names its items by {key!r}, but several items share {shared[:40]!r}: "
                f"give each its own, or pass --id-column {key!r} if they are one item."
            )
        return indexes[key]

    def _index(self, column: str, fold: Callable[[str], str] = str) -> dict[str, int]:
        if column == self.items.id_column and fold is str:
            return self._by_id
        index: dict[str, int] = {}
        for key, item_id in zip(*self.items.keys[column], strict=True):
            if not is_missing(key) and (position := self._by_id.get(item_id)) is not None:
                is_alone = index.setdefault(fold(key), position) == position
                index[fold(key)] = position if is_alone else SHARED
        return index

    @cached_property
    def _by_text(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for column in self.items.keys:
            found |= self._index(column, str.casefold)
        keys = [name.casefold() for name in self.items.names]
        uses = Counter(keys)
        found |= {key: at if uses[key] == 1 else SHARED for at, key in enumerate(keys)}
        # A number could be mistaken for an id that is missing from the items.
        return {key: at for key, at in found.items() if key and not key.isdigit()}
