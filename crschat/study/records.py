"""What a study keeps about each participant."""

from collections import Counter
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from crschat.study.pages import Page, Reply

Status = Literal["active", "complete", "excluded"]
"""`excluded` is complete, with too many failed attention checks or after an unaccepted change."""


class Step(BaseModel):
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
    status: Status = "active"
    consented_at: float
    answered_at: float
    seated_at: float
    """When they last showed activity while holding a seat; 0 if they never had one."""
    shown_at: float
    plan: list[Step]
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


class Event(BaseModel):
    """One reply, with the page that it answered."""

    participant: str
    turn: int
    at: float
    seconds: float
    step: Step
    page: Page
    reply: Reply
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
