"""What else a file says of each item: its link, the items like it, and numbers with their bands."""

import re
from collections.abc import Sequence
from urllib.parse import quote

import numpy as np

from crschat.catalog.catalog import FAME, LINK, PRICE, YEAR, is_link
from crschat.catalog.raw import FileOptions, ItemFinder, RawItems, Report, Sheet
from crschat.catalog.tables import roles
from crschat.catalog.tables.cells import is_missing, list_of, separator_of
from crschat.catalog.tables.roles import Column, words_of
from crschat.errors import CrschatError

FEWEST_TO_BAND = 12
"""A column that was not asked for gets bands only if this many items have a value."""
RUNTIME, PAGES = "runtime", "pages"

_UNITS = {RUNTIME: " minutes", PAGES: " pages"}
_BANDS = {
    YEAR: ("earlier years", "middle years", "recent years"),
    RUNTIME: ("short runtime", "medium runtime", "long runtime"),
    PAGES: ("short read", "medium read", "long read"),
}
_CURRENCY = re.compile("[$£€¥₹]")
_DIGITS = r"[-+−]?(?:\d{1,3}(?:[ '’]\d{3})+|\d{1,15}|(?=\.\d))(?:[.,]\d{1,17}){0,5}"
_UNIT = r"[$£€¥₹%]|(?:US|CA?|AU?)\$|[A-Z]{3}|kr\.?|zł|min(?:ute)?s?\.?|pages|pp\.?"
_AMOUNT = rf"(?:(?:{_UNIT}) ?)?({_DIGITS})(?: ?(?:{_UNIT}))?"
_CELL = re.compile(rf"(?:[Ff]rom )?{_AMOUNT}(?: [-–] {_AMOUNT})?")
_HOURS = re.compile(r"(\d{1,3}) ?h(?:ours?|rs?)?(?: ?(\d\d?) ?(?:m|mins?|minutes)?)?")
_DATE = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")


def add_links(items: RawItems, sheet: Sheet, names: list[str], options: FileOptions) -> None:
    """From a column or a template, whose braces hold "id", "name" or the name of any column."""

    def cells(name: str, flag: str) -> list[str]:
        if not (found := sheet.find(Column((name,)))):
            raise CrschatError(f"{sheet.table.path} has no column {name!r}, which {flag} names.")
        return sheet.use("link", found[0])

    usual = (name for name in sheet.find(roles.LINK) if any(map(is_link, sheet[name])))
    if options.link:
        text, *parts = re.split(r"\{([^{}]*)\}", options.link)
        links, own = [text] * len(names), {"": names, "name": names, "id": sheet.ids}
        for name, after in zip(parts[::2], parts[1::2], strict=True):
            values = zip(links, own.get(name) or cells(name, "--link"), strict=True)
            links = [f"{url}{quote(v, safe='')}{after}" if url and v else "" for url, v in values]
    elif column := options.link_column or next(usual, None):
        written = (cell.replace(" ", "%20") for cell in cells(column, "--link-column"))
        if not any(links := [link if is_link(link) else "" for link in written]):
            cure = "build them with --link"
            raise CrschatError(f"{column!r} holds no http or https address: {cure}.")
    else:
        return
    items.facts.texts[LINK] = sheet.per_item(items, links)


def add_kin(items: RawItems, sheet: Sheet, report: Report) -> None:
    """The items that each is said to be like, by id or by name."""
    if not (columns := sheet.find(roles.SIMILAR)):
        return
    sheet.use("similar", columns[0])
    cells = [c if isinstance(c, str) else "|".join(list_of(c)) for c in sheet.cells[columns[0]]]
    cells = sheet.per_item(items, cells)
    finder, index, separator = ItemFinder(items), items.index(), separator_of(cells)

    def find(name: str) -> list[str]:
        at = index[name] if name in index else finder.by_name(name)
        return [items.ids[at]] if at >= 0 else []

    for own, cell in zip(items.ids, cells, strict=True):
        named = {name: find(name) for name in ([cell] if find(cell) else list_of(cell, separator))}
        report.add("Similar items that are unknown or unclear", (n for n in named if not named[n]))
        items.kin.append([other for found in named.values() for other in found if other != own])


def numbers_in(cells: Sequence[str]) -> np.ndarray:
    """Such as "$1,299.00" or "3,25", and of a range its start. NaN for anything else."""
    written = {cell: found[1] for cell in {*cells} if (found := _CELL.fullmatch(cell))}
    # "1,299" could be either, so the column's other cells say which mark is the decimal one.
    commas = sum(bool(re.search(r",(?:\d\d?|\d{4,})$|^0,|\..*,", n)) for n in written.values())
    points = sum(bool(re.search(r"\.(?:\d\d?|\d{4,})$|^0\.|,.*\.", n)) for n in written.values())
    values = {}
    for cell, number in written.items():
        decimal = "," if commas > points else "."
        if last := re.search(r"([.,])(?:\d\d?|\d{4,})$", number):
            decimal = last[1]
        if number.count(decimal) < 2:
            plain = re.sub(rf"[^-\d{decimal}]", "", number.replace("−", "-"))
            values[cell] = float(plain.replace(",", "."))
    return np.array([values.get(cell, np.nan) for cell in cells])


