"""Gathering the paraphrases of one usage under one spelling, and asking about it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice

import numpy as np

from crschat.language.english import content_words, stem, stems
from crschat.progress import Progress
from crschat.questions.bank import EVIDENCE_KEPT, Question
from crschat.questions.embedding import Embedder
from crschat.questions.phrasing import Phrasing
from crschat.questions.store import Statement, Store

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


def merge(store: Store, settled: Collection[str], embed: Embedder, progress: Progress) -> None:
    """Give each usage that passed the filters the spelling that stands for it. `settled` ones,
    which a bank already has, keep theirs so that decisions about them still apply."""
    usages = chain(sorted(settled), store.commonest_usages())
    total, distinct = store.group_usages((u, _letters(u), u in settled) for u in usages)

    def leaders() -> Iterator[tuple[str, str]]:
        for done, (usage, leader) in enumerate(paraphrases(distinct, settled, embed), 1):
            yield _letters(usage), leader
            if done % _BLOCK == 0 or done == total:
                progress("Merging paraphrases", done, total)

    store.merge_usages(leaders())


def usage_questions(store: Store) -> Iterator[Question]:
    """One question for each merged usage of each category."""
    for _, alike in groupby(store.statements(), lambda each: (each.merged, each.category)):
        yield _question(list(alike))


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


def _question(rows: Sequence[Statement]) -> Question:
    """The commonest spelling of the usage, in the commonest frame that the generator gave it."""
    votes = Counter(row.usage for row in rows)
    plain = {row.usage for row in rows if row.plain}
    usage = max(votes, key=lambda each: (each in plain, votes[each], each == rows[0].merged))
    exact = sorted((row for row in rows if row.usage == usage), key=lambda row: not row.plain)
    frames = Counter(Phrasing(row.opening, row.link, usage) for row in exact)
    return Question(
        text=frames.most_common(1)[0][0].about(rows[0].category),
        category=rows[0].category,
        usage=rows[0].merged,
        support=len({row.review for row in rows}),
        model=rows[0].model,
        evidence=tuple(dict.fromkeys(row.hash for row in [*exact, *rows]))[:EVIDENCE_KEPT],
    )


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
