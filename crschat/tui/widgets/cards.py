"""The pending turn: a question, or a list to rate."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.widgets import Static

from crschat.dialogue import reports, taste
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.state import Rating
from crschat.dialogue.turns import QuestionTurn
from crschat.tui.content import cell, plain
from crschat.tui.widgets.rows import Chip, Rows

_RATINGS: dict[Rating | None, tuple[str, str, str]] = {
    None: ("", "", "bold"),
    "like": ("♥ liked", "$success", "bold $success"),
    "known": ("✓ known", "$secondary", "$quiet"),
    "dislike": ("✗ no", "$error", "strike $quiet"),
}


class QuestionCard(VerticalGroup):
    def compose(self) -> ComposeResult:
        yield Static(id="question")
        with HorizontalGroup():
            yield Chip("←", "No", "reply('no')", "no")
            yield Chip("↓", "Skip", "reply('skip')")
            yield Chip("→", "Yes", "reply('yes')", "yes")
            yield Static(classes="gap")
            yield Chip("^r", "Show me", "command('show')")

    def show(self, chat: Conversation, turn: QuestionTurn) -> None:
        asked = sum(not answer.volunteered for answer in reports.said(chat))
        self.border_title = f"Question {asked + 1}"
        self.query_one("#question", Static).update(plain(turn.text))


class ListCard(VerticalGroup):
    def __init__(self) -> None:
        super().__init__()
        self.rows, self._frame = Rows("offer"), VerticalGroup(id="frame")
        self._frame.border_subtitle = "↑↓ to move"
        self._items: list[int] = []

    def compose(self) -> ComposeResult:
        with self._frame:
            yield self.rows
            with HorizontalGroup():
                yield Chip("←", "Not for me", "rate('dislike')", "no")
                yield Chip("→", "Like", "rate('like')", "yes")
                yield Chip("^k", "Know it", "rate('known')")
                yield Chip("^l", "More like this", "about('more')")
                yield Chip("⏎", "Choose", "about('accept')")
        with HorizontalGroup(id="onward"):
            yield Chip("^r", "Ask me more", "command('ask')")
            yield Chip("^g", "Show others", "command('others')")
            yield Static(classes="gap")
            yield Chip("^f", "Finish", "command('finish')", "main")

    @property
    def item(self) -> int:
        """The one under the cursor."""
        return self._items[self.rows.cursor or 0]

    def show(self, chat: Conversation) -> None:
        before, self._items = self._items, reports.shown(chat)
        self._frame.border_title = plain(f"{chat.catalog.wording.items.capitalize()} for you")
        self.query_one("#command-ask").visible = chat.can_ask
        names = [chat.catalog.names[item] for item in self._items]
        widest = max(plain(name).cell_length for name in names)
        rows = [
            partial(_offer, n + 1, names[n], widest, taste.describe(chat, i), chat.state.rating(i))
            for n, i in enumerate(self._items)
        ]
        self.rows.show([*rows], self.rows.cursor if before == self._items else 0)


def _offer(
    number: int, name: str, widest: int, about: list[str], rating: Rating | None, width: int
) -> Content:
    mark, colour, look = _RATINGS[rating]
    room = min(widest, width * 3 // 5)
    return Content.assemble(
        (f"{number:>2} ", "$quiet"),
        cell(name, room, look),
        "  ",
        cell(", ".join(about), width - room - 14, "$quiet"),
        (f" {mark:<8}", colour),
    )
