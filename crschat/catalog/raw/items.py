"""A file of items: which column tells them apart, which rows are one item, and what is on offer."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from crschat.catalog.raw import FileOptions, RawItems, Report, Sheet, facts, tags
from crschat.catalog.tables import Table, open_table, roles
from crschat.catalog.tables.cells import is_missing, label_of, number_of
from crschat.catalog.tables.formats import Headerless
from crschat.catalog.tables.ratings import OFF, ON
from crschat.catalog.tables.roles import Column, name_key, words_of
from crschat.catalog.vocabulary import spelling_key
from crschat.errors import CrschatError

_MOST_OTHER_COLUMNS = 500
_HIDDEN = {"draft", "archived", "trash", "private", "hidden", "inactive", "disabled", "unlisted"}
_HIDDEN |= {"deleted", "discontinued", "unpublished", "notvisibleindividually"}
_SOLD_OUT = {"outofstock", "soldout", "unavailable", "notavailable"}


def read_items(
    path: Path,
    options: FileOptions,
    report: Report,
    layout: Headerless | None = None,
    *,
    usual: Column = roles.ATTRIBUTES,
    published: bool = False,
    bands: bool = False,
    may_be_empty: bool = False,
) -> RawItems:
    """Rows with one id become one item, and so do a product and its variants.

    The attributes are in the `usual` columns, unless the user names others. Of a large `published`
    set, only the columns asked for are read, and nameless items are dropped. With `bands`, prices,
    years and lengths become attributes without being asked for. A file that `may_be_empty` may hold
    only hidden or sold-out items.
    """
    sheet = _read_sheet(path, options, report, layout, usual, published)
    table, keys, phrases = sheet.table, sheet.table.mapping["item"], dict[str, str]()
    listing = table.mapping.get("attributes", [])
    numeric = [column for column in listing if _is_measure(sheet, column)]
    attributes: list[list[str]] = [[] for _ in sheet.lines]
    for column in (column for column in listing if column not in numeric):
        cells = sheet.cells[column]
        found = tags.attributes_in(column, cells, options.attribute_separator, report)
        if not (published or tags.are_ticks(cells)):
            found = tags.meant(column, found, phrases)
        for own, more in zip(attributes, found, strict=True):
            own += more

    [name_column] = table.mapping.get("name", [None])
    names = list(map(label_of, sheet.cells[name_column])) if name_column else [""] * len(attributes)
    products = _product_rows(sheet, names)
    names = [name * (row == products[row]) for row, name in enumerate(names)]
    id_column, ids = keys[0], sheet[keys[0]]
    if not (published or options.id_column):
        id_column, ids = _choose_ids(sheet, names, attributes, report)
    sheet.ids = [ids[product] for product in products]
    if usual == roles.ATTRIBUTES and not options.attribute_columns:
        for row, more in tags.kinds_and_options(sheet):
            attributes[row] += more

    gone = {} if options.keep_unavailable else _unavailable(sheet, products)
    items = _merged(sheet.ids, names, attributes, gone, report, published)
    items.file, items.id_column, items.phrases = path, id_column, phrases
    items.keys = {key: (sheet[key], sheet.ids) for key in keys}
    facts.add_links(items, sheet, names, options)
    _tell_namesakes_apart(items, sheet, report)
    facts.add_kin(items, sheet, report)
    tags.add_tags(items, sheet, options.tags, report)
    tags.add_described(items, sheet, report)
    facts.add_numbers(items, sheet, numeric, bands, report)

    table.mapping["item"] = [id_column]
    for line, item_id in zip(sheet.lines, sheet.ids, strict=True):
        if not item_id:
            table.broken.add(line, "no item id")
    report.table(table, sum(map(bool, sheet.ids)))
    if not (items.ids or (gone and may_be_empty)):
        cure = "add a row for each under the column names"
        raise CrschatError(f"{path} has no items: {'pass --keep-unavailable' if gone else cure}.")
    return items


def _read_sheet(
    path: Path,
    options: FileOptions,
    report: Report,
    layout: Headerless | None,
    usual: Column,
    published: bool,
) -> Sheet:
    item = roles.ITEM_ID
    if options.item_column:  # both files mostly call the id the same
        item = replace(item, names=(options.item_column, *item.names))
    item = replace(item.named(options.id_column), every=not (published or options.id_column))
    name, attributes = (
        roles.NAME.named(options.name_column),
        usual.named(*options.attribute_columns),
    )
    # What is required depends on what else the header holds.
    wanted = {"item": item, "name": name, "attributes": attributes}
    optional = {role: replace(column, required=False) for role, column in wanted.items()}
    with open_table(path, optional, report.progress, layout) as table:
        table.choose("name", name)
        _find_own_columns(table, item)
        for column in options.attribute_columns:  # each must be there, not just one of them
            table.choose("attributes", usual.named(column))
        others = roles.DESCRIPTION.among(table.header) or roles.KIND.among(table.header)
        if attributes != roles.ATTRIBUTES or not (options.tags or others):
            table.choose("attributes", attributes)
        rest = tuple(column for column in table.header if column and not table.is_used(column))
        if published and not (options.link or options.link_column):
            table.choose("rest", roles.NUMBERS["price"])
        else:
            table.choose("rest", Column(rest[:_MOST_OTHER_COLUMNS], every=True))
        sheet = Sheet(table)
    table.mapping.pop("rest", None)
    return sheet


def _is_measure(sheet: Sheet, column: str) -> bool:
    """Numbers in a column of genres or categories are their ids."""
    if roles.ATTRIBUTES.among([column]) or name_key(column).endswith(("code", "type")):
        return False
    is_id = words_of(column).endswith((" id", " ids"))
    return not (is_id or tags.are_ticks(sheet.cells[column])) and facts.is_numeric(sheet[column])


def _find_own_columns(table: Table, candidates: Column) -> None:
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
        first, *others = candidates.names
        unusual = (name for name in own if not candidates.among([name]))
        candidates = replace(candidates, names=(first, *unusual, *others))
    table.choose("item", candidates)


def _choose_ids(
    sheet: Sheet, names: list[str], attributes: list[list[str]], report: Report
) -> tuple[str, list[str]]:
    """The best column that merges no different items, and each row's id."""
    listing = sheet.table.mapping.get("attributes", [])

    def rank(column: str) -> tuple[bool, bool, bool]:
        gaps = sum(bool(name and not key) for key, name in zip(sheet[column], names, strict=True))
        return 2 * gaps > len(names), bool(roles.NAME.among([column])), gaps > 0

    def clash(ids: list[str], by_name: bool) -> tuple[int, int] | None:
        if len(set(ids)) == len(ids):
            return None
        if by_name:
            return _first_clash(ids, names)
        # A row for each attribute adds to one item; two whole lists describe two items.
        lists = ["|".join(sorted(found)) * (len(found) > len(listing)) for found in attributes]
        others = [sheet[name] for name in sheet.cells if name not in listing]
        return next(filter(None, (_first_clash(ids, cells) for cells in [*others, lists])), None)

    faults: dict[str, str] = {}
    for column in sorted(sheet.table.mapping["item"], key=rank):
        is_name = not any(names) or [column] == sheet.table.mapping.get("name")
        rows = clash(ids := sheet[column], by_name=not is_name)
        for maker in sheet.find(roles.MAKER) if rows and is_name and any(names) else ():
            rows = clash(ids := _with_makers(ids, sheet[maker]), by_name=False)
        if not rows:
            report.add("Not taken as the id", (f"{name}, as {why}" for name, why in faults.items()))
            return column, ids
        first, second = (sheet.lines[row] for row in rows)
        faults[column] = f"lines {first} and {second} share {ids[rows[0]][:40]!r} but differ"
    column, why = next(iter(faults.items()))
    raise CrschatError(
        f"{sheet.table.path}: no column tells the items apart. In {column!r}, {why}: give each "
        f"item its own id, or pass --id-column {column!r} if such rows are one item."
    )


