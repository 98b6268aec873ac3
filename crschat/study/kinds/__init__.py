"""What the rest of a study needs from each kind of study, and what it gives them to work with.

A kind is a module of this package that defines `KIND`. `rating` is the simplest.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from crschat.catalog.tables import open_table
from crschat.catalog.tables.cells import as_typed, text_of
from crschat.catalog.tables.roles import Columns
from crschat.errors import CrschatError
from crschat.reporting import Section
from crschat.reporting.statistics import Finding
from crschat.storage import expanded
from crschat.study.config import CONFIG, Config
from crschat.study.pages import MAX_TEXT, SUBMIT, Field, Page, PageReply
from crschat.study.store import Load, Participant, PlanStep, StudyEvent, StudyStore

MAX_ROWS = 50_000
ERASED = "(erased)"
"""Stands for what someone wrote who has been forgotten."""

INATTENTIVE, EXPERTS = 0.05, 0.5
# Standard deviations, in scale points.
PERSON_SD, OCCASION_SD, ANSWER_SD = 0.5, 0.5, 0.6

TidyRow = dict[str, Any]


@dataclass(frozen=True)
class Kind:
    activity: type["Activity"]
    """What participants do."""
    actor: type["Actor"]
    """How the pilot's simulated participants do it."""
    tables: Sequence[Callable[["Data"], Iterable[TidyRow]]]
    """Each is exported under its function's name. The main one comes first."""
    analyse: Callable[["Data"], tuple[list[Section], list[Finding] | None]]
    """Its part of the report, and its findings; None for a kind that compares nothing."""
    jobs: Mapping[str, str]
    """What to call each kind of step when saying what an erasure leaves to be done again."""
    work_left: Callable[[Config, StudyStore], Counter[str]] | None = None
    """The steps still needed, if one person's work builds on another's."""
    dialogues: Callable[["Data"], Iterable[TidyRow]] | None = None
    """For the export in DialogueKit's layout."""
    materials: str = "the materials"
    """What to call them when they have changed."""
    sample: str = ""
    """A file of `starters` that `study init` copies."""
    blanks: Callable[[str], dict[str, str]] | None = None
    """From the name of a domain, the values of the `$names` in the starter."""


def kind_named(name: str) -> Kind:
    """Imported on demand, so that a study loads only what its own kind needs."""
    kind: Kind = import_module(f"{__name__}.{name}").KIND
    return kind


class Transition(NamedTuple):
    facts: dict[str, Any]
    """Stored with the reply."""
    page: Page | None = None
    """The step's next page, or None when the step is over."""
    state: Any = None


class Activity(ABC):
    """It holds nothing about any participant, so one serves them all."""

    config: Config
    domains: Mapping[str, str] = {}
    """The study's own copy of each domain that `study.toml` names."""
    warnings: Sequence[str] = ()
    """For the researcher."""
    materials: Any = None
    """What a report needs besides the events, as JSON."""

    @abstractmethod
    def __init__(self, config: Config, folder: Path, keep: bool) -> None:
        """Read the materials. With `keep`, the study is for real, and may copy its `domains`."""

    @abstractmethod
    def plan(self, store: StudyStore, load: Load, random: Random) -> list[PlanStep]:
        """A newcomer's share of the work; empty when none is left."""

    @abstractmethod
    def open(self, step: PlanStep) -> Page:
        """The first page of a step."""

    def reply(self, step: PlanStep, page: Page, state: Any, reply: PageReply) -> Transition:
        return Transition({})

    @abstractmethod
    def samples(self) -> list[PlanStep]:
        """Steps that between them show what participants would meet."""

    def improvise(self, step: PlanStep, page: Page, left: int, random: Random) -> PageReply | None:
        """One of the `left` replies that take a rehearsal further, if the step has more pages."""
        return None

    def warm_up(self) -> None:  # noqa: B027
        """Load now what a real participant's reply would otherwise wait for."""

    def begin(self) -> None:  # noqa: B027
        """Called when the first person joins."""


class Actor:
    """One simulated participant. Unlike a real one, it is told its condition."""

    def __init__(self, activity: Activity, random: Random, effect: float, seed: int) -> None:
        self.activity, self.config = activity, activity.config
        self.random, self.effect, self.seed = random, effect, seed
        self.attentive = random.random() >= INATTENTIVE
        self.leniency = random.gauss(0.3, PERSON_SD)
        self.expert = random.random() < EXPERTS
        self.slowness = random.lognormvariate(0, 0.3)

    def reply(self, step: PlanStep, person: Participant) -> PageReply:
        """The reply to a page of the activity."""
        return self.rate(person.page, self.leniency)

    def rate(self, page: Page, lean: float) -> PageReply:
        return PageReply(action=SUBMIT, values={f.name: self.scale(f, lean) for f in page.fields})

    def scale(self, field: Field, lean: float) -> str:
        """An option that lies about `lean` steps above the middle one."""
        steps = len(field.options)
        place = round((steps + 1) / 2 + self.random.gauss(lean, ANSWER_SD))
        return str(min(steps, max(1, place)))

    def favour(self, conditions: set[str]) -> float:
        """The planted effect, if these are the first condition alone."""
        favoured = conditions and conditions == {self.config.conditions[0].name}
        return self.effect if favoured else 0


