"""The pages that come before, between and after the work."""

from crschat.study.config import Config
from crschat.study.pages import Field, Option, Page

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
