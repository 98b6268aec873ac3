"""Parquet files and Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from crschat.catalog.formats import Rows, Unreadable
from crschat.catalog.formats.packing import check_expansion

MAX_SHEET_ROWS = 1_048_576
"""Excel's own limit. Rows that a workbook leaves out cost time to read, but no space."""
_BATCH = 512
_ZERO_PADDED = re.compile("00+")


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    # Both libraries let through whatever their own parsers raise for a damaged file.
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        raise Unreadable(f"it is damaged, or not {kind}; save it again, or as CSV") from error


class Parquet:
    def __init__(self, stream: IO[bytes]) -> None:
        from pyarrow.parquet import ParquetFile

        self._size = stream.seek(0, io.SEEK_END)
        with _parsing("Parquet"):
            self._file = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            self.header: list[str] = self._file.schema_arrow.names
            groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
            # A repeated value is stored once, so the rows count besides the bytes.
            check_expansion(self._size, sum(g.total_byte_size + g.num_rows for g in groups))

    def rows(self, columns: list[str]) -> Rows:
        number = unpacked = 0
        with _parsing("Parquet"):
            for batch in self._file.iter_batches(_BATCH, columns=columns, use_threads=False):
                check_expansion(self._size, unpacked := unpacked + batch.nbytes)
                for cells in zip(*(batch[name].to_pylist() for name in columns), strict=True):
                    number += 1
                    yield number, list(cells)


def sheets(stream: IO[bytes]) -> list[Callable[[], Rows]]:
    """For each visible sheet, a way to read it from the top."""
    from openpyxl import load_workbook

    with _parsing("an xlsx workbook"), warnings.catch_warnings(action="ignore"):
        parts = zipfile.ZipFile(stream).infolist()
        check_expansion(stream.seek(0, io.SEEK_END), sum(part.file_size for part in parts))
        book = load_workbook(stream, read_only=True, data_only=True)
        return [partial(_sheet_rows, s) for s in book.worksheets if s.sheet_state == "visible"]


def _sheet_rows(sheet: Any) -> Rows:
    with _parsing("an xlsx workbook"):
        sheet.reset_dimensions()  # some programs record a wrong size
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MAX_SHEET_ROWS:
                raise Unreadable(f"a sheet has over {MAX_SHEET_ROWS:,} rows; save it as CSV")
            yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> Any:
    """A cell's value, keeping the zeros of an id that is stored as 7 and shown as 007."""
    if type(cell.value) is int and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else cell.value
