"""Bytes as text, and text as numbered lines."""

import io
from collections.abc import Iterator
from functools import partial
from typing import IO

from crschat.catalog.formats import MAX_RECORD, Unreadable

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SAMPLE = 4_000_000
"""The bytes from which the encoding is told."""


def decode(stream: IO[bytes]) -> io.TextIOWrapper:
    import chardet

    encoding = chardet.detect(stream.read(SAMPLE), max_bytes=SAMPLE, include_encodings=ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    stream.seek(0)
    # Accents may come after the sample.
    return io.TextIOWrapper(stream, encoding.replace("ascii", "utf-8"))


def numbered_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    text.seek(0)
    for number, line in enumerate(iter(partial(text.readline, MAX_RECORD), ""), 1):
        if len(line) == MAX_RECORD:
            raise Unreadable(f"line {number} is longer than {MAX_RECORD:,} characters")
        yield number, line
