"""Textual expects too well-behaved a terminal, so its input is cleaned on the way in."""

import codecs
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from select import select
from threading import Event, Thread
from typing import TypeVar

from textual.app import App

from crschat.language.english import MAX_LENGTH

Result = TypeVar("Result")
CHECK_SECONDS = 0.1
HUNG_UP = 129
"""The status that a shell reports for SIGHUP."""
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~])?")


def run_in_terminal(app: App[Result]) -> Result | None:
    """For a full-screen app that has saved each action before it draws the next screen."""
    if sys.platform != "win32":
        from textual.drivers.linux_driver import LinuxDriver

        class RelayingDriver(LinuxDriver):
            def run_input_thread(self) -> None:
                terminal, (self.fileno, pipe) = self.fileno, os.pipe()
                Thread(target=_relay, args=(terminal, pipe, self.exit_event), daemon=True).start()
                try:
                    super().run_input_thread()
                finally:
                    os.close(self.fileno)
                    self.fileno = terminal

        app.driver_class = RelayingDriver
    return app.run()


def cleaned(reads: Iterable[bytes]) -> Iterator[str]:
    """UTF-8 that survives a stray byte, with each paste handed on whole and as plain text.

    Textual would type out every colour code in a paste as keys, and redraw for each.
    """
    recent, paste = "", None
    for text in codecs.iterdecode(reads, "utf-8", "replace"):
        typed: list[str] = []
        for char in text:
            recent = (recent + char)[-len(PASTE_START) :]  # a marker may come in two reads
            (typed if paste is None else paste).append(char)
            if paste is None and recent == PASTE_START:
                paste = list[str]()
            elif paste is not None and recent == PASTE_END:
                typed.append(_ESCAPE.sub("", "".join(paste))[: MAX_LENGTH + 1] + PASTE_END)
                paste = None
        yield "".join(typed)


def _relay(terminal: int, pipe: int, over: Event) -> None:
    with suppress(BrokenPipeError), open(pipe, "wb") as textual:
        for text in cleaned(_reads(terminal, over)):
            textual.write(text.encode())
            textual.flush()


def _reads(terminal: int, over: Event) -> Iterator[bytes]:
    while not over.is_set():
        # A closed terminal may send no SIGHUP, and Textual cannot shut down without writing to it.
        if not os.isatty(terminal):
            os._exit(HUNG_UP)
        with suppress(OSError):
            if select([terminal], [], [], CHECK_SECONDS)[0]:
                yield os.read(terminal, 4096)
