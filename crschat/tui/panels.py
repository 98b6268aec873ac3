"""Around the chat: the banner, the live ranking, the taste and the answers."""

from functools import partial

import numpy as np
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from crschat.dialogue import reports, taste
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.session import Session
from crschat.recommender.policy import LIST_SIZE, Answer, Evidence, PurposeAnswer, Reply
from crschat.tui.themes import cell, plain
from crschat.tui.widgets import Rows

MARKS: dict[Reply, tuple[str, str]] = {
    "yes": ("✓ ", "bold $success"),
    "no": ("✗ ", "bold $error"),
    "skip": ("– ", "$quiet"),
}
TASTES = 8
PURPOSES = 3


class Banner(Static):
    def __init__(self, session: Session) -> None:
        profile = f"remembering {session.profile.name}" if session.profile else "nothing is stored"
        about = plain(f"  {session.domain} · {profile}", "$quiet")
        super().__init__(Content.assemble(("crschat", "bold $primary"), about))


class Panels(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.ranked: list[int] = []
        self.answered: list[Answer | PurposeAnswer] = []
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
        nearest = taste.nearest_attributes(chat, TASTES)
        self.query_one("#taste", Rows).show([partial(_bar, *pair) for pair in nearest])
        purpose, likely = self.query_one("#purpose", Rows), reports.likely_purposes(chat, PURPOSES)
        # A short screen has room for the purpose or the taste.
        tall = self.screen.has_class("-tall")
        purpose.display = bool(likely or (tall and chat.catalog.purposes.names))
        self.query_one("#taste").display = tall or not likely
        purpose.border_subtitle = "click to drop" if likely else ""
        purpose.show([partial(_bar, *pair) for pair in likely])
        self.answered = reports.said(chat)[::-1]
        self.query_one("#answers", Rows).show(
            [partial(answer_row, a.reply, reports.topic(chat, a)) for a in self.answered]
        )


def answer_row(reply: Reply, topic: str, width: int) -> Content:
    return Content.assemble(MARKS[reply], cell(topic, width - 2))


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
