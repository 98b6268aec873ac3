"""The parts of the chat's screen: the question or the list, and the panels beside it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from textual.app import App, ComposeResult
from textual.containers import HorizontalGroup, Vertical, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from crschat.dialogue import reports
from crschat.dialogue.cards import Card, card
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.session import Session
from crschat.dialogue.state import Rating, answers_in
from crschat.dialogue.turns import QuestionTurn
from crschat.language.english import printable
from crschat.language.wishes import Target
from crschat.recommender.policy import LIST_SIZE, Evidence, Reply
from crschat.tui.widgets import TALL, Chip, Draw, Menu, Rows, cell, plain

_MARKS: dict[Reply, tuple[str, str]] = {
    "yes": ("✓ ", "bold $success"),
    "no": ("✗ ", "bold $error"),
    "skip": ("– ", "$quiet"),
}
TASTES = 8
PURPOSES = 3
_RATINGS: dict[Rating | None, tuple[str, str, str]] = {
    None: ("", "", "bold"),
    "like": ("♥ liked", "$success", "bold $success"),
    "known": ("✓ known", "$secondary", "$quiet"),
    "dislike": ("✗ no", "$error", "strike $quiet"),
}
ROOMY = 38
"""From this height, every item has a second line. Below it, only that under the cursor has."""


class Banner(Static):
    def __init__(self, session: Session) -> None:
        profile = f"remembering {session.profile.name}" if session.profile else "nothing is stored"
        about = plain(f"  {session.domain} · {profile}", "$quiet")
        super().__init__(Content.assemble(("crschat", "bold $primary"), about))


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
        asked = sum(not answer.volunteered for answer in answers_in(chat.state.evidence).values())
        self.border_title = f"Question {asked + 1}" if turn.attribute else "Just to be sure"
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
        before, self._items = self._items, chat.shown
        self._frame.border_title = plain(f"{chat.catalog.wording.items.capitalize()} for you")
        self.query_one("#command-ask").visible = chat.can_ask
        names = [chat.catalog.names[item] for item in self._items]
        widest = max(plain(name).cell_length for name in names)
        self._cards = [card(chat, item) for item in self._items]
        roomy = self.app.size.height >= ROOMY
        rows: list[Draw] = []
        for n, (item, own) in enumerate(zip(self._items, self._cards, strict=True)):
            rows.append(partial(_offer, n + 1, names[n], widest, own, chat.state.ratings.get(item)))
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


class Panels(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.ranked: list[int] = []
        self.answered: list[Target] = []
        """The latest first."""
        self._evidence: Evidence | None = None

    def compose(self) -> ComposeResult:
        for name, title, empty in (
            ("top", f"Top {LIST_SIZE}", "Nothing is left."),
            ("purpose", "What it is for", "Not known yet."),
            ("taste", "Your taste", "No picture yet."),
        ):
            rows = Rows(name, empty)
            rows.border_title = title
            yield rows.add_class("panel")
        with VerticalScroll(classes="panel", can_focus=False) as scroll:
            scroll.border_title, scroll.border_subtitle = "Answers", "click to flip"
            yield Rows("answers", "None yet.")

    def show(self, chat: Conversation) -> None:
        if chat.state.evidence == self._evidence:
            return
        before, self.ranked = self.ranked, chat.outlook.top().tolist()
        self._evidence = chat.state.evidence
        self.query_one("#top", Rows).show(
            [
                partial(_ranked, place, chat.catalog.names[item], _change(place, item, before))
                for place, item in enumerate(self.ranked)
            ]
        )
        nearest = reports.nearest_attributes(chat, TASTES)
        self.query_one("#taste", Rows).show([partial(_bar, *pair) for pair in nearest])
        purpose, likely = self.query_one("#purpose", Rows), reports.likely_purposes(chat, PURPOSES)
        # A short screen has room for the purpose or the taste.
        tall = self.app.size.height >= TALL
        purpose.display = bool(likely or (tall and chat.catalog.purposes.names))
        self.query_one("#taste").display = tall or not likely
        purpose.border_subtitle = "click to drop" if likely else ""
        purpose.show([partial(_bar, *pair) for pair in likely])
        self.answered = [*reversed(chat.replies)]
        self.query_one("#answers", Rows).show(answer_rows(chat))


def answer_rows(chat: Conversation) -> list[Draw]:
    """The latest first."""
    said = reversed(chat.replies.items())
    return [partial(_answer, reply, chat.words.phrase(subject, "for ")) for subject, reply in said]


def _answer(reply: Reply, topic: str, width: int) -> Content:
    return Content.assemble(_MARKS[reply], cell(topic, width - 2))


def _change(place: int, item: int, before: list[int]) -> tuple[str, str]:
    if item not in before:
        return (" new", "$accent") if before else ("    ", "")
    rise = before.index(item) - place
    if not rise:
        return "    ", ""
    return (f"  ▲{rise}", "$success") if rise > 0 else (f"  ▼{-rise}", "$error")


def _ranked(place: int, name: str, change: tuple[str, str], width: int) -> Content:
    return Content.assemble((f"{place + 1:>2} ", "$quiet"), cell(name, width - 7), change)


def _bar(name: str, cosine: float, width: int) -> Content:
    room = width * 2 // 5
    filled = int(np.clip(round(cosine * room), 1, room))
    bar = ("━" * filled, "$primary"), ("─" * (room - filled), "$frame")
    return Content.assemble(cell(name, width - room - 1), " ", *bar)


def tell_after_asking(
    app: App[Any], session: Session, told: str, tell: Callable[[str], None]
) -> None:
    """Tell what the session said. If it now asks for a service, ask with a menu and go on."""
    aside = session.chat.aside
    if not (aside and aside.services):
        return tell(told)

    def chosen(at: int | None) -> None:
        if at is not None:
            tell(session.do(replace(aside.meaning, service=aside.services[at])))

    session.chat.aside = None
    menu = Menu("Open it where?", "⏎ choose · esc close", map(plain, aside.services))
    app.push_screen(menu, chosen)
