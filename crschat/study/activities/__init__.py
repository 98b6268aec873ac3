"""What participants do: what the flow needs from each kind of study, and their materials."""

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from crschat.catalog.tables import open_table
from crschat.catalog.tables.cells import text_of
from crschat.catalog.tables.roles import Columns
from crschat.errors import CrschatError
from crschat.questions.training.rows import as_typed
from crschat.storage import expanded
from crschat.study.config import CONFIG
from crschat.study.pages import MAX_TEXT, Page, PageReply
from crschat.study.records import Load, PlanStep
from crschat.study.store import StudyStore

MAX_ROWS = 50_000


class Transition(NamedTuple):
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

    def begin(self) -> None:  # noqa: B027
        """Called when the first person joins."""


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


def spelling(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def unify_spelling(rows: list[dict[str, str]], column: str) -> None:
    """Give "NSQG", "nsqg" and "nsqg." the commonest of their spellings."""
    usual: dict[str, str] = {}
    for text, _ in Counter(row[column] for row in rows).most_common():
        usual.setdefault(spelling(text), text)
    for row in rows:
        row[column] = usual[spelling(row[column])]
