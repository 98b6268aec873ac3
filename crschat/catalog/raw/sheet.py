"""A file of items held as columns: which one tells its rows apart, and what the others mean."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crschat.catalog.raw import Report
from crschat.catalog.tables import Table, as_list, roles
from crschat.catalog.tables.cells import is_missing, list_of, split, text_of
from crschat.catalog.tables.ratings import NO, YES
from crschat.catalog.tables.roles import Column, name_key, words_of
from crschat.catalog.vocabulary import spelling_key
from crschat.errors import CrschatError

_SEPARATORS = ("|", ";", ",", "\n")
_TICKED = YES | {"1", "1.0"}
_TICKS = (_TICKED | NO | {"0", "0.0"}) - {"positive", "negative", "love", "up", "down"}
_DEGREE = re.compile(
    r"(?:(?:very|extra|medium|semi)[ -])?(?:low|medium|med|mid|moderate|average|normal|regular|high"
    r"|light|full|heavy|mild|weak|strong|small|large|short|long|easy|hard|soft|firm|slow|fast"
    r"|narrow|wide|thin|thick|poor|fair|good|excellent|new|no|some|partial)[+-]?",
    re.IGNORECASE,
)
_STEP = re.compile(r"\s*[>›»→]\s*(?=[^\W\d])|\s+[>›»→]\s+")
_PREPOSITIONS = {"by": roles.MADE_BY, "from": roles.COMES_FROM, "with": roles.FEATURES}


class Sheet:
    """Every column that has a role. In JSON and in workbooks, one may begin late or break off."""

    def __init__(self, table: Table) -> None:
        self.table, self.lines, self.cells = table, list[int](), dict[str, list[Any]]()
        self._texts: dict[str, list[str]] = {}
        for numbers, found in table.batches():
            for name, cells in {n: c for role in found.values() for n, c in role.items()}.items():
                column = self.cells.setdefault(name, [])
                column += [None] * (len(self.lines) - len(column)) + as_list(cells)
            self.lines += map(int, numbers)
        for column in self.cells.values():
            column += [None] * (len(self.lines) - len(column))

    def __getitem__(self, name: str) -> list[str]:
        if name not in self._texts:
            self._texts[name] = list(map(text_of, self.cells[name]))
        return self._texts[name]

    def find(self, column: Column) -> list[str]:
        """The names of the columns that match, best first."""
        names = list(self.cells)
        return [names[at] for at in replace(column, every=True).among(names)]

    def use(self, role: str, name: str) -> list[str]:
        """A column's text, noting for the report what it was used for."""
        self.table.columns.setdefault(role, Column(()))
        used = self.table.mapping.setdefault(role, [])
        used += [name] * (name not in used)
        return self[name]


def find_own_columns(table: Table, candidates: Column) -> None:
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


def choose_ids(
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
            rows = clash(ids := with_makers(ids, sheet[maker]), by_name=False)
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


def with_makers(names: list[str], makers: list[str]) -> list[str]:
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


def separator_of(cells: Sequence[Any]) -> str:
    """The most deliberate separator in common use: "Beer, Wine|Bars" splits at the bar."""
    texts = [c.strip() for c in cells if isinstance(c, str) and not c.startswith(("['", '["'))]
    sample = texts[:: 1 + len(texts) // 20_000]
    uses = {mark: sum(len(split(text, mark)) > 1 for text in sample) for mark in _SEPARATORS}
    return next((s for s in _SEPARATORS if uses[s] > 0.1 * max(uses.values())), "|")


def meant(column: str, found: list[list[str]], phrases: dict[str, str]) -> list[list[str]]:
    """Split paths, and name the column where a value means nothing without it: "high acidity".

    What is only worded otherwise in a question, such as an author, goes into `phrases`.
    """
    values, noun = {value for row in found for value in row}, words_of(column)
    last_word = [noun.rpartition(" ")[2], noun]
    meanings = {value: [value] for value in values}
    if word := next((w for w, role in _PREPOSITIONS.items() if role.among([noun])), None):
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
