"""Reviews, streamed from a file in any of the usual layouts and joined to their items."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import list_of, split, text_of
from crschat.catalog.ratings import find_rating, parse_rating
from crschat.catalog.tables import Column, Table, open_table
from crschat.progress import Progress, silent
from crschat.questions.categories import (
    ANYTHING,
    category_of_labels,
    category_of_title,
    noun_phrase,
)
from crschat.questions.store import Item, Store

LONGEST_REVIEW = 100_000
LONGEST_SUBJECT = 20_000
"""Characters in one row's items, category and attributes, which each of its sentences repeats."""

_CATEGORY = Column(("category", "product_category", "item_category", "product_type"))
_LABELS = Column(tuple(n for n in roles.ATTRIBUTES.names if n != "category"), every=True)
ITEM_COLUMNS = {
    "id": replace(roles.ITEM_ID, flag=None),
    "name": roles.NAME,
    "category": _CATEGORY,
    "labels": _LABELS,
    "shelves": Column(("categories",)),
    "department": Column(("main_category", "main_cat")),
    "game": Column(("app_name",)),
    "business": Column(("business_id", "gmap_id")),
}
_TEXT = Column(
    (
        *("text", "reviewText", "review", "review_body", "review_content", "reviews.text"),
        *("body", "content", "comment", "comments", "feedback", "sentence", "reviews"),
    ),
    required=True,
    flag="--text-column",
)
# HTML, Steam's BBCode and Markdown, which would stand between "for" and its usage.
_STYLING = re.compile(
    r"</?(?:[abiu]|em|strong|span|font)(?: [^<>]{0,500})?>|\[/?(?:[biu]|h\d|spoiler)\]|\*\*|__",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{2,6};")


@dataclass(frozen=True, slots=True)
class Subject:
    category: str | None = None
    items: tuple[str, ...] = ()
    """Ids or names."""
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Review:
    line: int
    text: str
    rating: str
    """As written: what it means is known only once the whole column has been seen."""
    subject: Subject
    joined: bool
    """Whether the item file has its item."""


class Items:
    """Items by id or else by name. They lie in the store, as a shop has millions."""

    def __init__(self, store: Store, path: Path, progress: Progress = silent) -> None:
        self._store = store
        self.find = lru_cache(maxsize=4096)(self._find)
        with open_table(path, ITEM_COLUMNS, progress) as table:
            store.add_items(_items(table))
        self.table = table

    def _find(self, key: str) -> Subject | None:
        item = self._store.item(item_key(key))
        return item and Subject(item.category, (item.name,) if item.name else (), item.labels)


def review_columns(text_column: str | None = None) -> dict[str, Column]:
    return {
        "text": _TEXT.named(text_column),
        "item": replace(roles.ITEM, required=False),
        "category": _CATEGORY,
        "labels": _LABELS,
        "rating": roles.RATING,
    }


def read_reviews(table: Table, items: Items | None = None) -> Iterator[Review]:
    find_rating(table, "call the one that rates the item `rating`")
    for line, record in table:
        try:
            text, rating = _text(record["text"]), text_of(record["rating"])
            parse_rating(rating)
            _check_size(record["item"], record["category"], record["labels"])
        except ValueError as error:
            table.broken.add(line, str(error))
            continue
        if text.strip():
            ids = list_of(record["item"])
            joined = list(filter(None, map(items.find, ids))) if items else []
            yield Review(line, text, rating, _subject(record, text, ids, joined), bool(joined))


def item_key(item: str) -> str:
    """pandas writes the id 12 as 12.0 in a column that has a gap."""
    whole = item.removesuffix(".0")
    return whole if whole.isdecimal() else item


def labels_of(cells: list[Any] | None) -> tuple[str, ...]:
    labels: list[str] = []
    for cell in cells or ():
        labels += list_of(cell, _separator(cell) if isinstance(cell, str) else None)
    return tuple(labels)


def _stated_category(cell: Any) -> str | None:
    """A name, or a shop's path of shelves, of which the last that names a kind of thing counts."""
    while isinstance(cell, list) and cell and isinstance(cell[0], list):
        cell = cell[0]
    return _from_shelves(tuple(list_of(cell))) if cell else None


def _text(cell: Any) -> str:
    """Printable, but with its line breaks, which end sentences."""
    if isinstance(cell, dict | list):
        raise ValueError("the text is not a string")
    text = cell if isinstance(cell, str) else text_of(cell)
    if len(text) > LONGEST_REVIEW:
        raise ValueError(f"the text is over {LONGEST_REVIEW:,} characters")
    if "<" in text or "[" in text or "*" in text or "_" in text:
        text = _STYLING.sub("", text)
    return "\n".join(map(text_of, _ENTITY.sub(_unescaped, text).splitlines()))


def _unescaped(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])


def _subject(record: dict[str, Any], text: str, ids: list[str], joined: list[Subject]) -> Subject:
    labels = labels_of(record["labels"])
    category = (
        _stated_category(record["category"])
        or next((item.category for item in joined if item.category), None)
        or _labelled_category(labels)
    )
    if len(joined) == 1:
        ids, labels = [*ids, *joined[0].items], labels + joined[0].attributes
        category = category or category_of_title(ids[-1], text)
    return Subject(category, tuple(dict.fromkeys(ids)), tuple(dict.fromkeys(labels)))


def _items(table: Table) -> Iterator[Item]:
    for line, record in table:
        try:
            _check_size(*record.values())
        except ValueError as error:
            table.broken.add(line, str(error))
            continue
        labels = labels_of(record["labels"])
        category = _item_category(record, labels)
        item, name = item_key(text_of(record["id"])), text_of(record["name"])
        yield Item(item, name, category, labels)


def _item_category(record: dict[str, Any], labels: tuple[str, ...]) -> str | None:
    if record["game"]:
        return "a game"
    if record["business"]:
        return _labelled_category(labels) or "a place"
    return (
        _stated_category(record["category"])
        or _labelled_category(labels)
        or _stated_category(record["shelves"])
        or _stated_category(record["department"])
    )


def _check_size(*cells: Any) -> None:
    if len(str(cells)) > LONGEST_SUBJECT:
        raise ValueError(
            f"its item, category and attributes are over {LONGEST_SUBJECT:,} characters"
        )


_labelled_category = lru_cache(maxsize=4096)(category_of_labels)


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
