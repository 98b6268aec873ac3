"""Reviews, streamed from a file in any of the usual layouts and joined to their items."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import list_of, text_of
from crschat.catalog.ratings import find_rating, parse_rating
from crschat.catalog.tables import Column, Table
from crschat.questions import subjects
from crschat.questions.categories import category_of_title
from crschat.questions.items import Items
from crschat.questions.subjects import Subject

LONGEST_REVIEW = 100_000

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
class Review:
    line: int
    text: str
    rating: str
    """As written: what it means is known only once the whole column has been seen."""
    subject: Subject
    joined: bool
    """Whether the item file has its item."""


def review_columns(text_column: str | None = None) -> dict[str, Column]:
    return {
        "text": _TEXT.named(text_column),
        "item": replace(roles.ITEM, required=False),
        "category": subjects.CATEGORY,
        "labels": subjects.LABELS,
        "rating": roles.RATING,
    }


def read_reviews(table: Table, items: Items | None = None) -> Iterator[Review]:
    find_rating(table, "call the one that rates the item `rating`")
    for line, record in table:
        try:
            text, rating = _text(record["text"]), text_of(record["rating"])
            parse_rating(rating)
            subjects.check_size(record["item"], record["category"], record["labels"])
        except ValueError as error:
            table.broken.add(line, str(error))
            continue
        if text.strip():
            ids = list_of(record["item"])
            joined = list(filter(None, map(items.find, ids))) if items else []
            yield Review(line, text, rating, _subject(record, text, ids, joined), bool(joined))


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
    labels = subjects.labels_of(record["labels"])
    category = (
        subjects.stated_category(record["category"])
        or next((item.category for item in joined if item.category), None)
        or subjects.labelled_category(labels)
    )
    if len(joined) == 1:
        ids, labels = [*ids, *joined[0].items], labels + joined[0].attributes
        category = category or category_of_title(ids[-1], text)
    return Subject(category, tuple(dict.fromkeys(ids)), tuple(dict.fromkeys(labels)))
