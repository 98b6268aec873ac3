"""The screen of the conversation, and that of its summary."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, HorizontalGroup, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from crschat.dialogue.conversation import Conversation
from crschat.dialogue.session import Session
from crschat.dialogue.state import Rating
from crschat.dialogue.summary import NOTHING_LEFT, SummaryItem, summarise
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn, Turn
from crschat.language.english import listed, printable, shortened
from crschat.language.meaning import Command, Meaning
from crschat.recommender.policy import Reply
from crschat.tui.panels import (
    Banner,
    ListCard,
    Panels,
    QuestionCard,
    answer_rows,
    tell_after_asking,
)
from crschat.tui.widgets import WIDE, Chip, Menu, Rows, TextBox, Transcript, cell, plain

_COMMANDS: dict[Command, tuple[str, str]] = {
    "show": ("Show me", "See the list now (^r)"),
    "ask": ("Ask me more", "Go back to questions (^r)"),
    "others": ("Show others", "Set this list aside (^g)"),
    "undo": ("Undo", "Take back the last thing you did (^z)"),
    "finish": ("Finish", "See the summary, and save it (^f)"),
    "restart": ("Start over", "Begin a new conversation"),
}
_SHIFTS = {"f2": "Less famous", "f3": "Older", "f4": "Newer"}
_QUESTION_KEYS = {"left": "reply('no')", "down": "reply('skip')", "right": "reply('yes')"}
_LIST_KEYS = {
    "left": "rate('dislike')",
    "right": "rate('like')",
    "ctrl+k": "rate('known')",
    "ctrl+e": "open",
    "enter": "about('accept')",
    "up": "move(-1)",
    "down": "move(1)",
}


class ChatScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+z", "command('undo')", "Undo"),
        Binding("ctrl+y", "why", "Why?"),
        Binding("ctrl+o", "answers", "Answers"),
        Binding("ctrl+f", "command('finish')", "Finish", priority=True),
        Binding("ctrl+r", "switch", show=False),
        Binding("ctrl+l", "about('more')", show=False),
        Binding("ctrl+g", "command('others')", show=False),
    ]

    def __init__(self, session: Session, opening: list[str]) -> None:
        super().__init__()
        self.session, self._opening = session, opening
        self._turn: Turn | None = None
        self._transcript, self._entry, self._panels = Transcript(), TextBox(), Panels()
        self._question, self._list = QuestionCard(), ListCard()

    def compose(self) -> ComposeResult:
        yield Banner(self.session)
        with Horizontal():
            with Vertical(id="talk"):
                yield from (self._transcript, self._question, self._list, self._entry)
            yield self._panels
        yield Footer()

    def on_mount(self) -> None:
        items = self.session.chat.catalog.wording.items
        welcome = f"Let's find you some {items}. Answer with the arrow keys or in your own words."
        self._transcript.add(("asked", welcome), ("told", " ".join(self._opening)))
        self._show()

    def on_resize(self) -> None:
        self._make_room()
        if self._listing:
            self._list.show(self.session.chat)

    def commands(self) -> Iterator[SystemCommand]:
        for command, (label, about) in _COMMANDS.items():
            if self._applies(command):
                yield SystemCommand(label, about, partial(self.action_command, command))
        for key, label in _SHIFTS.items():
            about = f"Move the list that way ({key.upper()})"
            yield SystemCommand(label, about, partial(self.action_shift, key))
        if self._listing:
            yield SystemCommand("Open", "Look it up on the web (^e)", self.action_open)
        yield SystemCommand("Why?", "Explain what is on offer (^y)", self.action_why)
        yield SystemCommand("Change an answer", "Flip an earlier one (^o)", self.action_answers)

    @on(TextBox.Said)
    def _said(self, message: TextBox.Said) -> None:
        if self._turn:
            self._open_or_tell(shortened(message.text, 200), self.session.say(message.text))

    @on(TextBox.Pressed)
    async def _pressed(self, message: TextBox.Pressed) -> None:
        keys = _LIST_KEYS if self._listing else _QUESTION_KEYS
        if message.key == "pageup":
            self._transcript.scroll_page_up(animate=False)
        elif message.key == "pagedown":
            self._transcript.scroll_page_down(animate=False)
        elif message.key in _SHIFTS:
            self.action_shift(message.key)
        elif message.key in keys and (self._listing or not self._entry.value.strip()):
            await self.run_action(keys[message.key])

    @on(Rows.Clicked)
    def _clicked(self, message: Rows.Clicked) -> None:
        if message.rows.id == "offer":
            self._list.move(message.index - (message.rows.cursor or 0))
        elif message.rows.id == "top":
            self._why(self._panels.ranked[message.index])
        elif message.rows.id == "answers":
            self._amend(Meaning(command="flip", subject=self._panels.answered[message.index]))
        elif message.rows.id == "purpose":
            affirmed = self.session.chat.state.evidence.affirmed
            self._amend(Meaning(purposes=dict.fromkeys(affirmed)))

    def action_reply(self, reply: Reply) -> None:
        if self.session.chat.aside:
            self._exchange(reply.capitalize(), self.session.say(reply))
        elif isinstance(self._turn, QuestionTurn):
            self.session.do(Meaning(reply=reply))
            self._exchange(reply.capitalize(), "")

    def action_command(self, command: Command) -> None:
        if self._applies(command):
            self._exchange(_COMMANDS[command][0], self.session.do(Meaning(command=command)))

    def action_switch(self) -> None:
        self.action_command("ask" if self._listing else "show")

    def action_move(self, steps: int) -> None:
        self._list.move(steps)

    def action_rate(self, rating: Rating) -> None:
        """Rate the item under the cursor, or take the same rating back."""
        if self._listing:
            item = self._list.item
            again = self.session.chat.state.ratings.get(item) == rating
            self.session.do(Meaning(ratings={item: None if again else rating}))
            self._show()

    def action_about(self, command: Command) -> None:
        if self._listing:
            item = self._list.item
            meaning = Meaning(command=command, item=item, ratings={item: "like"})
            label = "More like" if command == "more" else "I'll take"
            self._exchange(f"{label} {self._item_name(item)}", self.session.do(meaning))

    def action_shift(self, key: str) -> None:
        if self._turn:
            self._exchange(_SHIFTS[key], self.session.say(_SHIFTS[key]))

    def action_open(self) -> None:
        if self._listing:
            meaning = Meaning(command="open", item=self._list.item)
            self._open_or_tell(f"Open {self._item_name(self._list.item)}", self.session.do(meaning))

    def action_why(self) -> None:
        self._why(self._list.item if self._listing else None)

    def action_answers(self) -> None:
        self.app.push_screen(AnswersMenu(self.session.chat, self._amend))

    @property
    def _listing(self) -> bool:
        return isinstance(self._turn, RecommendationTurn)

    def _applies(self, command: Command) -> bool:
        if command == "ask" and not self.session.chat.can_ask:
            return False
        needs_list = {"show": False, "ask": True, "others": True}.get(command, self._listing)
        return needs_list == self._listing

    def _item_name(self, item: int) -> str:
        return self.session.chat.catalog.names[item]

    def _why(self, item: int | None) -> None:
        asked = "Why this question?" if item is None else f"Why {self._item_name(item)}?"
        self._exchange(asked, self.session.do(Meaning(command="why", item=item)))

    def _amend(self, change: Meaning) -> None:
        self._exchange("Change an answer", self.session.do(change))

    def _open_or_tell(self, said: str, told: str) -> None:
        tell_after_asking(self.app, self.session, told, partial(self._exchange, said))

    def _exchange(self, said: str, told: str) -> None:
        turn, asked = self._turn, ""
        if turn is not None and turn != self.session.chat.next():
            names = "" if isinstance(turn, QuestionTurn) else ", ".join(i.name for i in turn.items)
            asked = turn.text if isinstance(turn, QuestionTurn) else shortened(names, 90)
        self._transcript.add(("asked", asked), ("you", said), ("told", told))
        self._show()

    def _show(self) -> None:
        chat = self.session.chat
        chat.ranking_on_screen = True
        turn = self._turn = chat.next()
        if warning := self.session.checkpoint():
            self.notify(printable(warning), severity="error", markup=False)
        if turn is None:
            self.app.call_later(self._sum_up)
            return
        self._make_room()
        self._panels.show(chat)
        if isinstance(turn, QuestionTurn):
            self._question.show(chat, turn)
            self._entry.placeholder = "Or type anything: “not really, more like…”"
        else:
            self._list.show(chat)
            self._entry.placeholder = "Or type anything: “like 2 and 5”, “why 3”…"

    def _make_room(self) -> None:
        # Not a CSS class: changing one restyles the whole screen, which doubles a key's delay.
        self._list.display, self._question.display = self._listing, not self._listing
        self._panels.display = not self._listing or self.app.size.width >= WIDE

    def _sum_up(self) -> None:
        if self.is_active:
            self.app.push_screen(SummaryScreen(self.session), self._reopen)

    def _reopen(self, command: Command | None) -> None:
        self.action_command(command or "undo")


class AnswersMenu(Menu):
    """The earlier answers, of which one can be flipped or dropped."""

    WIDTH = 49
    BINDINGS: ClassVar[list[BindingType]] = [
        ("ctrl+o", "dismiss", "Close"),
        ("delete,backspace", "drop", "Drop"),
    ]

    def __init__(self, chat: Conversation, amend: Callable[[Meaning], None]) -> None:
        self._subjects, self._amend = [*reversed(chat.replies)], amend
        rows: list[Content | Option] = [row(self.WIDTH) for row in answer_rows(chat)]
        keys = f"⏎ flip · {'del drop a purpose · ' if chat.purposes else ''}esc close"
        super().__init__("Your answers", keys, rows or [Option("No answers yet.", disabled=True)])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._amend(Meaning(command="flip", subject=self._subjects[event.option_index]))

    def action_drop(self) -> None:
        at = self.options.highlighted
        if at is not None and isinstance(topic := self._subjects[at], str):
            self._amend(Meaning(purposes={topic: None}))
            self.dismiss()


_FORMATS = {"md": "Markdown", "csv": "CSV", "json": "JSON"}
_MARKS = {"chosen": ("★ ", "$accent"), "liked": ("♥ ", "$success"), "suggested": ("· ", "$quiet")}


class SummaryScreen(Screen[Command]):
    """Dismissed with the command that takes the conversation up again."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+z,escape", "dismiss('undo')", "Back"),
        Binding("ctrl+n", "dismiss('restart')", "New chat"),
        *(Binding(str(n), f"save('{kind}')", show=False) for n, kind in enumerate(_FORMATS, 1)),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._summary = session, summarise(session.chat)
        self._entries: list[SummaryItem | None] = []

    def compose(self) -> ComposeResult:
        yield Banner(self._session)
        with Vertical(id="sheet"):
            options = OptionList(*[*self._options()] or [Option(NOTHING_LEFT, disabled=True)])
            options.border_title = plain(self._summary.title)
            options.border_subtitle = "⏎ or a click opens it" * any(
                e.link for e in self._summary.items
            )
            yield options
            yield Static(plain(self._recap()), id="recap")
            with HorizontalGroup():
                for number, (kind, label) in enumerate(_FORMATS.items(), 1):
                    yield Chip(str(number), f"Save {label}", f"save('{kind}')")
                yield Static(classes="gap")
                yield Chip("^q", "Quit", "quit", "main")
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(OptionList).action_first()

    def commands(self) -> Iterator[SystemCommand]:
        for kind, label in _FORMATS.items():
            yield SystemCommand(
                f"Save as {label}", "In the working folder", partial(self.action_save, kind)
            )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if entry := self._entries[event.option_index]:
            item = self._session.chat.catalog.item_index[entry.id]
            told = self._session.do(Meaning(command="open", item=item))
            tell_after_asking(self.app, self._session, told, self._opened)

    def action_save(self, kind: str) -> None:
        self._tell(self._session.do(Meaning(command="save", file=kind)))

    def action_quit(self) -> None:
        self.app.exit()

    def _tell(self, text: str) -> None:
        self.query_one("#recap", Static).update(plain(text, "$accent"))

    def _opened(self, told: str) -> None:
        self._tell(f"{told} {self._session.checkpoint()}")

    def _options(self) -> Iterator[Option]:
        widest = max((plain(e.name).cell_length for e in self._summary.items), default=0)
        for heading, entries in self._summary.sections().items():
            self._entries.append(None)
            yield Option(Content.styled(heading, "bold $primary"), disabled=True)
            for entry in entries:
                self._entries.append(entry)
                yield Option(_row(entry, min(widest, 40), min(self.app.size.width, WIDE) - 14))

    def _recap(self) -> str:
        answers = self._summary.said
        said = {
            r: listed(name.removeprefix("for ") for name in answers if answers[name] == r)
            for r in ("yes", "no")
        }
        return " ".join(f"{r.capitalize()} to {names}." for r, names in said.items() if names)


def _row(entry: SummaryItem, width: int, room: int) -> Content:
    """`width` is that of the names, and `room` that of the lines below a name."""
    name, facts = cell(entry.name, width, "bold"), plain(printable(entry.facts), "$quiet")
    row = Content.assemble(_MARKS[entry.status], name, "  ", facts)
    lines = [entry.advice] if len(entry.advice) <= room else [entry.reason, entry.start]
    below = (plain(f"    {printable(line)}", "$secondary") for line in lines if line)
    return Content("\n").join([row, *below])
