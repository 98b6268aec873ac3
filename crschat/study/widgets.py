"""A page, drawn in the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass

from textual import on
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Input, RadioButton, RadioSet, Static, TextArea

from crschat.catalog.cells import text_of
from crschat.study.pages import SUBMIT, Field, Option, Page, Reply

LINES_SHOWN = 4
CONTROLS = "Input, RadioSet, TextArea"


class Choice(RadioButton):
    """Textual marks the chosen option by colour alone."""

    BUTTON_INNER = " "

    def watch_value(self) -> None:
        self.BUTTON_INNER = "●" if self.value else " "
        super().watch_value()


class PageView(VerticalScroll, can_focus=False):
    @dataclass
    class Replied(Message):
        view: "PageView"
        reply: Reply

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
        self.post_message(self.Replied(self, Reply(action=action, values=values)))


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
        Choice(label, name=option.value)
        for label, option in zip(labels, field.options, strict=True)
    )
    yield RadioSet(*buttons, name=field.name, compact=True)
