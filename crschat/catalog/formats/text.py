"""Bytes as text, and text as numbered lines."""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from crschat.catalog.formats import MAX_RECORD, Broken, Unreadable

_BLOCK = 1 << 16
_UNDECODED = re.compile("[\udc80-\udcff]")
WRONG_ENCODING = Broken("not in the same encoding as the rest of the file")


def decode(stream: IO[bytes]) -> io.TextIOWrapper:
    """Read UTF-8, UTF-16 or Windows-1252. Bytes that do not fit show up in `is_garbled`."""
    from bs4 import UnicodeDammit

    sample = UnicodeDammit(_telling_sample(stream), user_encodings=["utf-8", "windows-1252"])
    stream.seek(0)
    return io.TextIOWrapper(stream, sample.original_encoding or "utf-8", "surrogateescape")


def _telling_sample(stream: IO[bytes]) -> bytes:
    """The first block that is not plain ASCII, ending on a whole character."""
    block = next((b for b in iter(partial(stream.read, _BLOCK), b"") if not b.isascii()), b" ")
    sample = bytearray(block)
    # Two bytes at a time, so that UTF-16 stays whole too.
    while sample[-1] > 127 and len(sample) < 16 * _BLOCK and (more := stream.read(2)):
        sample += more
    return bytes(sample)


def is_garbled(text: str) -> bool:
    return not text.isascii() and _UNDECODED.search(text) is not None


def rewind(text: IO[str]) -> None:
    """Go to the start, past any byte-order mark."""
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)


def numbered_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    rewind(text)
    for number, line in enumerate(iter(partial(text.readline, MAX_RECORD), ""), 1):
        if len(line) == MAX_RECORD:
            raise Unreadable(f"line {number} is longer than {MAX_RECORD:,} characters")
        yield number, line
