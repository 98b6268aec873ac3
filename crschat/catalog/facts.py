"""What is known of each item besides its name and attributes, such as its year or its price."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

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
    """Columns by name, with a value for each item."""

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
