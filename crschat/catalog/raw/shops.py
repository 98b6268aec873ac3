"""What shops' exports have in common: variants, their options, stock and links."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from crschat.catalog.catalog import is_link
from crschat.catalog.raw.sheet import Sheet, meant
from crschat.catalog.tables import roles
from crschat.catalog.tables.cells import is_missing, list_of, number_of
from crschat.catalog.tables.ratings import NO, YES
from crschat.catalog.tables.roles import Column, name_key
from crschat.errors import CrschatError

_OFF, _ON = NO | {"0", "-1"}, YES | {"1"}
_HIDDEN = {"draft", "archived", "trash", "private", "hidden", "inactive", "disabled", "unlisted"}
_HIDDEN |= {"deleted", "discontinued", "unpublished", "notvisibleindividually"}
_SOLD_OUT = {"outofstock", "soldout", "unavailable", "notavailable"}
_KINDS_OF_ROW = {"simple", "variable", "variation", "grouped", "external", "configurable"}
_OPTION = re.compile(r"((?:option|attribute)\d+)values?")
_NOT_A_TASTE = re.compile(r"title|size|length|width|weight|quantity|pack|amount|denomination")


def product_rows(sheet: Sheet, names: list[str]) -> list[int]:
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


def kinds_and_options(sheet: Sheet, ids: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Rows' further attributes: the kind of product, and options such as its colours."""
    for column in sheet.find(roles.KIND):
        if not _KINDS_OF_ROW & {cell.lower().partition(",")[0] for cell in sheet[column]}:
            kinds = [list_of(cell) for cell in sheet.use("attributes", column)]
            yield from enumerate(meant(column, kinds, {}))
    for column in list(sheet.cells):
        option = _OPTION.fullmatch(name_key(column))
        for title in sheet.find(Column((f"{option[1]}name",))) if option else ():
            called: dict[str, str] = {}  # only a product's first row may say
            for row, values in enumerate(sheet.use("attributes", column)):
                name = called[ids[row]] = sheet[title][row] or called.get(ids[row], "")
                if not _NOT_A_TASTE.search(name.lower()):
                    found = list_of(values, ",")
                    yield row, [v for v in found if v.lower() not in _ON | _OFF and not v.isdigit()]


def unavailable(sheet: Sheet, ids: list[str], products: list[int]) -> dict[str, str]:
    """By id, why an item is not on offer. It is sold out only if all its variants are."""
    why: dict[str, str] = {}
    is_product = [row == product for row, product in enumerate(products)]
    for column in sheet.find(roles.SHOWN) + sheet.find(roles.STATE):
        cells = [cell.lower() for cell in sheet[column]]
        is_switch = roles.SHOWN.among([column]) and {*cells} <= {"", *_ON, *_OFF}
        hiding = _OFF if is_switch else _HIDDEN
        states = zip(ids, cells, is_product, strict=True)
        if found := [
            i for i, cell, own in states if own and (name_key(cell) in hiding or cell in hiding)
        ]:
            why |= dict.fromkeys(found, "hidden")
            sheet.use("availability", column)
    in_stock: dict[str, bool] = {}
    for item_id, stocked in zip(ids, _stocked(sheet), strict=True):
        if stocked is not None:
            in_stock[item_id] = stocked or in_stock.get(item_id, False)
    return {item_id: "sold out" for item_id, stocked in in_stock.items() if not stocked} | why


def links(
    sheet: Sheet, template: str | None, column: str | None, own: dict[str, list[str]]
) -> list[str]:
    """Each row's link. In a template, braces hold one of `own` or the name of any column."""

    def cells(name: str, flag: str) -> list[str]:
        if not (found := sheet.find(Column((name,)))):
            raise CrschatError(f"{sheet.table.path} has no column {name!r}, which {flag} names.")
        return sheet.use("link", found[0])

    if template:
        text, *parts = re.split(r"\{([^{}]*)\}", template)
        filled = [text] * len(sheet.lines)
        for name, after in zip(parts[::2], parts[1::2], strict=True):
            values = zip(filled, own.get(name) or cells(name, "--link"), strict=True)
            filled = [f"{url}{quote(v, safe='')}{after}" if url and v else "" for url, v in values]
        return filled
    usual = (name for name in sheet.find(roles.LINK) if any(map(is_link, sheet[name])))
    if not (column := column or next(usual, None)):
        return []
    found = [cell.replace(" ", "%20") for cell in cells(column, "--link-column")]
    if not any(map(is_link, found)):
        raise CrschatError(f"{column!r} holds no http or https address: build them with --link.")
    return [cell if is_link(cell) else "" for cell in found]


def _stocked(sheet: Sheet) -> list[bool | None]:
    """For each row, whether it can be bought; None if it does not say."""
    for column in sheet.find(roles.IN_STOCK) + sheet.find(roles.STATE):
        cells = [name_key(cell) or cell for cell in sheet[column]]
        out = _SOLD_OUT | (_OFF if roles.IN_STOCK.among([column]) else set())
        if out & {*cells} or (roles.IN_STOCK.among([column]) and {*cells} & {*_ON, "instock"}):
            sheet.use("availability", column)
            return [None if is_missing(cell) else cell not in out for cell in cells]
    for column in sheet.find(roles.STOCK)[:1]:
        counts = list(map(number_of, sheet[column]))
        if any(count and count > 0 for count in counts):  # a shop that keeps no count exports zeros
            stocked = [None if count is None else count > 0 for count in counts]
            for name in sheet.find(roles.BACKORDERS):
                allowed = (cell.lower() in {*_ON, "continue", "notify"} for cell in sheet[name])
                stocked = [True if may else has for has, may in zip(stocked, allowed, strict=True)]
            for name in sheet.find(roles.STOCK_KEEPER):
                tracked = zip(stocked, sheet[name], strict=True)
                stocked = [has if by or has is None else True for has, by in tracked]
            sheet.use("availability", column)
            return stocked
    return [None] * len(sheet.lines)
