"""Reviews, streamed from a file in any of the usual layouts and joined to their items."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from crschat.catalog.catalog import Catalog
from crschat.catalog.tables import Table, open_table, roles
from crschat.catalog.tables.cells import list_of, split, text_of
from crschat.catalog.tables.ratings import find_rating, parse_rating
from crschat.catalog.tables.roles import Column
from crschat.progress import Progress, silent
from crschat.questions.store import ReviewedItem, Store
from crschat.questions.subjects import is_stated, listing

LONGEST_REVIEW = 100_000
LONGEST_SUBJECT = 20_000
"""Characters in one row's items, category and attributes, which each of its sentences repeats."""
TITLES_SAMPLED = 500

_CATEGORY = Column(("category", "product_category", "item_category", "product_type"))
_LABELS = Column(tuple(n for n in roles.ATTRIBUTES.names if n != "category"), every=True)
ITEM_COLUMNS = {
    "id": replace(roles.ITEM_ID, flag=None),
    "name": roles.NAME,
    "category": _CATEGORY,
    "labels": _LABELS,
    "department": Column(("main_category", "main_cat")),
    "game": Column(("app_name",)),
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
    listing: str = ""
    """What the item is called and filed under, or else a stated phrase such as "a tent"."""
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
        return item and Subject(item.listing, (item.name,) if item.name else (), item.labels)


def review_columns(text_column: str | None = None) -> dict[str, Column]:
    return {
        "text": _TEXT.named(text_column),
        "item": replace(roles.ITEM, required=False),
        "name": Column(("product_title", "product_name", "item_title", "item_name")),
        "title": Column(("title", "name")),
        "category": _CATEGORY,
        "labels": _LABELS,
        "rating": roles.RATING,
    }


def read_reviews(
    table: Table, items: Items | None = None, catalog: Catalog | None = None
) -> Iterator[Review]:
    """The `catalog` describes an item that neither the item file nor the review does."""
    find_rating(table, "call the one that rates the item `rating`")
    rows = iter(table)
    first = list(islice(rows, TITLES_SAMPLED))
    titled = _titles_name_items([record for _, record in first])
    for line, record in chain(first, rows):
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
            title = text_of(record["name"] or (record["title"] if titled else None))
            subject = _subject(record, title, ids, joined, catalog)
            yield Review(line, text, rating, subject, bool(joined))


def item_key(item: str) -> str:
    """pandas writes the id 12 as 12.0 in a column that has a gap."""
    whole = item.removesuffix(".0")
    return whole if whole.isdecimal() else item


def labels_of(cells: list[Any] | None) -> tuple[str, ...]:
    labels: list[str] = []
    for cell in cells or ():
        labels += list_of(cell, _separator(cell) if isinstance(cell, str) else None)
    return tuple(labels)


def _titles_name_items(records: Sequence[dict[str, Any]]) -> bool:
    """A title is the item's if its reviews share it. Otherwise it may be the review's headline."""
    latest: dict[str, Any] = {}
    repeats = []
    for record in records:
        if record["title"] and (item := str(record["item"] or "")):
            if item in latest:
                repeats.append(latest[item] == record["title"])
            latest[item] = record["title"]
    return sum(repeats) > 0.8 * len(repeats)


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


def _subject(
    record: dict[str, Any],
    title: str,
    ids: list[str],
    joined: list[Subject],
    catalog: Catalog | None,
) -> Subject:
    labels = shelves = labels_of(record["labels"])
    if len(ids) == 1 and not title:
        at = catalog.item_index.get(item_key(ids[0])) if catalog else None
        if joined:
            title = "".join(joined[0].items)
        elif catalog and at is not None:
            title = catalog.names[at]
            shelves += tuple(catalog.attributes[each] for each in catalog.attributes_of(at))
        elif " " in ids[0] or ids[0].isalpha():
            title = ids[0]
    about = _listing(title, record["category"], shelves)
    # An item file with more than titles speaks for all of an item's reviews.
    if joined and joined[0].listing[-1:] not in "|" and not is_stated(about):
        about = joined[0].listing
    if len(joined) == 1:
        ids, labels = [*ids, *joined[0].items], labels + joined[0].attributes
    return Subject(about, tuple(dict.fromkeys(ids)), tuple(dict.fromkeys(labels)))


def _listing(title: str, category: Any, labels: Sequence[str]) -> str:
    while isinstance(category, list) and category and isinstance(category[0], list):
        category = category[0]
    shelves = list_of(category)
    if len(shelves) == 1 and is_stated(shelves[0]):
        return shelves[0]
    return listing(title, [*(part for s in shelves for part in re.split(" ?[>|] ?", s)), *labels])


def _items(table: Table) -> Iterator[ReviewedItem]:
    for line, record in table:
        try:
            _check_size(*record.values())
        except ValueError as error:
            table.broken.add(line, str(error))
            continue
        labels = labels_of(record["labels"])
        item, name = item_key(text_of(record["id"])), text_of(record["name"])
        category = "a game" if record["game"] else record["category"]
        described = _listing(name, category, [*list_of(record["department"]), *labels])
        yield ReviewedItem(item, name, described, labels)


def _check_size(*cells: Any) -> None:
    if len(str(cells)) > LONGEST_SUBJECT:
        raise ValueError(
            f"its item, category and attributes are over {LONGEST_SUBJECT:,} characters"
        )


def _separator(labels: str) -> str:
    return next((mark for mark in "|;" if len(split(labels, mark)) > 1), ",")