@dataclass(frozen=True)
class Data:
    """A snapshot of a study, from which its report and its exports both start."""

    config: Config
    materials: Any
    fingerprints: dict[str, str]
    simulated: dict[str, float] | None
    """How a pilot was run; None for real people."""
    participants: list[Participant]
    events: dict[str, list[StudyEvent]]
    now: float
    changes: list[dict[str, Any]]
    """When the researcher accepted a change in what participants see, and what it was."""

    def wave(self, person: Participant) -> str:
        """It is 1 before the first change, 2 after it, and "1 to 2" for someone who met both."""
        times = (person.consented_at, person.answered_at)
        waves = (1 + sum(change["at"] < time for change in self.changes) for time in times)
        return " to ".join(map(str, dict.fromkeys(waves)))

    def standing(self, person: Participant) -> str:
        if person.status == "excluded" and person.met_change:
            return "changed"
        silent = person.answered_at < self.now - 60 * self.config.participants.dropout_minutes
        return "dropped" if person.status == "active" and silent else person.status

    @cached_property
    def analysed(self) -> list[Participant]:
        """Those who finished and passed the attention checks, in order of finishing."""
        complete = (person for person in self.participants if person.status == "complete")
        return sorted(complete, key=lambda person: (person.answered_at, person.id))

    def counted_events(self) -> Iterator[StudyEvent]:
        return (event for person in self.analysed for event in self.events[person.id])

    def who(self, person: Participant) -> TidyRow:
        who = {"participant": person.id, "status": self.standing(person)}
        who |= {"wave": self.wave(person)} if self.changes else {}
        return who | ({"simulated": True} if self.simulated else {})

    def each_event(self, kind: str | None = None) -> Iterator[tuple[TidyRow, StudyEvent]]:
        """Events, each with the columns that say whose it is and where in the design it lies."""
        for person in self.participants:
            who = self.who(person)
            for event in self.events[person.id]:
                if kind in (None, (step := event.step).kind):
                    where = {"condition": step.condition, "task": step.task}
                    yield {**who, **where, "period": step.period or None}, event


def questionnaires(data: Data) -> Iterator[TidyRow]:
    """One row for each item. `value` is the number of the option, flipped if it is reversed."""
    for who, event in data.each_event("questionnaire"):
        asked = data.config.questionnaire(event.step.data["name"])
        labels = event.page.labels(event.reply)
        for name, item in asked.by_field.items():
            value = int(event.reply.values[name]) if item.scored_as and name in labels else None
            yield {
                **who,
                "questionnaire": asked.name,
                "item": item.name,
                "answer": labels.get(name),
                "score": item.scored_as,
                "value": len(item.options) + 1 - value if value and item.reverse else value,
            }


def complete(rows: Iterable[TidyRow]) -> list[TidyRow]:
    """The rows of those who are analysed."""
    return [row for row in rows if row["status"] == "complete"]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def counted(steps: list[PlanStep]) -> list[PlanStep]:
    """Number the steps, so that their pages can say "3 of 10"."""
    for number, step in enumerate(steps, 1):
        step.data["place"] = f"{number} of {len(steps)}"
    return steps


def read_rows(folder: Path, name: str, key: str, columns: Columns) -> list[dict[str, str]]:
    """Distinct rows as text. A broken line is refused: it would silently leave the study."""
    path = folder / expanded(name)
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    try:
        with open_table(path, columns) as table:
            for line, record in table:
                row = {role: as_typed(text_of(cell)) for role, cell in record.items()}
                rows[tuple(row.values())] = row
                if any(len(text) > MAX_TEXT for text in row.values()):
                    table.broken.add(line, f"a cell has over {MAX_TEXT} characters")
                if len(rows) > MAX_ROWS:
                    raise CrschatError(f"{path} has over {MAX_ROWS:,} rows: use a sample.")
            if table.broken.count:
                raise CrschatError(f"Mend or remove these lines of {path}: {table.broken}.")
    except CrschatError as error:
        raise CrschatError(f"{folder / CONFIG}: {key}: {error}") from error
    return list(rows.values())
