"""Reading whole review files into the store, as candidate sentences, in a way that can resume."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from crschat.catalog.catalog import Catalog
from crschat.catalog.tables import Table, open_table
from crschat.catalog.tables.ratings import read_scale
from crschat.cluster import Cluster
from crschat.errors import MALFORMED, CrschatError
from crschat.language.english import counted
from crschat.progress import Progress
from crschat.questions.candidates import digest
from crschat.questions.generators import Generator
from crschat.questions.generators.naming import Namer
from crschat.questions.reviews import ITEM_COLUMNS, Items, Review, read_reviews, review_columns
from crschat.questions.store import Found, Source, Store

RULES = 8
"""Raised whenever the same file would give other candidates, so that it is read again."""
REVIEWS_PER_COMMIT = 2000
CHARACTERS_PER_COMMIT = 2_000_000
SHORT_REVIEW = 600
"""In a review up to this long, an attribute named anywhere is taken to describe the item."""


@dataclass(frozen=True)
class Reading:
    """How review files are to be read."""

    items: Path | None
    text_column: str | None
    category: str | None
    """What all the reviews are about, whatever they say."""
    usual_category: str
    min_rating: float | None = None

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse now a file that could not be read later."""
        for path in paths:
            with open_table(path, review_columns(self.text_column)):
                pass
        if self.items:
            with open_table(self.items, ITEM_COLUMNS):
                pass


@dataclass(frozen=True)
class _Batch:
    """What a batch of reviews gave."""

    reviews: int
    joined: int
    candidates: list[Found]
    """Each has its item's listing in place of a category, until that is named."""


class Collector:
    def __init__(
        self,
        store: Store,
        reading: Reading,
        generator: Generator,
        namer: Namer,
        catalog: Catalog | None,
        cluster: Cluster,
        progress: Progress,
    ) -> None:
        self._store, self._reading, self._generator = store, reading, generator
        self._namer, self._catalog = namer, catalog
        self._cluster, self._progress = cluster, progress
        self._items: Items | None = None

    def collect(self, path: Path) -> int:
        """Store a file's candidates, going on from where an earlier run stopped. Returns its id."""
        source = self._source(path)
        if not source.finished:
            self._read(path, source.id, source.reviews)
        return source.id

    def _read(self, path: Path, source: int, done: int) -> None:
        store, reading = self._store, self._reading
        if reading.items and not self._items:
            self._items = Items(store, reading.items, self._progress)
        stage = f"Reading reviews in {path.name}"
        search = partial(_search, self._generator, reading.category)
        ratings: Counter[str] = Counter()
        with open_table(path, review_columns(reading.text_column)) as table:
            reviews = _counting(read_reviews(table, self._items, self._catalog), ratings)
            batches = _batches(islice(reviews, done, None))
            # In order, so that a count of reviews says where to resume.
            for found in self._cluster.map(search, batches, ordered=True):
                subjects = self._namer.subjects(each.category for each in found.candidates)
                named = [c._replace(category=subjects[c.category]) for c in found.candidates]
                store.add_candidates(source, found.reviews, found.joined, named)
                done += found.reviews
                self._progress(stage, done, None)
        if not done:
            broken = f" ({table.broken})" if table.broken.count else ""
            raise CrschatError(f"{path} has no review with any text{broken}.")
        [column] = table.mapping.get("rating", [""])
        scale = read_scale(ratings, column, path, reading.min_rating)
        notes = _notes(table) + (_notes(self._items.table) if self._items else [])
        if typos := ", ".join(sorted(scale.typos)[:5]):
            notes.append(
                f"{path}: ignored ratings that are off the scale of {scale.top:g} ({typos})"
            )
        store.finish_source(source, notes, scale.values, scale.fair_from)
        self._progress(stage, done, done)

    def _source(self, path: Path) -> Source:
        items, *settings = astuple(self._reading)
        settings.append(self._catalog and digest(str(self._catalog.names)))
        generator = self._generator.identity
        signature = json.dumps([RULES, _stamp(path), items and _stamp(items), settings, generator])
        name = str(path.resolve()).encode(errors="replace").decode()
        return self._store.source(name, signature, self._generator.name, generator)


def has_changed(source: Source) -> bool:
    """Whether a file that was read earlier is still there, and different."""
    try:
        return _stamp(Path(source.path)) != tuple(json.loads(source.signature)[1])
    except (OSError, *MALFORMED):
        return False


def _counting(reviews: Iterable[Review], ratings: Counter[str]) -> Iterator[Review]:
    for review in reviews:
        ratings[review.rating] += 1
        yield review


def _batches(reviews: Iterable[Review]) -> Iterator[list[Review]]:
    batch, characters = [], 0
    for review in reviews:
        batch.append(review)
        characters += len(review.text)
        if len(batch) == REVIEWS_PER_COMMIT or characters >= CHARACTERS_PER_COMMIT:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _search(generator: Generator, forced: str | None, batch: list[Review]) -> _Batch:
    candidates = []
    for review in batch:
        if found := dict.fromkeys(generator.candidates(review.text)):
            same_review = digest(" ".join(review.text.lower().split()))
            category = forced or review.subject.listing
            about = (review.subject.items, review.subject.attributes)
            shared = (review.line, same_review, category, about, review.rating)
            short = review.text if len(review.text) <= SHORT_REVIEW else None
            candidates += [
                Found(
                    *shared,
                    digest(c.sentence),
                    c.sentence,
                    c.excerpt,
                    short or c.sentence,
                    c.negated,
                )
                for c in found
            ]
    return _Batch(len(batch), sum(review.joined for review in batch), candidates)


def _notes(table: Table) -> list[str]:
    broken, notes = table.broken, table.notes[:]
    if broken.count:
        notes.append(f"skipped {counted(broken.count, 'broken line')} ({broken})")
    return [f"{table.path}: {note}" for note in notes]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
