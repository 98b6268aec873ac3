"""Two things that a real terminal does and Textual does not expect."""

import codecs
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

CHECK_SECONDS = 0.5
HUNG_UP = 129
"""The status that a shell reports for SIGHUP."""


@contextmanager
def guarded_terminal() -> Iterator[None]:
    """For a full-screen app that has saved each action before it draws the next screen."""
    _forgive_stray_bytes()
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


def _forgive_stray_bytes() -> None:
    """One key that is not UTF-8 would crash Textual, which has no setting for its decoder."""
    if sys.platform != "win32":
        from textual.drivers import linux_driver

        vars(linux_driver)["getincrementaldecoder"] = lambda encoding: partial(
            codecs.getincrementaldecoder(encoding), errors="replace"
        )
