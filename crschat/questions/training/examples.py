"""The examples behind the shipped generators, rebuilt from a folder of public data.

The crowd's rows lack their source sentences, so inputs come from three places: sentences derived
from the crowd's training questions, written ones, and real ones whose labels are kept by hash.
"""

import csv
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from crschat.catalog.tables import Column, open_table
from crschat.language.english import is_plural
from crschat.progress import Progress, silent, track
from crschat.questions.candidates import digest, find_candidates, sentences
from crschat.questions.categories import ANYTHING
from crschat.questions.generators.t5 import PASSAGE_WORDS
from crschat.questions.training.rows import Row, read_rows

DEVELOPMENT_SHARE = 0.12
_IDLE_SHARE = 0.012
"""Of the short reviews without a candidate: about 300."""

_DATA = Path(__file__).parent / "data"
_CATEGORIES = {
    "instruments": [ANYTHING] * 5 + ["some gear", "an accessory", "a musical instrument"],
    "restaurants": ["a restaurant", "a restaurant", "a place", "a Mexican restaurant", ANYTHING],
    "music": ["some music", "some music", "an album", "some indie rock", ANYTHING],
}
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


def sentence_rows(data: Path, progress: Progress = silent) -> list[Row]:
    crowd = read_rows(data / "usage-questions" / "train.csv", need_text=False)
    real = [row for row, _ in _labelled(_reviews(data, progress))]
    return [*_derived(crowd), *_written(sorted({row.category for row in crowd})), *real]


def review_rows(data: Path, progress: Progress = silent) -> list[Row]:
    """Short reviews whose only candidate has a label, and, as N/A, some with no candidate."""
    reviews = list(_reviews(data, progress))
    rows = [
        replace(row, text=" ".join(sentences(review)))
        for row, review in _labelled(reviews)
        if _is_short(review) and len(find_candidates(review)) == 1
    ]
    return rows + [
        _real(corpus, digest(review), " ".join(sentences(review)), usage="")
        for corpus, review in reviews
        if _is_short(review) and _is_among(f"idle/{review}", _IDLE_SHARE)
        if not find_candidates(review)
    ]


def labelled_usages() -> dict[str, str]:
    """Model-made labels by the hash of a real sentence; an empty usage is N/A."""
    return {line["sentence"]: line["usage"] for line in _read("labels.tsv")}


def is_held_out(row: Row) -> bool:
    return _is_among(row.id, DEVELOPMENT_SHARE)


def _derived(crowd: list[Row]) -> Iterator[Row]:
    """The first question is the one to learn; the crowd's own follow it, as references."""
    for row in crowd:
        stated = [m[1].strip(" .") for q in row.questions[:3] if (m := _STATED_USAGE.search(q))]
        if stated:
            chance = random.Random(row.id)
            words = max(stated, key=len)
            usage = re.sub(r"\bmy\b|\bour\b", "your", _NEW_CLAUSE.split(words)[0])
            words = re.sub(r"\byour\b", chance.choice(["my", "my", "our", "your"]), words)
            if chance.random() < 0.45:
                words += chance.choice(_AFTERTHOUGHTS)
            text = chance.choice(_FRAMES).format(words)
            question = _question(row.category, usage, text)
            yield Row(f"crowd/{row.id}", row.category, text, (question, *row.questions))


def _written(categories: list[str]) -> Iterator[Row]:
    for line in _read("written.tsv"):
        chance = random.Random(line["words"])
        category = line["category"] or chance.choice(categories)
        text = chance.choice(_FRAMES[:8]).format(line["words"])
        yield _row(f"written/{line['words']}", category, text, line["usage"])


def _reviews(data: Path, progress: Progress) -> Iterator[tuple[str, str]]:
    columns = {"text": Column(("text", "reviewText"), required=True)}
    for corpus in track(list(_CATEGORIES), "Reading the reviews", progress):
        with open_table(data / "reviews" / f"{corpus}.jsonl.gz", columns) as table:
            yield from ((corpus, record["text"] or "") for _, record in table)


def _labelled(reviews: Iterable[tuple[str, str]]) -> Iterator[tuple[Row, str]]:
    usages = labelled_usages()
    for corpus, review in reviews:
        for sentence in sentences(review):
            if (key := digest(sentence)) in usages:
                usage = usages.pop(key)
                for candidate in find_candidates(sentence):
                    yield _real(corpus, key, candidate.excerpt, usage), review


def _is_short(review: str) -> bool:
    return 0 < len(review.split()) <= PASSAGE_WORDS


def _real(corpus: str, key: str, text: str, usage: str) -> Row:
    return _row(f"{corpus}/{key}", random.Random(key).choice(_CATEGORIES[corpus]), text, usage)


def _row(name: str, category: str, text: str, usage: str) -> Row:
    return Row(name, category, text, (_question(category, usage, text),) if usage else ())


def _question(category: str, usage: str, text: str) -> str:
    """The crowd's commonest wording, which is shorter around a long usage."""
    praise = next((word for word in ("perfect", "ideal") if word in text.lower()), "great")
    verb = "are" if is_plural(category) else "is"
    brief = len(usage.split()) > 3 and category != ANYTHING
    link = "for" if brief else f"that {verb} {praise} for"
    return f"Are you looking for {category} {link} {usage}?"


def _is_among(name: str, share: float) -> bool:
    return int(digest(name), 16) % 1000 < 1000 * share


def _read(name: str) -> list[dict[str, str]]:
    with (_DATA / name).open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
