"""An item's attributes: from its cells, its variants, tables of tags and its description."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from crschat.catalog.kinds import load_kind
from crschat.catalog.raw import ItemFinder, RawItems, Report, Sheet
from crschat.catalog.tables import open_table, roles
from crschat.catalog.tables.cells import (
    is_missing,
    label_of,
    list_of,
    number_of,
    separator_of,
    text_of,
)
from crschat.catalog.tables.ratings import NO, OFF, ON
from crschat.catalog.tables.roles import Column, name_key, words_of
from crschat.catalog.vocabulary import spelling_key
from crschat.errors import CrschatError

MOST_TAGS = 20
"""For one item, from a table that weighs its tags."""
FEW_ATTRIBUTES = 3
"""With fewer, an item's description supplies more."""

_TICKED = ON | {"1.0"}
_TICKS = (_TICKED | NO | {"0", "0.0"}) - {"positive", "negative", "love", "up", "down"}
_DEGREE = re.compile(
    r"(?:(?:very|extra|medium|semi)[ -])?(?:low|medium|med|mid|moderate|average|normal|regular|high"
    r"|light|full|heavy|mild|weak|strong|small|large|short|long|easy|hard|soft|firm|slow|fast"
    r"|narrow|wide|thin|thick|poor|fair|good|excellent|new|no|some|partial)[+-]?",
    re.IGNORECASE,
)
_STEP = re.compile(r"\s*[>›»→]\s*(?=[^\W\d])|\s+[>›»→]\s+")
_KINDS_OF_ROW = {"simple", "variable", "variation", "grouped", "external", "configurable"}
_OPTION = re.compile(r"((?:option|attribute)\d+)values?")
_NOT_A_TASTE = re.compile(r"title|size|length|width|weight|quantity|pack|amount|denomination")

_NOUNS = ("tag", "genre", "category", "keyword", "label", "shelf", "attribute")
_TAG = Column((*(f"{noun}_name" for noun in _NOUNS), *roles.ATTRIBUTES.names, "keyword", "shelf"))
_TAG_ID = Column(tuple(f"{noun}_id" for noun in _NOUNS))
_WEIGHT = Column(("count", "weight", "votes", "relevance", "score"))
_MARKUP = re.compile(r"<(script|style)\b.*?</\1>|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_BREAK = re.compile(r"<(?:p|br|li|div)\b[^<>]*>|\\n", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;:!?()]|\bbut\b|\byet\b")
_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_DENIAL = re.compile(r"no|not|non|never|nor|without|free|unlike|than|instead|less|\w+n['’]t")
_COMPOUND = re.compile(r"\w+(?:proof|-friendly|-free|-resistant|-safe)")
_LONGEST_READ = 2000


def are_ticks(cells: Sequence[Any]) -> bool:
    return all((text := text_of(cell).lower()) in _TICKS or is_missing(text) for cell in cells)


def attributes_in(
    column: str, cells: Sequence[Any], separator: str | None, report: Report
) -> list[list[str]]:
    if are_ticks(cells):
        return [[column] if text_of(cell).lower() in _TICKED else [] for cell in cells]
    if separator is None:
        separator = separator_of(cells)
        if separator != "|":
            report.note(f"Split {column} at {separator!r} (change with --attribute-separator)")
    return [list_of(cell, separator) for cell in cells]


def meant(column: str, found: list[list[str]], phrases: dict[str, str]) -> list[list[str]]:
    """Split paths, and name the column where a value means nothing without it: "high acidity".

    What is only worded otherwise in a question, such as an author, goes into `phrases`.
    """
    values, noun = {value for row in found for value in row}, words_of(column)
    last_word = [noun.rpartition(" ")[2], noun]
    meanings = {value: [value] for value in values}
    if word := next((w for w, role in roles.PREPOSITIONS.items() if role.among([noun])), None):
        phrases |= {value: f"something {word} {value}" for value in values}
    elif roles.ATTRIBUTES.among(last_word) or Column(("type", "path")).among(last_word):
        meanings = _steps(values, slashes=bool(re.search("[ck]ategor|path|type", noun)))
    elif 2 * sum(bool(_DEGREE.fullmatch(value)) for value in values) > len(values):
        meanings = {value: [f"{value.lower()} {noun}"] for value in values}
    elif all(len(value) <= 2 or not re.search(r"[^\W\d]{3}", value) for value in values):
        meanings = {value: [f"{noun} {value}"] for value in values}
    else:
        meanings = _steps(values, slashes=False)
    if all(meaning == [value] for value, meaning in meanings.items()):
        return found
    return [[name for value in row for name in meanings[value]] for row in found]


def _steps(values: set[str], slashes: bool) -> dict[str, list[str]]:
    """A slash marks a path only if most values have one and branch, unlike "Cajun/Creole"."""
    steps = {value: _STEP.split(value) for value in values}
    roots = [value.strip("/").partition("/")[0] for value in values if "/" in value]
    is_path = slashes and 2 * len(roots) > len(values) and len({*roots}) < len(roots)
    if is_path and all(len(parts) == 1 for parts in steps.values()):
        steps = {value: value.split("/") for value in values}
    return {value: [p.strip() for p in parts if p.strip()] for value, parts in steps.items()}


