"""Reading a file of items."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import NO, YES, is_missing, label_of, list_of, text_of
from crschat.catalog.columns import Columns
from crschat.catalog.raw import Items
from crschat.catalog.report import Report
from crschat.catalog.tables import Headerless, open_table
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

COLUMNS = {"item": roles.ITEM_ID, "name": roles.NAME, "attributes": roles.ATTRIBUTES}

_SEPARATORS = ("|", ";", ",", "\n")
_TICKED = YES | {"1", "1.0"}
_TICKS = _TICKED | NO | {"0", "0.0"}


def read_items(
    path: Path,
    report: Report,
    progress: Progress = silent,
    columns: Columns = COLUMNS,
    *,
    separator: str | None = None,
    layout: Headerless | None = None,
    need_names: bool = False,
) -> Items:
    """Rows with one id become one item. `need_names` drops nameless items even with attributes."""
    rows: list[tuple[str, str]] = []
    cells: dict[str, dict[int, Any]] = {}
    with open_table(path, columns, progress, layout) as table:
        for line, record in table:
            if not (item_id := text_of(record["item"])):
                table.broken.add(line, "no item id")
                continue
            names = table.mapping.get("attributes", ())
            for column, cell in zip(names, record["attributes"] or (), strict=False):
                cells.setdefault(column, {})[len(rows)] = cell
            rows.append((item_id, label_of(record["name"])))
    report.table(table, len(rows))

    attributes: list[list[str]] = [[] for _ in rows]
    for column, filled in cells.items():
        values = _attributes_in(column, list(filled.values()), separator, report)
        for position, found in zip(filled, values, strict=True):
            attributes[position] += found
    items = _merged(rows, attributes, report, need_names)
    if not items.ids:
        raise CrschatError(f"{path} has no items: add a row for each under the column names.")
    items.id_column = table.mapping["item"][0]
    return items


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
    uses = {separator: sum(separator in text for text in texts) for separator in _SEPARATORS}
    return next((s for s in _SEPARATORS if uses[s] > 0.1 * max(uses.values())), None)


def _merged(
    rows: list[tuple[str, str]], attributes: list[list[str]], report: Report, need_names: bool
) -> Items:
    by_id: dict[str, tuple[str, list[str]]] = {}
    for (item_id, name), found in zip(rows, attributes, strict=True):
        first_name, earlier = by_id.get(item_id, ("", []))
        if first_name and name and name != first_name:
            clash = f"{item_id}: {first_name} / {name}"
            report.add("Ids with two names, of which the first is kept", [clash])
        earlier += found
        by_id[item_id] = first_name or name, earlier
    report.count("Item rows merged into an earlier row with their id", len(rows) - len(by_id))

    any_named = any(name for name, _ in by_id.values())
    if not any_named:
        report.note("No names found, so items are shown by id (name a column with --name-column)")
    items = Items()
    for item_id, (name, found) in by_id.items():
        if any_named and not name:
            if need_names or not found:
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
