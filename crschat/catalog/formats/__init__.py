"""File formats, each as a stream of numbered rows. `crschat.catalog.tables` is their front door."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MAX_RECORD = 16_000_000
"""The longest line or JSON value that is read, in characters."""
MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Broken:
    """Stands in for a row that could not be read."""

    reason: str


class Unreadable(Exception):
    """The rest of the file cannot be read. The message follows the file's name."""


Rows = Iterator[tuple[int, list[Any] | Broken]]
TOO_WIDE = Broken(f"over {MAX_COLUMNS:,} columns")
