"""Reading a file of items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crschat.catalog.catalog import LINK
from crschat.catalog.raw import FileOptions, ItemFinder, RawItems, Report, facts, shops, tags
from crschat.catalog.raw.sheet import (
    Sheet,
    are_ticks,
    attributes_in,
    choose_ids,
    find_own_columns,
    meant,
    separator_of,
    with_makers,
)
from crschat.catalog.tables import open_table, roles
from crschat.catalog.tables.cells import label_of, list_of
from crschat.catalog.tables.formats import Headerless
from crschat.catalog.tables.roles import Column, Columns, name_key, words_of
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

COLUMNS = {"item": roles.ITEM_ID, "name": roles.NAME, "attributes": roles.ATTRIBUTES}

_MOST_OTHER_COLUMNS = 500


def read_items(
    path: Path,
    options: FileOptions,
    report: Report,
    progress: Progress = silent,
    usual: Columns = COLUMNS,
    *,
    separator: str | None = None,
    layout: Headerless | None = None,
    published: bool = False,
    bands: bool = False,
    may_be_empty: bool = False,
) -> RawItems:
    """Rows with one id become one item, and so do a product and its variants.

    Of a large `published` set, only the columns asked for are read, and nameless items are dropped.
    With `bands`, prices, years and lengths become attributes without being asked for. A file that
    `may_be_empty` may hold only hidden or sold-out items.
    """
    separator = options.attribute_separator or separator
    columns = _named_columns(path, options, usual, layout)
    sheet = _read_sheet(path, columns, options, layout, published, progress)
    table, keys = sheet.table, sheet.table.mapping["item"]
    attributes: list[list[str]] = [[] for _ in sheet.lines]
    phrases: dict[str, str] = {}
    numeric = [name for name in table.mapping.get("attributes", ()) if _is_measure(sheet, name)]
    for column in (name for name in table.mapping.get("attributes", ()) if name not in numeric):
        found = attributes_in(column, sheet.cells[column], separator, report)
        if not (published or are_ticks(sheet.cells[column])):
            found = meant(column, found, phrases)
        for own, more in zip(attributes, found, strict=True):
            own += more

    [name_column] = table.mapping.get("name", [None])
    names = list(map(label_of, sheet.cells[name_column])) if name_column else [""] * len(attributes)
    products = shops.product_rows(sheet, names)
    names = [name * (row == products[row]) for row, name in enumerate(names)]
    column, ids = (keys[0], sheet[keys[0]])
    if not (published or options.id_column):
        column, ids = choose_ids(sheet, names, attributes, report)
    ids = [ids[product] for product in products]
    if columns["attributes"] == roles.ATTRIBUTES:
        for row, more in shops.kinds_and_options(sheet, ids):
            attributes[row] += more

    gone = {} if options.keep_unavailable else shops.unavailable(sheet, ids, products)
    items = _merged(ids, names, attributes, gone, report, published)
    items.file, items.id_column, items.phrases = path, column, phrases
    items.keys = {key: (sheet[key], ids) for key in keys}
    _complete(items, sheet, ids, names, options, report, progress)
    facts.add_numbers(items, sheet, ids, numeric, bands, report)

    table.mapping["item"] = [column]
    for line in (line for line, item_id in zip(sheet.lines, ids, strict=True) if not item_id):
        table.broken.add(line, "no item id")
    report.table(table, sum(map(bool, ids)))
    if not (items.ids or (gone and may_be_empty)):
        cure = "add a row for each under the column names"
        raise CrschatError(f"{path} has no items: {'pass --keep-unavailable' if gone else cure}.")
    return items


def _is_measure(sheet: Sheet, column: str) -> bool:
    """Numbers in a column of genres or categories are their ids."""
    if roles.ATTRIBUTES.among([column]) or name_key(column).endswith(("code", "type")):
        return False
    is_id = words_of(column).endswith((" id", " ids"))
    return not (is_id or are_ticks(sheet.cells[column])) and facts.is_numeric(sheet[column])


def _named_columns(
    path: Path, options: FileOptions, usual: Columns, layout: Headerless | None
) -> Columns:
    """The usual columns, under any names that the user gave."""
    # Each column that the user names must be there, not just one of them.
    if len(options.attribute_columns) > 1:
        each = {name: usual["attributes"].named(name) for name in options.attribute_columns}
        with open_table(path, each, layout=layout):
            pass
    item = usual["item"]
    if options.item_column:  # both files mostly call the id the same
        item = replace(item, names=(options.item_column, *item.names))
    return {
        "item": item.named(options.id_column),
        "name": usual["name"].named(options.name_column),
        "attributes": usual["attributes"].named(*options.attribute_columns),
    }


def _read_sheet(
    path: Path,
    columns: Columns,
    options: FileOptions,
    layout: Headerless | None,
    published: bool,
    progress: Progress,
) -> Sheet:
    candidates = replace(columns["item"], every=not (published or options.id_column))
    optional = {role: replace(column, required=False) for role, column in columns.items()}
    wanted = {**optional, "item": replace(candidates, required=False)}
    with open_table(path, wanted, progress, layout) as table:
        table.choose("name", columns["name"])
        find_own_columns(table, candidates)
        has_others = (
            options.tags or roles.DESCRIPTION.among(table.header) or roles.KIND.among(table.header)
        )
        if columns["attributes"] != roles.ATTRIBUTES or not has_others:
            table.choose("attributes", columns["attributes"])
        if not published or options.link or options.link_column:
            rest = tuple(name for name in table.header if name and not table.is_used(name))
            table.choose("rest", Column(rest[:_MOST_OTHER_COLUMNS], every=True))
        else:
            table.choose("rest", roles.PRICE)
        sheet = Sheet(table)
    table.mapping.pop("rest", None)
    return sheet


def _complete(
    items: RawItems,
    sheet: Sheet,
    ids: list[str],
    names: list[str],
    options: FileOptions,
    report: Report,
    progress: Progress,
) -> None:
    """Add what the file's other columns, and any tables of tags, say about each item."""

    def per_item(cells: Sequence[str]) -> list[str]:
        first = {i: cell for i, cell in zip(reversed(ids), reversed(cells), strict=True) if cell}
        return [first.get(item_id, "") for item_id in items.ids]

    own = {"": names, "name": names, "id": ids}
    if links := shops.links(sheet, options.link, options.link_column, own):
        items.facts.texts[LINK] = per_item(links)
    for column in sheet.find(roles.MAKER):
        if len(set(items.names)) < len(items.names):
            told = with_makers(items.names, per_item(sheet[column]))
            report.add(
                "Namesakes told apart",
                (n for n, old in zip(told, items.names, strict=True) if n != old),
            )
            items.names = told
    shared = (f"{name} ×{count}" for name, count in Counter(items.names).items() if count > 1)
    report.add("Names shared by several items, which stay apart", shared)
    for column in sheet.find(roles.SIMILAR)[:1]:
        cells = [c if isinstance(c, str) else "|".join(list_of(c)) for c in sheet.cells[column]]
        sheet.use("similar", column)
        items.kin = _kin(items, per_item(cells), report)
    if options.tags:
        others = {name: (sheet[name], ids) for name in sheet.cells if name_key(name).endswith("id")}
        tags.add_tags(replace(items, keys=items.keys | others), options.tags, report, progress)
    for column in sheet.find(roles.DESCRIPTION)[:1]:
        tags.add_described(items, per_item(sheet.use("description", column)), report)


