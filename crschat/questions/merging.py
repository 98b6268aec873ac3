"""Gathering the paraphrases of one usage under one spelling."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from crschat.progress import Progress
from crschat.questions.embedding import Embedder
from crschat.questions.words import content_words, stem, stems

# Embeddings put "winter camping" close to "camping" and to "summer camping", so phrases that
# share words must be closer than those that do not, such as "working out" and "exercising".
SYNONYMS, NARROWER, CONTRASTED = 0.74, 0.84, 0.90
MOST_LEADERS = 10_000
"""Only so many of the commonest usages can take in others by meaning, which keeps time linear."""
_BLOCK = 256
# The embeddings miss these, and they are among the commonest usages.
_EVERYDAY_SYNONYMS = [
    (re.compile(rf"\b(?:{synonyms})\b"), word)
    for word, synonyms in {
        "workout": "work(?:ing)? ?outs?(?: session)?|gym(?: session)?|exercis(?:e|ing)",
        "club": "(?:night|dance) ?clubs?|club nights?|clubbing",
        "cafe": "coffee[ -](?:shop|house)s?|cafés?",
        "chores": "(?:doing )?(?:chores|housework)|cleaning (?:around )?(?:the |your )?house",
        "driving": "car rides?|(?:driving|riding) (?:around )?in (?:the|your) car",
        "sleeping": "falling asleep|(?:drifting off|putting you|going) to sleep",
        "relaxing": "unwinding|winding down|chilling(?: out)?",
        "rain": "rainy (?:day|afternoon)s?",
        "studying": "study|focus(?:ing| tasks)?|concentrat(?:ing|ion)",
        "date": "date nights?",
        "takeout": "take[ -]?(?:out|away)|carry[ -]?out",
    }.items()
]


def merge(
    db: sqlite3.Connection, settled: Collection[str], embed: Embedder, progress: Progress
) -> None:
    """Give each usage that passed the filters the spelling that stands for it. `settled` ones,
    which a bank already has, keep theirs so that decisions about them still apply."""
    commonest_first = db.execute(
        """SELECT usage FROM outcomes WHERE reason IS NULL
        GROUP BY usage ORDER BY count(*) DESC, length(usage), usage"""
    )
    usages = chain(sorted(settled), (usage for (usage,) in commonest_first))
    with db:
        db.execute("CREATE TEMP TABLE usages (usage TEXT UNIQUE, letters TEXT, settled INTEGER)")
        db.execute("CREATE TEMP TABLE leaders (letters TEXT PRIMARY KEY, leader TEXT)")
        rows = ((usage, _letters(usage), usage in settled) for usage in usages)
        db.executemany("INSERT OR IGNORE INTO usages VALUES (?, ?, ?)", rows)
        [(total,)] = db.execute("SELECT count(DISTINCT letters) FROM usages")
        distinct = db.execute("SELECT usage, min(rowid) FROM usages GROUP BY letters ORDER BY 2")
        pairs = paraphrases((usage for usage, _ in distinct), settled, embed)
        for done, (usage, leader) in enumerate(pairs, 1):
            db.execute("INSERT INTO leaders VALUES (?, ?)", [_letters(usage), leader])
            if done % _BLOCK == 0 or done == total:
                progress("Merging paraphrases", done, total)
        db.execute(
            """UPDATE outcomes SET merged = (
                SELECT CASE WHEN settled THEN usage ELSE leader END
                FROM usages JOIN leaders USING (letters) WHERE usage = outcomes.usage
            ) WHERE reason IS NULL"""
        )


def paraphrases(
    usages: Iterable[str], settled: Collection[str], embed: Embedder
) -> Iterator[tuple[str, str]]:
    """Each usage with the earlier one that means the same, or else with itself."""
    leaders, rest = _Leaders(), iter(usages)
    followers = []
    while not leaders.full and (block := list(islice(rest, _BLOCK))):
        for usage, vector in zip(block, embed(block), strict=True):
            if usage in settled or leaders.assign([usage], vector[None])[usage] == usage:
                leaders.add(usage, vector)
                yield usage, usage
            else:
                followers.append(usage)
    # Only now are all leaders known, and the nearest must not depend on the order of arrival.
    rest = chain(followers, rest)
    while block := list(islice(rest, _BLOCK)):
        for usage, leader in leaders.assign(block, embed(block)).items():
            yield usage, usage if usage in settled else leader


class _Leaders:
    def __init__(self) -> None:
        self._usages: list[str] = []
        self._vectors = np.zeros((MOST_LEADERS, Embedder.SIZE), dtype=np.float32)

    @property
    def full(self) -> bool:
        return len(self._usages) == MOST_LEADERS

    def add(self, usage: str, vector: np.ndarray) -> None:
        if not self.full:
            self._vectors[len(self._usages)] = vector
            self._usages.append(usage)

    def assign(self, usages: Sequence[str], vectors: np.ndarray) -> dict[str, str]:
        """Each usage's nearest paraphrase among the leaders, or else itself."""
        assigned = {}
        closeness = vectors @ self._vectors[: len(self._usages)].T
        for usage, row in zip(usages, closeness, strict=True):
            near = sorted(np.flatnonzero(row >= SYNONYMS), key=row.__getitem__, reverse=True)
            alike = (at for at in near if row[at] >= _threshold(usage, self._usages[at]))
            assigned[usage] = next((self._usages[at] for at in alike), usage)
        return assigned


def _letters(usage: str) -> str:
    """The same for "a workout" and "working out", and for "night clubs" and "a nightclub"."""
    for pattern, word in _EVERYDAY_SYNONYMS:
        usage = pattern.sub(word, usage)
    return "".join(dict.fromkeys(map(stem, content_words(usage))))


def _threshold(first: str, second: str) -> float:
    one, other = stems(first), stems(second)
    if not one & other:
        return SYNONYMS
    return NARROWER if one <= other or other <= one else CONTRASTED
