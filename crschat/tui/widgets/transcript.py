"""What has been said so far."""

from typing import Literal

from textual.containers import VerticalScroll
from textual.widgets import Static

from crschat.tui.content import plain

Voice = Literal["asked", "you", "told"]
KEPT = 90
"""Messages. Older ones are dropped, so that a long chat is as quick as a short one."""


class Transcript(VerticalScroll, can_focus=False):
    def add(self, *messages: tuple[Voice, str]) -> None:
        """Add one exchange."""
        lines = [Static(plain(text), classes=voice) for voice, text in messages if text]
        lines[0].add_class("opens")
        self.mount_all(lines)
        if len(self.children) > KEPT:
            self.remove_children(self.children[:-KEPT])
        self.anchor()
