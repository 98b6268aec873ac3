"""What can be recommended, what is known of it, and who liked what."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from crschat.catalog.purposes import BARRED, SUITS, Purposes

ENOUGH_TO_PAIR = 5

# The names of facts.
LINK = "link"
YEAR = "year"
PRICE = "price"
FAME = "fame"
"""Any number that grows in step with how popular an item is today: listeners, sales, votes."""
SAME_AS = "same as"
"""The id of the item that this one is another name for. It is then never offered itself."""
START = "start with"
"""Where to begin with an item, such as an artist's best-known track."""
ALSO_CALLED = "also called"
"""Other names by which an item is found, with "; " between them."""


def is_link(text: str) -> bool:
    """The chat opens links, and a domain may come from anyone."""
    return bool(re.fullmatch(r"https?://[\w.:@-]+(?:[/?#][^\s<>]*)?", text)) and text.isprintable()


@dataclass(frozen=True, eq=False)
class Facts:
    """What is known of items besides their names and attributes: columns, by the fact's name."""

    texts: dict[str, list[str]] = field(default_factory=dict)
    """Empty where unknown."""
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    """NaN where unknown."""

    def number(self, name: str, items: int) -> np.ndarray:
        """A column, or if there is none, as many unknowns as there are `items`."""
        return self.numbers.get(name, np.full(items, np.nan))

    def of(self, item: int) -> dict[str, str | float]:
        """What is known of one item."""
        numbers = {name: float(column[item]) for name, column in self.numbers.items()}
        known: dict[str, str | float] = {n: v for n, v in numbers.items() if not np.isnan(v)}
        return known | {name: column[item] for name, column in self.texts.items() if column[item]}

    def as_json(self) -> dict[str, Any]:
        numbers = {
            name: [None if np.isnan(value) else value for value in column.tolist()]
            for name, column in self.numbers.items()
        }
        return {"texts": self.texts, "numbers": numbers}

    @classmethod
    def from_json(cls, stored: dict[str, Any], items: int) -> "Facts":
        numbers = {name: np.array(column, float) for name, column in stored["numbers"].items()}
        facts = cls(stored["texts"], numbers)
        types = set().union(*(map(type, column) for column in facts.texts.values()))
        shapes = {*(column.shape for column in numbers.values())}
        shapes |= {(len(column),) for column in facts.texts.values()}
        if shapes - {(items,)} or types - {str}:
            raise ValueError
        return facts


@dataclass(frozen=True)
class Item:
    id: str
    name: str
    attributes: tuple[str, ...]


@dataclass(frozen=True)
class Wording:
    """How a domain speaks of its items."""

    item: str = "item"
    items: str = "items"
    category: str = "something"
    """What a person is after, as a noun phrase: "some music", "a film"."""
    question: str = "Are you interested in {}?"
    """The plain question; `{}` takes the attribute's phrase."""
    link: str | None = None
    """Where to look an item up; `{}` takes its URL-quoted name."""
    phrases: dict[str, str] = field(default_factory=dict)
    """Noun phrases for attributes that do not read as one: "80s" -> "music from the 80s"."""


