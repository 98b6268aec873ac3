"""The one reader of users' files: rows with their line numbers, under the roles asked for."""

import gzip
import re
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from crschat.catalog.tables.cells import text_of as text_of
from crschat.catalog.tables.formats import Batch, Headerless, Parser, Unreadable
from crschat.catalog.tables.roles import Column, Columns, name_key
from crschat.errors import CrschatError
from crschat.files import file_size
from crschat.progress import Progress, silent

MAX_BROKEN = 10_000
"""Once this many rows are broken, and most of those so far, reading on is of no use."""

_DATA = re.compile(r"[\d.,:/ -]+|(?:\S+ ){4}.*|.* .*[.!]|.{50,}")


class MissingColumn(CrschatError):
    def __init__(self, message: str, role: str | None = None) -> None:
        super().__init__(message)
        self.role = role
        """None if the whole header is missing."""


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
        line, reason = min(self.first)
        return CrschatError(
            f"{self.path}: {self.count:,} rows cannot be read, first line {line}: {reason}."
        )

    def __str__(self) -> str:
        listed = "; ".join(f"line {line}: {reason}" for line, reason in sorted(self.first))
        return listed + ("; ..." if self.count > len(self.first) else "")


class Table:
    """Iterate once for (line, record). A record has every wanted role, None where absent."""

    def __init__(
        self, path: Path, columns: Columns, progress: Progress, layout: Headerless | None
    ) -> None:
        self.path, self.columns = path, dict(columns)
        self.mapping: dict[str, list[str]] = {}
        """Role -> the file's names for it, for the roles that were found."""
        self.broken = BrokenLines(path)
        """Rows that were passed over. Callers add their own."""
        self.notes: list[str] = []
        """What else was not read, or was read in an unusual way."""
        self._source = self._read(progress, layout)
        first = next(self._source, None)
        self.header = list(first.header) if first else []
        self._batches = chain([first] if first else [], self._source)
        self._check_header()

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for lines, found in self.batches():
            columns: list[Any] = []
            for role, column in self.columns.items():
                cells = list(map(as_list, found[role].values()))
                several = map(list, zip(*cells, strict=True))
                columns.append(repeat(None) if not cells else several if column.every else cells[0])
            for line, *record in zip(map(int, lines), *columns, strict=False):
                yield line, dict(zip(self.columns, record, strict=True))

    def batches(self) -> Iterator[tuple[Sequence[int], dict[str, dict[str, Any]]]]:
        """Instead of iterating: line numbers, and by role and column a list or an Arrow array."""
        header, places = None, {}
        for batch in self._batches:
            if batch.header != header:
                header, places = batch.header, self._places(batch.header)
            cells = {r: {n: batch.cells(at) for n, at in ats.items()} for r, ats in places.items()}
            yield batch.lines, cells

    def choose(self, role: str, column: Column) -> None:
        """Having seen the header, and before any row, look for a role under other names."""
        self.mapping.pop(role, None)
        self.columns[role] = column
        self._check_header()

    def is_used(self, name: str) -> bool:
        return any(name in names for names in self.mapping.values())

    def close(self) -> None:
        self._source.close()

    def _read(self, progress: Progress, layout: Headerless | None) -> Generator[Batch]:
        parser = Parser(self._roles_in, self.is_used, self.broken.add, self.notes.append, layout)
        stage = f"Reading {self.path.name} (%)"
        try:
            size = max(file_size(self.path), 1)
            with self.path.open("rb") as file:
                for batch in parser.batches(file):
                    yield batch
                    if file.tell() < size:
                        progress(stage, 100 * file.tell() // size, 100)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise CrschatError(f"Cannot read {self.path}: it is damaged or cut short.") from error
        except (Unreadable, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise CrschatError(f"Cannot read {self.path}: {cause}.") from error
        progress(stage, 100, 100)

    def _roles_in(self, header: Sequence[str]) -> tuple[int, frozenset[str]]:
        roles = frozenset(role for role, column in self.columns.items() if column.among(header))
        return sum(self.columns[role].required for role in roles), roles

    def _check_header(self) -> None:
        if not self.header:
            cause = f"no row can be read ({self.broken})" if self.broken.count else "it is empty"
            raise CrschatError(f"Cannot read {self.path}: {cause}.")
        self._places(self.header)
        for role, column in self.columns.items():
            if column.required and role not in self.mapping:
                if not self.mapping and any(map(_DATA.fullmatch, self.header)):
                    names = ", ".join(c.names[0] for c in self.columns.values() if c.required)
                    cure = f"add a first row that names its columns, among them {names}"
                    raise MissingColumn(f"{self.path} has no header: {cure}.")
                found = ", ".join(name[:30] for name in self.header[:25] if name)
                cure = f"name it with {column.flag}" if column.flag else "rename one"
                cause = f"{self.path} has no {column.names[0]!r} column (found: {found})"
                raise MissingColumn(f"{cause}: {cure}.", role)

    def _places(self, header: Sequence[str]) -> dict[str, dict[str, int]]:
        """Objects and sheets differ: a column may first appear late, or under another name."""
        places: dict[str, dict[str, int]] = {role: {} for role in self.columns}
        for role, column in self.columns.items():
            for at in column.among(header):
                if places[role] and not column.every:
                    raise CrschatError(f"{self.path} has two columns {header[at]!r}: rename one.")
                known = self.mapping.setdefault(role, [])
                free = (n for n in known if n not in places[role])
                alike = (n for n in free if name_key(n) == name_key(header[at]))
                name = next(alike, header[at] + f" ({at + 1})" * (header[at] in known))
                name = name if column.every else next(iter(known), name)
                known += [name] * (name not in known)
                places[role][name] = at
        return places


@contextmanager
def open_table(
    path: Path, columns: Columns, progress: Progress = silent, layout: Headerless | None = None
) -> Iterator[Table]:
    """Open CSV, TSV, JSON, JSON Lines, Python literals, Parquet or xlsx, gzipped or not."""
    with closing(Table(path, columns, progress, layout)) as table:
        yield table


def read_rules(path: Path, columns: Columns, take: Callable[[dict[str, str]], str | None]) -> None:
    """A file in which every row matters. `take` returns what is wrong with a row, if anything."""
    with open_table(path, columns) as table:
        for line, record in table:
            if fault := take({role: text_of(cell) for role, cell in record.items()}):
                table.broken.add(line, fault)
    if table.broken.count:
        raise CrschatError(f"{path}, {table.broken}.")


def as_list(cells: Any) -> list[Any]:
    return cells if type(cells) is list else cells.to_pylist()
