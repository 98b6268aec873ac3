"""A file's rows as records, under the roles that the caller asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from crschat.catalog.cells import text_of
from crschat.catalog.columns import Columns, locate, name_key
from crschat.catalog.formats import Broken, Rows, Unreadable
from crschat.catalog.formats.columnar import Columnar, from_records
from crschat.catalog.formats.objects import Objects
from crschat.errors import CrschatError

Record = dict[str, Any]

MAX_BROKEN = 10_000
"""Once this many rows are broken, and most of those so far, reading on is of no use."""
_OBJECTS_SAMPLED = 200


@dataclass
class BrokenLines:
    path: Path
    count: int = 0
    first: list[tuple[int, str]] = field(default_factory=list)
    """The first few, as (line, reason)."""

    def add(self, line: int, reason: str) -> None:
        self.count += 1
        if len(self.first) < 10:
            self.first.append((line, reason))
        if self.count >= MAX_BROKEN and self.count > line / 2:
            raise self.too_many()

    def too_many(self) -> CrschatError:
        line, reason = self.first[0]
        return CrschatError(
            f"{self.path}: {self.count:,} rows cannot be read, first line {line}: {reason}."
        )

    def __str__(self) -> str:
        listed = "; ".join(f"line {line}: {reason}" for line, reason in self.first)
        return listed + ("; ..." if self.count > len(self.first) else "")


class Table:
    """Iterate once for (line, record). A record has every wanted role, None where absent."""

    def __init__(self, path: Path, columns: Columns) -> None:
        self.path = path
        self.encoding = ""
        """Of a text file."""
        self.header: list[str] = []
        self.mapping: dict[str, list[str]] = {}
        """Role -> the file's names for it, for the roles that were found."""
        self.broken = BrokenLines(path)
        """Rows that were passed over. Callers add their own."""
        self._columns = columns
        self.records: Iterator[tuple[int, Record]] = iter(())
        self.shortcut: Callable[[], Columnar | None] = lambda: None

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        return self.records

    def whole_columns(self) -> Columnar:
        """Instead of iterating: all the rows, as text. A role that is absent may be left out."""
        return self.shortcut() or from_records(self, list(self._columns))

    def adopt(self, header: Sequence[Any]) -> dict[str, list[int]]:
        self.header = [text_of(name) for name in header]
        places = locate(self._columns, self.header)
        self.mapping = {role: [self.header[at] for at in ats] for role, ats in places.items()}
        if not any(self.header):
            cause = f"no row can be read ({self.broken})" if self.broken.count else "it is empty"
            raise Unreadable(cause)
        for role, column in self._columns.items():
            if column.required and role not in places:
                found = ", ".join(name[:30] for name in self.header[:25] if name)
                cure = f"name it with {column.flag}" if column.flag else "rename one"
                raise CrschatError(
                    f"{self.path} has no {column.names[0]!r} column (found: {found}): {cure}."
                )
        return places

    def _picker(self, places: dict[str, list[Any]]) -> Callable[[Any], Record]:
        blank = dict.fromkeys(self._columns)
        one = [(role, ats[0]) for role, ats in places.items() if not self._columns[role].every]
        every = [(role, ats) for role, ats in places.items() if self._columns[role].every]

        def pick(cells: Any) -> Record:
            record = blank.copy()
            for role, at in one:
                record[role] = cells[at]
            for role, ats in every:
                record[role] = [cells[at] for at in ats]
            return record

        return pick

    def take_rows(self, header: Sequence[Any], rows: Rows) -> None:
        places = self.adopt(header)
        for role, names in self.mapping.items():
            if len(names) > 1 and not self._columns[role].every:
                raise CrschatError(f"{self.path} has two columns {names[0]!r}: rename one.")
        pick, width = self._picker(places), len(header)

        def records() -> Iterator[tuple[int, Record]]:
            for line, cells in rows:
                if isinstance(cells, Broken):
                    self.broken.add(line, cells.reason)
                elif is_blank(cells) or cells == header:
                    continue
                elif len(cells) == width:
                    yield line, pick(cells)
                elif is_blank(cells[width:]):
                    yield line, pick(cells + [""] * (width - len(cells)))
                else:
                    reason = f"{len(cells)} cells under {width} column names; a quote is missing"
                    self.broken.add(line, reason)

        self.records = records()

    def take_objects(self, stream: Objects) -> None:
        def sound() -> Iterator[tuple[int, Record]]:
            for line, value in stream:
                if isinstance(value, Broken):
                    self.broken.add(line, value.reason)
                else:
                    yield line, value

        rest = sound()
        sample = list(islice(rest, _OBJECTS_SAMPLED))
        self.adopt(list(dict.fromkeys(key for _, value in sample for key in value)))
        pickers: dict[tuple[str, ...], Callable[[Any], Record]] = {}

        def records() -> Iterator[tuple[int, Record]]:
            for line, value in chain(sample, rest):
                if (keys := tuple(value)) not in pickers:
                    if len(pickers) > 1000:
                        pickers.clear()
                    pickers[keys] = self._picker(self._keys_among(keys))
                yield line, pickers[keys](defaultdict(type(None), value))

        self.records = records()

    def _keys_among(self, keys: Sequence[str]) -> dict[str, list[str]]:
        """Objects differ: a role may first appear late, but never moves to another field."""
        places = {}
        for role, ats in locate(self._columns, keys).items():
            found = [keys[at] for at in ats]
            settled = self.mapping.setdefault(role, found)
            if self._columns[role].every:
                settled += [key for key in found if key not in settled]
                places[role] = list(settled)
            elif name_key(settled[0]) == name_key(found[0]):
                places[role] = found
        return places


def is_blank(cells: list[Any]) -> bool:
    for cell in cells:  # runs for every row, and mostly ends at the first cell
        if cell is not None and (not isinstance(cell, str) or cell.strip()):
            return False
    return True
