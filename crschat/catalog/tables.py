"""The one reader of users' files: records streamed with their line numbers, in any format."""

import gzip
import shutil
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from crschat.catalog.cells import text_of
from crschat.catalog.columns import Column, Columns, locate, name_key
from crschat.catalog.formats import Broken, Unreadable, binary, delimited, objects
from crschat.catalog.formats.text import decode, rewind
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

__all__ = ["BrokenLines", "Column", "Headerless", "Table", "open_table"]

Record = dict[str, Any]
Rows = Iterator[tuple[int, list[Any] | Broken]]

ROWS_ABOVE_HEADER = 30
_OBJECTS_SAMPLED = 200
_REPORT_EVERY = 20_000
_FOREIGN = (b"\xd0\xcf\x11\xe0", b"%PDF", b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"\x89PNG")


@dataclass(frozen=True)
class Headerless:
    """The layout of a published file that does not name its columns."""

    separator: str
    header: tuple[str, ...]


@dataclass
class BrokenLines:
    count: int = 0
    first: list[tuple[int, str]] = field(default_factory=list)
    """The first few, as (line, reason)."""

    def add(self, line: int, reason: str) -> None:
        self.count += 1
        if len(self.first) < 10:
            self.first.append((line, reason))

    def __str__(self) -> str:
        listed = "; ".join(f"line {line}: {reason}" for line, reason in self.first)
        return listed + ("; ..." if self.count > len(self.first) else "")


class Table:
    """Iterate once for (line, record). A record has every wanted role, None where absent."""

    def __init__(self, path: Path, columns: Columns) -> None:
        self.path = path
        self.header: list[str] = []
        self.mapping: dict[str, list[str]] = {}
        """Role -> the file's names for it, for the roles that were found."""
        self.broken = BrokenLines()
        """Rows that were passed over. Callers add their own."""
        self._columns = columns
        self._records: Iterator[tuple[int, Record]] = iter(())

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        return self._records

    def _adopt(self, header: Sequence[Any]) -> dict[str, list[int]]:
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

    def _from_grids(self, grids: Sequence[Callable[[], Rows]]) -> None:
        """Of several sheets or separators, read the one with the most convincing header."""
        best: tuple[tuple[int, ...], int, list[Any], Callable[[], Rows]] | None = None
        for grid in grids:
            for line, cells in islice(_filled(grid()), ROWS_ABOVE_HEADER + 1):
                found = locate(self._columns, cells)
                required = sum(self._columns[role].required for role in found)
                named = sum(map(bool, cells))
                # With nothing recognised, the widest row gives the most useful message.
                fit = (required, len(found), named, len(cells) if found else 0)
                if best is None or fit > best[0]:
                    best = fit, line, cells, grid
        if best is None:
            raise Unreadable("it is empty")
        _, header_line, header, grid = best
        self._from_rows(header, (row for row in grid() if row[0] > header_line))

    def _from_rows(self, header: Sequence[Any], rows: Rows) -> None:
        places = self._adopt(header)
        for role, names in self.mapping.items():
            if len(names) > 1 and not self._columns[role].every:
                raise CrschatError(f"{self.path} has two columns {names[0]!r}: rename one.")
        pick, width = self._picker(places), len(header)

        def records() -> Iterator[tuple[int, Record]]:
            for line, cells in rows:
                if isinstance(cells, Broken):
                    self.broken.add(line, cells.reason)
                elif _is_blank(cells) or cells == header:
                    continue
                elif len(cells) == width:
                    yield line, pick(cells)
                elif _is_blank(cells[width:]):
                    yield line, pick(cells + [""] * (width - len(cells)))
                else:
                    reason = f"{len(cells)} cells under {width} column names; a quote is missing"
                    self.broken.add(line, reason)

        self._records = records()

    def _from_objects(self, stream: objects.Objects) -> None:
        def sound() -> Iterator[tuple[int, Record]]:
            for line, value in stream:
                if isinstance(value, Broken):
                    self.broken.add(line, value.reason)
                else:
                    yield line, value

        rest = sound()
        sample = list(islice(rest, _OBJECTS_SAMPLED))
        self._adopt(list(dict.fromkeys(key for _, value in sample for key in value)))
        pickers: dict[tuple[str, ...], Callable[[Any], Record]] = {}

        def records() -> Iterator[tuple[int, Record]]:
            for line, value in chain(sample, rest):
                if (keys := tuple(value)) not in pickers:
                    if len(pickers) > 1000:
                        pickers.clear()
                    pickers[keys] = self._picker(self._keys_among(keys))
                yield line, pickers[keys](defaultdict(type(None), value))

        self._records = records()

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

    def _read(self, stream: IO[bytes], stack: ExitStack, layout: Headerless | None) -> None:
        if _magic(stream).startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.open(stream))  # type: ignore[arg-type]
        magic = _magic(stream)
        if magic in _FOREIGN:
            raise Unreadable("it is not CSV, TSV, JSON, Parquet or xlsx; save it as one of those")
        if magic in (b"PAR1", b"PK\x03\x04") and isinstance(stream, gzip.GzipFile):
            packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(packed, stream)  # both formats are read from their end
        if magic == b"PAR1":
            parquet = binary.Parquet(stream)
            places = self._adopt(parquet.header)
            wanted = sorted({parquet.header[at] for ats in places.values() for at in ats})
            self._from_rows(wanted, parquet.rows(wanted))
            self.header = parquet.header
        elif magic == b"PK\x03\x04":
            self._from_grids(binary.sheets(stream))
        else:
            self._read_text(stack.enter_context(decode(stream)), layout)

    def _read_text(self, text: IO[str], layout: Headerless | None) -> None:
        rewind(text)
        if text.read(200).count("\0") > 10:
            raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV")
        if layout:
            self._from_rows(layout.header, delimited.rows(text, layout.separator))
        elif found := objects.objects(text):
            self._from_objects(found)
        else:
            self._from_grids([partial(delimited.rows, text, s) for s in delimited.SEPARATORS])


