"""The pending turn: a question, or a list to rate."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.widgets import Static

from crschat.dialogue import reports
from crschat.dialogue.cards import Card, card
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.state import Rating
from crschat.dialogue.turns import QuestionTurn
from crschat.language.text import printable
from crschat.tui.themes import cell, plain
from crschat.tui.widgets import Chip, Draw, Rows

_RATINGS: dict[Rating | None, tuple[str, str, str]] = {
    None: ("", "", "bold"),
    "like": ("♥ liked", "$success", "bold $success"),
    "known": ("✓ known", "$secondary", "$quiet"),
    "dislike": ("✗ no", "$error", "strike $quiet"),
}
ROOMY = 38
"""From this height, every item has a second line. Below it, only that under the cursor has."""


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
        self._advice = Static(id="advice")
        self._cards: list[Card] = []
        self._items: list[int] = []

    def compose(self) -> ComposeResult:
        with self._frame:
            yield self.rows
            yield self._advice
            with HorizontalGroup():
                yield Chip("←", "Not for me", "rate('dislike')", "no")
                yield Chip("→", "Like", "rate('like')", "yes")
                yield Chip("^k", "Know it", "rate('known')")
                yield Chip("^l", "More like it", "about('more')")
                yield Chip("^e", "Open", "open")
                yield Chip("⏎", "Choose", "about('accept')")
        with HorizontalGroup(id="onward"):
            yield Chip("^r", "Ask more", "command('ask')")
            yield Chip("^g", "Others", "command('others')")
            yield Chip("F2", "Less famous", "shift('f2')")
            yield Chip("F3", "Older", "shift('f3')")
            yield Chip("F4", "Newer", "shift('f4')")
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
        self._cards = [card(chat, item) for item in self._items]
        roomy = self.app.size.height >= ROOMY
        rows: list[Draw] = []
        for n, (item, own) in enumerate(zip(self._items, self._cards, strict=True)):
            rows.append(partial(_offer, n + 1, names[n], widest, own, chat.state.rating(item)))
            rows += [partial(_advice, own)] * roomy
        self.rows.show(rows, self.rows.cursor if before == self._items else 0, 1 + roomy)
        self._advice.display = not roomy
        self.move(0)

    def move(self, steps: int) -> None:
        self.rows.move_cursor(steps)
        own = self._cards[self.rows.cursor or 0]
        self._advice.update(plain(printable(own.reason), "$secondary"), layout=False)
        start = plain(printable(own.start), "$secondary") if self._advice.display else None
        self._frame.border_subtitle = start or "↑↓ to move"


def _offer(
    number: int, name: str, widest: int, own: Card, rating: Rating | None, width: int
) -> Content:
    mark, colour, look = _RATINGS[rating]
    room, mark = min(widest, width // 2), f" {mark:<8}" if mark else " "
    return Content.assemble(
        (f"{number:>2} ", "$quiet"),
        cell(name, room, look),
        "  ",
        cell(own.facts, width - room - 5 - len(mark), "$quiet"),
        (mark, colour),
    )


def _advice(own: Card, width: int) -> Content:
    return Content.assemble("     ", cell(own.advice, width - 5, "$secondary"))
