"""The stages that go from review files to filtered usages. Each commits as it goes."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from crschat.catalog.tables import open_table
from crschat.progress import Progress
from crschat.questions.candidates import digest
from crschat.questions.filters import Reason, reason_to_drop
from crschat.questions.generators import Generator
from crschat.questions.grounding import is_stated_plainly, with_its_article
from crschat.questions.phrasing import parse, simple_phrasings
from crschat.questions.reviews import (
    Review,
    Subject,
    describe_broken,
    lowest_good_rating,
    read_reviews,
    review_columns,
)
from crschat.questions.workspace import pack_subject

RULES = 3
"""Raised whenever the same file would give other candidates, so that it is read again."""
REVIEWS_PER_COMMIT = 2000
SENTENCES_PER_COMMIT = 512
SHORT_REVIEW = 600
"""In a review up to this long, an attribute named anywhere is taken to describe the item."""

_WITH_SOURCES = """candidates JOIN sources ON source = sources.id
    LEFT JOIN written ON written.generator = sources.generator
        AND written.category = candidates.category AND written.excerpt = candidates.excerpt"""
_NO_USAGE = (None, None, None, False)
_LOW = "coalesce(rating < good_rating, 0)"


@dataclass(frozen=True)
class Reading:
    """How review files are to be read."""

    items: dict[str, Subject]
    category_of: Callable[[Subject], str]
    text_column: str | None
    signature: str
    """Differs whenever these settings do."""


def collect(
    db: sqlite3.Connection, path: Path, reading: Reading, generator: Generator, progress: Progress
) -> int:
    """Store a file's candidates, going on from where an earlier run stopped. Returns its id."""
    source = _source(db, path, reading, generator)
    if source["finished"]:
        return int(source["id"])
    stage, done = f"Reading reviews in {path.name}", source["reviews"]
    with open_table(path, review_columns(reading.text_column)) as table:
        reviews = islice(read_reviews(table, reading.items), done, None)
        while batch := list(islice(reviews, REVIEWS_PER_COMMIT)):
            with db:
                _store(db, source["id"], batch, reading, generator)
            done += len(batch)
            progress(stage, done, None)
        with db:
            db.execute(
                "UPDATE sources SET finished = 1, broken = ? WHERE id = ?",
                [describe_broken(table), source["id"]],
            )
    progress(stage, done, done)
    return int(source["id"])


def settle_rating(db: sqlite3.Connection, source: int, least: float | None) -> None:
    query = "SELECT lowest_rating, highest_rating FROM sources WHERE id = ?"
    lowest, highest = db.execute(query, [source]).fetchone()
    if least is None and highest is not None:
        least = lowest_good_rating(lowest, highest)
    with db:
        db.execute("UPDATE sources SET good_rating = ? WHERE id = ?", [least, source])


def write_questions(db: sqlite3.Connection, generator: Generator, progress: Progress) -> None:
    """Run the generator on each distinct sentence that it has not seen, shortest first."""
    name = _identity(generator)
    db.execute("DROP TABLE IF EXISTS temp.pending")
    db.execute(
        f"""CREATE TEMP TABLE pending AS
        SELECT DISTINCT candidates.category, candidates.excerpt FROM {_WITH_SOURCES}
        WHERE sources.generator = ? AND written.generator IS NULL AND NOT negated AND NOT {_LOW}
        ORDER BY length(candidates.excerpt), 2, 1""",
        [name],
    )
    total = db.execute("SELECT count(*) FROM pending").fetchone()[0]
    for done in range(0, total, SENTENCES_PER_COMMIT):
        progress("Writing questions", done, total)
        query = "SELECT * FROM pending WHERE rowid > ? ORDER BY rowid LIMIT ?"
        pairs = [tuple(row) for row in db.execute(query, [done, SENTENCES_PER_COMMIT])]
        written = zip(pairs, generator.generate(pairs), strict=True)
        with db:
            rows = [(name, *pair, question) for pair, question in written]
            db.executemany("INSERT INTO written VALUES (?, ?, ?, ?)", rows)
    if total:
        progress("Writing questions", total, total)


