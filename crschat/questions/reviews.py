"""Reviews, streamed from a file in any of the usual layouts and joined to their items."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import NO, YES, is_missing, list_of, number_of, text_of
from crschat.catalog.tables import Column, Table, open_table
from crschat.progress import Progress, silent
from crschat.questions.categories import (
    ANYTHING,
    category_of_labels,
    category_of_title,
    noun_phrase,
)

LONGEST_REVIEW = 100_000

_TEXT = Column(
    (
        *("text", "reviewText", "review", "review_body", "review_content", "reviews.text"),
        *("body", "content", "comment", "comments", "feedback", "sentence", "reviews"),
    ),
    required=True,
    flag="--text-column",
)
_CATEGORY = Column(("category", "product_category", "item_category", "product_type"))
_LABELS = Column(tuple(n for n in roles.ATTRIBUTES.names if n != "category"), every=True)
_ITEM_COLUMNS = {
    "id": replace(roles.ITEM_ID, flag=None),
    "name": roles.NAME,
    "category": _CATEGORY,
    "labels": _LABELS,
    "shelves": Column(("categories",)),
    "department": Column(("main_category", "main_cat")),
    "game": Column(("app_name",)),
    "business": Column(("business_id", "gmap_id")),
}


@dataclass(frozen=True, slots=True)
class Subject:
    """What a review is about."""

    category: str | None = None
    items: tuple[str, ...] = ()
    """Ids or names."""
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Review:
    line: int
    text: str
    rating: float | None
    subject: Subject


def review_columns(text_column: str | None = None) -> dict[str, Column]:
    return {
        "text": _TEXT.named(text_column),
        "item": replace(roles.ITEM, required=False),
        "category": _CATEGORY,
        "labels": _LABELS,
        "rating": roles.RATING,
    }


def read_reviews(table: Table, items: dict[str, Subject]) -> Iterator[Review]:
    for line, record in table:
        text = record["text"]
        try:
            if isinstance(text, dict | list):
                raise ValueError("the text is not a string")
            text = "\n".join(map(text_of, text.split("\n"))) if isinstance(text, str) else ""
            if len(text) > LONGEST_REVIEW:
                raise ValueError(f"the text is over {LONGEST_REVIEW:,} characters")
            rating = _rating(record["rating"])
        except ValueError as error:
            table.broken.add(line, str(error))
            continue
        if text.strip():
            yield Review(line, text, rating, _subject(record, text, items))


def read_items(path: Path, progress: Progress = silent) -> tuple[dict[str, Subject], str]:
    """Items by id and by name, and a note of any lines that were passed over."""
    items: dict[str, Subject] = {}
    with open_table(path, _ITEM_COLUMNS, progress) as table:
        for _, record in table:
            labels, name = _labels(record), text_of(record["name"])
            subject = Subject(_item_category(record, labels), (name,) if name else (), labels)
            items[text_of(record["id"])] = subject
            items.setdefault(name, subject)
        items.pop("", None)
        return items, describe_broken(table)


def describe_broken(table: Table) -> str:
    count = table.broken.count
    lines = "line" if count == 1 else "lines"
    return f"{table.path}: skipped {count:,} broken {lines} ({table.broken})" if count else ""


def lowest_good_rating(lowest: float, highest: float) -> float:
    """The middle of the scale that a file's ratings seem to be on."""
    if highest <= 1 and lowest < 1:
        return 0.5
    return next((middle for top, middle in ((5, 3), (10, 5), (20, 10)) if highest <= top), 50)


def _subject(record: dict[str, Any], text: str, items: dict[str, Subject]) -> Subject:
    ids, labels = list_of(record["item"]), _labels(record)
    joined = [items[item] for item in ids if item in items]
    category = (
        _stated_category(record["category"])
        or next((item.category for item in joined if item.category), None)
        or _from_labels(labels)
    )
    if len(joined) == 1:
        ids, labels = [*ids, *joined[0].items], labels + joined[0].attributes
        category = category or category_of_title(ids[-1], text)
    return Subject(category, tuple(dict.fromkeys(ids)), labels)


def _item_category(record: dict[str, Any], labels: tuple[str, ...]) -> str | None:
    if record["game"]:
        return "a game"
    if record["business"]:
        return _from_labels(labels) or "a place"
    return (
        _stated_category(record["category"])
        or _from_labels(labels)
        or _stated_category(record["shelves"])
        or _stated_category(record["department"])
    )


def _stated_category(cell: Any) -> str | None:
    """A name, or a shop's path of shelves, of which the last that names a kind of thing counts."""
    while isinstance(cell, list) and cell and isinstance(cell[0], list):
        cell = cell[0]
    return _from_shelves(tuple(list_of(cell))) if cell else None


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


_from_labels = lru_cache(maxsize=4096)(category_of_labels)


def _labels(record: dict[str, Any]) -> tuple[str, ...]:
    labels: list[str] = []
    for cell in record["labels"] or ():
        labels += list_of(cell, "," if isinstance(cell, str) and "|" not in cell else "|")
    return tuple(labels)


def _rating(cell: Any) -> float | None:
    """A yes or a no counts as five stars or one."""
    word = text_of(cell).lower()
    if word in YES | NO | {"recommended", "not recommended"}:
        return 5.0 if word in YES or word == "recommended" else 1.0
    return None if is_missing(word) else number_of(cell)
