"""The Textual app, with its first screen and its help. It draws before any slow import."""

import gc
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events, on, work
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Grid, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.theme import Theme
from textual.timer import Timer
from textual.widgets import Footer, Input, Static

from crschat.errors import CrschatError
from crschat.tui.terminal import run_in_terminal
from crschat.tui.widgets import TALL, WIDE, Draw, Rows, TextBox, cell, plain

if TYPE_CHECKING:
    from crschat.dialogue.session import Opening, Session, Suggestion


DARK = Theme(
    name="crschat-dark",
    primary="#b4a0ff",
    secondary="#7cc7e8",
    accent="#ffb86b",
    success="#7fd99a",
    warning="#f2cd6b",
    error="#ff8b94",
    foreground="#e4e2f0",
    background="#15141f",
    surface="#1f1e2e",
    panel="#2e2c44",
    variables={"footer-background": "#1f1e2e", "quiet": "#9794b0", "frame": "#413e5c"},
)
LIGHT = Theme(
    name="crschat-light",
    primary="#5b3fd0",
    secondary="#0b6a92",
    accent="#a85400",
    success="#18763a",
    warning="#8a6400",
    error="#bd2b3c",
    foreground="#24222f",
    background="#fbfaf7",
    surface="#f0eee9",
    panel="#e2dfee",
    dark=False,
    variables={"footer-background": "#f0eee9", "quiet": "#66637a", "frame": "#c5c1d6"},
)
DEFAULTS = {"quiet": "#8a8a8a", "frame": "#6a6a6a"}
"""Our own variables, for Textual's other themes."""

KEYS = [
    ("←  ↓  →", "no, skip, yes (while the text box is empty)"),
    ("↑ ↓, then ←  →  ^k", "in a list: not for me, like, know it"),
    ("^l  ^e  ⏎", "in a list: more like it, open it, choose it"),
    ("F2  F3  F4", "less famous, older, newer"),
    ("^r  ^g  ^f", "show me or ask me more, show others, finish"),
    ("^y  ^z  ^o", "why, undo, flip an earlier answer"),
    ("^p  ^t  ^q", "all commands, light or dark, quit"),
    ("PgUp  PgDn", "scroll the chat"),
]


WARM_UP_AFTER = 0.4
"""Seconds without a shortcut. Loading the language model would halve the speed of drawing."""
OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""Drawing a screen makes thousands, and by default Python would stop to look after every 700."""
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


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,f1,enter", "dismiss", "Close")]

    def __init__(self, phrases: list[tuple[str, str]]) -> None:
        super().__init__()
        self._sections = {"Keys (^ is Ctrl)": KEYS, "In your own words": phrases}

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Help", "↑↓ scroll · esc close"
            for heading, rows in self._sections.items():
                yield Static(heading, classes="heading")
                with Grid():
                    for do, effect in rows:
                        yield Static(plain(do, "$accent"))
                        yield Static(plain(effect))


class ChatApp(App[Exception]):
    """Exits with the error, if one stopped it."""

    TITLE = "crschat"
    CSS_PATH = "crschat.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1", "help", "Help"),
        Binding("ctrl+t", "toggle_dark", show=False),
        Binding("ctrl+q", "quit", "Quit", priority=True),
        Binding("ctrl+c", "quit", show=False, priority=True),
        Binding("ctrl+d", "quit", show=False),
    ]

    def __init__(self, open_session: Callable[[], "Session"], introduced: bool = False) -> None:
        """Someone `introduced` on the command line is not asked for favourites."""
        super().__init__()
        self.session: Session | None = None
        self._open_session, self._introduced = open_session, introduced
        self._start = StartScreen()
        self._pause: Timer | None = None
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        wanted = os.environ.get("TEXTUAL_THEME", "")
        self.theme = wanted if wanted in self.available_themes else DARK.name

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return DEFAULTS

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield from getattr(screen, "commands", tuple)()
        yield SystemCommand("Help", "The keys, and what you can type (F1)", self.action_help)
        yield SystemCommand("Light or dark", "Switch the theme (^t)", self.action_toggle_dark)
        yield SystemCommand("Theme", "Choose from all themes", self.action_change_theme)
        yield SystemCommand("Quit", "Leave at once (^q)", self.action_quit)

    async def on_mount(self) -> None:
        await self.push_screen(self._start, self._chat)
        self.call_after_refresh(self._load)

    async def on_event(self, event: events.Event) -> None:
        if self._pause and isinstance(event, events.Key) and not event.is_printable:
            self._pause.reset()
        await super().on_event(event)

    def action_toggle_dark(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name

    def action_help(self) -> None:
        if self.session:
            from crschat.dialogue.reports import phrases

            self.push_screen(HelpScreen(phrases(self.session.chat)))

    @work(thread=True)
    def _load(self) -> None:
        import crschat.tui.chat  # noqa: F401
        from crschat.dialogue.session import Opening

        try:
            opening = Opening(self._open_session())
        except (CrschatError, OSError, MemoryError) as error:
            self.call_from_thread(self.exit, error)
        else:
            # All that is loaded stays, so the collector need not pause a key press to visit it.
            gc.freeze()
            if self.is_running:
                self.call_from_thread(self.call_later, self._loaded, opening)

    @work(thread=True, exit_on_error=False)
    def _warm_up(self) -> None:
        assert self.session
        self.session.chat.warm_up()
        gc.freeze()

    def _loaded(self, opening: "Opening") -> None:
        self.session, self._opening = opening.session, opening
        self._resumed = self.session.chat.depth > 0
        if self._introduced or self._resumed:
            self._start.dismiss()
        else:
            self._start.open(opening)
        self._pause = self.set_timer(WARM_UP_AFTER, self._warm_up)

    def _chat(self, _: None) -> None:
        from crschat.tui.chat import ChatScreen

        assert self.session
        picks = [] if self._resumed else self._opening.picks
        notes = [self.session.greeting, "  ".join(picks)]
        self.push_screen(ChatScreen(self.session, [note for note in notes if note]))


def play_in_terminal(open_session: Callable[[], "Session"], introduced: bool) -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    app = ChatApp(open_session, introduced)
    if error := run_in_terminal(app):
        raise error
    if app.session:
        from crschat.dialogue.summary import as_text, summarise

        # The screen is gone, so leave the list where it can be scrolled back to.
        with app.session as session:
            if session.chat.next() is None:
                print(as_text(summarise(session.chat)))
    raise SystemExit(app.return_code)
