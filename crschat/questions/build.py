"""The whole pipeline: reviews, candidates, questions, filters, merging, links, a bank."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crschat.catalog.catalog import Catalog
from crschat.catalog.tables import open_table
from crschat.errors import CrschatError
from crschat.progress import Progress, silent
from crschat.questions import assembly, stages
from crschat.questions.bank import Question, read_bank, write_bank
from crschat.questions.categories import ANYTHING, noun_phrase
from crschat.questions.curation import carry_over
from crschat.questions.embedding import Embedder
from crschat.questions.filters import Reason
from crschat.questions.generators import load_generator
from crschat.questions.reviews import Subject, read_items, review_columns
from crschat.questions.wordings import with_wordings
from crschat.questions.words import content_words
from crschat.questions.workspace import open_workspace


@dataclass(frozen=True)
class Options:
    items: Path | None = None
    category: str | None = None
    text_column: str | None = None
    min_rating: float | None = None
    model: str = "nsqg"
    weights: Path | None = None
    catalog: Catalog | None = None
    """Link questions to its attributes, and add to the bank instead of replacing it."""
    starting_bank: Path | None = None
    """What to add to while the bank does not exist yet."""
    samples: int = 0
    """How often to sample for further wordings of each question."""


@dataclass(frozen=True)
class Summary:
    reviews: int
    candidates: int
    dropped: dict[str, int]
    """By reason. A sentence with several usages counts once for each."""
    built: list[Question]
    bank: list[Question]
    notes: list[str]


def build_bank(
    paths: Sequence[Path], bank: Path, options: Options, progress: Progress = silent
) -> Summary:
    # Whatever can be refused is refused before the slow work starts.
    for path in paths:
        with open_table(path, review_columns(options.text_column)):
            pass
    _current(bank, options)
    items, broken_items = read_items(options.items, progress) if options.items else ({}, "")
    reading = _reading(items, options)
    generator = load_generator(options.model, options.weights, progress)
    embed = Embedder(progress)

    with open_workspace(bank, building=True) as db:
        sources = {stages.collect(db, path, reading, generator, progress) for path in paths}
        these = ", ".join(map(str, sources))
        for source in sources:
            stages.settle_rating(db, source, options.min_rating)
        if not options.catalog:
            with db:
                db.execute(f"DELETE FROM sources WHERE id NOT IN ({these})")
        stages.write_questions(db, generator, progress)
        names = options.catalog.attributes if options.catalog else []
        stages.judge(db, set(content_words(" ".join(names))), progress)

        settled = [q.usage for q in _current(bank, options) if q.curated or options.catalog]
        assembly.merge(db, sorted(set(settled)), embed, progress)
        if options.catalog:
            built = assembly.linked_questions(db, options.catalog, embed, progress)
        else:
            built = list(assembly.unlinked_questions(db))
        if options.samples:
            built = with_wordings(db, built, generator, options.samples, progress)
        questions = _save(db, bank, built, options)
        return _summary(db, these, built, questions, broken_items, options)


def _current(bank: Path, options: Options) -> list[Question]:
    path = bank if bank.exists() else options.starting_bank
    return read_bank(path) if path else []


def _reading(items: dict[str, Subject], options: Options) -> stages.Reading:
    forced = noun_phrase(options.category) if options.category else None
    usual = options.catalog.wording.category if options.catalog else ANYTHING
    if forced == ANYTHING and (options.category or "").strip().lower() != ANYTHING:
        raise CrschatError('--category takes a few words, such as "tent" or "some jazz".')
    settings = [forced, usual, options.text_column, options.items and stages.stamp(options.items)]
    return stages.Reading(
        items,
        lambda subject: forced or subject.category or usual,
        options.text_column,
        json.dumps(settings),
    )


def _save(
    db: sqlite3.Connection, bank: Path, built: list[Question], options: Options
) -> list[Question]:
    old = _current(bank, options)
    ours = {tuple(json.loads(key)) for (key,) in db.execute("SELECT key FROM built")}
    # Linked questions that came from elsewhere stay; an unlinked bank is replaced.
    lapsed = ours | {q.key for q in old if q.attribute is None and not options.catalog}
    questions = carry_over(old, built, lapsed)
    write_bank(bank, questions)
    foreign = {q.key for q in old} - lapsed
    with db:
        db.execute("DELETE FROM built")
        keys = (json.dumps(q.key) for q in built if q.key not in foreign)
        db.executemany("INSERT INTO built VALUES (?)", zip(keys))
    return questions


def _summary(
    db: sqlite3.Connection,
    these: str,
    built: list[Question],
    bank: list[Question],
    broken_items: str,
    options: Options,
) -> Summary:
    sources = db.execute(f"SELECT * FROM sources WHERE id IN ({these})").fetchall()
    candidates = db.execute(f"SELECT count(*) FROM candidates WHERE source IN ({these})")
    reasons = db.execute(
        f"""SELECT reason, count(*) FROM outcomes JOIN candidates ON candidate = candidates.id
        WHERE source IN ({these}) AND reason IS NOT NULL GROUP BY reason"""
    )
    counts = dict(map(tuple, reasons))
    notes = [broken_items, *(source["broken"] for source in sources)]
    if options.items and not any(source["joined"] for source in sources):
        notes.append(f"No review's item is in {options.items}.")
    return Summary(
        reviews=sum(source["reviews"] for source in sources),
        candidates=candidates.fetchone()[0],
        dropped={reason.value: counts[reason] for reason in Reason if reason in counts},
        built=built,
        bank=bank,
        notes=[note for note in notes if note],
    )
