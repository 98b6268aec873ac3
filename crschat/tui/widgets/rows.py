"""Lines that fit their width and can be clicked, and the one-line buttons."""

from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button

Draw = Callable[[int], Content]
"""Draws a row at a given width."""


class Rows(Widget):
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
