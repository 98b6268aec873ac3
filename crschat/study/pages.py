"""What is on a participant's screen and what it accepts. Terminal and browser both draw these."""

import re
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict

from crschat.catalog.cells import text_of
from crschat.errors import CrschatError

SUBMIT = "submit"
MAX_TEXT = 2000


class InvalidReply(CrschatError):
    """The participant is told why, and stays on the page."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Option(Part):
    value: str
    label: str
    hint: str = ""


class Field(Part):
    """One choice among `options`, or a line of text where there are none."""

    name: str
    label: str
    options: tuple[Option, ...] = ()
    scale: bool = False
    """The options are ordered, and drawn in a row where there is room."""
    required: bool = True
    limit: int = MAX_TEXT
    hint: str = ""


class Quote(Part):
    label: str
    text: str


class Line(Part):
    speaker: Literal["agent", "user"]
    text: str

    @property
    def name(self) -> str:
        return "You" if self.speaker == "user" else "Assistant"


class Reply(Part):
    action: str
    """`SUBMIT`, or the value of the button that was pressed."""
    values: dict[str, str] = {}


class Page(Part):
    """The parts are listed in the order in which they are drawn."""

    kind: str
    title: str
    text: str = ""
    """Paragraphs, parted by empty lines."""
    quotes: tuple[Quote, ...] = ()
    transcript: tuple[Line, ...] = ()
    prompt: str = ""
    buttons: tuple[Option, ...] = ()
    """Answers that take one press."""
    fields: tuple[Field, ...] = ()
    submit: str = ""
    """The label of the button that sends the fields."""
    exits: tuple[Option, ...] = ()
    """Ways on without filling in the fields."""
    code: str = ""
    link: str = ""

    @property
    def paragraphs(self) -> list[str]:
        """Lines are joined as in Markdown, but one that starts a list item stays on its own."""
        blocks = re.split(r"\n\s*\n|\n\s*(?=[-*•] |\d+\. )", self.text)
        return [" ".join(block.split()) for block in blocks if block.strip()]

    def accept(self, reply: Reply) -> Reply:
        """The reply as it is stored: only what this page asked for."""
        if reply.action in (button.value for button in (*self.buttons, *self.exits)):
            return Reply(action=reply.action)
        if reply.action != SUBMIT or not self.submit:
            raise InvalidReply("Please use one of the buttons on this page.")
        values = {field.name: _accept(field, reply.values) for field in self.fields}
        return Reply(action=SUBMIT, values={name: text for name, text in values.items() if text})

    def said(self, reply: Reply) -> str:
        """A reply in the words that were on screen."""
        for button in (*self.buttons, *self.exits):
            if button.value == reply.action:
                return button.label
        return "; ".join(self.labels(reply).values()) or self.submit

    def labels(self, reply: Reply) -> dict[str, str]:
        """The answer to each field as it read on screen."""
        return {
            field.name: next((o.label for o in field.options if o.value == value), value)
            for field in self.fields
            if (value := reply.values.get(field.name))
        }


def numbered(labels: list[str]) -> tuple[Option, ...]:
    return tuple(Option(value=str(n), label=label) for n, label in enumerate(labels, 1))


def _accept(field: Field, values: Mapping[str, str]) -> str:
    text = values.get(field.name, "")
    if len(text) > field.limit:
        raise InvalidReply(f"Please keep this under {field.limit} characters: {field.label}")
    text = text_of(text)
    if text and field.options and text not in (option.value for option in field.options):
        raise InvalidReply(f"Please choose one of the options: {field.label}")
    if field.required and not text:
        raise InvalidReply(f"Please answer: {field.label}")
    return text
