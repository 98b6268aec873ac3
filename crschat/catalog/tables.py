"""The one reader of users' files: records streamed with their line numbers, in any format."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO

from crschat.catalog.columns import Column, Columns, locate
from crschat.catalog.formats import Broken, Rows, Unreadable, binary, columnar, delimited, objects
from crschat.catalog.formats.packing import gunzipped
from crschat.catalog.formats.text import decode
from crschat.catalog.header import find_header
from crschat.catalog.table import BrokenLines, Record, Table
from crschat.errors import CrschatError
from crschat.files import file_size
from crschat.progress import Progress, silent

__all__ = ["BrokenLines", "Column", "Headerless", "Table", "open_table"]

_REPORT_EVERY = 20_000
_GZIP, _PARQUET, _XLSX = b"\x1f\x8b", b"PAR1", b"PK\x03\x04"
_FOREIGN = (b"\xd0\xcf\x11\xe0", b"%PDF", b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"\x89PNG")


@dataclass(frozen=True)
class Headerless:
    """The layout of a published file that does not name its columns."""

    separator: str
    header: tuple[str, ...]

    def checked(self, rows: Rows) -> Rows:
        """With no header to go by, only its width tells a row from something else."""
        for line, cells in rows:
            if isinstance(cells, list) and len(cells) < len(self.header) - 1 and any(cells):
                cells = Broken(f"{len(cells)} of {len(self.header)} cells")
            yield line, cells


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
            size = max(file_size(path), 1)
            raw = stack.enter_context(path.open("rb"))
            _fill(table, columns, raw, stack, layout)
        table.records = reported(table.records)
        yield table


def _fill(
    table: Table, columns: Columns, stream: IO[bytes], stack: ExitStack, layout: Headerless | None
) -> None:
    if packed := _magic(stream).startswith(_GZIP):
        stream = stack.enter_context(gunzipped(stream))
    magic = _magic(stream)
    if magic in _FOREIGN:
        raise Unreadable("it is not CSV, TSV, JSON, Parquet or xlsx; save it as one of those")
    if packed and magic in (_PARQUET, _XLSX):  # both are read from their end
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        stream = copy
    if magic == _PARQUET:
        parquet = binary.Parquet(stream)
        places = table.adopt(parquet.header)
        wanted = sorted({parquet.header[at] for ats in places.values() for at in ats})
        table.take_rows(wanted, parquet.rows(wanted))
        table.header = parquet.header
    elif magic == _XLSX:
        sheets = binary.sheets(stream)
        which, line, header = find_header(columns, sheets)
        table.take_rows(header, (row for row in sheets[which]() if row[0] > line))
    else:
        _fill_from_text(table, columns, stack.enter_context(decode(stream)), packed, layout)


def _fill_from_text(
    table: Table, columns: Columns, text: TextIOWrapper, packed: bool, layout: Headerless | None
) -> None:
    table.encoding = text.encoding
    if layout:
        if not text.read(1):
            raise Unreadable("it is empty")
        separator, line, header = layout.separator, 0, list(layout.header)
    elif found := objects.objects(text):
        table.take_objects(found)
        return
    else:
        grids = [partial(delimited.rows, text, separator) for separator in delimited.SEPARATORS]
        which, line, header = find_header(columns, grids)
        separator = delimited.SEPARATORS[which]
    rows = (row for row in delimited.rows(text, separator) if row[0] > line)
    table.take_rows(header, layout.checked(rows) if layout else rows)

    def shortcut() -> columnar.Columnar | None:
        with _reading(table.path):
            while packed and text.buffer.read(1 << 20):
                pass  # Arrow would unpack any amount, so the limit is checked first
        places = {role: ats[0] for role, ats in locate(columns, table.header).items()}
        return columnar.from_regular_text(
            table.path, "gzip" if packed else None, text.encoding, separator, header, line, places
        )

    if len(separator) == 1:
        table.shortcut = shortcut


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        cause = "it is cut short or mixes encodings; save it as UTF-8"
        raise CrschatError(f"Cannot read {path}: {cause}.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CrschatError(f"Cannot read {path}: it is damaged or cut short.") from error
    except (Unreadable, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise CrschatError(f"Cannot read {path}: {cause}.") from error


def _magic(stream: IO[bytes]) -> bytes:
    magic = stream.read(4)
    stream.seek(0)
    return magic
