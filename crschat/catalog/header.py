"""Finding the row that names a file's columns, below any titles."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from crschat.catalog.columns import Columns, locate
from crschat.catalog.formats import Broken, Rows, Unreadable
from crschat.catalog.table import is_blank

ROWS_ABOVE_HEADER = 30
LINES_SEARCHED = 1000
"""Counting the empty and the broken ones."""


def find_header(
    columns: Columns, grids: Sequence[Callable[[], Rows]]
) -> tuple[int, int, list[Any]]:
    """Which sheet or separator has the most convincing header, with its line and its cells."""
    best: tuple[tuple[int, ...], tuple[int, int, list[Any]]] | None = None
    for which, grid in enumerate(grids):
        for line, cells in islice(_filled(grid()), ROWS_ABOVE_HEADER + 1):
            found = locate(columns, cells)
            required = sum(columns[role].required for role in found)
            # With nothing recognised, the widest row gives the most useful message.
            fit = (required, len(found), sum(map(bool, cells)), len(cells) if found else 0)
            if best is None or fit > best[0]:
                best = fit, (which, line, cells)
    if best is None:
        raise Unreadable(f"it is empty, or its first {LINES_SEARCHED:,} lines are")
    return best[1]


def _filled(rows: Rows) -> Iterator[tuple[int, list[Any]]]:
    for line, cells in islice(rows, LINES_SEARCHED):
        if not isinstance(cells, Broken) and not is_blank(cells):
            yield line, cells