def judge(db: sqlite3.Connection, vocabulary: Collection[str], progress: Progress) -> None:
    """Give every candidate its outcomes: a reason, or the simple usages that pass the filters."""
    total = db.execute("SELECT count(*) FROM candidates").fetchone()[0]
    rows = db.execute(
        f"""SELECT candidates.id, candidates.category, sentence, negated, {_LOW} AS low, question,
        written.generator FROM {_WITH_SOURCES} ORDER BY candidates.id"""
    )

    def outcomes() -> Iterator[tuple[Any, ...]]:
        for done, row in enumerate(rows):
            if done % 1000 == 0:
                progress("Filtering", done, total)
            yield from ((row["id"], *outcome) for outcome in _outcomes(row, vocabulary))
        progress("Filtering", total, total)

    with db:
        db.execute("DELETE FROM outcomes")
        db.executemany("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, NULL, ?)", outcomes())


def _outcomes(row: sqlite3.Row, vocabulary: Collection[str]) -> Iterator[tuple[Any, ...]]:
    if row["low"] or row["negated"]:
        yield *_NO_USAGE, Reason.LOW_RATING if row["low"] else Reason.NEGATED
    elif row["question"] and (phrasing := parse(row["question"], row["category"])):
        for simple in simple_phrasings(phrasing):
            usage = with_its_article(simple.usage, row["sentence"])
            reason = reason_to_drop(usage, row["category"], row["sentence"], vocabulary)
            plain = is_stated_plainly(usage, row["sentence"])
            yield usage, simple.opening, simple.link, plain, reason
    elif row["generator"]:  # Else it waits for an interrupted build with another generator.
        yield *_NO_USAGE, Reason.INCOMPLETE if row["question"] else Reason.NOT_APPLICABLE


def _source(db: sqlite3.Connection, path: Path, reading: Reading, generator: Generator) -> Any:
    signature = json.dumps([RULES, stamp(path), reading.signature, _identity(generator)])
    place = str(path.resolve()).encode(errors="replace").decode()
    with db:
        db.execute("DELETE FROM sources WHERE path = ? AND signature != ?", [place, signature])
        db.execute(
            "INSERT OR IGNORE INTO sources (path, signature, model, generator) VALUES (?, ?, ?, ?)",
            [place, signature, generator.name, _identity(generator)],
        )
    return db.execute("SELECT * FROM sources WHERE path = ?", [place]).fetchone()


def _store(
    db: sqlite3.Connection, source: int, batch: list[Review], reading: Reading, generator: Generator
) -> None:
    rows = [
        (
            source,
            review.line,
            digest(" ".join(review.text.lower().split())),
            digest(found.sentence),
            found.sentence,
            found.excerpt,
            review.text if len(review.text) <= SHORT_REVIEW else found.sentence,
            reading.category_of(review.subject),
            pack_subject(review.subject),
            review.rating,
            found.negated,
        )
        for review in batch
        for found in generator.candidates(review.text)
    ]
    db.executemany(f"INSERT INTO candidates VALUES (NULL{', ?' * 11})", rows)
    joined = sum(any(item in reading.items for item in r.subject.items) for r in batch)
    db.execute(
        "UPDATE sources SET reviews = reviews + ?, joined = joined + ? WHERE id = ?",
        [len(batch), joined, source],
    )
    if ratings := [review.rating for review in batch if review.rating is not None]:
        db.execute(
            """UPDATE sources SET lowest_rating = min(coalesce(lowest_rating, :low), :low),
            highest_rating = max(coalesce(highest_rating, :high), :high) WHERE id = :id""",
            {"low": min(ratings), "high": max(ratings), "id": source},
        )


def stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _identity(generator: Generator) -> str:
    return f"{generator.name} {generator.fingerprint}"
