"""CSV, TSV and their relatives."""

import csv
from collections.abc import Iterator
from typing import IO

from crschat.catalog.formats import MAX_COLUMNS, MAX_RECORD, TOO_WIDE, Broken, Rows
from crschat.catalog.formats.text import numbered_lines

# Tab comes first so that a file of one column keeps the commas in its text.
SEPARATORS = ("\t", ",", ";", "|")
_MAX_LINES_IN_ROW = 2000

csv.field_size_limit(MAX_RECORD)


def rows(text: IO[str], separator: str) -> Rows:
    lines = numbered_lines(text)
    put_back: list[tuple[int, str]] = []

    def take() -> tuple[int, str] | None:
        return put_back.pop() if put_back else next(lines, None)

    def continued(first: str, taken: list[tuple[int, str]]) -> Iterator[str]:
        yield first
        length = len(first)
        while len(taken) < _MAX_LINES_IN_ROW and length < MAX_RECORD and (following := take()):
            taken.append(following)
            length += len(following[1])
            yield following[1]

    while numbered := take():
        number, line = numbered
        if line.rstrip() == "```":  # copied from a chat or a README
            continue
        cells: list[str] | Broken
        if '"' in line and len(separator) == 1:
            taken: list[tuple[int, str]] = []
            try:
                cells = _parse(continued(line, taken), separator, strict=True)
            except csv.Error:
                # A stray quote must not swallow the rows after it.
                put_back.extend(reversed(taken))
                cells = _with_stray_quote(line.rstrip("\n"), separator)
        else:
            cells = line.rstrip("\n").split(separator, MAX_COLUMNS)
        yield number, TOO_WIDE if isinstance(cells, list) and len(cells) > MAX_COLUMNS else cells


def _parse(lines: Iterator[str], separator: str, strict: bool) -> list[str]:
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))


def _with_stray_quote(line: str, separator: str) -> list[str] | Broken:
    if separator == "\t":  # many programs write tabs with no quoting at all
        return line.split(separator)
    if line.count('"') % 2:
        return Broken("a quote is never closed")
    return _parse(iter([line]), separator, strict=False)
