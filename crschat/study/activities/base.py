"""What the flow needs from each kind of study."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from crschat.study.pages import Page, Reply
from crschat.study.records import Load, Step
from crschat.study.store import Store


class Move(NamedTuple):
    facts: dict[str, Any]
    """Stored with the reply."""
    page: Page | None = None
    """The step's next page, or None when the step is over."""
    state: Any = None


class Activity(ABC):
    """It holds nothing about any participant, so one serves them all."""

    domains: Mapping[str, str] = {}
    """The study's own copy of each domain that `study.toml` names."""
    warnings: Sequence[str] = ()
    """For the researcher."""
    materials: Any = None
    """What a report needs besides the events, as JSON."""

    @abstractmethod
    def plan(self, store: Store, load: Load, random: Random) -> list[Step]:
        """A newcomer's share of the work; empty when none is left."""

    @abstractmethod
    def open(self, step: Step) -> Page:
        """The first page of a step."""

    def reply(self, step: Step, page: Page, state: Any, reply: Reply) -> Move:
        return Move({})

    @abstractmethod
    def samples(self) -> list[Step]:
        """Steps that between them show what participants would meet."""

    def improvise(self, step: Step, page: Page, left: int, random: Random) -> Reply | None:
        """One of the `left` replies that take a rehearsal further, if the step has more pages."""
        return None

    def begin(self) -> None:  # noqa: B027
        """Called when the first person joins."""


def counted(steps: list[Step]) -> list[Step]:
    """Number the steps, so that their pages can say "3 of 10"."""
    for number, step in enumerate(steps, 1):
        step.data["place"] = f"{number} of {len(steps)}"
    return steps
