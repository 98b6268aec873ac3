"""The examples behind the shipped generators, rebuilt from a folder of public data.

The crowd's rows lack their source sentences, so inputs come from three places: sentences derived
from the crowd's training questions, written ones, and real ones whose labels are kept by hash.
In the data files, an `idle` usage is one that is not worth asking about for its subject.
"""

import csv
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crschat.catalog.tables import open_table
from crschat.catalog.tables.cells import text_of
from crschat.language.english import stems
from crschat.progress import Progress, silent, track
from crschat.questions.candidates import (
    EXCERPT_WORDS,
    digest,
    find_candidates,
    load_cues,
    sentences,
)
from crschat.questions.generators.base import CUES, NAMING, SHIPPED
from crschat.questions.generators.t5 import PASSAGE_WORDS
from crschat.questions.phrasing import usual_question
from crschat.questions.reviews import ITEM_COLUMNS, read_reviews, review_columns
from crschat.questions.subjects import ANYTHING, listing
from crschat.questions.training.rows import Row, read_rows

DEVELOPMENT_SHARE = 0.08
_IDLE_SHARE = 0.012
"""Of the short reviews without a candidate."""

_BACKGROUND = 12_000
"""Sentences of each corpus."""

_DATA = Path(__file__).parent / "data"
_PRODUCTS = ("baby", "cameras", "cars", "household", "kitchen")
CORPORA = {
    **{name: f"reviews/{name}.jsonl.gz" for name in ("instruments", "restaurants", "music")},
    **{name: f"reviews/products/{name}.jsonl.gz" for name in _PRODUCTS},
    "films": "films/reviews.jsonl.gz",
}
_IDLE_SHELVES = """men|women|boys|girls|kids|teen|adult|senior|unisex|pet|dog|student|wedding|home
|garden|office|sport|travel|beauty|health|outdoor|gift|sale|luxury|cotton|machine wash
""".replace("\n", "").split("|")
"""Shops file things under these too, and none is the thing sold."""
_MOST_LISTINGS = 30
"""For one subject, so that the model learns to read a title and not to guess the commonest."""
_FRAMINGS = 2
"""Sentences for each of the crowd's rows, which are few beside the model-labelled ones."""
_FRAMES = ["It is great for {}."] * 6 + [
    "Perfect for {}.",
    "This one works well for {}!",
    "We mostly use it for {}.",
    "Very sturdy and ideal for {}.",
]
# What reviewers go on to say once the usage is stated.
_AFTERTHOUGHTS = """, and it is easy to clean|, but it is a little heavy| and I love it| as well
|, too|, which is what I wanted| and the price is right|, so I am happy with it| (at least for me)
| because it is so light|, although I wish it were bigger| and it has held up well
| - highly recommend|, and my wife likes it too| and I would buy it again|, etc
|, I use it all the time| and looks nice|, but not much else|; no complaints so far
| since it does not take much space|, just as advertised| and that is all I need| though
| but I would not use it for anything else|, it works very well
""".replace("\n", "").split("|")
_STATED_USAGE = re.compile(r"(?<!ooking)(?<!earching) for (\w+ing\b[^?]*)")
_NEW_CLAUSE = re.compile(
    r",? (?:and|that|which) (?:also )?(?:is|are|has|have|it|can|will|makes|works|that|comes)\b"
    r"|,? (?:but|as well(?! as)|too$|also$|because|since|so)\b|\s*[(;.]"
)


class _Real(NamedTuple):
    corpus: str
    review: str
    listing: str


class Judged(NamedTuple):
    subject: str
    usage: str
    worth: bool
    group: str


def sentence_rows(data: Path, progress: Progress = silent, naming: bool = False) -> list[Row]:
    """With `naming`, also the examples that teach a model to name an item's subject."""
    crowd = read_rows(data / "usage-questions" / "train.csv", need_text=False)
    real = [(row, source.listing) for row, source in _labelled(_reviews(data, progress))]
    listed = [*_products(), *real]
    rows = [*_derived(crowd), *_written(sorted({row.category for row in crowd}))]
    rows += [row for row, _ in listed if row.text]
    return [*rows, *_named(listed)] if naming else rows


def background_rows(data: Path, progress: Progress = silent) -> list[Row]:
    """Sentences drawn at random, few of which state a usage."""
    corpora: dict[str, list[str]] = {corpus: [] for corpus in CORPORA}
    for real in _reviews(data, progress):
        corpora[real.corpus] += sentences(real.review)
    return [
        Row(f"{corpus}/{digest(text)}", ANYTHING, text, (), group=corpus)
        for corpus, texts in corpora.items()
        for text in random.Random(corpus).sample(texts, min(len(texts), _BACKGROUND))
    ]


def judged_pairs() -> list[Judged]:
    lines = [*_read("labels.tsv"), *_read("pairs.tsv")]
    return [
        Judged(line["subject"], usage, column == "usage", line["group"])
        for line in lines
        for column in ("usage", "idle")
        for usage in line[column].split("|")
        if usage
    ]


