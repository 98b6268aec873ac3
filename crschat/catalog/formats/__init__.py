"""File formats, each as a stream of numbered rows. `crschat.catalog.tables` is their front door."""

from dataclasses import dataclass

MAX_RECORD = 32_000_000
"""The longest line or JSON value that is read, in characters."""


@dataclass(frozen=True)
class Broken:
    """Stands in for a row that could not be read."""

    reason: str


class Unreadable(Exception):
    """The rest of the file cannot be read. The message follows the file's name."""
