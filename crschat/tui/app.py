"""The Textual app, its themes and its help. It draws its first screen before any slow import."""

import gc
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar

from textual import work
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Grid, VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.theme import Theme
from textual.widgets import Static

from crschat.errors import CrschatError
from crschat.language.text import printable
from crschat.tui.start import StartScreen
from crschat.tui.terminal import guarded_terminal
from crschat.tui.widgets import TALL, WIDE, plain

if TYPE_CHECKING:
    from crschat.dialogue.session import Opening, Session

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


WARM_UP_AFTER = 0.3
"""Seconds from the domain's loading, so that the first question is drawn first."""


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

    def action_toggle_dark(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name

    def action_help(self) -> None:
        if self.session:
            self.push_screen(HelpScreen(self.session.phrases()))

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

    def _loaded(self, opening: "Opening") -> None:
        self.session, self._opening = opening.session, opening
        self._resumed = self.session.chat.depth > 0
        if self._introduced or self._resumed:
            self._start.dismiss()
        else:
            self._start.open(opening)
        self.set_timer(WARM_UP_AFTER, self._warm_up)

    def _chat(self, _: None) -> None:
        from crschat.tui.chat import ChatScreen

        assert self.session
        picks = [] if self._resumed else self._opening.picks
        notes = [self.session.greeting, "  ".join(picks)]
        self.push_screen(ChatScreen(self.session, [note for note in notes if note]))


def play_in_terminal(open_session: Callable[[], "Session"], introduced: bool) -> None:
    app = ChatApp(open_session, introduced)
    with guarded_terminal():
        if error := app.run():
            raise error
    if app.session:
        from crschat.dialogue.summary import as_text, summarise

        # The screen is gone, so leave the list where it can be scrolled back to.
        with app.session as session:
            if session.chat.next() is None:
                print(*map(printable, as_text(summarise(session.chat)).split("\n")), sep="\n")
    raise SystemExit(app.return_code)
