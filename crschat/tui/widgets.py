"""The widgets that know nothing of the conversation, and so load at once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Button, Input, OptionList
from textual.widgets.option_list import Option

from crschat.language.english import MAX_LENGTH, TOO_LONG, printable

WIDE, TALL = 112, 32
"""The columns and rows from which the layout is roomier."""
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(f"{_LETTER}(?:[^A-Za-z]*{_LETTER})?")

Draw = Callable[[int], Content]
"""Draws a row at a given width."""
Voice = Literal["asked", "you", "told"]
Exchange = list[tuple[Voice, str]]


def plain(text: str, style: str = "") -> Content:
    """Data as something that a widget can show. Textual would read a bare string as markup."""
    # The left-to-right mark keeps a terminal from pulling the next column into such a name.
    lines = (_RIGHT_TO_LEFT.sub("\\g<0>\u200e", printable(line)) for line in text.split("\n"))
    return Content.styled("\n".join(lines), style)


def cell(text: str, width: int, style: str = "") -> Content:
    """One line of just this width."""
    return plain(printable(text), style).truncate(max(width, 1), ellipsis=True, pad=True)


class Menu(ModalScreen[int]):
    """A dialogue box that is dismissed with the position of the chosen row."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Close")]

    def __init__(self, title: str, keys: str, rows: Iterable[Content | Option]) -> None:
        super().__init__()
        self.options = OptionList(*rows, classes="dialog")
        self.options.border_title, self.options.border_subtitle = title, keys

    def compose(self) -> ComposeResult:
        yield self.options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Rows(Widget):
    """Lines that fit their width and can be clicked."""

    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        rows: "Rows"
        index: int

        @property
        def control(self) -> "Rows":
            return self.rows

    def __init__(self, id: str, empty: str = "") -> None:
        super().__init__(id=id)
        self.cursor: int | None = None
        self._rows: list[Draw] = []
        self._empty = empty
        self._lines = 1

    def show(self, rows: list[Draw], cursor: int | None = None, lines: int = 1) -> None:
        """The cursor and a click take so many `lines` as one row."""
        resized, self._lines = len(rows) != len(self._rows), lines
        self._rows, self.cursor = rows, cursor if rows else None
        self.refresh(layout=resized)

    def move_cursor(self, steps: int) -> None:
        if self._rows:
            start = self.cursor if self.cursor is not None else -(steps > 0)
            self.cursor = (start + steps) % (len(self._rows) // self._lines)
            self.refresh()

    def render(self) -> Content:
        width = self.content_size.width
        if not self._rows:
            return Content.styled(self._empty, "$quiet italic")
        if self.cursor is None:
            return Content("\n").join(row(width) for row in self._rows)
        return Content("\n").join(
            Content.assemble(("▌", "$primary"), row(width - 1)).stylize_before("on $panel")
            if index // self._lines == self.cursor
            else Content.assemble(" ", row(width - 1))
            for index, row in enumerate(self._rows)
        )

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(len(self._rows), bool(self._empty))

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if place is not None and place.y < len(self._rows):
            self.post_message(self.Clicked(self, place.y // self._lines))


class Chip(Button, can_focus=False):
    """A button that names its key and leaves the focus in the text box."""

    def __init__(self, key: str, label: str, action: str, classes: str = "") -> None:
        text = Content.assemble((key, "bold"), f" {label}")
        super().__init__(text, action=f"screen.{action}", compact=True, classes=classes)
        self.id = action.replace("('", "-").replace("')", "")
        self.active_effect_duration = 0


class TextBox(Input):
    """It always has the focus, so no letter is ever a shortcut."""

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


class Transcript(ScrollView, can_focus=False):
    """What has been said so far. It draws only the lines in view, so a long chat stays quick."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"asked", "you", "told", "margin"}

    def __init__(self) -> None:
        super().__init__()
        self._exchanges: list[Exchange] = []
        self._wrapped: list[tuple[Voice, str] | None] = []
        self._wrapped_at = 0

    def add(self, *messages: tuple[Voice, str]) -> None:
        exchange = [(voice, plain(text).plain) for voice, text in messages if text]
        self._exchanges.append(exchange)
        self._wrap([exchange])

    def on_resize(self) -> None:
        stale = self._wrapped_at != self.size.width
        if stale:
            self._wrapped, self._wrapped_at = [], self.size.width
        self._wrap(self._exchanges if stale else [])

    def render_line(self, y: int) -> Strip:
        # A short chat sits at the bottom, next to the question.
        index = self.scroll_offset.y + y - max(self.size.height - len(self._wrapped), 0)
        line = self._wrapped[index] if 0 <= index < len(self._wrapped) else None
        segments = []
        if line:
            voice, text = line
            margin = self.get_component_rich_style("you" if voice == "you" else "margin")
            segments = [Segment(" ▌ ", margin), Segment(text, self.get_component_rich_style(voice))]
        return Strip(segments).adjust_cell_length(self.size.width, self.rich_style)

    def _wrap(self, exchanges: list[Exchange]) -> None:
        room = max(self._wrapped_at - 5, 8)
        for exchange in exchanges:
            self._wrapped.append(None)
            for voice, text in exchange:
                lines = Text(text).wrap(self.app.console, room)
                self._wrapped += [(voice, line.plain) for line in lines]
        self.virtual_size = Size(0, len(self._wrapped))
        self.scroll_end(animate=False, immediate=True, force=True)
        self.refresh()
