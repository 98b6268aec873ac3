"""From the cells of one column to attributes that keep the column's meaning."""

import re
from collections.abc import Sequence
from typing import Any

from crschat.catalog import roles
from crschat.catalog.cells import is_missing, list_of, split, text_of
from crschat.catalog.ratings import NO, YES
from crschat.catalog.report import Report
from crschat.catalog.tables import Column, words_of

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
