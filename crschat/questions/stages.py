"""The stages that go from candidate sentences to filtered usages."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

from crschat.cluster import Cluster
from crschat.progress import Progress
from crschat.questions.filters import Reason, reason_to_drop
from crschat.questions.generators import Generator, Pair
from crschat.questions.grounding import is_stated_plainly, with_its_article
from crschat.questions.phrasing import parse, simple_phrasings
from crschat.questions.workspace import batches, identity

SENTENCES_PER_COMMIT = 512
CANDIDATES_PER_TASK = 2000

_WITH_QUESTIONS = """candidates JOIN sources ON source = sources.id
    LEFT JOIN written ON written.generator = sources.generator
        AND written.category = candidates.category AND written.excerpt = candidates.excerpt"""
_LOW = "coalesce(rating < good_rating, 0)"
_NO_USAGE = (None, None, None, False)

Outcome = tuple[Any, ...]


def choose_sources(db: sqlite3.Connection, sources: Collection[int], adding: bool) -> None:
    """Fill the table `chosen`: these sources, and if `adding`, the bank's earlier files too."""
    with db:
        db.execute("CREATE TEMP TABLE chosen AS SELECT id FROM sources WHERE 0")
        db.executemany("INSERT INTO chosen VALUES (?)", zip(sources))
        if adding:
            db.execute(
                """INSERT INTO chosen SELECT id FROM sources WHERE judged
                AND path NOT IN (SELECT path FROM sources WHERE id IN chosen)"""
            )


def write_questions(
    db: sqlite3.Connection, generator: Generator, cluster: Cluster, progress: Progress
) -> None:
    """Run the generator on each distinct sentence that it has not seen, shortest first."""
    name = identity(generator)
    db.execute(
        f"""CREATE TEMP TABLE pending AS
        SELECT DISTINCT candidates.category, candidates.excerpt FROM {_WITH_QUESTIONS}
        WHERE source IN chosen AND sources.generator = ? AND written.generator IS NULL
        AND NOT negated AND NOT {_LOW} ORDER BY length(candidates.excerpt), 2, 1""",
        [name],
    )
    done, total = 0, db.execute("SELECT count(*) FROM pending").fetchone()[0]
    if total:
        progress("Writing questions", done, total)
    tasks = batches(db.execute("SELECT * FROM pending ORDER BY rowid"), SENTENCES_PER_COMMIT)
    for written in cluster.map(partial(_write, generator), tasks, gpu=True):
        with db:
            db.executemany("INSERT INTO written VALUES (?, ?, ?, ?)", ((name, *w) for w in written))
        done += len(written)
        progress("Writing questions", done, total)


def judge(
    db: sqlite3.Connection, vocabulary: Collection[str], cluster: Cluster, progress: Progress
) -> None:
    """Give every candidate its outcomes: a reason, or the simple usages that pass the filters."""
    with db:
        db.execute("DELETE FROM outcomes")
        [(total,)], done = db.execute("SELECT count(*) FROM candidates WHERE source IN chosen"), 0
        rows = db.execute(
            f"""SELECT candidates.id, candidates.category, sentence, question, negated, {_LOW}
            FROM {_WITH_QUESTIONS} WHERE source IN chosen ORDER BY candidates.id"""
        )
        tasks = batches(rows, CANDIDATES_PER_TASK)
        progress("Filtering", done, total)
        for outcomes in cluster.map(partial(_judge, vocabulary), tasks, ordered=True):
            db.executemany("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, NULL, ?)", outcomes)
            done = min(done + CANDIDATES_PER_TASK, total)
            progress("Filtering", done, total)


def _write(generator: Generator, pairs: Sequence[Pair]) -> list[tuple[str, str, str | None]]:
    return [(*pair, text) for pair, text in zip(pairs, generator.generate(pairs), strict=True)]


def _judge(vocabulary: Collection[str], rows: Sequence[tuple[Any, ...]]) -> list[Outcome]:
    return [(at, *outcome) for at, *row in rows for outcome in _outcomes(vocabulary, *row)]


def _outcomes(
    vocabulary: Collection[str],
    category: str,
    sentence: str,
    question: str | None,
    negated: bool,
    low: bool,
) -> Iterator[Outcome]:
    if low or negated:
        yield *_NO_USAGE, Reason.LOW_RATING if low else Reason.NEGATED
    elif question and (phrasing := parse(question, category)) and phrasing.usage:
        for simple in simple_phrasings(phrasing):
            usage = with_its_article(simple.usage, sentence)
            reason = reason_to_drop(usage, category, sentence, vocabulary)
            plain = reason is None and is_stated_plainly(usage, sentence)
            yield usage, simple.opening, simple.link, plain, reason
    else:
        yield *_NO_USAGE, Reason.INCOMPLETE if question else Reason.NOT_APPLICABLE
