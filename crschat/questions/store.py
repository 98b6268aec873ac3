"""The SQLite file beside a bank, `NAME.evidence.db`: its schema, and every query on it.

It keeps the bank's source sentences and the work done so far, so that a build can resume. The
stages pass everything through it, so that memory does not grow with the number of reviews.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import groupby, islice, starmap
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from crschat import storage
from crschat.errors import MALFORMED, CrschatError
from crschat.files import check_writable, replacing
from crschat.questions.bank import Meeting, Question, from_line, to_line

FORMAT = 3
_KEY = "attribute, category, usage, named"
_SCHEMA = f"""
BEGIN;
-- A version of a file, read with certain settings. `judged`: it has been part of a build's result.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, path TEXT, signature TEXT, model TEXT, generator TEXT,
    reviews INTEGER DEFAULT 0, joined INTEGER DEFAULT 0, finished INTEGER DEFAULT 0,
    judged INTEGER DEFAULT 0, notes TEXT, lowest_rating REAL, highest_rating REAL,
    good_rating REAL, UNIQUE (path, signature)
);
-- A sentence that may state a usage: see `Found`.
CREATE TABLE candidates (
    id INTEGER PRIMARY KEY, source INTEGER REFERENCES sources ON DELETE CASCADE, line INTEGER,
    review TEXT, hash TEXT, sentence TEXT, excerpt TEXT, context TEXT, category TEXT,
    subject TEXT, rating REAL, negated INTEGER
);
CREATE INDEX candidates_by_hash ON candidates (hash);
-- What a generator wrote; a null question is N/A. It outlives a changed source.
CREATE TABLE written (
    generator TEXT, category TEXT, excerpt TEXT, question TEXT, confidence REAL,
    PRIMARY KEY (generator, category, excerpt)
) WITHOUT ROWID;
-- One row for each simple usage of a candidate; a null reason means that it is in the bank.
CREATE TABLE outcomes (
    candidate INTEGER, usage TEXT, opening TEXT, link TEXT, plain INTEGER, merged TEXT, reason TEXT
);
-- The keys of the questions that the last build put into the bank.
CREATE TABLE built ({_KEY}, UNIQUE ({_KEY}));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_UPGRADE = f"""BEGIN; ALTER TABLE written ADD confidence REAL;
PRAGMA user_version = {FORMAT}; COMMIT;"""
# These tables last for one build.
_SCRATCH = f"""
-- The item file.
CREATE TEMP TABLE items (id, name COLLATE NOCASE, listing, labels);
-- The sources that the bank is built from.
CREATE TEMP TABLE chosen (id INTEGER);
-- What the generator has yet to read.
CREATE TEMP TABLE pending (category TEXT, excerpt TEXT);
-- Usages with the same `letters` are one, and `leaders` has the usage that stands for them.
CREATE TEMP TABLE usages (usage TEXT UNIQUE, letters TEXT, settled INTEGER);
CREATE TEMP TABLE leaders (letters TEXT PRIMARY KEY, leader TEXT);
-- The merged usages that count for a purpose.
CREATE TEMP TABLE kept (usage TEXT PRIMARY KEY);
-- This build's questions, which are `fresh`, and the bank's earlier ones.
CREATE TEMP TABLE staged ({_KEY}, fresh, curated, line);
"""
_WITH_QUESTIONS = """candidates JOIN sources ON source = sources.id
    LEFT JOIN written ON written.generator = sources.generator
        AND written.category = candidates.category AND written.excerpt = candidates.excerpt"""
_OUTCOMES = "outcomes JOIN candidates ON candidate = candidates.id"
_LOW = "coalesce(rating < good_rating, 0)"
_NOT_ITS_FAULT = (
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_CANTOPEN",
    "SQLITE_READONLY",
    "SQLITE_PERM",
)

T = TypeVar("T")
About = tuple[tuple[str, ...], tuple[str, ...]]
"""The items and the attributes that a review is about."""


class ReviewedItem(NamedTuple):
    id: str
    name: str
    listing: str
    labels: tuple[str, ...]


class Source(NamedTuple):
    """A review file, as far as it has been read."""

    id: int
    path: str
    signature: str
    finished: bool
    reviews: int
    joined: int
    """How many of the reviews have an item in the item file."""
    lowest_rating: float | None
    highest_rating: float | None
    good_rating: float | None
    notes: list[str]


class Found(NamedTuple):
    """A candidate sentence, with what its review says."""

    line: int
    review: str
    """A hash of the review, as `hash` is of the sentence."""
    category: str
    subject: About
    rating: str
    hash: str
    sentence: str
    excerpt: str
    context: str
    """The text in which attributes are looked for."""
    negated: bool