def review_rows(data: Path, progress: Progress = silent) -> list[Row]:
    """Short reviews whose only candidate has a label, and, as N/A, some with no candidate."""
    reviews, cues = _reviews(data, progress), load_cues(SHIPPED / CUES)
    short = [real for real in reviews if 0 < len(real.review.split()) <= PASSAGE_WORDS]
    rows = [
        replace(row, text=" ".join(sentences(real.review)))
        for row, real in _labelled(short)
        if len(find_candidates(real.review, cues)) == 1
    ]
    return rows + [
        Row(f"{corpus}/{digest(review)}", ANYTHING, " ".join(sentences(review)), (), group=corpus)
        for corpus, review, _ in short
        if _is_among(f"idle/{review}", _IDLE_SHARE) and not find_candidates(review, cues)
    ]


def read_labels() -> dict[str, tuple[str, str]]:
    """A model-labelled subject and usage for the hash of a real sentence. No usage means N/A."""
    return {line["sentence"]: (line["subject"], line["usage"]) for line in _read("labels.tsv")}


def is_held_out(row: Row) -> bool:
    return _is_among(row.id, DEVELOPMENT_SHARE)


def _derived(crowd: list[Row]) -> Iterator[Row]:
    """The first question is the one to learn; the crowd's own follow it, as references."""
    for row in crowd:
        stated = [m[1].strip(" .") for q in row.questions[:3] if (m := _STATED_USAGE.search(q))]
        if stated:
            yield from (_framed(row, max(stated, key=len), time) for time in range(_FRAMINGS))


def _framed(row: Row, words: str, time: int) -> Row:
    chance = random.Random(f"{row.id} {time}" if time else row.id)
    usage = re.sub(r"\bmy\b|\bour\b", "your", _NEW_CLAUSE.split(words)[0])
    words = re.sub(r"\byour\b", chance.choice(["my", "my", "our", "your"]), words)
    if chance.random() < 0.45:
        words += chance.choice(_AFTERTHOUGHTS)
    text = chance.choice(_FRAMES).format(words)
    made = _row(f"crowd/{row.id}", row.category, text, usage, _kind(row.category))
    return replace(made, questions=made.questions + row.questions)


def _written(categories: list[str]) -> Iterator[Row]:
    for line in _read("written.tsv"):
        chance = random.Random(line["words"])
        category = line["category"] or chance.choice(categories)
        text = chance.choice(_FRAMES[:8]).format(line["words"])
        yield _row(f"written/{line['words']}", category, text, line["usage"], _kind(category))


def _products() -> Iterator[tuple[Row, str]]:
    """Made-up items, filed as untidily as a shop's, and most with a sentence about them."""
    for line in _read("products.tsv"):
        about = listing(line["title"], re.split(r" ?[>|] ?|, ", line["category"]))
        name = f"product/{about} {line['sentence']}"
        row = _row(name, line["subject"], line["sentence"], line["usage"], line["group"])
        yield row, about


def _named(listed: Iterable[tuple[Row, str]]) -> Iterator[Row]:
    """Each listing's subject, and now and then what its title or its shelves say alone."""
    times: Counter[str] = Counter()
    for about, row in {about.lower(): row for row, about in listed if about}.items():
        times[row.category] += 1
        if times[row.category] > _MOST_LISTINGS and row.category != ANYTHING:
            continue
        subject, (title, _, shelves) = row.category.lower(), about.rpartition("|")
        chance = random.Random(about)
        named = {about: subject}
        if stems(title) >= stems(subject) and chance.random() < 0.3:
            named = {f"{title}| {chance.choice(_IDLE_SHELVES)}": subject}
        part = chance.choice([f"{title}|", f"|{shelves}", "", "", ""])
        if stems(part) >= stems(subject):
            named[part] = subject
        elif part and "," not in part and not stems(part) & stems(subject):
            named[part] = ANYTHING
        for text, output in named.items():
            if stems(text):
                yield Row(f"listing/{about}", NAMING, text, (output,), group=row.group)


def _reviews(data: Path, progress: Progress) -> Iterator[_Real]:
    with open_table(data / "reviews" / "instruments-meta.jsonl", ITEM_COLUMNS) as table:
        titles = {item["id"]: listing(text_of(item["name"]), ()) for _, item in table}
    for corpus in track(list(CORPORA), "Reading the reviews", progress):
        with open_table(data / CORPORA[corpus], review_columns()) as table:
            for review in read_reviews(table):
                item = next(iter(review.subject.items), None)
                yield _Real(corpus, review.text, titles.get(item) or review.subject.listing)


def _labelled(reviews: Iterable[_Real]) -> Iterator[tuple[Row, _Real]]:
    labels = read_labels()
    for real in reviews:
        for sentence in sentences(real.review):
            if (key := digest(sentence)) in labels:
                subject, usage = labels.pop(key)
                if len(sentence.split()) <= EXCERPT_WORDS:
                    yield _row(f"{real.corpus}/{key}", subject, sentence, usage, real.corpus), real


def _row(name: str, category: str, text: str, usage: str, group: str) -> Row:
    questions = (usual_question(category, usage, text),) if usage else ()
    return Row(name, category, text, questions, usage, group)


def _kind(category: str) -> str:
    return category.split()[-1].lower()


def _is_among(name: str, share: float) -> bool:
    return int(digest(name), 16) % 1000 < 1000 * share


def _read(name: str) -> list[dict[str, str]]:
    with (_DATA / name).open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
