"""A data set as its files have it, before its attributes are cleaned."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from crschat.catalog.facts import Facts
from crschat.catalog.report import Report


@dataclass
class Items:
    ids: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    attributes: list[list[str]] = field(default_factory=list)
    id_column: str = ""
    """What the file calls the ids, which often tells what the items are."""
    keys: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    """Every column that another file may refer to: its cells, and the id in each of their rows."""
    file: Path | None = None
    facts: Facts = field(default_factory=Facts)
    banded: set[str] = field(default_factory=set)
    """The numbers among the facts that are to become attributes too."""
    currency: str = ""
    phrases: dict[str, str] = field(default_factory=dict)
    """How to ask about attributes whose column tells more than their name."""
    kin: list[list[str]] = field(default_factory=list)
    """The ids that each item is said to be like, or nothing at all."""
    left_out: list[str] = field(default_factory=list)
    """The ids of what is hidden or sold out."""

    def add(self, item_id: str, name: str, attributes: list[str]) -> None:
        self.ids.append(item_id)
        self.names.append(name)
        self.attributes.append(attributes)

    def index(self) -> dict[str, int]:
        return {item_id: position for position, item_id in enumerate(self.ids)}


@dataclass
class RawData:
    items: Items
    users: list[str]
    likes: csr_array
    origin: str
    kind: str
    """Which file in `kinds/` has the words for these items."""
    report: Report
    taggings: list[tuple[str, int, str]] = field(default_factory=list)
    """(user, item position, tag): anyone's labels, which must earn their place."""
    crowd_tagged: bool = False
    """The items' attributes are such labels too, but who gave them is not known."""
    official_split: tuple[csr_array, csr_array, csr_array] | None = None
    rated_low: csr_array | None = None


def ones(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> csr_array:
    """A matrix with a one at each pair, however often the pair is given."""
    pairs = np.asarray(rows, dtype=np.int32), np.asarray(columns, dtype=np.int32)
    matrix = csr_array((np.ones(len(pairs[0]), dtype=np.float32), pairs), shape=shape)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def ones_by_row(rows: Sequence[Sequence[int]], width: int) -> csr_array:
    positions = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    return ones(positions, [column for row in rows for column in row], (len(rows), width))
