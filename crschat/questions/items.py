"""The file that describes the reviewed items."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import text_of
from crschat.catalog.tables import Column, Table, open_table
from crschat.progress import Progress, silent
from crschat.questions import subjects
from crschat.questions.subjects import Subject, item_key, labelled_category, stated_category

ITEM_COLUMNS = {
    "id": replace(roles.ITEM_ID, flag=None),
    "name": roles.NAME,
    "category": subjects.CATEGORY,
    "labels": subjects.LABELS,
    "shelves": Column(("categories",)),
    "department": Column(("main_category", "main_cat")),
    "game": Column(("app_name",)),
    "business": Column(("business_id", "gmap_id")),
}


class Items:
    """Items by id or else by name, in a temporary table: a shop has millions."""

    def __init__(self, db: sqlite3.Connection, path: Path, progress: Progress = silent) -> None:
        self._db = db
        self.find = lru_cache(maxsize=4096)(self._find)
        with open_table(path, ITEM_COLUMNS, progress) as table, db:
            db.execute("CREATE TEMP TABLE items (id, name COLLATE NOCASE, category, labels)")
            db.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", _rows(table))
            db.execute("CREATE INDEX items_by_id ON items (id)")
            db.execute("CREATE INDEX items_by_name ON items (name)")
        self.table = table

    def _find(self, item: str) -> Subject | None:
        query = """SELECT name, category, labels FROM items WHERE rowid = coalesce(
            (SELECT max(rowid) FROM items WHERE id = :item),
            (SELECT min(rowid) FROM items WHERE name = :item))"""
        for name, category, labels in self._db.execute(query, {"item": item_key(item)}):
            return Subject(category, (name,) if name else (), tuple(json.loads(labels)))
        return None


def _rows(table: Table) -> Iterator[tuple[str, str, str | None, str]]:
    for line, record in table:
        try:
            subjects.check_size(*record.values())
        except ValueError as error:
            table.broken.add(line, str(error))
            continue
        labels = subjects.labels_of(record["labels"])
        category = _category(record, labels)
        item, name = item_key(text_of(record["id"])), text_of(record["name"])
        yield item, name, category, json.dumps(labels)


def _category(record: dict[str, Any], labels: tuple[str, ...]) -> str | None:
    if record["game"]:
        return "a game"
    if record["business"]:
        return labelled_category(labels) or "a place"
    return (
        stated_category(record["category"])
        or labelled_category(labels)
        or stated_category(record["shelves"])
        or stated_category(record["department"])
    )
