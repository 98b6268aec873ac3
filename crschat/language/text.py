"""Text as it is compared, and as it is shown."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from crschat.language.english import plural

MAX_LENGTH = 500
"""Of a typed reply, in characters."""
TOO_LONG = f"That is over {MAX_LENGTH} characters. A short sentence is plenty."

_NUMERALS = (
    "one two three four five six seven eight nine ten",
    "first second third fourth fifth sixth seventh eighth ninth tenth",
    "1st 2nd 3rd 4th 5th 6th 7th 8th 9th 10th",
)
NUMBERS = {word: number for words in _NUMERALS for number, word in enumerate(words.split(), 1)}

_APOSTROPHES = re.compile("['’‘`´]")
_GAPS = re.compile(r"[\W_]+")
# Letters that Unicode does not take apart into a base and an accent.
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "ı": "i"})
# Control codes, line breaks, surrogates, and the marks that change the direction of what follows.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def fold(text: str) -> str:
    """Lower-case words without accents or punctuation, one space apart."""
    text = _APOSTROPHES.sub("", text).casefold().replace("&", " and ")
    if not text.isascii():
        apart = unicodedata.normalize("NFKD", text.translate(_LETTERS))
        text = "".join(char for char in apart if not unicodedata.combining(char))
    return _GAPS.sub(" ", text).strip()


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _UNSAFE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def listed(parts: Iterable[str], joint: str = "and") -> str:
    *most, last = [*parts] or [""]
    return f"{', '.join(most)} {joint} {last}" if most else last


def shortened(text: str, limit: int = 40) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def ordinal(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if number % 100 in (11, 12, 13) else number % 10)
    return f"{number:,}{ending or 'th'}"


_TASTE = r"\b(?:i|we) (?:(?!would)\w+ )?(?:like|love|enjoy)\b|\bfan of\b|\bfavou?rites?\b"


def mention(text: str, name: str) -> re.Match[str] | None:
    """Where a word begins as the name does, so that "Italian" mentions Italy."""
    return re.search(rf"\b{re.escape(name[:4])}", text, re.IGNORECASE)


def alternatives(text: str, names: list[str]) -> dict[str, list[str]]:
    """For each name that "or" joins to others, all of those: "a red, green or blue shirt".

    Someone who tells their taste lists alternatives with "and" too: "I like action and comedy".
    """
    text = text.casefold()
    joiner = r"\b(?:or|and)\b|[,&/]" if re.search(_TASTE, text) else r"\bor\b"
    if len(names) < 2 or not re.search(joiner, text):
        return {}
    found = {name: mention(text, name) for name in names}
    starts = sorted((match.start(), name) for name, match in found.items() if match)
    if len(starts) < len(names):  # some are in other words, so any may be an alternative
        return dict.fromkeys(names, names)
    groups = [[starts[-1][1]]]
    for (end, _), (start, name) in pairwise(reversed(starts)):
        between = text[start:end]
        if re.search(joiner, between) or ("," in between and len(groups[-1]) > 1):
            groups[-1].append(name)
        else:
            groups.append([name])
    return {name: group for group in groups if len(group) > 1 for name in group}