class Written(NamedTuple):
    """A candidate with the generator's question, which is None for N/A or if it was not asked."""

    candidate: int
    category: str
    sentence: str
    question: str | None
    confidence: float | None
    negated: bool
    low_rating: bool


class Outcome(NamedTuple):
    """What the filters made of one usage of a candidate. Without a reason, it passed."""

    candidate: int
    reason: str | None
    usage: str | None = None
    opening: str | None = None
    link: str | None = None
    plain: bool = False
    """Whether this one sentence is evidence enough."""
    category: str = ""
    """The candidate's, and so not stored again."""


class Statement(NamedTuple):
    """A usage that passed the filters, as one sentence states it."""

    merged: str
    category: str
    usage: str
    opening: str
    link: str
    plain: bool
    review: str
    hash: str
    model: str


class Quote(NamedTuple):
    """A sentence, and where it stands."""

    sentence: str
    path: str
    line: int

    @property
    def place(self) -> str:
        return f"{Path(self.path).name}:{self.line}"


class Store:
    """Its methods come in the order in which a build calls them."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    # Reviews and candidates

    def add_items(self, items: Iterable[ReviewedItem]) -> None:
        rows = ((*item[:3], json.dumps(item.labels)) for item in items)
        with self._db as db:
            db.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", rows)
            db.execute("CREATE INDEX items_by_id ON items (id)")
            db.execute("CREATE INDEX items_by_name ON items (name)")

    def item(self, key: str) -> ReviewedItem | None:
        """The last item with this id, or else the first with this name."""
        query = """SELECT * FROM items WHERE rowid = coalesce(
            (SELECT max(rowid) FROM items WHERE id = :key),
            (SELECT min(rowid) FROM items WHERE name = :key))"""
        for item, name, listing, labels in self._db.execute(query, {"key": key}):
            return ReviewedItem(item, name, listing, tuple(json.loads(labels)))
        return None

    def source(self, path: str, signature: str, model: str, generator: str) -> Source:
        """An earlier version of the file keeps its own row until this one has taken its place."""
        key = (path, signature)
        with self._db as db:
            db.execute(
                "DELETE FROM sources WHERE path = ? AND signature != ? AND NOT finished", key
            )
            db.execute(
                """INSERT OR IGNORE INTO sources (path, signature, model, generator)
                VALUES (?, ?, ?, ?)""",
                [*key, model, generator],
            )
        return next(each for each in self.sources() if (each.path, each.signature) == key)

    def sources(self) -> list[Source]:
        rows = self._db.execute(f"SELECT {', '.join(Source._fields)} FROM sources ORDER BY id")
        return [Source._make([*row, json.loads(notes or "[]")]) for *row, notes in rows]

    def add_candidates(self, source: int, reviews: int, joined: int, found: list[Found]) -> None:
        # The mark keeps SQLite from turning a rating into a number before its scale is known.
        rows = ((source, *f[:3], json.dumps(f.subject), f"={f.rating}", *f[5:]) for f in found)
        columns, values = ", ".join(Found._fields), ", ?" * len(Found._fields)
        with self._db as db:
            db.executemany(f"INSERT INTO candidates (source, {columns}) VALUES (?{values})", rows)
            db.execute(
                "UPDATE sources SET reviews = reviews + ?, joined = joined + ? WHERE id = ?",
                [reviews, joined, source],
            )

    def finish_source(
        self, source: int, notes: list[str], ratings: Mapping[str, float], good: float | None
    ) -> None:
        """`ratings` gives the value of each rating as it was written."""
        bounds = [min(ratings.values(), default=None), max(ratings.values(), default=None), good]
        with self._db as db:
            db.create_function("on_scale", 1, lambda cell: ratings.get(cell[1:]))
            db.execute("UPDATE candidates SET rating = on_scale(rating) WHERE source = ?", [source])
            db.execute(
                """UPDATE sources SET finished = 1, notes = ?, lowest_rating = ?,
                highest_rating = ?, good_rating = ? WHERE id = ?""",
                [json.dumps(notes), *bounds, source],
            )

    def choose_sources(self, sources: Collection[int], adding: bool) -> None:
        """Build from these sources, and if `adding`, from the bank's earlier files too."""
        with self._db as db:
            db.executemany("INSERT INTO chosen VALUES (?)", zip(sources))
            if adding:
                db.execute(
                    """INSERT INTO chosen SELECT id FROM sources WHERE judged
                    AND path NOT IN (SELECT path FROM sources WHERE id IN chosen)"""
                )

    # Generators and filters

    def unwritten(self, generator: str, size: int) -> tuple[int, Iterator[list[tuple[str, str]]]]:
        """How many (category, excerpt) pairs the generator has not seen, and those pairs in
        batches, shortest first."""
        with self._db as db:
            total = db.execute(
                f"""INSERT INTO pending
                SELECT DISTINCT candidates.category, candidates.excerpt FROM {_WITH_QUESTIONS}
                WHERE source IN chosen AND sources.generator = ? AND written.generator IS NULL
                AND NOT negated AND NOT {_LOW} ORDER BY length(candidates.excerpt), 2, 1""",
                [generator],
            ).rowcount
        return total, _batches(db.execute("SELECT * FROM pending ORDER BY rowid"), size)

    def add_written(
        self, generator: str, written: Iterable[tuple[tuple[str, str], tuple[Any, ...]]]
    ) -> None:
        """Takes each pair with its question and the generator's confidence."""
        rows = ((generator, *pair, *draft) for pair, draft in written)
        with self._db as db:
            db.executemany("INSERT INTO written VALUES (?, ?, ?, ?, ?)", rows)

    def written(self, size: int) -> tuple[int, Iterator[list[Written]]]:
        """How many candidates there are, and those candidates in batches."""
        [(total,)] = self._db.execute("SELECT count(*) FROM candidates WHERE source IN chosen")
        rows = self._db.execute(
            f"""SELECT candidates.id, candidates.category, sentence, question, confidence, negated,
            {_LOW} FROM {_WITH_QUESTIONS} WHERE source IN chosen ORDER BY candidates.id"""
        )
        return total, _batches(starmap(Written, rows), size)

    def replace_outcomes(self, outcomes: Iterable[Outcome]) -> None:
        columns = ", ".join(Outcome._fields[:-1])
        with self._db as db:
            db.execute("DELETE FROM outcomes")
            insert = f"INSERT INTO outcomes ({columns}) VALUES (?, ?, ?, ?, ?, ?)"
            db.executemany(insert, (outcome[:-1] for outcome in outcomes))

    # Usages and purposes

    def commonest_usages(self) -> Iterator[str]:
        rows = self._db.execute(
            """SELECT usage FROM outcomes WHERE reason IS NULL
            GROUP BY usage ORDER BY count(*) DESC, length(usage), usage"""
        )
        return (usage for (usage,) in rows)

    def group_usages(self, usages: Iterable[tuple[str, str, bool]]) -> tuple[int, Iterator[str]]:
        """From (usage, letters, settled) to the number of distinct letters, and the first usage
        that has each."""
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO usages VALUES (?, ?, ?)", usages)
        [(total,)] = db.execute("SELECT count(DISTINCT letters) FROM usages")
        rows = db.execute("SELECT usage, min(rowid) FROM usages GROUP BY letters ORDER BY 2")
        return total, (usage for usage, _ in rows)

    def merge_usages(self, leaders: Iterable[tuple[str, str]]) -> None:
        """Takes (letters, the usage that stands for them). A settled usage stands for itself."""
        with self._db as db:
            db.executemany("INSERT INTO leaders VALUES (?, ?)", leaders)
            db.execute(
                """UPDATE outcomes SET merged = (
                    SELECT CASE WHEN settled THEN usage ELSE leader END
                    FROM usages JOIN leaders USING (letters) WHERE usage = outcomes.usage
                ) WHERE reason IS NULL"""
            )

    def drop_passing_mentions(self, reason: str) -> None:
        """Drop each usage that only one review has, and not plainly."""
        with self._db as db:
            db.execute(
                f"""UPDATE outcomes SET reason = ? WHERE rowid IN (
                    SELECT id FROM (
                        SELECT outcomes.rowid AS id, max(plain) OVER alike AS plain,
                        min(review) OVER alike = max(review) OVER alike AS alone
                        FROM {_OUTCOMES}
                        WHERE reason IS NULL WINDOW alike AS (PARTITION BY merged, category)
                    ) WHERE alone AND NOT plain)""",
                [reason],
            )

    def statements(self) -> Iterator[Statement]:
        """Sorted by merged usage and category."""
        rows = self._db.execute(
            f"""SELECT {", ".join(Statement._fields)}
            FROM {_OUTCOMES} JOIN sources ON source = sources.id
            WHERE reason IS NULL ORDER BY merged, category, hash, review, outcomes.rowid"""
        )
        return starmap(Statement, rows)

    def mentions(self) -> Iterator[tuple[str, str, str, str, str, About]]:
        """For each merged usage and each review that states it: the usage, the review's hash,
        the sentence's hash, the context, the category and the subject."""
        rows = self._db.execute(
            f"""SELECT merged, review, min(hash) AS hash, context, category, subject
            FROM {_OUTCOMES}
            WHERE reason IS NULL GROUP BY merged, review ORDER BY merged, hash, review"""
        )
        for usage, review, sentence, context, category, subject in rows:
            yield usage, review, sentence, context, category, _about(subject)

    def keep_only(self, usages: Iterable[str], reason: str) -> None:
        """Drop every other merged usage, for this reason."""
        with self._db as db:
            db.executemany("INSERT INTO kept VALUES (?)", zip(usages))
            query = "UPDATE outcomes SET reason = ? WHERE reason IS NULL AND merged NOT IN kept"
            db.execute(query, [reason])

    def excerpt(self, sentence_hash: str) -> tuple[str, str] | None:
        """The category and the excerpt that the generator read."""
        query = "SELECT category, excerpt FROM candidates WHERE hash = ?"
        return next(self._db.execute(query, [sentence_hash]), None)

    # The bank

    def transaction(self) -> AbstractContextManager[Any]:
        """For the next three methods, which take effect together or not at all."""
        return self._db

    def stage(self, questions: Iterable[Question], fresh: bool) -> int:
        rows = ((*q.key, fresh, q.curated, to_line(q)) for q in questions)
        return self._db.executemany(
            "INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?, ?)", rows
        ).rowcount

    def respell_built(self, respell: Callable[[str], str], category: str) -> None:
        self._db.create_function("respelled", 1, respell)
        query = "UPDATE OR REPLACE built SET attribute = respelled(attribute), category = ?"
        self._db.execute(query, [category])

    def claim_staged(self, adding: bool) -> None:
        """Before the bank is written: after a kill its questions must not pass for another's."""
        self._db.execute("DELETE FROM sources WHERE id NOT IN chosen")
        self._db.execute("UPDATE sources SET judged = 1")
        self._db.execute(
            f"""INSERT OR IGNORE INTO built SELECT {_KEY} FROM staged GROUP BY {_KEY}
            HAVING min(fresh) OR (attribute = '' AND NOT ?)""",
            [adding],
        )

    def meetings(self) -> Iterator[Meeting]:
        """The staged questions by key, in the bank's order."""
        rows = self._db.execute(
            f"""SELECT {_KEY}, built.usage IS NOT NULL, fresh, line
            FROM staged LEFT JOIN built USING ({_KEY})
            ORDER BY {_KEY}, fresh, curated DESC, staged.rowid"""
        )
        for (*_, lapsed), group in groupby(rows, lambda row: row[:5]):
            *_, fresh, lines = zip(*group, strict=True)
            questions = [from_line(line) for line in lines]
            last = questions.pop() if fresh[-1] else None
            yield Meeting(questions, last, lapsed)

    def release_lapsed(self) -> None:
        fresh = f"SELECT {_KEY} FROM staged WHERE fresh"
        with self._db as db:
            db.execute(f"DELETE FROM built WHERE ({_KEY}) NOT IN ({fresh})")

    def purge(self) -> None:
        """Leave no trace of a sentence that the reviews no longer have."""
        with self._db as db:
            db.execute("DELETE FROM written WHERE excerpt NOT IN (SELECT excerpt FROM candidates)")
        db.execute("VACUUM")

    # Reports

    def count_candidates(self, sources: Collection[int]) -> tuple[int, Counter[str]]:
        """How many these sources have, and how many outcomes were dropped for each reason."""
        these = f"source IN ({', '.join(map(str, sources))})"
        [(candidates,)] = self._db.execute(f"SELECT count(*) FROM candidates WHERE {these}")
        reasons = self._db.execute(
            f"""SELECT reason, count(*) FROM {_OUTCOMES}
            WHERE {these} AND reason IS NOT NULL GROUP BY reason"""
        )
        return candidates, Counter(dict(reasons))

    def count_fresh(self) -> tuple[int, int]:
        """This build's questions, and the attributes that they ask about."""
        [(questions, attributes)] = self._db.execute(
            "SELECT count(*), count(DISTINCT nullif(attribute, '')) FROM staged WHERE fresh"
        )
        return questions, attributes

    def quotes(self, hashes: Iterable[str]) -> list[Quote]:
        query = """SELECT sentence, path, line FROM candidates JOIN sources ON source = sources.id
            WHERE hash = ? ORDER BY judged DESC LIMIT 1"""
        return [Quote(*row) for each in hashes for row in self._db.execute(query, [each])]

    def dropped(self) -> Iterator[tuple[str, str, Quote]]:
        rows = self._db.execute(
            f"""SELECT reason, coalesce(usage, ''), sentence, path, line
            FROM {_OUTCOMES} JOIN sources ON source = sources.id
            WHERE reason IS NOT NULL ORDER BY reason, candidate"""
        )
        return ((reason, usage, Quote(*quote)) for reason, usage, *quote in rows)


