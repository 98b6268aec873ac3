"""What an English word list says about a word."""

import re
from functools import cache, lru_cache

from spellchecker import SpellChecker

_NEWER_WORDS = ("cafe", "cafes", "café", "vlog", "podcast", "playlist", "wifi", "mic", "uke")
_ALSO_UNCOUNTED = re.compile(
    "use|work|practice|play|travel|school|church|sleep|dance|night|day|sound|rock|beer|wine|coffee"
    "|food|lunch|dinner|pizza|dessert|fruit|guitar|piano|drum|video|hour|time|class|study|exercise"
    "|performance|rehearsal|transport|repair|winter|summer|home|bed|out|up|off|down|fall|metal"
)


@lru_cache(maxsize=50_000)
def is_spelt_right(word: str) -> bool:
    word = word.removesuffix("'s")
    if word.endswith("in") and _frequency(f"{word}g") > 100 * _frequency(word):
        return False  # The list knows "takin", an animal.
    american = re.sub(r"our(?=\w{0,4}$)", "or", re.sub(r"re$", "er", word)).replace("isin", "izin")
    # The list lacks many regular forms: "gigging", "podcasting", "fingerpicking".
    root = re.sub(r"(?:([bdglmnprt])\1ing|(?<=[^aeiou]{2})ing|s)$", r"\1", word)
    halves = ((word[:at], word[at:]) for at in range(4, len(word) - 3))
    known = word[0].isdigit() or any(map(_frequency, (word, american, root)))
    return known or any(all(map(_frequency, pair)) for pair in halves)


def is_countable(word: str) -> bool:
    """Whether this is a singular that needs an article, going by how common its plural is."""
    word = word.lower()
    if word.endswith("ing") or _ALSO_UNCOUNTED.fullmatch(word):
        return False
    return _frequency(f"{word}s") > 0.15 * _frequency(word) > 0


def _frequency(word: str) -> int:
    return _frequencies().get(word, 0)


@cache
def _frequencies() -> dict[str, int]:
    return dict.fromkeys(_NEWER_WORDS, 1) | dict(SpellChecker().word_frequency.dictionary)
