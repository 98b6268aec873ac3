"""The screen for curating a bank: search it, read the evidence, and approve, edit or ban."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import DataTable, Footer, Input, Static

from crschat.catalog.tables.cells import text_of
from crschat.errors import CrschatError
from crschat.language.english import counted
from crschat.questions.bank import Question, Status
from crschat.questions.curation import LONGEST_QUESTION, Curation
from crschat.questions.store import evidence_for
from crschat.tui.widgets import Menu, plain

VIEWS: tuple[Status | None, ...] = (None, "new", "approved", "banned")
MOST_SHOWN = 2000


MARKS = {"new": Text(" "), "approved": Text("✓", "green"), "banned": Text("✗", "red")}


class BankApp(App[None]):
    CSS_PATH = "bank.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "Search"),
        Binding("a", "decide('approved')", "Approve"),
        Binding("b", "decide('banned')", "Ban"),
        Binding("A", "decide_all('approved')", "In bulk", key_display="A/B"),
        Binding("B", "decide_all('banned')", show=False),
        Binding("e", "edit", "Edit"),
        Binding("u", "undo", "Undo"),
        Binding("s", "next_view", "Show"),
        Binding("escape", "clear_search", show=False),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, curation: Curation) -> None:
        super().__init__()
        self._curation = curation
        self._view: Status | None = None
        self._found: list[int] = []
        self._search = Input(placeholder="Search questions, usages and attributes")
        self._table: DataTable[Text] = DataTable(
            cursor_type="row", cursor_foreground_priority="css"
        )
        self._details = Static(id="details")
        self._counts = Static(id="counts", markup=False)

    def compose(self) -> ComposeResult:
        yield self._search
        yield self._counts
        yield self._table
        yield VerticalScroll(self._details)
        yield Footer()

    def on_mount(self) -> None:
        self._table.add_columns(*((label, label) for label in (" ", "Reviews", "Question")))
        self._list()

    def action_search(self) -> None:
        self._search.focus()

    def action_clear_search(self) -> None:
        self._search.clear()
        self._table.focus()

    def action_next_view(self) -> None:
        self._view = VIEWS[(VIEWS.index(self._view) + 1) % len(VIEWS)]
        self._list()

    def action_decide(self, status: Status) -> None:
        """Deciding the same again takes the decision back."""
        if (at := self._chosen) is not None:
            repeated = self._curation.questions[at].status == status
            saved = self._save(lambda: self._curation.decide(at, "new" if repeated else status))
            if saved and not repeated:
                self._table.move_cursor(row=self._table.cursor_row + 1)

    def action_decide_all(self, status: Status) -> None:
        if (at := self._chosen) is None:
            return
        curation, question = self._curation, self._curation.questions[at]
        query, view = self._search.value.strip(), f"{self._view} " if self._view else ""
        scopes = [
            (f"With the usage “{question.usage}”", curation.with_usage(question.usage)),
            (f"With the subject “{question.subject}”", curation.with_subject(question.subject)),
        ]
        if query:
            scopes.insert(0, (f"The {view}matches of “{query}”", self._found))
        else:
            scopes.append((f"Every {view}question", self._found))

        def finish(scope: int | None) -> None:
            if scope is not None:
                self._save(lambda: curation.decide_all(scopes[scope][1], status))

        labels = [text_of(f"{name}: {self._tally(found, status)}") for name, found in scopes]
        title = "Ban which questions?" if status == "banned" else "Approve which questions?"
        self.push_screen(Menu(title, "Enter saves · Esc cancels", map(plain, labels)), finish)

    @on(DataTable.RowSelected)
    def action_edit(self) -> None:
        if (at := self._chosen) is not None:

            def finish(text: str | None) -> None:
                if text is not None:
                    self._save(lambda: self._curation.reword(at, text))

            self.push_screen(Editor(text_of(self._curation.questions[at].text)), finish)

    def action_undo(self) -> None:
        def undo() -> None:
            undone = self._curation.undo()
            if not undone:
                self.notify("Nothing to undo.")
            elif undone[0] in self._shown:
                self._table.move_cursor(row=self._shown.index(undone[0]))

        self._save(undo)

    @on(Input.Submitted)
    def _leave_search(self) -> None:
        self._table.focus()

    @on(Input.Changed)
    def _list(self) -> None:
        self._found = self._curation.search(self._search.value, self._view)
        self._table.clear()
        for at in self._shown:
            self._table.add_row(*self._cells(at), key=str(at))
        self._describe()

    @on(DataTable.RowHighlighted)
    def _describe(self) -> None:
        questions, at = self._curation.questions, self._chosen
        statuses = Counter(question.status for question in questions)
        limit = f" (first {MOST_SHOWN:,} listed)" if len(self._found) > MOST_SHOWN else ""
        self._counts.update(
            f"{len(self._found):,} of {len(questions):,}{limit}, showing {self._view or 'all'}"
            f" · {statuses['approved']:,} approved · {statuses['banned']:,} banned"
        )
        self._details.update(
            "No question matches."
            if at is None
            else details(questions[at], self._curation.files.target)
        )

    @property
    def _shown(self) -> list[int]:
        return self._found[:MOST_SHOWN]

    @property
    def _chosen(self) -> int | None:
        return self._found[self._table.cursor_row] if self._found else None

    def _tally(self, positions: list[int], status: Status) -> str:
        """It says how many earlier decisions the new one would reverse."""
        other = "approved" if status == "banned" else "banned"
        decided = sum(self._curation.questions[at].status == other for at in positions)
        warning = f" ({decided:,} now {other})" if decided else ""
        return counted(len(positions), "question") + warning

    def _cells(self, at: int) -> list[Text]:
        question = self._curation.questions[at]
        style = "dim strike" if question.status == "banned" else ""
        support = Text(f"{question.support:,}", justify="right")
        return [MARKS[question.status], support, Text(text_of(question.text), style)]

    def _save(self, change: Callable[[], None]) -> bool:
        before = [self._curation.questions[at] for at in self._shown]
        try:
            change()
        except CrschatError as error:
            self.notify(text_of(str(error)), title="Not saved", severity="error", markup=False)
            return False
        for at, question in zip(self._shown, before, strict=True):
            if (now := self._curation.questions[at]) is not question:
                resized = (now.text, now.support) != (question.text, question.support)
                for column, cell in zip(self._table.columns, self._cells(at), strict=True):
                    self._table.update_cell(str(at), column, cell, update_width=resized)
        self._describe()
        return True


def details(question: Question, bank: Path) -> Text:
    facts = [
        question.status + (", edited" if question.edited else ""),
        f"usage: {question.usage}",
        counted(question.support, "review"),
        question.model,
    ]
    lines = [Text(text_of(question.text), "bold"), Text(text_of(" · ".join(facts)), "dim")]
    if question.attribute:
        lines.append(Text(text_of(f"An answer counts for {question.attribute}")))
    elif question.reviewed:
        lines.append(Text("A ban removes this purpose, with all its questions"))
    if question.aliases:
        lines.append(Text(text_of(f"It stands for: {', '.join(question.aliases)}"), "dim"))
    lines += [Text(text_of(f"Also: {wording}"), "dim") for wording in question.wordings[:3]]
    return Text("\n").join([*lines, *_evidence(question, bank)])


def _evidence(question: Question, bank: Path) -> list[Text]:
    try:
        sources = evidence_for(bank, question.evidence)
    except CrschatError as error:
        return [Text(text_of(str(error)), "dim")]
    lines = [
        Text.assemble(
            f"“{text_of(source.sentence)}” ",
            (text_of(source.place), "dim"),
        )
        for source in sources
    ]
    return lines or [Text("Its source sentences are not on this computer.", "dim")]


class Editor(ModalScreen[str | None]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    def compose(self) -> ComposeResult:
        box = Input(self._text, max_length=LONGEST_QUESTION, select_on_focus=False)
        box.border_title = "Reword the question"
        box.border_subtitle = "Enter saves · Esc cancels"
        yield box

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()  # The app would take it for a search.

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)
