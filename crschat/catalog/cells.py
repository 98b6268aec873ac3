"""What a cell holds, however its file spelled it."""

import math
import re
import unicodedata
from typing import Any

from crschat.catalog.formats.objects import literal

MAX_LABEL = 500
"""Of an item's name or an attribute, in characters."""

_ESCAPE_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_BARE_GAP = re.compile(r"""(?<![\[,\s\\])(['"])\s+(['"])""")
_QUOTED = re.compile(r"""^(['"])(.*)\1$""")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "\\n", "-", "–", "—", "?"}
YES = {"yes", "y", "true", "x", "✓", "like", "liked", "up", "👍", "ja", "oui", "sí", "wahr", "vrai"}
NO = {"no", "n", "false", "dislike", "disliked", "down", "👎", "nein", "non", "falsch", "faux"}
_NUMBER = re.compile(
    r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?)"
    r"\s*(?:stars?|[★*%]|(?:/|out of)\s*\d+(?: stars)?)?"
)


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
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def label_of(cell: Any) -> str:
    """A name or an attribute. Some published files have a page of script for a title."""
    text = text_of(cell)
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"


def is_missing(text: str) -> bool:
    """Whether this is one of the ways in which exports write "no value"."""
    return text.lower() in _MISSING


def number_of(cell: Any) -> float | None:
    """A rating: 4.5, "4,5", "4/5", "4 stars", "★★★★" or "yes". None if empty, else ValueError."""
    text = unicodedata.normalize("NFKC", text_of(cell)).lower().replace("−", "-")
    if is_missing(text):
        return None
    if text in YES or text in NO:
        return float(text in YES)
    if not text.strip("★⭐☆\ufe0f"):
        return float(text.count("★") + text.count("⭐"))
    match = _NUMBER.fullmatch(text)
    if not match or not math.isfinite(number := float(match[1].replace(",", "."))):
        raise ValueError(f"{text[:40]!r} is not a number")
    return number


def list_of(cell: Any, separator: str | None = "|") -> list[str]:
    """The distinct values of a list, a list written as text, or text split at `separator`."""
    if isinstance(cell, str):
        cell = _split(cell.strip(), separator)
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


def _split(text: str, separator: str | None) -> list[Any]:
    if text[:1] + text[-1:] in ("[]", "{}"):
        # NumPy prints ['a' 'b'], which Python would read as one string.
        written = literal(_BARE_GAP.sub(r"\1, \2", text))
        if isinstance(written, list):
            return written
        if "," in text or text.startswith("{"):  # [a, b], and PostgreSQL's {a,b}
            text, separator = text[1:-1], ","
    parts = text.split(separator) if separator else [text]
    return [_QUOTED.sub(r"\2", part.strip()) for part in parts]
