"""What a review is about, from its own columns and from its item's."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import list_of, split
from crschat.catalog.tables import Column
from crschat.questions.categories import ANYTHING, category_of_labels, noun_phrase

LONGEST_SUBJECT = 20_000
"""Characters in one row's items, category and attributes, which each of its sentences repeats."""

CATEGORY = Column(("category", "product_category", "item_category", "product_type"))
LABELS = Column(tuple(n for n in roles.ATTRIBUTES.names if n != "category"), every=True)


@dataclass(frozen=True, slots=True)
class Subject:
    category: str | None = None
    items: tuple[str, ...] = ()
    """Ids or names."""
    attributes: tuple[str, ...] = ()


def item_key(item: str) -> str:
    """pandas writes the id 12 as 12.0 in a column that has a gap."""
    whole = item.removesuffix(".0")
    return whole if whole.isdecimal() else item


def check_size(*cells: Any) -> None:
    if len(str(cells)) > LONGEST_SUBJECT:
        raise ValueError(
            f"its item, category and attributes are over {LONGEST_SUBJECT:,} characters"
        )


def labels_of(cells: list[Any] | None) -> tuple[str, ...]:
    labels: list[str] = []
    for cell in cells or ():
        labels += list_of(cell, _separator(cell) if isinstance(cell, str) else None)
    return tuple(labels)


def stated_category(cell: Any) -> str | None:
    """A name, or a shop's path of shelves, of which the last that names a kind of thing counts."""
    while isinstance(cell, list) and cell and isinstance(cell[0], list):
        cell = cell[0]
    return _from_shelves(tuple(list_of(cell))) if cell else None


labelled_category = lru_cache(maxsize=4096)(category_of_labels)


def _separator(labels: str) -> str:
    return next((mark for mark in "|;" if len(split(labels, mark)) > 1), ",")


@lru_cache(maxsize=4096)
def _from_shelves(shelves: tuple[str, ...]) -> str | None:
    if not shelves:
        return None
    department = noun_phrase(shelves[0])
    if department in ("some music", "a book", "a movie", "a gift card"):
        return department  # Their shelves are genres and occasions, which are not things.
    # Amazon's paths can run on into a product's selling points.
    named = [
        shelf for shelf in shelves[1:] if len(shelf.split()) <= 5 and not re.search(r"\d", shelf)
    ]
    category = noun_phrase(named[-1]) if named else department
    return None if category == ANYTHING else category