def _batches(rows: Iterator[T], size: int) -> Iterator[list[T]]:
    return iter(lambda: list(islice(rows, size)), [])


def _about(subject: str) -> About:
    try:
        items, attributes = json.loads(subject)
        return tuple(items), tuple(attributes)
    except MALFORMED as error:
        raise sqlite3.DatabaseError("it is damaged") from error


@contextmanager
def open_store(bank: Path, building: bool = False) -> Iterator[Store]:
    """Only a build may create or change the file, and it has it to itself."""
    if building and storage.is_for_sharing(bank.parent):
        keep_apart(bank)
    path = store_of(bank)
    if building:
        check_writable(bank.parent)
        check_writable(path.parent)
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.is_file():
        raise CrschatError(f"{bank} was not built here, so its source sentences are not kept.")
    try:
        with closing(sqlite3.connect(path, timeout=0.5)) as db:
            if building:
                db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
                db.executescript("PRAGMA foreign_keys = ON; PRAGMA temp_store = FILE;")
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    db.executescript(_SCHEMA)
            [(found,)] = db.execute("PRAGMA user_version")
            if found > FORMAT:
                raise CrschatError(f"{path} has format {found}: upgrade crschat, or delete it.")
            if found not in (2, FORMAT):
                raise sqlite3.DatabaseError("it is not evidence that this crschat wrote")
            if building:
                db.executescript(_SCRATCH if found == FORMAT else _UPGRADE + _SCRATCH)
            yield Store(db)
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith("SQLITE_BUSY"):
            raise CrschatError(f"A build of {bank} is running: wait for it to end.") from error
        cure = "delete it and build again"
        if code.startswith(_NOT_ITS_FAULT):
            cure = "see that its folder and the temporary folder can be written and have room"
        raise CrschatError(f"Cannot use {path} ({error}): {cure}.") from error


