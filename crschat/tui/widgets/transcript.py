"""What has been said so far. It draws only the lines in view, so a long chat stays quick."""

from typing import ClassVar, Literal

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from crschat.tui.content import plain

Voice = Literal["asked", "you", "told"]
Exchange = list[tuple[Voice, str]]


class Transcript(ScrollView, can_focus=False):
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
