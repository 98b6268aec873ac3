"""Compressed files, and the limit on how far they may expand."""

import gzip
import io
from typing import IO, Any

from crschat.catalog.formats import Unreadable

MAX_EXPANSION = 200
ALWAYS_ALLOWED = 3_000_000
"""Up to this many unpacked bytes, any expansion is harmless."""
_STRETCH = 32_000_000
"""The limit holds for each such part too, so a sound start does not excuse what follows."""


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_ALLOWED, MAX_EXPANSION * packed):
        raise Unreadable(
            f"it unpacks to over {MAX_EXPANSION} times its size; if that is right, "
            "save it uncompressed"
        )


def gunzipped(packed: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Gunzipped(packed), 1 << 16)


class _Gunzipped(io.RawIOBase):
    """Checks as it goes: a gzip file's own record of its size cannot be trusted."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed, self._unpacked = packed, gzip.GzipFile(fileobj=packed, mode="rb")
        self._checked = (0, 0)

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto(buffer)
        packed, unpacked = self._packed.tell(), self._unpacked.tell()
        check_expansion(packed, unpacked)
        if unpacked - self._checked[1] > _STRETCH:
            check_expansion(packed - self._checked[0], unpacked - self._checked[1])
            self._checked = packed, unpacked
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._unpacked.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
