"""Reading a file of items, and choosing the column that tells them apart."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import is_missing, label_of, list_of, split, text_of
from crschat.catalog.ratings import NO, YES
from crschat.catalog.raw import Items
from crschat.catalog.report import Report
from crschat.catalog.spelling import spelling_key
from crschat.catalog.tables import Column, Columns, Headerless, Table, as_list, name_key, open_table
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

COLUMNS = {"item": roles.ITEM_ID, "name": roles.NAME, "attributes": roles.ATTRIBUTES}

_SEPARATORS = ("|", ";", ",", "\n")
_TICKED = YES | {"1", "1.0"}
_TICKS = (_TICKED | NO | {"0", "0.0"}) - {"positive", "negative", "love", "up", "down"}


def read_items(
    path: Path,
    report: Report,
    progress: Progress = silent,
    columns: Columns = COLUMNS,
    *,
    separator: str | None = None,
    layout: Headerless | None = None,
    published: bool = False,
    id_is_known: bool = False,
) -> Items:
    """Rows with one id become one item. A `published` set's nameless items are dropped."""
    candidates = replace(columns["item"], every=not id_is_known)
    wanted = {**columns, "item": replace(candidates, required=False)}
    with open_table(path, wanted, progress, layout) as table:
        _take_own_columns(table, candidates)
        lines, cells = _whole(table)
    keys = {column: list(map(text_of, found)) for column, found in cells["item"].items()}
    names = list(map(label_of, next(iter(cells.get("name", {}).values()), [""] * len(lines))))
    attributes: list[list[str]] = [[] for _ in lines]
    for column, found in cells["attributes"].items():
        for own, more in zip(
            attributes, _attributes_in(column, found, separator, report), strict=True
        ):
            own += more

    column, ids = next(iter(keys.items()))
    if not id_is_known:
        if "name" not in cells and name_key(column) == "item":
            names = names if len(keys) == 1 else ids
        column, ids, names = _Rows(table, layout, lines, names, attributes).identified(keys, report)
    table.mapping["item"] = [column]
    for line in (line for line, item_id in zip(lines, ids, strict=True) if not item_id):
        table.broken.add(line, "no item id")
    report.table(table, sum(map(bool, ids)))
    items = _merged(ids, names, attributes, report, published)
    if not items.ids:
        raise CrschatError(f"{path} has no items: add a row for each under the column names.")
    items.file, items.id_column = path, column
    items.keys = {name: (found, ids) for name, found in keys.items()}
    return items


def _whole(table: Table) -> tuple[list[int], dict[str, dict[str, list[Any]]]]:
    """The line numbers, and the cells by role and column. A column may begin late, or break off."""
    lines: list[int] = []
    whole: dict[str, dict[str, list[Any]]] = {}
    for numbers, found in table.batches():
        for role, names in table.mapping.items():
            for name in names:
                if name not in whole.setdefault(role, {}):
                    whole[role][name] = [None] * len(lines)
                whole[role][name] += as_list(found[role].get(name, [None] * len(numbers)))
        lines += map(int, numbers)
    return lines, whole


def _take_own_columns(table: Table, candidates: Column) -> None:
    """A pair such as CiderID and CiderName says what the items are, whatever the noun."""
    keys = {name_key(name): name for name in table.header}
    pairs = [
        (keys[f"{noun}id"], name)
        for key, name in keys.items()
        if (noun := re.sub("(name|title)$", "", key)) != key and f"{noun}id" in keys
    ]
    if pairs and "name" not in table.mapping:
        table.choose("name", roles.NAME.named(pairs[0][1]))
    own = [item_id for item_id, name in pairs if [name] == table.mapping.get("name")]
    file = name_key(table.path.name.partition(".")[0])
    own += [name for key, name in keys.items() if key == f"{file.removesuffix('s')}id"]
    if candidates.every:
        unusual = [name for name in own if not candidates.among([name])]
        candidates = replace(
            candidates, names=(candidates.names[0], *unusual, *candidates.names[1:])
        )
    table.choose("item", candidates)


