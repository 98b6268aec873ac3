"""A file's bytes, unpacked, and as text: read rightly, or refused with the place."""

import codecs
import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

BLOCK = 1 << 20
MAX_EXPANSION = 200

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Only the first is read. In a table of names, which of the others it is would be a guess.
_CODE_PAGES = (*(f"cp{n}" for n in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 932, 949)),)
_CODE_PAGES += ("gb18030", "big5", "mac-roman")
_GARBLED = re.compile(
    r"[ÂÃÄÅÐÑ][^\0-\x7fÀ-ÿ]|â€|ðŸ|[À-ÿ]{3}|[À-ÿƒ][^\0-\x7f\xa0]{3}"
    r"|[a-z](?:[ŠŒŽŸƒˆ˜]|[¡-¬¯±³¶¸¹¿][a-z])"
)
"""What UTF-8 and other code pages look like when they are read as Windows-1252."""


class Unreadable(Exception):
    """The rest of the file cannot be read. The message follows the file's name."""


def unpacked(file: IO[bytes]) -> Iterator[bytes]:
    """Checks as it goes, as a gzip file's own record of its size cannot be trusted."""
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream, marks = gzip.GzipFile(fileobj=file, mode="rb") if packed else file, [0]
    while chunk := stream.read(BLOCK):
        marks = [*marks[-16:], file.tell()]  # the last stretch only: a sound start is no excuse
        check_expansion(marks[-1] - marks[0], (len(marks) - 2) * BLOCK + len(chunk))
        yield chunk + stream.readline(1000)


def check_expansion(packed: int, whole: int) -> None:
    if whole > max(3_000_000, MAX_EXPANSION * packed):
        cause = f"it unpacks to over {MAX_EXPANSION} times its size"
        raise Unreadable(f"{cause}; if that is right, save it uncompressed")


def decoded(chunks: Iterable[bytes], note: Callable[[str], object] = str) -> Iterator[str]:
    """Text with plain line ends. The first chunk that is not ASCII tells the encoding."""
    encoding, foreign, line = "ascii", False, 1
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for chunk in chain(chunks, [b""]):
        if encoding == "ascii" and (not chunk.isascii() or (line == 1 and b"\0" in chunk)):
            encoding, foreign = _encoding_of(chunk)
            decoder = codecs.getincrementaldecoder(encoding)()
            if encoding == "cp1252":
                note("read as Windows-1252, as it is not valid UTF-8")
        try:
            text = newlines.decode(decoder.decode(chunk, not chunk), not chunk)
            if encoding == "cp1252" and (garbled := _GARBLED.search(text) or foreign):
                chunk.decode()  # in UTF-8 with a stray byte, that byte is the place to name
                raise _mixed(line + text.count("\n", 0, 0 if garbled is True else garbled.start()))
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(encoding, "replace")
            raise _mixed(line + before.count("\n")) from error
        line += text.count("\n")
        if text:
            yield text


def _mixed(line: int) -> Unreadable:
    return Unreadable(f"line {line} is not UTF-8, or the file mixes encodings; save it as UTF-8")


def _encoding_of(sample: bytes) -> tuple[str, bool]:
    """The encoding to read it in, and whether a code page that reads otherwise is far likelier."""
    import chardet

    guesses = chardet.detect_all(
        sample,
        True,
        max_bytes=BLOCK * 2,
        include_encodings=_UNICODE + _CODE_PAGES,
        compat_names=False,
    )
    odds = {guess["encoding"]: guess["confidence"] for guess in guesses}
    if not (best := guesses[0]["encoding"]):
        raise Unreadable("it is not text; save it as CSV in UTF-8")
    if best in _UNICODE:
        return best, False
    differs = sample.decode(best, "replace") != sample.decode("cp1252", "replace")
    return "cp1252", differs and odds[best] > 1.5 * odds.get("cp1252", 0)
