"""Three things that a real terminal does and Textual does not expect."""

import codecs
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from crschat.language.english import MAX_LENGTH

CHECK_SECONDS = 0.5
HUNG_UP = 129
"""The status that a shell reports for SIGHUP."""
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~])?")


@contextmanager
def guarded_terminal() -> Iterator[None]:
    """For a full-screen app that has saved each action before it draws the next screen."""
    _clean_input()
    over = threading.Event()
    if os.isatty(0):
        threading.Thread(target=_end_with_terminal, args=[over], daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _end_with_terminal(over: threading.Event) -> None:
    """Where no SIGHUP comes, Textual reads the end of input for ever, at full speed.

    Nor can it shut down in its usual way, which writes to the terminal.
    """
    while not over.wait(CHECK_SECONDS):
        if not os.isatty(0):
            os._exit(HUNG_UP)


class InputDecoder:
    """UTF-8 that survives a stray byte, with each paste handed on whole and as plain text.

    Textual would type out every colour code in a paste as keys, and redraw for each.
    """

    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._recent = ""
        """The last few characters, since a marker may come in two reads."""
        self._paste: list[str] | None = None

    def decode(self, data: bytes, final: bool = False) -> str:
        text, out = self._decode(data, final), ""
        while text:
            marker = PASTE_START if self._paste is None else PASTE_END
            at = (self._recent + text).find(marker)
            end = len(text) if at < 0 else at + len(marker) - len(self._recent)
            part, text = text[:end], text[end:]
            self._recent = (self._recent + part)[1 - len(marker) :] if at < 0 else ""
            if self._paste is None:
                out, self._paste = out + part, None if at < 0 else []
                continue
            self._paste.append(part)
            if at >= 0:
                out += _ESCAPE.sub("", "".join(self._paste))[: MAX_LENGTH + 1] + PASTE_END
                self._paste = None
        return out


def _clean_input() -> None:
    """Textual has no setting for this, and a driver of our own would need its private parser."""
    if sys.platform != "win32":
        from textual.drivers import linux_driver

        vars(linux_driver)["getincrementaldecoder"] = lambda encoding: InputDecoder
