"""The chat as lines of text or of JSON: no colour, no redrawing, nothing but what is new."""

import json
import sys
from dataclasses import asdict

from crschat.dialogue import reports
from crschat.dialogue.cards import card
from crschat.dialogue.session import Session
from crschat.dialogue.summary import as_text, summarise
from crschat.dialogue.turns import QuestionTurn, Turn
from crschat.errors import CrschatError
from crschat.language.english import listed, printable

MAX_LINE = 10_000_000
"""A longer line is no slip of the hand, and may never end."""


def read_line() -> str | None:
    """None at the end of input."""
    line = sys.stdin.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise CrschatError(f"A line of input is over {MAX_LINE:,} characters: give a reply a line.")
    return line.removeprefix("\ufeff").rstrip("\r\n") if line else None


class JsonChat:
    """After each line read: a notice of what was understood, then the pending turn or the end."""

    opens_links = False
    """The program that reads the JSON may be far from the person's browser."""

    def __init__(self, session: Session) -> None:
        self.session = session
        if not self.opens_links:
            session.browse = lambda address: False

    def run(self) -> None:
        with self.session:
            self.begin()
            while True:
                while (turn := self.session.chat.next()) and (line := self.ask(turn)) is not None:
                    self.reply(line)
                if not self.end():
                    return

    def ask(self, turn: Turn) -> str | None:
        self.show(turn)
        return self.read()

    def reply(self, line: str) -> None:
        self.tell(f"{self.session.say(line)} {self.session.checkpoint()}".strip())

    def begin(self) -> None:
        if greeting := f"{self.session.greeting} {self.session.checkpoint()}".strip():
            self.tell(greeting)

    def read(self) -> str | None:
        return read_line()

    def tell(self, text: str) -> None:
        self._emit({"kind": "notice", "text": text})

    def show(self, turn: Turn) -> None:
        chat, message = self.session.chat, asdict(turn)
        for item, fields in zip(chat.shown, message.get("items", ()), strict=False):
            fields |= asdict(card(chat, item))
        self._emit(message)

    def end(self) -> bool:
        """Sum up; returns whether the person took the conversation up again."""
        summary = summarise(self.session.chat)
        self._emit({"kind": "end"} | asdict(summary))
        return False

    def _emit(self, message: dict[str, object]) -> None:
        print(json.dumps(message), flush=True)


class PlainChat(JsonChat):
    opens_links = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._shown: Turn | None = None
        self._top: list[int] = []

    def begin(self) -> None:
        super().begin()
        chat = self.session.chat
        first = "Answer yes, no or skip, name" if chat.can_ask else "Name"
        items = chat.catalog.wording.items
        self.tell(f"{first} {items} you like, or say what you are after. Type help for more.")

    def read(self) -> str | None:
        if sys.stdin.isatty():
            print("> ", end="", flush=True)
        return read_line()

    def tell(self, text: str) -> None:
        print("\n".join(map(printable, text.split("\n"))), flush=True)

    def show(self, turn: Turn) -> None:
        chat = self.session.chat
        top = chat.shown
        if isinstance(turn, QuestionTurn):
            risen = [chat.catalog.names[item] for item in top if item not in self._top]
            if risen and self._top:
                more = [f"{len(risen) - 3} more"] if len(risen) > 3 else []
                self.tell(f"New in your top {len(top)}: {listed(risen[:3] + more)}.")
            self.tell(f"\n{printable(turn.text)}")
        elif turn != self._shown:
            self.tell(f"\nYou might like:\n{reports.numbered(chat)}")
            asking = " ask me more," if chat.can_ask else ""
            self.tell("Say like 3, know 3, not 3, more like 3, why 3 or open 3.")
            dated = " newer, older," if chat.find.measure("year") is not None else ""
            famed = " less famous," if chat.words.knows_fame else ""
            self.tell(f"Or say{famed}{dated} others,{asking} or done.")
        self._shown, self._top = turn, top

    def end(self) -> bool:
        chat = self.session.chat
        self.tell(f"\n{as_text(summarise(chat))}")
        if chat.next():  # The input ended.
            return False
        self._shown = None
        self.tell("\nType save, save csv, save json, open NAME, undo or start over. Enter leaves.")
        while (line := self.read()) and line.strip():
            if self.session.is_farewell(line):
                break
            self.reply(line)
            while aside := self.session.chat.aside:
                self.tell(aside.text)
                self.reply(self.read() or "no")
            if self.session.chat.next():
                return True
        return False
