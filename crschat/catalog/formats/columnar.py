"""Whole columns at once, for files of millions of short rows."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crschat.catalog.cells import text_of


@dataclass(frozen=True)
class Coded:
    """A column whose work is done once for each distinct cell: row i holds values[codes[i]]."""

    values: list[str]
    codes: np.ndarray


@dataclass(frozen=True)
class Columnar:
    lines: np.ndarray
    columns: dict[str, Coded]


def from_records(records: Iterable[tuple[int, dict[str, Any]]], roles: Sequence[str]) -> Columnar:
    lines = array("i")
    coders: list[tuple[str, dict[str, int], array[int]]] = [(r, {}, array("i")) for r in roles]
    for line, record in records:
        lines.append(line)
        for role, seen, codes in coders:
            cell = record[role]
            codes.append(seen.setdefault(cell if type(cell) is str else text_of(cell), len(seen)))
    columns = {role: Coded(_texts(seen), np.asarray(codes)) for role, seen, codes in coders}
    return Columnar(np.asarray(lines), columns)


def from_regular_text(
    path: Path,
    compression: str | None,
    encoding: str,
    separator: str,
    header: Sequence[str],
    header_line: int,
    places: Mapping[str, int],
) -> Columnar | None:
    """Arrow's parser, for text with one full row a line. None if it needs the careful reader."""
    import pyarrow as pa
    from pyarrow import csv

    names = [str(at) for at in range(len(header))]
    wanted = sorted({names[at] for at in places.values()})
    encoding = encoding.lower().removesuffix("-sig")  # Arrow is quick only with plain UTF-8
    try:
        table = csv.read_csv(
            pa.input_stream(path, compression),
            csv.ReadOptions(column_names=names, skip_rows=header_line, encoding=encoding),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.large_string())
            ),
        )
    except (pa.ArrowException, OSError, UnicodeError):
        return None
    columns = {}
    for role, at in places.items():
        coded = table[names[at]].combine_chunks().dictionary_encode()
        values = coded.dictionary.to_pylist()
        if '"' in "".join(values) or header[at] in values:
            return None
        columns[role] = Coded(_texts(values), coded.indices.to_numpy())
    blanks = [np.array([not v for v in c.values], dtype=bool)[c.codes] for c in columns.values()]
    if np.logical_and.reduce(blanks).any():
        return None

    return Columnar(np.arange(table.num_rows) + header_line + 1, columns)


def _texts(cells: Iterable[str]) -> list[str]:
    return [cell if cell.isascii() and cell.isalnum() else text_of(cell) for cell in cells]
