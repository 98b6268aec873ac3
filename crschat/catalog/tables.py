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
from crschat.catalog.formats import Unreadable, binary, columnar, delimited, objects
from crschat.catalog.formats.text import decode, rewind
from crschat.catalog.table import BrokenLines, Record, Table, find_header
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

__all__ = ["BrokenLines", "Column", "Headerless", "Table", "open_table"]

_REPORT_EVERY = 20_000
_PARQUET, _XLSX = b"PAR1", b"PK\x03\x04"
_FOREIGN = (b"\xd0\xcf\x11\xe0", b"%PDF", b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"\x89PNG")


@dataclass(frozen=True)
class Headerless:
    """The layout of a published file that does not name its columns."""

    separator: str
    header: tuple[str, ...]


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
            _fill(table, columns, raw, stack, layout)
        table.records = reported(table.records)
        yield table


def _fill(
    table: Table, columns: Columns, stream: IO[bytes], stack: ExitStack, layout: Headerless | None
) -> None:
    if _magic(stream).startswith(b"\x1f\x8b"):
        stream = stack.enter_context(gzip.open(stream))  # type: ignore[arg-type]  # noqa: SIM115
    magic = _magic(stream)
    if magic in _FOREIGN:
        raise Unreadable("it is not CSV, TSV, JSON, Parquet or xlsx; save it as one of those")
    if magic in (_PARQUET, _XLSX) and isinstance(stream, gzip.GzipFile):
        packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(packed, stream)  # both formats are read from their end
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
        _fill_from_text(table, columns, stack.enter_context(decode(stream)), layout)


def _fill_from_text(
    table: Table, columns: Columns, text: TextIOWrapper, layout: Headerless | None
) -> None:
    rewind(text)
    if text.read(200).count("\0") > 10:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV")
    if layout:
        separator, line, header = layout.separator, 0, list(layout.header)
    elif found := objects.objects(text):
        table.take_objects(found)
        return
    else:
        grids = [partial(delimited.rows, text, separator) for separator in delimited.SEPARATORS]
        which, line, header = find_header(columns, grids)
        separator = delimited.SEPARATORS[which]
    table.take_rows(header, (row for row in delimited.rows(text, separator) if row[0] > line))
    by_name = isinstance(text.buffer, gzip.GzipFile) == (table.path.suffix == ".gz")
    if len(separator) == 1 and by_name:  # Arrow tells a packed file by its name alone
        places = {role: ats[0] for role, ats in locate(columns, table.header).items()}
        table.shortcut = partial(
            columnar.from_regular_text, table.path, text.encoding, separator, header, line, places
        )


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