def is_numeric(cells: Sequence[str]) -> bool:
    """Allowing for an odd "unknown", but not for codes, which begin with zeros."""
    given = [cell for cell in cells if not is_missing(cell)]
    is_code = any(re.match(r"0\d", cell) for cell in given)
    return bool(given) and not is_code and np.isfinite(numbers_in(given)).mean() >= 0.9


def add_numbers(
    items: RawItems, sheet: Sheet, asked: list[str], band_all: bool, report: Report
) -> None:
    """Read the usual measures, and the columns `asked` for. A product has its variants' least."""
    columns = {name: sheet.find(role) for name, role in roles.NUMBERS.items()}
    known = {column for found in columns.values() for column in found}
    columns |= {words_of(column): [column] for column in asked if column not in known}
    index = items.index()
    positions = np.array([index.get(item_id, -1) for item_id in sheet.ids], np.intp)
    for name, found in columns.items():
        by_row = np.full(len(positions), np.nan)
        for column in found:
            values = _values(name, sheet[column])
            if (fills := np.isnan(by_row) & ~np.isnan(values)).any() or column in asked:
                by_row[fills] = values[fills]
                cells = sheet.use(name, column)
                odd = (cells[row] for row in np.flatnonzero(np.isnan(values)))
                unread = (c for c in dict.fromkeys(odd) if not is_missing(c) and c != "0")
                report.add(f"Cells of {column} that give no {name}", (c[:60] for c in unread))
                if name == PRICE and len(signs := {*_CURRENCY.findall(column + "".join(cells))}):
                    items.currency = signs.pop() if len(signs) == 1 else ""
        least = np.full(len(items.ids) + 1, np.nan)
        np.fmin.at(least, positions, by_row)
        if count := np.isfinite(least[:-1]).sum():
            items.facts.numbers[name] = least[:-1]
            if {*found} & {*asked} or (band_all and count >= FEWEST_TO_BAND and name != FAME):
                items.banded.add(name)


def _values(name: str, cells: list[str]) -> np.ndarray:
    if name == YEAR:
        return np.array([float(year[0]) if (year := _DATE.search(c)) else np.nan for c in cells])
    values = numbers_in(cells)
    for row in np.flatnonzero(np.isnan(values)):
        if name == PRICE and cells[row].lower() in ("free", "free to play"):
            values[row] = 0
        elif name == RUNTIME and (hours := _HOURS.fullmatch(cells[row])):
            values[row] = 60 * int(hours[1]) + int(hours[2] or 0)
    if name in roles.NUMBERS:  # exports write a length that nobody knows as 0
        values[values <= 0 if name in _UNITS else values < 0] = np.nan
    if name == FAME and (values > 0).any():  # nothing is so obscure that it is never offered
        values[values == 0] = values[values > 0].min() / 2
    return values


def band_names(name: str) -> tuple[str, ...]:
    """They stay the same when the numbers move, as profiles and banks refer to them."""
    return _BANDS.get(name) or tuple(f"{degree} {name}" for degree in ("low", "medium", "high"))


def add_bands(items: RawItems, report: Report) -> None:
    """Give each item the third of each banded measure that it lies in, or else its decade."""
    for name in sorted(items.banded):
        values = items.facts.numbers[name]
        held: list[int] = np.flatnonzero(~np.isnan(values)).tolist()
        if name == YEAR and len(decades := {*(values[held] // 10)}) > 3:
            report.note(f"Years became attributes, in {len(decades)} decades")
            for item in held:
                items.attributes[item].append(f"{values[item] // 10:.0f}0s")
            continue
        if not (cuts := _cuts(values[held])):
            continue
        names = band_names(name)[:: 3 - len(cuts)]
        for item, third in zip(held, np.searchsorted(cuts, values[held]), strict=True):
            items.attributes[item].append(names[third])
        ends = [_written(name, cut, items.currency) for cut in cuts]
        ranges = [f"up to {ends[0]}", *[f"between {ends[0]} and {ends[-1]}"][: len(cuts) - 1]]
        for band, span in zip(names, [*ranges, f"above {ends[-1]}"], strict=True):
            items.phrases[band] = _phrase(name, band, span)
            report.add("Bands of numbers", [f"{band}: {span}"])


def _cuts(values: np.ndarray) -> list[float]:
    """The tops of the lower bands. They are round numbers, where that leaves no band empty."""
    if len(distinct := np.unique(values)) < 2:
        return []
    exact = np.quantile(values, [1 / 3, 2 / 3], method="lower").clip(max=distinct[-2])
    sizes = np.bincount(np.searchsorted(np.unique(exact), values))
    for digits in (1, 2, 3):
        cuts = sorted({float(f"{cut:.{digits}g}") for cut in exact})
        got = np.bincount(np.searchsorted(cuts, values))
        if len(got) == len(sizes) and (abs(got - sizes) <= sizes / 4).all():
            return cuts
    return sorted({*exact.tolist()})


def _written(name: str, value: float, currency: str) -> str:
    if name == PRICE:
        return f"{currency}{value:,.2f}".removesuffix(".00")
    return f"{value:.0f}" if name == YEAR else f"{value:,.10g}{_UNITS.get(name, '')}"


def _phrase(name: str, band: str, span: str) -> str:
    if name == PRICE:
        return f"something priced {span}"
    if name == YEAR:
        span = re.sub("^up to (.*)", r"\1 or earlier", span).replace("above", "after")
        return f"something from {span}"
    return f"{'a ' * (name in _BANDS)}{band} ({span})"
