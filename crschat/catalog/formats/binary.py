"""Parquet files and Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from crschat.catalog.formats import Unreadable

MAX_WORKBOOK_BYTES = 2_000_000_000
_BATCH = 4096
_ZERO_PADDED = re.compile("00+")

Rows = Iterator[tuple[int, list[Any]]]


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    # Both libraries let through whatever their own parsers raise for a damaged file.
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"it is damaged, or not {kind}; save it again, or as CSV") from error


class Parquet:
    def __init__(self, stream: IO[bytes]) -> None:
        from pyarrow.parquet import ParquetFile

        with _parsing("Parquet"):
            self._file = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            self.header: list[str] = self._file.schema_arrow.names

    def rows(self, columns: list[str]) -> Rows:
        number = 0
        with _parsing("Parquet"):
            for batch in self._file.iter_batches(_BATCH, columns=columns, use_threads=False):
                for cells in zip(*(batch[name].to_pylist() for name in columns), strict=True):
                    number += 1
                    yield number, list(cells)


def sheets(stream: IO[bytes]) -> list[Callable[[], Rows]]:
    """For each visible sheet, a way to read it from the top."""
    from openpyxl import load_workbook

    with _parsing("an xlsx workbook"), warnings.catch_warnings(action="ignore"):
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
            raise Unreadable(f"it unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
        book = load_workbook(stream, read_only=True, data_only=True)
        return [partial(_sheet_rows, s) for s in book.worksheets if s.sheet_state == "visible"]


def _sheet_rows(sheet: Any) -> Rows:
    with _parsing("an xlsx workbook"):
        sheet.reset_dimensions()  # some programs record a wrong size
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> Any:
    """A cell's value, keeping the zeros of an id that is stored as 7 and shown as 007."""
    if type(cell.value) is int and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else cell.value
