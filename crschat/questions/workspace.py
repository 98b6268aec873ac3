"""The file beside a bank that holds its source sentences, and lets a build resume."""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crschat import locations
from crschat.errors import MALFORMED, CrschatError
from crschat.files import check_writable, replacing
from crschat.questions.generators import Generator
from crschat.questions.subjects import Subject

FORMAT = 2
_NOT_ITS_FAULT = (
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_CANTOPEN",
    "SQLITE_READONLY",
    "SQLITE_PERM",
)

_SCHEMA = f"""
BEGIN;
-- A version of a file, read with certain settings. `judged`: it has been part of a build's result.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, path TEXT, signature TEXT, model TEXT, generator TEXT,
    reviews INTEGER DEFAULT 0, joined INTEGER DEFAULT 0, finished INTEGER DEFAULT 0,
    judged INTEGER DEFAULT 0, notes TEXT, lowest_rating REAL, highest_rating REAL,
    good_rating REAL, UNIQUE (path, signature)
);
CREATE TABLE candidates (
    id INTEGER PRIMARY KEY, source INTEGER REFERENCES sources ON DELETE CASCADE, line INTEGER,
    review TEXT, hash TEXT, sentence TEXT, excerpt TEXT, context TEXT, category TEXT,
    subject TEXT, rating REAL, negated INTEGER
);
CREATE INDEX candidates_by_hash ON candidates (hash);
-- What a generator wrote; a null question is N/A. It outlives a changed source.
CREATE TABLE written (
    generator TEXT, category TEXT, excerpt TEXT, question TEXT,
    PRIMARY KEY (generator, category, excerpt)
) WITHOUT ROWID;
-- One row for each simple usage of a candidate; a null reason means that it is in the bank.
CREATE TABLE outcomes (
    candidate INTEGER, usage TEXT, opening TEXT, link TEXT, plain INTEGER, merged TEXT, reason TEXT
);
-- The keys of the questions that the last build put into the bank.
CREATE TABLE built (attribute, category, usage, named, UNIQUE (attribute, category, usage, named));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass(frozen=True)
class Source:
    """A sentence, and where it stands."""

    sentence: str
    path: str
    line: int

    @property
    def place(self) -> str:
        return f"{Path(self.path).name}:{self.line}"


def workspace_of(bank: Path) -> Path:
    """Beside the bank, unless that folder is for sharing: the file quotes reviews and paths."""
    beside, apart = _beside(bank), _apart(bank)
    is_apart = os.path.exists(apart) or locations.is_for_sharing(bank.parent)  # noqa: PTH110
    return apart if is_apart and not os.path.exists(beside) else beside  # noqa: PTH110


def keep_apart(bank: Path) -> None:
    """Move a bank's evidence out of its folder, and into the user's own."""
    if _beside(bank).is_file():
        with open_workspace(bank):
            pass  # This finishes what a kill left half done, and waits for no running build.
        _move(_beside(bank), _apart(bank))


def move_bank(bank: Path, target: Path) -> None:
    if (evidence := workspace_of(bank)).is_file():
        _move(evidence, _beside(target))
    _move(bank, target)


def forget_evidence(bank: Path) -> None:
    """What was kept apart must not pass to a new bank that happens to lie in the same place."""
    _apart(bank).unlink(missing_ok=True)


def purge(db: sqlite3.Connection) -> None:
    """Leave no trace of a sentence that the reviews no longer have."""
    with db:
        db.execute("DELETE FROM written WHERE excerpt NOT IN (SELECT excerpt FROM candidates)")
    db.execute("VACUUM")


def _beside(bank: Path) -> Path:
    return bank.parent / f"{bank.name.removesuffix('.jsonl')}.evidence.db"


def _apart(bank: Path) -> Path:
    place = hashlib.sha256(os.fsencode(os.path.realpath(bank))).hexdigest()[:16]
    return locations.home() / "evidence" / f"{place}.evidence.db"


def _move(file: Path, target: Path) -> None:
    with replacing(target) as draft:
        shutil.copy(file, draft)
    try:
        file.unlink()
    except OSError as error:
        raise CrschatError(f"Cannot move {file}: {error.strerror}.") from error


@contextmanager
def open_workspace(bank: Path, building: bool = False) -> Iterator[sqlite3.Connection]:
    """Only a build may create or change the file, and it has it to itself."""
    if building and locations.is_for_sharing(bank.parent):
        keep_apart(bank)
    path = workspace_of(bank)
    if building:
        check_writable(bank.parent)
        check_writable(path.parent)
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.is_file():
        raise CrschatError(f"{bank} was not built here, so its source sentences are not kept.")
    try:
        with closing(sqlite3.connect(path, timeout=0.5)) as db:
            db.row_factory = sqlite3.Row
            if building:
                db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
                db.executescript("PRAGMA foreign_keys = ON; PRAGMA temp_store = FILE;")
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    db.executescript(_SCHEMA)
            [(found,)] = db.execute("PRAGMA user_version")
            if found > FORMAT:
                raise CrschatError(f"{path} has format {found}: upgrade crschat, or delete it.")
            if found != FORMAT:
                raise sqlite3.DatabaseError("it is not evidence that this crschat wrote")
            yield db
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith("SQLITE_BUSY"):
            raise CrschatError(f"A build of {bank} is running: wait for it to end.") from error
        cure = "delete it and build again"
        if code.startswith(_NOT_ITS_FAULT):
            cure = "see that its folder and the temporary folder can be written and have room"
        raise CrschatError(f"Cannot use {path} ({error}): {cure}.") from error


def batches(rows: sqlite3.Cursor, size: int) -> Iterator[list[Any]]:
    """Lists of plain tuples, which can be sent to a cluster."""
    while batch := rows.fetchmany(size):
        yield list(map(tuple, batch))


def identity(generator: Generator) -> str:
    """The number disowns what was written before a model's tokenizer was checked."""
    return f"{generator.name} {generator.fingerprint} 2"


def pack_subject(subject: Subject) -> str:
    return json.dumps([subject.items, subject.attributes])


def unpack_subject(packed: str) -> Subject:
    try:
        items, attributes = json.loads(packed)
        return Subject(None, tuple(items), tuple(attributes))
    except MALFORMED as error:
        raise sqlite3.DatabaseError("it is damaged") from error


def evidence_for(bank: Path, hashes: tuple[str, ...]) -> list[Source]:
    if not workspace_of(bank).is_file():
        return []
    query = """SELECT sentence, path, line FROM candidates JOIN sources ON source = sources.id
        WHERE hash = ? ORDER BY judged DESC LIMIT 1"""
    with open_workspace(bank) as db:
        return [Source(*row) for each in hashes for row in db.execute(query, [each])]


def dropped(bank: Path) -> Iterator[tuple[str, str, Source]]:
    """The reason, the usage if one was written, and the sentence, for all that the bank lacks."""
    query = """SELECT reason, coalesce(usage, ''), sentence, path, line FROM outcomes
        JOIN candidates ON candidate = candidates.id JOIN sources ON source = sources.id
        WHERE reason IS NOT NULL ORDER BY reason, candidate"""
    with open_workspace(bank) as db:
        for reason, usage, *source in db.execute(query):
            yield reason, usage, Source(*source)
