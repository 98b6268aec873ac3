"""A study on a lab terminal."""

import secrets
from typing import ClassVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from crschat.catalog.cells import text_of
from crschat.errors import CrschatError
from crschat.study.pages import SUBMIT, Field, Option, Page, Reply
from crschat.study.reception import Reception, Screen, Visitor, new_key
from crschat.study.widgets import CONTROLS, PageView

KEYS = "Tab: next   Arrows: move   Enter: choose   PgDn: scroll   or use the mouse"
QUESTION_KEYS = "Y: yes   N: no   S: skip   Tab: next   Enter: choose   or use the mouse"
BACK = Option(value="back", label="Back to the study")
LOCK = Page(
    kind="lock",
    title="For the researcher",
    fields=(Field(name="code", label="Exit code", hint="(exit_code in study.toml)"),),
    submit="Go on",
    exits=(BACK,),
)
MENU = Page(
    kind="menu",
    title="For the researcher",
    buttons=(Option(value="quit", label="Quit"), Option(value="next", label="Next participant")),
    exits=(BACK,),
)


class Lab(App[None]):
    """Quitting would leave a participant at the researcher's shell, so it takes a code."""

    CSS_PATH = "templates/terminal.tcss"
    ENABLE_COMMAND_PALETTE = False  # it can write screenshots to disk
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", show=False, priority=True),
        Binding("left", "focus_previous", show=False),
        Binding("right", "focus_next", show=False),
        Binding("y", "press('yes')", show=False),
        Binding("n", "press('no')", show=False),
        Binding("s", "press('skip')", show=False),
    ]

    def __init__(self, reception: Reception, visitor: Visitor, exit_code: str) -> None:
        super().__init__()
        self._reception, self._exit_code = reception, exit_code
        self.visitor = visitor
        self.view = PageView(LOCK, 0)

    def compose(self) -> ComposeResult:
        yield Static(Content(text_of(self._reception.study.title)), id="study")
        yield Static(id="keys")

    async def on_mount(self) -> None:
        await self._draw(self._reception.show(self.visitor))

    async def action_quit(self) -> None:
        if self._exit_code:
            await self._draw(Screen(LOCK))
        else:
            self.exit()

    def action_press(self, answer: str) -> None:
        if answer in (button.value for button in self.view.page.buttons):
            self.view.send(answer)

    @on(PageView.Replied)
    async def _replied(self, message: PageView.Replied) -> None:
        if message.view is not self.view:
            return  # a second press on a page that has gone
        if self.view.page == MENU and message.reply.action == "quit":
            return self.exit()
        try:
            screen = self._next(message.reply)
        except CrschatError as error:
            self.view.complain(str(error))
        else:
            await self._draw(screen)

    def _next(self, reply: Reply) -> Screen:
        if self.view.page not in (LOCK, MENU):
            if notice := self._reception.reply(self.visitor, self.view.turn, reply):
                return Screen(notice)
        elif reply.action == SUBMIT:
            if not secrets.compare_digest(reply.values["code"].encode(), self._exit_code.encode()):
                raise CrschatError("That is not the exit code.")
            return Screen(MENU)
        elif reply.action == "next":
            self.visitor = Visitor(new_key())
        return self._reception.show(self.visitor)

    async def _draw(self, screen: Screen) -> None:
        self.view = PageView(*screen)
        asks = screen.page.kind == "question"
        self.query_one("#keys", Static).update(QUESTION_KEYS if asks else KEYS)
        with self.batch_update():
            await self.query(PageView).remove()
            await self.mount(self.view)
        # Without scrolling, so that a long page is read from its top.
        for control in self.view.query(f"Button, {CONTROLS}")[:1]:
            control.focus(scroll_visible=False)
