"""What a study keeps about each participant, and how their IDs are kept out of it.

Crowd workers often paste their ID into what they type. Their pseudonym takes its place.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel

from crschat.study.pages import Page, PageReply

ParticipantStatus = Literal["active", "complete", "excluded"]
"""`excluded` is complete, with too many failed attention checks or after an unaccepted change."""


Record = TypeVar("Record", bound=BaseModel)
UNMISTAKABLE_LENGTH = 6
NEVER_TYPED = {"id", "participant", "recruit", "condition", "task", "unit", "ref", "refs", "items"}
"""Keys of a record that an ID such as "group1" must not be mistaken for."""


class PlanStep(BaseModel):
    """One part of a participant's plan. Nothing of it reaches the screen but through a page."""

    kind: str
    unit: str = ""
    """What the step takes from the design: a cell, a question to rate, a job."""
    condition: str = ""
    task: str = ""
    period: int = 0
    """Which of the participant's conversations it belongs to, from 1."""
    data: dict[str, Any] = {}


class Recruit(BaseModel):
    """Who someone is to the recruiting platform."""

    external_id: str = ""
    study_id: str = ""
    session_id: str = ""


class Participant(BaseModel):
    id: str
    """A random pseudonym."""
    recruit: Recruit
    status: ParticipantStatus = "active"
    consented_at: float
    answered_at: float
    seated_at: float
    """When they last showed activity while holding a seat; 0 if they never had one."""
    shown_at: float
    plan: list[PlanStep]
    position: int = 0
    state: Any = None
    """Of the current step, if it has several pages."""
    page: Page
    turn: int = 1
    """The number of the page on screen. The consent page is 0."""
    failed_checks: int = 0
    met_change: bool = False
    """They went on after a change to the study that the researcher had not accepted."""

    def standing(self, dropped_before: float) -> str:
        if self.status == "excluded" and self.met_change:
            return "changed"
        dropped = self.status == "active" and self.answered_at < dropped_before
        return "dropped" if dropped else self.status


class StudyEvent(BaseModel):
    """One reply, with the page that it answered."""

    participant: str
    turn: int
    at: float
    seconds: float
    step: PlanStep
    page: Page
    reply: PageReply
    facts: dict[str, Any] = {}
    """What the study knows about the page and the reply beyond what was on screen."""


class Load(NamedTuple):
    """How often each unit has been handed out."""

    finished: Counter[str]
    """To participants whose answers count."""
    working: Counter[str]
    """To participants who are still at it."""
    ever: Counter[str]
    dropped_before: float = 0
    """Whoever last answered before this time is no longer working."""

    def live(self, unit: str) -> int:
        return self.finished[unit] + self.working[unit]


def without_own_ids(reply: PageReply, person: Participant) -> PageReply:
    """Done as a reply comes in, so that no other participant is shown the ID."""
    return rewritten(reply, replacer(ids_of([person])))


def pseudonymous(
    people: list[Participant], events: Mapping[str, list[StudyEvent]]
) -> dict[str, list[StudyEvent]]:
    """Everyone's events without anyone's ID, whoever typed it and wherever it was shown again."""
    ids, texts = ids_of(people), {}
    typed: dict[str, str] = {}
    lengths = {len(each) for each in ids}
    for person in people:
        own = person.recruit.external_id
        # An ID that could be a word or a name counts only where its owner typed it whole.
        as_word = len(own) > 2 and not own.isdigit() and own.lower() not in ids
        word = re.compile(rf"(?<!\w){re.escape(own)}(?!\w)", re.IGNORECASE)
        for text in (text for event in events[person.id] for text in event.reply.values.values()):
            low = text.lower()
            parts = (low[at : at + n] for n in lengths for at in range(len(low) - n + 1))
            typed |= {part: ids[part] for part in parts if part in ids}
            if as_word and word.search(text):
                texts[text] = word.sub(person.id, text)
    if not typed and not texts:
        return dict(events)
    replace = replacer(typed)
    quoted = replacer({text.lower(): clean for text, clean in texts.items() if " " in text})

    def clean(text: str) -> str:
        return replace(texts.get(text) or quoted(text))

    return {who: [rewritten(event, clean) for event in own] for who, own in events.items()}


def ids_of(people: Iterable[Participant]) -> dict[str, str]:
    """The pseudonym for each ID that could not be a word, in lower case."""
    return {
        each.lower(): person.id
        for person in people
        for each in (person.recruit.session_id, person.recruit.external_id)
        if len(each) >= UNMISTAKABLE_LENGTH and not each.replace("-", "").isalpha()
    }


def replacer(new: Mapping[str, str]) -> Callable[[str], str]:
    """Replace each key, which is in lower case, in whatever case it is written."""
    if not new:
        return str
    longest_first = sorted(new, key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)
    return lambda text: pattern.sub(lambda found: new.get(found[0].lower(), found[0]), text)


def rewritten(record: Record, change: Callable[[str], str]) -> Record:
    """A copy with every text changed that someone may have typed."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {k: each if k in NEVER_TYPED else changed(each) for k, each in value.items()}
        if isinstance(value, list | tuple):
            return [changed(each) for each in value]
        return change(value) if isinstance(value, str) else value

    return record.model_validate(changed(record.model_dump()))
