"""The keys, and what can be typed."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Grid, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from crschat.tui.content import plain

KEYS = [
    ("←  ↓  →", "no, skip, yes (while the text box is empty)"),
    ("↑ ↓, then ←  →  ^k", "in a list: not for me, like, know it"),
    ("^l  ^e  ⏎", "in a list: more like it, open it, choose it"),
    ("F2  F3  F4", "less famous, older, newer"),
    ("^r  ^g  ^f", "show me or ask me more, show others, finish"),
    ("^y  ^z  ^o", "why, undo, flip an earlier answer"),
    ("^p  ^t  ^q", "all commands, light or dark, quit"),
    ("PgUp  PgDn", "scroll the chat"),
]


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,f1,enter", "dismiss", "Close")]

    def __init__(self, phrases: list[tuple[str, str]]) -> None:
        super().__init__()
        self._sections = {"Keys (^ is Ctrl)": KEYS, "In your own words": phrases}

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Help", "↑↓ scroll · esc close"
            for heading, rows in self._sections.items():
                yield Static(heading, classes="heading")
                with Grid():
                    for do, effect in rows:
                        yield Static(plain(do, "$accent"))
                        yield Static(plain(effect))