@dataclass(frozen=True, eq=False)
class Catalog:
    ids: list[str]
    names: list[str]
    attributes: list[str]
    has: csr_array
    """Items x attributes, float32 ones, with sorted indices."""
    unspoken: frozenset[str] = frozenset()
    """Attributes that inform the model but are never asked or shown."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Merged spellings -> the attribute that stands for them."""
    wording: Wording = field(default_factory=Wording)
    purposes: Purposes = field(default_factory=Purposes)
    facts: Facts = field(default_factory=Facts)
    withdrawn: tuple[int, ...] = ()
    """Items that are no longer offered, but that still tell the taste of those who liked them."""

    @cached_property
    def item_index(self) -> dict[str, int]:
        return {item_id: index for index, item_id in enumerate(self.ids)}

    @cached_property
    def attribute_index(self) -> dict[str, int]:
        """Positions of attributes, by name or by alias."""
        index = {name: position for position, name in enumerate(self.attributes)}
        return {alias: index[name] for alias, name in self.aliases.items()} | index

    @cached_property
    def askable(self) -> np.ndarray:
        return np.array([name not in self.unspoken for name in self.attributes], dtype=bool)

    @cached_property
    def holders(self) -> csr_array:
        """Attributes x items."""
        return self.has.T.tocsr()

    @cached_property
    def rarity(self) -> np.ndarray:
        """Each attribute's inverse document frequency."""
        return np.asarray(np.log((len(self.ids) + 1) / (np.diff(self.holders.indptr) + 0.5)))

    def attributes_of(self, item: int) -> np.ndarray:
        return row(self.has, item)

    def items_with(self, attribute: int) -> np.ndarray:
        return row(self.holders, attribute)

    def main(self, item: int) -> int:
        """The item that this one is another name for, which is mostly itself."""
        same = self.facts.texts.get(SAME_AS)
        return self.item_index.get(same[item], item) if same and same[item] else int(item)

    def namings(self) -> Iterator[tuple[str, int]]:
        """Every name, with the item that it finds."""
        yield from ((name, self.main(item)) for item, name in enumerate(self.names))
        for item, others in enumerate(self.facts.texts.get(ALSO_CALLED, ())):
            yield from ((name, item) for name in others.split("; ") if name)

    def barred(self, topics: list[str], attributes: list[int]) -> np.ndarray:
        """The items that must not be offered to someone who has said yes to all of these."""
        purposes = self.purposes
        bars = [(purposes.fit[list(purposes.topics[topic])] < BARRED).all(0) for topic in topics]
        binding = [at for at in attributes if self.attributes[at] in purposes.binding]
        bars += [self.holders[binding].sum(0) == 0] if binding else []
        return np.flatnonzero(np.any(bars, 0)) if bars else np.zeros(0, np.intp)

    def suiting(self, topic: str) -> np.ndarray:
        """For each attribute, how many of its items suit a purpose or a group of them.

        Zero if too few do to ask about the two together, or if they are the exceptions.
        """
        suits = self.purposes.fit_to(topic) > SUITS
        counts, sizes = self.holders @ suits, np.diff(self.holders.indptr)
        enough = np.clip(len(self.ids) // 100, 1, ENOUGH_TO_PAIR)
        return np.asarray(counts * ((counts >= enough) & (counts >= sizes * suits.mean() * 0.7)))

    def link(self, item: int) -> str | None:
        """The item's own page, or else where to look it up."""
        if (own := self.facts.texts.get(LINK)) and is_link(own[item]):
            return own[item]
        search = self.wording.link
        return search and search.replace("{}", quote(self.names[item], safe=""))

    def item(self, index: int) -> Item:
        shown = (self.attributes[a] for a in self.attributes_of(index) if self.askable[a])
        return Item(self.ids[index], self.names[index], tuple(shown))


@dataclass(frozen=True, eq=False)
class Dataset:
    catalog: Catalog
    users: list[str]
    likes: csr_array
    """Users x items, float32 ones."""
    official_split: tuple[csr_array, csr_array, csr_array] | None = None
    """The training, validation and test parts of `likes`, where the source fixes them."""
    kin: csr_array | None = None
    """Items x items: those that each is said to be like."""
    rated_low: csr_array | None = None
    """Users x items: ratings too low for a like."""
    of_a_kind: bool = False
    """Whether the users are followed in `likes` by simulated people who each like one kind."""


def row(matrix: csr_array, index: int) -> np.ndarray:
    """The columns that are set in one row."""
    columns: np.ndarray = matrix.indices[matrix.indptr[index] : matrix.indptr[index + 1]]
    return columns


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


def resized(matrix: csr_array, shape: tuple[int, int]) -> csr_array:
    pairs = matrix.tocoo()
    return ones(pairs.row, pairs.col, shape)
