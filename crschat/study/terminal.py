"""A study on a lab terminal: a page drawn in Textual, and the app that shows one after another."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Input, RadioButton, RadioSet, Static, TextArea

from crschat.catalog.tables.cells import text_of
from crschat.errors import CrschatError
from crschat.study.pages import SUBMIT, Field, Option, Page, PageReply
from crschat.study.reception import Reception, Screen, Visitor, new_key

LINES_SHOWN = 4
CONTROLS = "Input, RadioSet, TextArea"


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


class MarkedRadioButton(RadioButton):
    """Textual marks the chosen option by colour alone."""

    BUTTON_INNER = " "

    def watch_value(self) -> None:
        self.BUTTON_INNER = "●" if self.value else " "
        super().watch_value()


class PageView(VerticalScroll, can_focus=False):
    @dataclass
    class Replied(Message):
        view: "PageView"
        reply: PageReply

    def __init__(self, page: Page, turn: int) -> None:
        super().__init__(classes=f"-{page.kind}")
        self.page, self.turn = page, turn

    def compose(self) -> ComposeResult:
        page = self.page
        yield _text(page.title, "title")
        for paragraph in page.paragraphs:
            yield _text(paragraph, "paragraph")
        for quote in page.quotes:
            yield _text(f"{quote.label}: {quote.text}", "quote")
        lines = page.transcript[-LINES_SHOWN:]
        if page.kind == "recommendation":  # a list leaves room for the assistant's last remark only
            lines = tuple(line for line in lines[-1:] if line.speaker == "agent")
        for line in lines:
            yield _text(f"{line.name}: {line.text}", f"line {line.speaker}")
        if page.prompt:
            yield _text(page.prompt, "prompt")
        if page.buttons:
            yield HorizontalGroup(*(_button(option, True) for option in page.buttons))
        for field in page.fields:
            yield from _field(field)
        yield Static(id="problem")
        send = [_button(Option(value=SUBMIT, label=page.submit), not page.buttons)]
        yield HorizontalGroup(*send * bool(page.submit), *(_button(o, False) for o in page.exits))
        if page.code:
            yield _text(f"Your completion code is {page.code}", "code")
        if page.link:
            yield _text(page.link, "paragraph")

    def complain(self, problem: str) -> None:
        shown = self.query_one("#problem", Static)
        shown.update(Content("\n".join(map(text_of, problem.splitlines()))))
        shown.display = True
        self.call_after_refresh(shown.scroll_visible, animate=False)

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self.send(event.button.name or "")

    @on(Input.Submitted)
    def _entered(self, event: Input.Submitted) -> None:
        fields = list(self.query(CONTROLS))
        if event.input is fields[-1]:
            self.send(SUBMIT)
        else:
            fields[fields.index(event.input) + 1].focus()

    def send(self, action: str) -> None:
        values = {entry.name or "": entry.value for entry in self.query(Input)}
        values |= {box.name or "": box.text for box in self.query(TextArea)}
        for choice in self.query(RadioSet):
            if choice.pressed_button:
                values[choice.name or ""] = choice.pressed_button.name or ""
        self.post_message(self.Replied(self, PageReply(action=action, values=values)))


def _text(text: str, classes: str) -> Static:
    return Static(Content(text_of(text)), classes=classes)


def _button(option: Option, primary: bool) -> Button:
    label = Content(text_of(option.label))
    return Button(label, "primary" if primary else "default", name=option.value, compact=True)


def _field(field: Field) -> Iterator[Widget]:
    yield _text(field.label + " (optional)" * (not field.required), "label")
    if field.multiline:
        yield TextArea(field.value, name=field.name, compact=True, highlight_cursor_line=False)
        return
    if not field.options:
        yield Input(field.value, field.hint, name=field.name, max_length=field.limit, compact=True)
        return
    labels = (
        Content.assemble(text_of(option.label), (f"  {text_of(option.hint)}".rstrip(), "dim"))
        for option in field.options
    )
    buttons = (
        MarkedRadioButton(label, name=option.value)
        for label, option in zip(labels, field.options, strict=True)
    )
    yield RadioSet(*buttons, name=field.name, compact=True)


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

    def _next(self, reply: PageReply) -> Screen:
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
