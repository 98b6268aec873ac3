"""Reasons not to ask a question that hold for any reviews. The generator has learned the rest."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from functools import cache, lru_cache
from itertools import compress

from spellchecker import SpellChecker

from crschat.catalog.vocabulary import is_offensive
from crschat.language.english import content_words, stems
from crschat.questions.candidates import Cues, is_negated, origins
from crschat.questions.embedding import Critic
from crschat.questions.phrasing import parse, simple_phrasings
from crschat.questions.store import Outcome, Written
from crschat.questions.subjects import ANYTHING

MOST_WORDS = 8
DOUBTFUL, SURE = 0.5, 0.8
"""The generator's confidence below which a usage is dropped, and from which one review will do."""
WORTH, WORTH_FOR_ANYTHING = 0.5, 0.2
"""The least chance, by the critic, that a usage is worth asking about for its subject. Without a
subject, it can tell only what is vague."""


class Reason(StrEnum):
    LOW_RATING = "low rating"
    NEGATED = "negated"
    NOT_APPLICABLE = "N/A"
    DOUBTFUL = "doubtful"
    OFFENSIVE = "offensive"
    GENERIC = "too generic"
    IDLE = "not worth asking"
    NARROW = "too narrow"
    INCOMPLETE = "incomplete"
    UNFAITHFUL = "not in the source"
    MISSPELT = "misspelt"
    PASSING = "one passing mention"
    NO_PURPOSE = "no purpose"


_DANGLING = re.compile(
    r"\b(?:it|them|this|these|those|here|there|they|he|she|him|his|her|their|its|i|we|than)\b"
    r"|\b(?:a|an|the|your|and|or|of|for|with|to|at|from|as|that|when|while|is|some|very|into)$"
    r"|\b(?:on|in|by|through|about)$|\b(?:to|for) (?:to|for|on|in|at|with)\b"
    r"|^[-/&]|^(?:other|and|or|of|for|with|to|at|in|on|as|is|that)\b"
    r"|[^\w\s',&/-]",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\b(?!(?:19|20)?\d0'?s\b)\w*\d")
_NEWER_WORDS = "cafe café vlog playlist selfie wifi tv rv dj bbq diy usb"


def judge(vocabulary: Collection[str], cues: Cues, candidates: Sequence[Written]) -> list[Outcome]:
    """Each candidate's outcomes: a reason, or the simple usages that its question asks about."""
    return [outcome for each in candidates for outcome in _outcomes(each, vocabulary, cues)]


def criticised(outcomes: Sequence[Outcome], critic: Critic) -> Iterator[Outcome]:
    """The critic has the last word on what passed the other filters."""
    pairs = list({(o.category, o.usage): 0 for o in outcomes if o.usage and not o.reason})
    bars = [WORTH_FOR_ANYTHING if subject == ANYTHING else WORTH for subject, _ in pairs]
    idle = set(compress(pairs, critic(pairs) < bars))
    for o in outcomes:
        yield o._replace(reason=o.reason or Reason.IDLE) if (o.category, o.usage) in idle else o


def _outcomes(written: Written, vocabulary: Collection[str], cues: Cues) -> Iterator[Outcome]:
    at, category, sentence, question, confidence, negated, low = written
    if low or negated:
        yield Outcome(at, Reason.LOW_RATING if low else Reason.NEGATED)
    elif question and (phrasing := parse(question, category)) and phrasing.usage:
        plain = cues.is_plain(sentence) and (confidence is None or confidence >= SURE)
        doubt = Reason.DOUBTFUL if confidence is not None and confidence < DOUBTFUL else None
        for simple in simple_phrasings(phrasing):
            reason = reason_to_drop(simple.usage, category, sentence, vocabulary) or doubt
            yield Outcome(at, reason, simple.usage, simple.opening, simple.link, plain, category)
    else:
        yield Outcome(at, Reason.INCOMPLETE if question else Reason.NOT_APPLICABLE)


def reason_to_drop(
    usage: str, category: str, source: str, vocabulary: Collection[str] = ()
) -> Reason | None:
    """`vocabulary` holds words of the trade that a dictionary may lack."""
    words = content_words(usage)
    if is_offensive(usage):
        return Reason.OFFENSIVE
    # A blender is for blending, and a baby gate for babies.
    if stems(usage) <= stems(category) | stems(re.sub(r"er\b", "ing", category)):
        return Reason.GENERIC
    # "Roomy for a small car" compares it with others of its kind.
    if usage.startswith(("a ", "an ")) and stems(usage.split()[-1]) == stems(category.split()[-1]):
        return Reason.GENERIC
    if len(usage.split()) > MOST_WORDS or _NUMBER.search(usage):
        return Reason.NARROW
    if _DANGLING.search(usage) or len(stems(usage)) < len(words):
        return Reason.INCOMPLETE
    found = [origins(word, source) for word in words]
    if not all(found):
        return Reason.UNFAITHFUL
    if all(is_negated(source, place.start()) for place in found[0]):
        return Reason.NEGATED
    if not all(word in vocabulary or _is_spelt_right(word) for word in words):
        return Reason.MISSPELT
    return None


@lru_cache(maxsize=50_000)
def _is_spelt_right(word: str) -> bool:
    word = word.removesuffix("'s")
    if word.endswith("in") and _frequency(f"{word}g") > 100 * _frequency(word):
        return False  # The list knows "takin", an animal.
    american = re.sub(r"our(?=\w{0,4}$)", "or", re.sub(r"re$", "er", word)).replace("isin", "izin")
    # The list lacks many regular forms: "gigging", "podcasting", "fingerpicking".
    root = re.sub(r"(?:([bdglmnprt])\1ing|(?<=[^aeiou]{2})ing|s)$", r"\1", word)
    halves = ((word[:at], word[at:]) for at in range(4, len(word) - 3))
    known = word[0].isdigit() or any(map(_frequency, (word, american, root)))
    return known or any(all(map(_frequency, pair)) for pair in halves)


def _frequency(word: str) -> int:
    return _frequencies().get(word, 0)


@cache
def _frequencies() -> dict[str, int]:
    return dict.fromkeys(_NEWER_WORDS.split(), 1) | dict(SpellChecker().word_frequency.dictionary)