def evidence_for(bank: Path, hashes: tuple[str, ...]) -> list[Quote]:
    if not store_of(bank).is_file():
        return []
    with open_store(bank) as store:
        return store.quotes(hashes)


def dropped(bank: Path) -> Iterator[tuple[str, str, Quote]]:
    """The reason, the usage if one was written, and the sentence, for all that the bank lacks."""
    with open_store(bank) as store:
        yield from store.dropped()


def store_of(bank: Path) -> Path:
    """Beside the bank, unless that folder is for sharing: the file quotes reviews and paths."""
    beside, apart = _beside(bank), _apart(bank)
    is_apart = os.path.exists(apart) or storage.is_for_sharing(bank.parent)  # noqa: PTH110
    return apart if is_apart and not os.path.exists(beside) else beside  # noqa: PTH110


def keep_apart(bank: Path) -> None:
    """Move a bank's evidence out of its folder, and into the user's own."""
    if _beside(bank).is_file():
        with open_store(bank):
            pass  # This finishes what a kill left half done, and waits for no running build.
        _move(_beside(bank), _apart(bank))


def move_bank(bank: Path, target: Path) -> None:
    if (evidence := store_of(bank)).is_file():
        _move(evidence, _beside(target))
    _move(bank, target)


def forget_evidence(bank: Path) -> None:
    """What was kept apart must not pass to a new bank that happens to lie in the same place."""
    _apart(bank).unlink(missing_ok=True)


def _beside(bank: Path) -> Path:
    return bank.parent / f"{bank.name.removesuffix('.jsonl')}.evidence.db"


def _apart(bank: Path) -> Path:
    place = hashlib.sha256(os.fsencode(os.path.realpath(bank))).hexdigest()[:16]
    return storage.home() / "evidence" / f"{place}.evidence.db"


def _move(file: Path, target: Path) -> None:
    with replacing(target) as draft:
        shutil.copy(file, draft)
    try:
        file.unlink()
    except OSError as error:
        raise CrschatError(f"Cannot move {file}: {error.strerror}.") from error