def _with_makers(names: list[str], makers: list[str]) -> list[str]:
    """Namesakes as "Hello (Adele)", where they have different makers."""
    uses = Counter(name for name, maker in {*zip(names, makers, strict=True)} if name and maker)
    pairs = zip(names, makers, strict=True)
    return [f"{name} ({maker[:80]})" if maker and uses[name] > 1 else name for name, maker in pairs]


def _first_clash(ids: list[str], cells: list[str]) -> tuple[int, int] | None:
    """Two rows that have one id and different cells."""
    first: dict[str, int] = {}
    for row, (item_id, cell) in enumerate(zip(ids, cells, strict=True)):
        earlier = first.setdefault(item_id, row) if item_id and cell else row
        if cell != cells[earlier] and spelling_key(cell) != spelling_key(cells[earlier]):
            return earlier, row
    return None


def _tell_namesakes_apart(items: RawItems, sheet: Sheet, report: Report) -> None:
    for column in sheet.find(roles.MAKER):
        if len(set(old := items.names)) < len(old):
            items.names = _with_makers(old, sheet.per_item(items, sheet[column]))
            changed = (name for name, was in zip(items.names, old, strict=True) if name != was)
            report.add("Namesakes told apart", changed)
    shared = (f"{name} ×{count}" for name, count in Counter(items.names).items() if count > 1)
    report.add("Names shared by several items, which stay apart", shared)