def kinds_and_options(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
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
                item = sheet.ids[row]
                name = called[item] = sheet[title][row] or called.get(item, "")
                if not _NOT_A_TASTE.search(name.lower()):
                    found = list_of(values, ",")
                    yield row, [v for v in found if v.lower() not in ON | OFF and not v.isdigit()]


def add_tags(items: RawItems, sheet: Sheet, paths: Sequence[Path], report: Report) -> None:
    """Each table gives items' tags, by name or by number, or else the names of those numbers."""
    if not paths:
        return
    names: dict[str, str] = {}
    taggings: list[tuple[int, str, bool, float]] = []
    ids = {name: (sheet[name], sheet.ids) for name in sheet.cells if name_key(name).endswith("id")}
    finder = ItemFinder(replace(items, keys=(keys := items.keys | ids)))
    usual = (*(key for key in keys if key in ids), *roles.ITEM.names)
    own = Column(tuple(name for name in usual if name_key(name) not in ("id", "name")))
    for path in paths:
        columns = {"item": own, "tag": _TAG, "tag id": _TAG_ID, "weight": _WEIGHT}
        with open_table(path, columns, report.progress) as table:
            if "item" not in table.mapping:
                table.choose("tag id", Column((*_TAG_ID.names, "id"), required=True))
                table.choose("tag", Column((*_TAG.names, "name"), required=True))
            elif "tag id" not in table.mapping:
                table.choose("tag", replace(_TAG, required=True))
            rows = [record for _, record in table]
        report.table(table, len(rows))
        if "item" not in table.mapping:
            names |= {text_of(row["tag id"]): label_of(row["tag"]) for row in rows}
            continue
        cells = [text_of(row["item"]) for row in rows]
        found = finder.positions(cells, table.mapping["item"][0], path)
        unknown = sum(item < 0 for item in found)
        report.count(f"Rows of {path.name} dropped, as their item is unknown", unknown)
        is_id = "tag" not in table.mapping
        for item, row in zip(found, rows, strict=True):
            weight = number_of(row["weight"])
            for tag in list_of(row["tag id" if is_id else "tag"]) if item >= 0 else ():
                taggings.append((item, tag, is_id, float("inf") if weight is None else weight))
    if not names and any(is_id for _, _, is_id, _ in taggings):
        raise CrschatError(
            f"The tags in {paths[0]} are numbers: add --tags for a table of their names."
        )
    taken: Counter[int] = Counter()
    for item, tag, is_id, weight in sorted(taggings, key=lambda tagging: -tagging[3]):
        if is_id and not names.get(tag):
            report.add("Tags dropped, as they have no name", [tag])
        elif weight > 0 and (taken[item] < MOST_TAGS or weight == float("inf")):
            taken[item] += 1
            items.attributes[item].append(names[tag] if is_id else tag)


def add_described(items: RawItems, sheet: Sheet, report: Report) -> None:
    """Give thinly tagged items the other items' attributes that their descriptions mention.

    If most items are so, plain qualities such as "smoky" count too, once two items have them."""
    if not (columns := sheet.find(roles.DESCRIPTION)):
        return
    descriptions = sheet.per_item(items, sheet.use("description", columns[0]))
    thin = [at for at, found in enumerate(items.attributes) if len(set(found)) < FEW_ATTRIBUTES]
    known = {spelling_key(name): name for own in items.attributes for name in dict.fromkeys(own)}
    kind, wants_new = load_kind("general"), 2 * len(thin) > len(items.ids)

    @lru_cache(maxsize=100_000)
    def attribute(phrase: str) -> str | None:
        is_quality = wants_new and (kind.knows(phrase) or _COMPOUND.fullmatch(phrase))
        found = known.get(spelling_key(phrase), phrase if is_quality else None)
        return found if len(phrase) > 2 else None

    holders: dict[str, list[int]] = defaultdict(list)
    for at in thin:
        for name in dict.fromkeys(_mentions(descriptions[at], attribute)):
            if name not in items.attributes[at]:
                holders[name].append(at)
    most = max(2, len(items.ids) // 2)
    for name, found in holders.items():
        if spelling_key(name) in known or 2 <= len(found) <= most:
            report.add("Attributes found in descriptions", [f"{name} ×{len(found)}"])
            for at in found:
                items.attributes[at].append(name)


def _mentions(description: str, attribute: Callable[[str], str | None]) -> Iterator[str]:
    """The longest names first. Not one that is denied ("not too sweet", "sugar free"), or that is
    part of a proper name ("by Ann Brown")."""
    text = _MARKUP.sub(" ", _BREAK.sub(". ", description[: 5 * _LONGEST_READ]))
    for clause in _CLAUSE_END.split(html.unescape(text)[:_LONGEST_READ]):
        written, start = _WORD.findall(clause), 0
        words = [word.lower() for word in written]
        while start < len(words):
            for end in range(min(start + 3, len(words)), start, -1):
                if name := attribute(" ".join(words[start:end])):
                    break
            if name and words[end : end + 1] != ["free"]:
                is_name = start and written[start].istitle() and end == start + 1
                is_name = is_name and not load_kind("general").keeps_capital(words[start])
                if not (is_name or any(map(_DENIAL.fullmatch, words[max(start - 4, 0) : start]))):
                    yield name
            start = end
