"""The end: what was found, where to look it up, and saving it."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from crschat.dialogue.session import Session
from crschat.dialogue.summary import NOTHING_LEFT, SummaryItem, summarise
from crschat.language.meaning import Command, Meaning
from crschat.language.text import listed, printable
from crschat.tui.panels import Banner, tell_after_asking
from crschat.tui.widgets import WIDE, Chip, cell, plain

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
        self._tell(self._session.save(kind))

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