def _product_rows(sheet: Sheet, names: list[str]) -> list[int]:
    """For each row, that of its product. A variant names a parent, and is called after it."""
    rows = list(range(len(names)))
    for column in sheet.find(roles.PARENT):
        row_of: dict[str, int] = {}
        for key in sheet.table.mapping["item"]:
            row_of |= {cell: row for row, cell in enumerate(sheet[key]) if cell not in row_of}
        for row, parent in enumerate(sheet[column]):
            at = row_of.get(parent.removeprefix("id:"), row) if parent else row
            if at != row and (not names[row] or f"{names[row]} - ".startswith(f"{names[at]} - ")):
                rows[row] = at
                sheet.use("parent", column)
    return rows


def _unavailable(sheet: Sheet, products: list[int]) -> dict[str, str]:
    """By id, why an item is not on offer. It is sold out only if all its variants are."""
    hidden = set[str]()
    for column in sheet.find(roles.SHOWN) + sheet.find(roles.STATE):
        cells = [cell.lower() for cell in sheet[column]]
        hiding = OFF if roles.SHOWN.among([column]) and {*cells} <= {"", *ON, *OFF} else _HIDDEN
        for row, cell in enumerate(cells):
            if row == products[row] and (name_key(cell) in hiding or cell in hiding):
                hidden.add(sheet.ids[row])
                sheet.use("availability", column)
    stock = set(zip(sheet.ids, _stocked(sheet), strict=True))
    sold_out = (i for i, stocked in stock if stocked is False and (i, True) not in stock)
    return dict.fromkeys(sold_out, "sold out") | dict.fromkeys(hidden, "hidden")


def _stocked(sheet: Sheet) -> list[bool | None]:
    """For each row, whether it can be bought; None if it does not say."""
    for column in sheet.find(roles.IN_STOCK) + sheet.find(roles.STATE):
        cells = [name_key(cell) or cell for cell in sheet[column]]
        out = _SOLD_OUT | (OFF if roles.IN_STOCK.among([column]) else set())
        if out & {*cells} or (roles.IN_STOCK.among([column]) and {*cells} & {*ON, "instock"}):
            sheet.use("availability", column)
            return [None if is_missing(cell) else cell not in out for cell in cells]
    for column in sheet.find(roles.STOCK)[:1]:
        counts = list(map(number_of, sheet[column]))
        if any(count and count > 0 for count in counts):  # a shop that keeps no count exports zeros
            stocked = [None if count is None else count > 0 for count in counts]
            for name in sheet.find(roles.BACKORDERS):
                allowed = (cell.lower() in {*ON, "continue", "notify"} for cell in sheet[name])
                stocked = [True if may else has for has, may in zip(stocked, allowed, strict=True)]
            for name in sheet.find(roles.STOCK_KEEPER):
                tracked = zip(stocked, sheet[name], strict=True)
                stocked = [has if by or has is None else True for has, by in tracked]
            sheet.use("availability", column)
            return stocked
    return [None] * len(sheet.lines)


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
