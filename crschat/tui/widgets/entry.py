"""The text box. It always has the focus, so no letter is ever a shortcut."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import Input

from crschat.language.text import MAX_LENGTH, TOO_LONG, printable


class Entry(Input):
    @dataclass
    class Said(Message):
        text: str

    @dataclass
    class Pressed(Message):
        """A key for which the box had no use."""

        key: str

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder=placeholder, select_on_focus=False, max_length=MAX_LENGTH + 1)
        self.cursor_blink = False

    def on_key(self, event: events.Key) -> None:
        # Not bindings: those run later, and text typed ahead would land in the wrong reply.
        if event.key == "enter" and self.value.strip():
            self.post_message(self.Said(self.value))
            self.clear()
        elif event.key == "ctrl+d" and not self.value:
            self.app.exit()
        elif event.key in _ALWAYS or (event.key in _WHEN_EMPTY and not self.value.strip()):
            self.post_message(self.Pressed(event.key))
        else:
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        if len(self.value) + len(event.text) > MAX_LENGTH:
            self.notify(TOO_LONG, severity="warning")
        else:
            self.replace(printable(event.text.strip()), *self.selection)


_ALWAYS = ("up", "down", "tab", "pageup", "pagedown", "f2", "f3", "f4")
_WHEN_EMPTY = ("enter", "left", "right", "ctrl+k", "ctrl+e")
