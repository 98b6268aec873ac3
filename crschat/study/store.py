"""What a study keeps, and the SQLite file that holds it. Several processes may use it at once."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from crschat.catalog.tables.cells import text_of
from crschat.errors import CrschatError
from crschat.files import file_size
from crschat.study.pages import Page, PageReply

FORMAT = 2
"""Version 1 has the same tables. Its records lack some fields, which all have defaults."""
APPLICATION_ID = int.from_bytes(b"crsc")
BUSY_SECONDS = 10
_LIVE = "(status = 'complete' OR status = 'active' AND answered_at >= ?)"
_DAMAGE = (sqlite3.DatabaseError, ValidationError, json.JSONDecodeError, RecursionError)

SCHEMA = (
    "CREATE TABLE setup (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE participants (
        id TEXT PRIMARY KEY,
        external_id TEXT UNIQUE,
        key_hash TEXT UNIQUE,
        status TEXT NOT NULL,
        consented_at REAL NOT NULL,
        answered_at REAL NOT NULL,
        seated_at REAL NOT NULL,
        record TEXT NOT NULL)""",
    "CREATE INDEX seats ON participants (status, seated_at)",
    "CREATE INDEX arrivals ON participants (consented_at)",
    """CREATE TABLE claims (
        participant TEXT NOT NULL REFERENCES participants ON DELETE CASCADE,
        unit TEXT NOT NULL,
        PRIMARY KEY (participant, unit)) WITHOUT ROWID""",
    """CREATE TABLE events (
        participant TEXT NOT NULL REFERENCES participants ON DELETE CASCADE,
        turn INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (participant, turn))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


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
    status: Literal["active", "complete", "excluded"] = "active"
    """`excluded` is complete, with too many failed checks or after an unaccepted change."""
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


def database(folder: Path, pilot: bool = False) -> Path:
    return folder / ("pilot.sqlite" if pilot else "study.sqlite")


class StorageError(CrschatError):
    pass


class StudyStore:
    def __init__(self, path: Path | None) -> None:
        """Open or create the file; with no path, keep everything in memory."""
        self.path = path
        with self._explaining(), ExitStack() as on_failure:
            if path:
                _make_sure_of(path)
            self._db = sqlite3.connect(
                path or ":memory:", timeout=BUSY_SECONDS, isolation_level=None
            )
            on_failure.callback(self.close)
            for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
                self._db.execute(f"PRAGMA {pragma}")
            with self.transaction():
                self._check_format()
                self._check_pages()
            self._db.execute("PRAGMA journal_mode = WAL")
            on_failure.pop_all()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing, and on disk when the block ends. Every other method needs one."""
        with self._explaining():
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with self._db:
                yield

    def setup(self, key: str) -> Any:
        row = self._db.execute("SELECT value FROM setup WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def record_setup(self, **values: Any) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        self._db.executemany("REPLACE INTO setup VALUES (?, ?)", rows)
        self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def add(self, person: Participant, key_hash: str) -> None:
        external_id = person.recruit.external_id.casefold() or None
        self._db.execute(
            "INSERT INTO participants"
            " (id, external_id, key_hash, consented_at, status, answered_at, seated_at, record)"
            " VALUES (?, ?, ?, ?, '', 0, 0, '')",
            (person.id, external_id, key_hash, person.consented_at),
        )
        self.replan(person)

    def replan(self, person: Participant) -> None:
        """Update someone whose plan has changed."""
        units = {step.unit for step in person.plan if step.unit}
        self._db.execute("DELETE FROM claims WHERE participant = ?", (person.id,))
        self._db.executemany("INSERT INTO claims VALUES (?, ?)", [(person.id, u) for u in units])
        self.update(person)

    def update(self, person: Participant) -> None:
        self._db.execute(
            "UPDATE participants SET status = ?, answered_at = ?, seated_at = ?, record = ?"
            " WHERE id = ?",
            (person.status, person.answered_at, person.seated_at, _json(person), person.id),
        )

    def log(self, event: StudyEvent) -> None:
        row = (event.participant, event.turn, _json(event))
        self._db.execute("INSERT INTO events VALUES (?, ?, ?)", row)

    def rewrite(self, event: StudyEvent) -> None:
        row = (_json(event), event.participant, event.turn)
        self._db.execute("UPDATE events SET record = ? WHERE participant = ? AND turn = ?", row)

    def by_key(self, key_hash: str) -> Participant | None:
        return next(self._participants("WHERE key_hash = ?", key_hash), None)

    def by_external_id(self, external_id: str) -> Participant | None:
        return next(self._participants("WHERE external_id = ?", external_id.casefold()), None)

    def by_any_id(self, name: str) -> Participant | None:
        name = text_of(name).casefold()
        return self.by_external_id(name) or next(self._participants("WHERE id = ?", name), None)

    def participants(self) -> list[Participant]:
        return list(self._participants("ORDER BY consented_at, id"))

    def holders(self, units: Iterable[str], dropped_before: float) -> list[Participant]:
        """Those who have done any of these units, or are still expected to."""
        claimed = "SELECT participant FROM claims WHERE unit IN (SELECT value FROM json_each(?))"
        clause = f"WHERE id IN ({claimed}) AND {_LIVE}"
        return list(self._participants(clause, json.dumps([*units]), dropped_before))

    def mentioning(self, texts: Iterable[str]) -> list[Participant]:
        """Those whose records hold any of these plain, lower-case texts, in any letter case."""
        holds = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(lower(record), value))"
        clause = f"WHERE {holds} OR id IN (SELECT participant FROM events WHERE {holds})"
        sought = json.dumps([*texts])
        return list(self._participants(clause, sought, sought))

    def live(self, dropped_before: float) -> int:
        return self._number(f"SELECT count(*) FROM participants WHERE {_LIVE}", dropped_before)

    def unfinished(self) -> int:
        return self._number("SELECT count(*) FROM participants WHERE status = 'active'")

    def completers(self) -> list[str]:
        query = "SELECT id FROM participants WHERE status = 'complete' ORDER BY answered_at, id"
        return [pseudonym for (pseudonym,) in self._db.execute(query)]

    def events(self, pseudonym: str) -> list[StudyEvent]:
        query = "SELECT record FROM events WHERE participant = ? ORDER BY turn"
        return [
            StudyEvent.model_validate_json(row) for (row,) in self._db.execute(query, (pseudonym,))
        ]

    def rekey(self, person: Participant, key_hash: str) -> None:
        self._db.execute("UPDATE participants SET key_hash = ? WHERE id = ?", (key_hash, person.id))

    def sharing_session(self, session_id: str) -> int:
        where = "json_extract(record, '$.recruit.session_id') = ?"
        return self._number(f"SELECT count(*) FROM participants WHERE {where}", session_id)

    def seated(self, since: float) -> int:
        where = "status = 'active' AND seated_at > ?"
        return self._number(f"SELECT count(*) FROM participants WHERE {where}", since)

    def enrolled(self, since: float = -1) -> int:
        return self._number("SELECT count(*) FROM participants WHERE consented_at > ?", since)

    def load(self, dropped_before: float) -> Load:
        load = Load(Counter(), Counter(), Counter(), dropped_before)
        rows = self._db.execute(
            "SELECT unit, sum(status = 'complete'), sum(status = 'active' AND answered_at >= ?),"
            " count(*) FROM claims JOIN participants ON id = participant GROUP BY unit",
            (dropped_before,),
        )
        for unit, finished, working, ever in rows:
            load.finished[unit], load.working[unit], load.ever[unit] = finished, working, ever
        return load

    def delete(self, person: Participant) -> None:
        self._db.execute("DELETE FROM participants WHERE id = ?", (person.id,))

    def scrub(self) -> None:
        """Leave no deleted byte in the file or its log. Call it outside a transaction."""
        with self._explaining():
            self._db.execute("VACUUM")
            if self._number("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise StorageError(
                    f"Another program is reading {self.path}, so its log may still hold erased "
                    "data. Close that program and run this again."
                )

    def copy_to(self, path: Path) -> None:
        """Raises OSError."""
        path.touch(mode=0o600)
        path.write_bytes(self._db.serialize())

    def _participants(self, clause: str, *values: object) -> Iterator[Participant]:
        rows = self._db.execute(f"SELECT record FROM participants {clause}", values).fetchall()
        return (Participant.model_validate_json(record) for (record,) in rows)

    def _number(self, query: str, *values: object) -> int:
        return int(self._db.execute(query, values).fetchone()[0])

    def _check_format(self) -> None:
        if not self._number("SELECT count(*) FROM sqlite_master"):
            for statement in SCHEMA:
                self._db.execute(statement)
        if self._number("PRAGMA application_id") != APPLICATION_ID:
            raise StorageError(f"{self.path} is not a crschat study; move it out of the way.")
        if self._number("PRAGMA user_version") > FORMAT:
            raise StorageError(f"{self.path} was written by a newer crschat; upgrade to read it.")

    def _check_pages(self) -> None:
        """Or damage would show only when some participant's answer is written into it."""
        if self._db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            hint = " Is the disk full?" if cause == "disk I/O error" else ""
            raise StorageError(f"Cannot use {self.path}: {cause}.{hint}") from error
        except _DAMAGE as error:
            raise StorageError(f"{self.path} is damaged; restore it from a backup.") from error


def _make_sure_of(path: Path) -> None:
    if not path.exists():
        path.touch(mode=0o600)
    # SQLite would take an emptied file for a new one, and delete the answers in its log.
    log = path.with_name(f"{path.name}-wal")
    if not file_size(path) and log.exists() and file_size(log):
        raise sqlite3.DatabaseError


def _json(record: Participant | StudyEvent) -> str:
    return record.model_dump_json(exclude_defaults=True)