class _Rows:
    """Rows that share an id must be one item: by their names, or else by their other cells."""

    def __init__(
        self,
        table: Table,
        layout: Headerless | None,
        lines: list[int],
        names: list[str],
        attributes: list[list[str]],
    ) -> None:
        self._table, self._layout = table, layout
        self._lines, self._names, self._attributes = lines, names, attributes

    def identified(
        self, keys: dict[str, list[str]], report: Report
    ) -> tuple[str, list[str], list[str]]:
        """The best column that merges no different items, and each row's id and name."""

        def rank(column: str) -> tuple[bool, bool, bool]:
            gaps = sum(
                not key and bool(name) for key, name in zip(keys[column], self._names, strict=True)
            )
            return 2 * gaps > len(self._names), bool(roles.NAME.among([column])), gaps > 0

        faults: list[tuple[str, str]] = []
        for column in sorted(keys, key=rank):
            ids, names = keys[column], self._names
            clash = self._clash(ids)
            if clash and ids == names:
                ids = names = self._with_makers(ids)
                clash = self._clash(ids)
            if not clash:
                report.add("Not taken as the id", [f"{name}, as {why}" for name, why in faults])
                return column, ids, names
            first, second = (self._lines[row] for row in clash)
            faults.append(
                (column, f"lines {first} and {second} share {ids[clash[0]][:40]!r} but differ")
            )
        column, why = faults[0]
        raise CrschatError(
            f"{self._table.path}: no column tells the items apart. In {column!r}, {why}: give each "
            f"item its own id, or pass --id-column {column!r} if such rows are one item."
        )

    def _clash(self, ids: list[str]) -> tuple[int, int] | None:
        """Two rows that have one id and are different items."""
        if len(set(ids)) == len(ids):
            return None
        by_name = any(self._names) and not all(map(str.startswith, ids, self._names))
        for cells in [self._names] if by_name else self._other_columns.values():
            first: dict[str, int] = {}
            for row, (item_id, cell) in enumerate(zip(ids, cells, strict=True)):
                earlier = first.setdefault(item_id, row) if item_id and cell else row
                if cell != cells[earlier] and spelling_key(cell) != spelling_key(cells[earlier]):
                    return earlier, row
        return None

    def _with_makers(self, names: list[str]) -> list[str]:
        """Namesakes as "Hello (Adele)", by the first column that settles it."""
        others, uses = self._other_columns, Counter(names)
        for at in roles.MAKER.among(header := list(others)):
            makers = zip(names, others[header[at]], strict=True)
            told = [f"{n} ({maker})" if n and maker and uses[n] > 1 else n for n, maker in makers]
            if not self._clash(told):
                return told
        return names

    @cached_property
    def _other_columns(self) -> dict[str, list[str]]:
        table = self._table
        listing = table.mapping["attributes"]
        rest = tuple(name for name in table.header if name and name not in listing)
        columns = {**table.columns, "rest": Column(rest, every=True)}
        with open_table(table.path, columns, layout=self._layout) as again:
            found = _whole(again)[1].get("rest", {})
        others = {name: list(map(text_of, cells)) for name, cells in found.items()}
        # A row for each attribute adds to one item; two whole lists describe two items.
        others[""] = ["|".join(sorted(a)) * (len(a) > len(listing)) for a in self._attributes]
        return others


def _attributes_in(
    column: str, cells: Sequence[Any], separator: str | None, report: Report
) -> list[list[str]]:
    if all(_is_tick(cell) for cell in cells):
        return [[column] if text_of(cell).lower() in _TICKED else [] for cell in cells]
    if separator is None:
        separator = _separator_of(cells)
        if separator not in (None, "|"):
            report.note(f"Split {column} at {separator!r} (change with --attribute-separator)")
    return [list_of(cell, separator) for cell in cells]


def _is_tick(cell: Any) -> bool:
    return (text := text_of(cell).lower()) in _TICKS or is_missing(text)


def _separator_of(cells: Sequence[Any]) -> str | None:
    """The most deliberate separator in common use: "Beer, Wine|Bars" splits at the bar."""
    texts = [c.strip() for c in cells if isinstance(c, str) and not c.startswith(("['", '["'))]
    sample = texts[:: 1 + len(texts) // 20_000]
    uses = {mark: sum(len(split(text, mark)) > 1 for text in sample) for mark in _SEPARATORS}
    return next((s for s in _SEPARATORS if uses[s] > 0.1 * max(uses.values())), "|")


def _merged(
    ids: list[str], names: list[str], attributes: list[list[str]], report: Report, published: bool
) -> Items:
    by_id: dict[str, tuple[str, list[str]]] = {}
    for item_id, name, found in zip(ids, names, attributes, strict=True):
        if item_id:
            first_name, earlier = by_id.get(item_id, ("", []))
            if first_name and name and name != first_name:
                clash = f"{item_id}: {first_name} / {name}"
                report.add("Ids with two names, of which the first is kept", [clash])
            earlier += found
            by_id[item_id] = first_name or name, earlier
    merged = sum(map(bool, ids)) - len(by_id)
    report.count("Item rows merged into an earlier row with their id", merged)

    any_named = any(name for name, _ in by_id.values())
    if not any_named:
        report.note("No names found, so items are shown by id (name a column with --name-column)")
    items = Items()
    for item_id, (name, found) in by_id.items():
        if any_named and not name:
            if published or not found:
                report.add("Items dropped, as they have no name", [item_id])
                continue
            report.add("Items shown by id, as they have no name", [item_id])
        items.add(item_id, name or item_id, found)
    shared = Counter(items.names).most_common()
    report.add(
        "Names shared by several items, which stay apart",
        (f"{name} ×{count}" for name, count in shared if count > 1),
    )
    return items