def _kin(items: RawItems, cells: list[str], report: Report) -> list[list[str]]:
    """For each item, the ids of those that its cell names."""
    finder, index, separator = ItemFinder(items), items.index(), separator_of(cells)

    def find(name: str) -> list[str]:
        at = index[name] if name in index else finder.by_name(name)
        return [items.ids[at]] if at >= 0 else []

    kin = []
    for own, cell in zip(items.ids, cells, strict=True):
        named = {name: find(name) for name in ([cell] if find(cell) else list_of(cell, separator))}
        report.add("Similar items that are unknown or unclear", (n for n in named if not named[n]))
        kin.append([other for found in named.values() for other in found if other != own])
    return kin


def _merged(
    ids: list[str],
    names: list[str],
    attributes: list[list[str]],
    gone: dict[str, str],
    report: Report,
    published: bool,
) -> RawItems:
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
    report.count("Item rows merged into another row of their item", merged)

    any_named = any(name for name, _ in by_id.values())
    if not any_named:
        report.note("No names found, so items are shown by id (name a column with --name-column)")
    items = RawItems()
    for item_id, (name, found) in by_id.items():
        if item_id in gone:
            why = f"Items left out, as they are {gone[item_id]} (see --keep-unavailable)"
            report.add(why, [name or item_id])
            items.left_out.append(item_id)
        elif any_named and not name and (published or not found):
            report.add("Items dropped, as they have no name", [item_id])
        else:
            report.add(
                "Items shown by id, as they have no name", [item_id] * (any_named and not name)
            )
            items.add(item_id, name or item_id, found)
    return items
