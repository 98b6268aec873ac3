"""Gathering the paraphrases of one usage under one spelling."""

import re
from collections.abc import Sequence

import numpy as np

from crschat.progress import Progress, silent, track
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


def merge_usages(
    usages: Sequence[str], settled: Sequence[str], embed: Embedder, progress: Progress = silent
) -> dict[str, str]:
    """The spelling that stands for each usage. `usages` come commonest first, and `settled` ones,
    which a bank already has, keep their spelling so that decisions about them still apply."""
    by_words: dict[str, str] = {}
    for usage in [*settled, *usages]:
        by_words.setdefault(_letters(usage), usage)
    fixed = set(settled)
    leaders = _Leaders()
    spelling = {usage: usage for usage in settled}
    distinct = list(by_words.values())
    followers = []
    for start in track(range(0, len(distinct), _BLOCK), "Merging paraphrases", progress):
        block = distinct[start : start + _BLOCK]
        vectors, was_full = embed(block), leaders.full
        if was_full:
            spelling |= leaders.assign(block, vectors) | {u: u for u in block if u in fixed}
            continue
        for usage, vector in zip(block, vectors, strict=True):
            if usage in fixed or leaders.assign([usage], vector[None])[usage] == usage:
                leaders.add(usage, vector)
                spelling[usage] = usage
            else:
                followers.append(usage)
    # Only now are all leaders known, and the nearest must not depend on the order of arrival.
    for start in range(0, len(followers), _BLOCK):
        block = followers[start : start + _BLOCK]
        spelling |= leaders.assign(block, embed(block))
    return {usage: spelling.get(usage) or spelling[by_words[_letters(usage)]] for usage in usages}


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