@contextmanager
def open_table(
    path: Path, columns: Columns, progress: Progress = silent, layout: Headerless | None = None
) -> Iterator[Table]:
    """Open CSV, TSV, JSON, JSON Lines, Python literals, Parquet or xlsx, gzipped or not."""

    def reported(records: Iterator[tuple[int, Record]]) -> Iterator[tuple[int, Record]]:
        stage = f"Reading {path.name} (%)"
        with _reading(path):
            for count, record in enumerate(records, 1):
                if count % _REPORT_EVERY == 0:
                    progress(stage, min(99, 100 * raw.tell() // size), 100)
                yield record
        progress(stage, 100, 100)

    with ExitStack() as stack:
        table = Table(path, columns)
        with _reading(path):
            size = path.stat().st_size
            if not path.is_file():
                raise Unreadable("it is a folder or a pipe, not a file")
            raw = stack.enter_context(path.open("rb"))
            table._read(raw, stack, layout)
        table._records = reported(table._records)
        yield table


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise CrschatError(f"Cannot read {path}: it is damaged or cut short.") from error
    except (Unreadable, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CrschatError(f"Cannot read {path}: {cause}.") from error


def _magic(stream: IO[bytes]) -> bytes:
    magic = stream.read(4)
    stream.seek(0)
    return magic


def _is_blank(cells: list[Any]) -> bool:
    for cell in cells:  # noqa: SIM110 - three times as fast as all(), and run for every row
        if cell is not None and (not isinstance(cell, str) or cell.strip()):
            return False
    return True


def _filled(rows: Rows) -> Iterator[tuple[int, list[Any]]]:
    return ((n, cells) for n, cells in rows if isinstance(cells, list) and not _is_blank(cells))
