"""The first screen. It shows at once, and takes typing while the domain loads."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from crschat.tui.widgets import Draw, Rows, TextBox, cell, plain

if TYPE_CHECKING:
    from crschat.dialogue.session import Opening, Suggestion


LOGO = """\
┏━╸┏━┓┏━┓┏━╸╻ ╻┏━┓╺┳╸
┃  ┣┳┛┗━┓┃  ┣━┫┣━┫ ┃
┗━╸╹┗╸┗━┛┗━╸╹ ╹╹ ╹ ╹"""


class StartScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+z", "undo", "Undo")]

    def __init__(self) -> None:
        super().__init__()
        self._opening: Opening | None = None
        self._early: list[str] = []
        """Lines entered before the domain had loaded."""
        self._typed: str | None = None
        self._suggestions: list[Suggestion] = []
        self._rows = Rows("suggestions")

    def compose(self) -> ComposeResult:
        with VerticalGroup(id="welcome"):
            yield Static(LOGO, id="logo")
            yield Static("Name a few favourites, or say what you are after.", id="invitation")
            yield TextBox()
            yield self._rows
            yield Static(id="picked")
            yield Static("Loading…", id="hint")
        yield Footer()

    def open(self, opening: "Opening") -> None:
        self._opening = opening
        self.query_one("#invitation", Static).update(plain(opening.invitation))
        self.query_one(TextBox).placeholder = plain(opening.example).plain
        self._tell(opening.session.greeting)
        for line in self._early:
            self._enter(line)
        self._suggest(self.query_one(TextBox).value)

    @on(Input.Changed)
    def _changed(self, message: Input.Changed) -> None:
        # When typing runs ahead, only the latest text is worth a search.
        if message.value == message.input.value:
            self._suggest(message.value)

    @on(TextBox.Said)
    def _said(self, message: TextBox.Said) -> None:
        self._enter(message.text)

    @on(TextBox.Pressed)
    def _pressed(self, message: TextBox.Pressed) -> None:
        if message.key == "enter":
            self._enter("")
        elif message.key == "tab":
            self._pick(self._rows.cursor or 0)
        elif message.key in ("up", "down"):
            self._rows.move_cursor(1 if message.key == "down" else -1)

    @on(Rows.Clicked)
    def _clicked(self, message: Rows.Clicked) -> None:
        self._pick(message.index)

    def action_undo(self) -> None:
        if self._opening:
            self._opening.undo()
            self._tell("")

    def _pick(self, index: int) -> None:
        if self._opening and self._suggestions:
            note = self._opening.take(self._suggestions[index])
            self.query_one(TextBox).clear()
            self._tell(note)

    def _enter(self, text: str) -> None:
        if self._opening is None:
            self._early.append(text)
        elif self.is_active:
            self._suggest(text)
            picked = self._rows.cursor
            if picked is not None:
                self._tell(self._opening.take(self._suggestions[picked]))
            elif text:
                self._tell(self._opening.doubt(text))
            if (not text and picked is None) or self._opening.impatient:
                self.dismiss()

    def _suggest(self, text: str) -> None:
        if self._opening and text != self._typed:
            self._typed, self._suggestions = text, self._opening.suggest(text)
            # What is only offered is picked on purpose, so Enter never takes a guess.
            rows: list[Draw] = [partial(_row, s.label, s.detail) for s in self._suggestions]
            self._rows.show(rows, 0 if self._suggestions and self._suggestions[0].sure else None)

    def _tell(self, note: str) -> None:
        assert self._opening
        picks = self._opening.picks
        chips = (plain(f" {pick} ".replace(" ", "\xa0"), "$primary on $panel") for pick in picks)
        self.query_one("#picked", Static).update(Content(" ").join(chips))
        hint = "Add more, or press Enter to begin." if picks else "Or just press Enter to begin."
        self._typed = None
        self._suggest(self.query_one(TextBox).value)
        if self._suggestions and not self._typed:
            hint = f"↑↓ and Enter pick what it is for. {hint}"
        self.query_one("#hint", Static).update(plain(f"{note}\n{hint}".strip()))


def _row(label: str, detail: str, width: int) -> Content:
    room = min(max(plain(label).cell_length + 3, width * 2 // 5), width - 1)
    return cell(f" {label}", room, "bold") + cell(detail, width - room, "$quiet")
