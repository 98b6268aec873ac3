"""JSON Lines, lines of Python literals, and JSON arrays."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

from crschat.catalog.formats import MAX_COLUMNS, MAX_RECORD, TOO_WIDE, Broken, Unreadable
from crschat.catalog.formats.text import numbered_lines

Objects = Iterator[tuple[int, dict[str, Any] | Broken]]

MAX_LITERAL = 500_000
"""In characters. Python's parser takes some hundred bytes of memory for each."""

_CHUNK = 1 << 20
_REMARKS = re.compile(r"(?:\s*(?:```|//|#).*)*")
_ARRAY = re.compile(r"\s*\[\s*[{\]]")
# As web services answer: {"books": [{...}]}, or {"page": 1, "results": [{...}]}.
_WRAPPED_ARRAY = re.compile(
    r"""\s*\{\s*(?:"[^"\n]*"|[^[]{0,2000}"(?:data|items|results|records|rows|reviews|ratings)")"""
    r"\s*:\s*\[\s*\{"
)
_OBJECT_LINE = re.compile(r"""^\s*\{\s*u?["'].*\}[ \t,]*$""", re.MULTILINE)
_SPREAD_OBJECT = re.compile(r'\s*\{[ \t]*\n\s*"')
_OBJECT = re.compile(r"""\s*\{\s*u?["']""")
_BETWEEN = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)


def objects(text: IO[str]) -> Objects | None:
    """The file's objects, or None if it is not JSON."""
    text.seek(0)
    start = text.read(_CHUNK)
    skip = _REMARKS.match(start).end()  # type: ignore[union-attr]
    start = start[skip:]
    first_lines = start.lstrip().split("\n", 3)[:3]
    wrapped = _WRAPPED_ARRAY.match(start) and not _OBJECT_LINE.match("".join(first_lines[1:2]))
    if wrapped or _ARRAY.match(start):
        return _document(text, skip + start.index("[") + 1, in_array=True)
    if _SPREAD_OBJECT.match(start):
        return _document(text, skip, in_array=False)
    if _OBJECT.match(start) or sum(bool(_OBJECT_LINE.match(line)) for line in first_lines) > 1:
        return _lines(text)
    return None


def literal(text: str) -> Any:
    """A JSON value or Python literal; None if it is neither. Nothing is executed."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        if len(text) > MAX_LITERAL:
            return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about Python 2's escapes
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _lines(text: IO[str]) -> Objects:
    for number, line in numbered_lines(text):
        if (line := line.strip().strip("\ufeff,")) and not line.startswith(("```", "//", "#")):
            yield number, _as_record(literal(line))


def _as_record(value: Any) -> dict[str, Any] | Broken:
    if not isinstance(value, dict):
        return Broken("not a JSON object, or nested too deeply")
    return TOO_WIDE if len(value) > MAX_COLUMNS else value


def _document(text: IO[str], skip: int, in_array: bool) -> Objects:
    """Values that may span lines, decoded one at a time from a sliding window."""
    text.seek(0)
    number = 1 + text.read(skip).count("\n")
    window, at = "", 0
    while True:
        start = _BETWEEN.match(window, at).end()  # type: ignore[union-attr]
        number += window.count("\n", at, start)
        if in_array and window.startswith("]", start):
            return
        try:
            value, at = _DECODER.raw_decode(window, start)
        except (ValueError, RecursionError) as error:
            window, at = window[start:], 0
            if len(window) < MAX_RECORD and (more := text.read(_CHUNK + len(window))):
                window += more
                continue
            if window or in_array:
                cause = f"the JSON is too large or deep, broken or cut short from line {number}"
                raise Unreadable(cause) from error
            return
        yield number, _as_record(value)
        number += window.count("\n", start, at)
