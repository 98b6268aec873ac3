"""The phrases of phrases.toml, and the repair of mistyped ones."""

import re
import tomllib
from itertools import product
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA

from crschat.dialogue.names import typos_allowed

Words = tuple[str, ...]


def _spellings(pattern: str) -> list[Words]:
    choices = [part.split("|") for part in re.split("[{}]", pattern)]
    return [tuple("".join(parts).split()) for parts in product(*choices)]


ROLES: dict[Words, str] = {
    words: role
    for role, patterns in tomllib.loads(
        Path(__file__).with_name("phrases.toml").read_text("utf-8")
    ).items()
    for pattern in patterns.split(",")
    for words in _spellings(pattern)
}
WORDS = frozenset(word for words in ROLES for word in words)
_LONGEST = max(map(len, ROLES))
_ROLE_ORDER = list(dict.fromkeys(ROLES.values()))
# Of two equally near repairs the first wins: "suer" is "sure" rather than "super".
_REPAIRS = sorted(WORDS, key=lambda word: (_ROLE_ORDER.index(ROLES.get((word,), "filler")), word))
_STRETCHED = re.compile(r"([a-z])\1+")
_ENDING = re.compile(r"(?<=...)(ation|ing|iest|ier|ies|ish|er|ed|es|s|y|e)$")

SYMBOLS = {
    **dict.fromkeys("👍👌✅✔✓💯😍❤🔥🤘🙌", " yes "),
    **dict.fromkeys("👎❌✖✗🚫🙅🤮🤢⛔", " nope "),
    **dict.fromkeys("🤷🤔😐", " dunno "),
}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMERALS = "1st 2nd 3rd 4th 5th 6th 7th 8th 9th 10th"
_CARDINALS = "once two three four five six seven eight nine ten"
NUMBERS = {"twice": 2, "last": -1} | {
    word: number
    for words in (_ORDINALS, _NUMERALS, _CARDINALS)
    for number, word in enumerate(words.split(), 1)
}


def phrase_at(words: list[str]) -> tuple[str, int]:
    """The role and the length of the longest phrase that `words` begin with."""
    found = ("", 0)
    bare: Words = ()
    for length, word in enumerate(words[: _LONGEST + 2], 1):
        role = ROLES.get(tuple(words[:length]))
        if length == 1 or ROLES.get((word,)) != "degree":
            bare += (word,)
            role = role or ROLES.get(bare)
        if role:
            found = (role, length)
    return found


def repaired(word: str) -> str:
    """The known word that was meant by "yesss" or "definately", or else the word itself."""
    if word in WORDS or word in NUMBERS or not word.isalpha():
        return word
    for short in (_STRETCHED.sub(r"\1\1", word), _STRETCHED.sub(r"\1", word)):
        if short in WORDS and len(short) > 1:
            return short
    slips = typos_allowed(word, least=4)
    near = process.extract(word, _REPAIRS, scorer=OSA.distance, score_cutoff=slips, limit=None)
    # People seldom miss the first letter, and "unsure" must never become "sure".
    return next((known for known, _, _ in near if known[0] == word[0] and len(known) > 2), word)


def stem(word: str) -> str:
    """What "study", "studying" and "studies" have in common."""
    return _STRETCHED.sub(r"\1", _ENDING.sub("", _ENDING.sub("", word.replace("asleep", "sleep"))))
