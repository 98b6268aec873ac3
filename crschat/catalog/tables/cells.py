"""What a cell holds, however its file spelled it."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

MAX_LABEL = 500
"""Of an item's name or an attribute, in characters."""
MAX_LITERAL = 500_000
"""In characters. Python's parser takes some hundred bytes of memory for each."""
JSON = json.JSONDecoder(strict=False)

_ESCAPE_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_BARE_GAP = re.compile(r"""(?<![\[,\s\\])(['"])\s+(['"])""")
_QUOTED = re.compile(r"""^(['"])(.*)\1$""")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "\\n", "<na>", "-", "–", "—", "?"}
_LIST_MARKS = ("|", ";", ",", "\n")
_SPLITTERS = {
    "|": re.compile("[|｜]"),
    ";": re.compile("[;；]"),
    # The first alternative passes over "1,5" and "1,000,000", but not "38,40,42" or "mp3,4k".
    ",": re.compile(r"(?<![\w.])(?<!\d,)\d+(?:(?:,\d{3})+|,\d\d?)(?!,?\d)|[,，、]"),
}
_FORMULA = re.compile(r"'*[-=+@\t\r＝＋－＠]")
"""Apostrophes that are there already get one more, so that taking one off is always right."""


def text_of(cell: Any) -> str:
    """One line of printable text. A whole number has no decimals, and no value is ""."""
    if not isinstance(cell, str):
        if cell is None or cell != cell:
            return ""
        if isinstance(cell, float) and cell.is_integer():
            return str(int(cell))
        cell = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    if not cell.isprintable():
        cell = _INVISIBLE.sub("", _ESCAPE_CODES.sub("", cell))
    elif "  " not in cell:  # the only blank that is printable is the plain space
        return unicodedata.normalize("NFC", cell.strip())
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def label_of(cell: Any) -> str:
    """A name or an attribute. Some published files have a page of script for a title."""
    text = text_of(cell)
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"


def is_missing(text: str) -> bool:
    """Whether this is one of the ways in which exports write "no value"."""
    return text.lower() in _MISSING


def number_of(cell: Any) -> float | None:
    """A plain number such as 4.5, "4,5" or "−2". None if the cell holds anything else."""
    text = unicodedata.normalize("NFKC", text_of(cell)).replace("−", "-")
    is_number = re.fullmatch(r"[-+]?(?:\d{1,99}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?", text)
    return float(text.replace(",", ".")) if is_number else None


def literal(text: str) -> Any:
    """A JSON value or Python literal; None if it is neither. Nothing is executed."""
    try:
        return JSON.decode(text)
    except (ValueError, RecursionError):
        if len(text) > MAX_LITERAL:
            return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about Python 2's escapes
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def split(text: str, separator: str) -> list[str]:
    """Also at the separator's full-width forms, but not at a comma within a number."""
    if separator in _SPLITTERS and (not text.isascii() or (separator == "," and "," in text)):
        marked = _SPLITTERS[separator].sub(lambda m: m[0] if m[0][0].isdigit() else "\0", text)
        return marked.split("\0")
    return text.split(separator)


def separator_of(cells: Sequence[Any]) -> str:
    """The most deliberate separator in common use: "Beer, Wine|Bars" splits at the bar."""
    texts = [c.strip() for c in cells if isinstance(c, str) and not c.startswith(("['", '["'))]
    sample = texts[:: 1 + len(texts) // 20_000]
    uses = {mark: sum(len(split(text, mark)) > 1 for text in sample) for mark in _LIST_MARKS}
    return next((s for s in _LIST_MARKS if uses[s] > 0.1 * max(uses.values())), "|")


def list_of(cell: Any, separator: str | None = "|") -> list[str]:
    """The distinct values of a list, a list written as text, or text split at `separator`."""
    if isinstance(cell, str):
        cell = cell.strip()
        is_list = cell[:1] + cell[-1:] in ("[]", "{}")
        # NumPy prints ['a' 'b'], which Python would read as one string.
        written = literal(_BARE_GAP.sub(r"\1, \2", cell)) if is_list else None
        if not isinstance(written, list):
            if is_list and ("," in cell or cell[0] == "{"):  # [a, b], and PostgreSQL's {a,b}
                cell, separator = cell[1:-1], ","
            parts = split(cell, separator) if separator else [cell]
            return [value for value in dict.fromkeys(map(_unquoted, parts)) if value]
        cell = written
    values, pending = [], [cell]
    while pending:
        value = pending.pop()
        if isinstance(value, list | tuple):
            pending.extend(reversed(value))
        elif isinstance(value, dict):
            pending.append(value.get("name"))  # as in {"id": 18, "name": "Drama"}
        else:
            values.append(label_of(value))
    return [value for value in dict.fromkeys(values) if not is_missing(value)]


@lru_cache(maxsize=4096)
def _unquoted(part: str) -> str:
    value = label_of(_QUOTED.sub(r"\2", part.strip()))
    return "" if is_missing(value) else value


def inert(text: str) -> str:
    """The text as a cell that a spreadsheet will not take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def as_typed(cell: str) -> str:
    """The reverse of `inert`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
