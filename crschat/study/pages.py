"""What is on a participant's screen and what it accepts. Terminal and browser both draw these."""

import re
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict

from crschat.catalog.tables.cells import text_of
from crschat.errors import CrschatError
from crschat.study.config import Config

SUBMIT = "submit"
MAX_TEXT = 2000


class InvalidReply(CrschatError):
    """The participant is told why, and stays on the page."""

    def __init__(self, message: str, fields: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.fields = fields or {}
        """What is wrong with each field at fault, by its name."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Option(Part):
    value: str
    label: str
    hint: str = ""


class Field(Part):
    """One choice among `options`, or text where there are none."""

    name: str
    label: str
    options: tuple[Option, ...] = ()
    scale: bool = False
    """The options are ordered, and drawn in a row where there is room."""
    required: bool = True
    limit: int = MAX_TEXT
    hint: str = ""
    multiline: bool = False
    value: str = ""
    """What the field holds when the page opens."""


class PageQuote(Part):
    label: str
    text: str


class Line(Part):
    speaker: Literal["agent", "user"]
    text: str

    @property
    def name(self) -> str:
        return "You" if self.speaker == "user" else "Assistant"


class PageReply(Part):
    action: str
    """`SUBMIT`, or the value of the button that was pressed."""
    values: dict[str, str] = {}


class Page(Part):
    """The parts are listed in the order in which they are drawn."""

    kind: str
    title: str
    text: str = ""
    """Paragraphs, parted by empty lines."""
    quotes: tuple[PageQuote, ...] = ()
    transcript: tuple[Line, ...] = ()
    prompt: str = ""
    buttons: tuple[Option, ...] = ()
    """Answers that take one press. Text that was typed beside them is sent along."""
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

    def accept(self, reply: PageReply) -> PageReply:
        """The reply as it is stored: only what this page asked for, and all that was typed."""
        sent = reply.action == SUBMIT and bool(self.submit)
        if not sent and reply.action not in (each.value for each in (*self.buttons, *self.exits)):
            raise InvalidReply("Please use one of the buttons on this page.")
        leaving = next((each for each in self.exits if each.value == reply.action), None)
        values, problems = {}, {}
        for field in self.fields:
            if not sent and field.options:
                continue
            text = values[field.name] = _tidied(field, reply.values.get(field.name, ""))
            if text and leaving:
                problems[field.name] = f"Clear this box before “{leaving.label}”, or send it"
            elif problem := _problem(field, text, sent):
                problems[field.name] = problem
        if problems:
            lines = (f"{problems[f.name]}: {f.label}" for f in self.fields if f.name in problems)
            raise InvalidReply("\n".join(lines), problems)
        return PageReply(action=reply.action, values={name: v for name, v in values.items() if v})

    def said(self, reply: PageReply) -> str:
        """A reply in the words that were on screen."""
        pressed = (b.label for b in (*self.buttons, *self.exits) if b.value == reply.action)
        return "; ".join((*pressed, *self.labels(reply).values())) or self.submit

    @property
    def recommended(self) -> list[str]:
        """The names on a list of recommendations."""
        shown = self.fields[0].options if self.kind == "recommendation" else ()
        return [option.label for option in shown]

    def labels(self, reply: PageReply) -> dict[str, str]:
        """The answer to each field as it read on screen."""
        return {
            field.name: next((o.label for o in field.options if o.value == value), value)
            for field in self.fields
            if (value := reply.values.get(field.name))
        }


def numbered(labels: list[str]) -> tuple[Option, ...]:
    return tuple(Option(value=str(n), label=label) for n, label in enumerate(labels, 1))


def _tidied(field: Field, text: str) -> str:
    if field.multiline:
        return "\n".join(map(text_of, text.splitlines())).strip()
    return text_of(text)


def _problem(field: Field, text: str, sent: bool) -> str:
    if len(text) > field.limit:
        return f"Please keep this under {field.limit} characters"
    if text and field.options and text not in (option.value for option in field.options):
        return "Please choose one of the options"
    return "Please answer" if sent and field.required and not text else ""


# The pages that come before, between and after the work.

DECLINE = Option(value="decline", label="I do not agree")
WITHDRAW = Option(value="withdraw", label="Withdraw and erase my answers")
STAY = Option(value="stay", label="Stay in the study")
RETURN = (
    "If you came from Prolific, please go back there and return your submission, so that it does "
    "not time out. You need no completion code for that."
)
ID_FIELD = Field(
    name="id", label="Your participant ID", hint="As given by whoever invited you.", limit=200
)


def consent(config: Config, ask_id: bool) -> Page:
    return Page(
        kind="consent",
        title="Before you begin",
        text=config.consent.text,
        fields=(ID_FIELD,) * ask_id,
        submit="I agree to take part",
        exits=(DECLINE,),
    )


def completion(config: Config) -> Page:
    done = config.completion
    return Page(kind="done", title="Finished", text=done.text, code=done.code, link=done.url or "")


def with_way_back(page: Page, config: Config) -> Page:
    """Tell someone who leaves without a code what to do about their submission."""
    link = config.completion.return_url or ""
    return page.model_copy(update={"text": f"{page.text}\n\n{RETURN}", "link": link})


DECLINED = Page(kind="declined", title="Thank you", text="Nothing about you has been stored.")
SECOND_THOUGHTS = Page(
    kind="withdraw",
    title="Do you want to withdraw?",
    text="You pressed “I do not agree”, but you had already agreed in this browser, perhaps in "
    "another tab. If you withdraw, your ID and all your answers are erased for good.",
    exits=(STAY, WITHDRAW),
)
WITHDRAWN = Page(
    kind="declined", title="You have withdrawn", text="Your ID and your answers have been erased."
)
JOB_WITHDRAWN = Page(
    kind="withdrawn",
    title="This question has been withdrawn",
    text="Its writer has left the study, so you need not work on it. You will still get your "
    "completion code.",
    submit="Continue",
)
WAITING = Page(
    kind="waiting",
    title="Please wait",
    text="The study is busy at the moment. Keep this page open: it will go on by itself as soon as "
    "a place is free. Anything you have answered is saved.",
)
NO_WORK = Page(
    kind="closed",
    title="No places are open",
    text="This study needs nobody at the moment. Nothing about you has been stored.",
)
TAKEN = Page(
    kind="refused",
    title="This ID has already been used",
    text="Each person can take part once. To go on where you stopped, open your link in the "
    "browser in which you began, or ask the researcher.",
)
OTHER_PERSON = Page(
    kind="refused",
    title="This browser has already been used",
    text="Someone has begun this study in this browser under another ID. Each person can take part "
    "once, in their own browser.",
)
BAD_LINK = Page(
    kind="refused",
    title="This link is damaged",
    text="Its participant, study or session ID is not a valid one. Open the link again from the "
    "site that invited you.",
)
NO_COOKIES = Page(
    kind="refused",
    title="Please allow cookies",
    text="This study keeps your place with one cookie. Allow it, then open your link again.",
)
TROUBLE = Page(
    kind="trouble",
    title="That could not be saved",
    text="Your earlier answers are safe. Please try again in a moment, and tell the researcher if "
    "this goes on.",
)
