"""Reasons not to ask a question."""

import re
from collections.abc import Collection
from enum import StrEnum
from functools import lru_cache

from crschat.catalog.offensive import is_offensive
from crschat.questions import grounding
from crschat.questions.candidates import is_negated
from crschat.questions.categories import spoken
from crschat.questions.spelling import is_spelt_right
from crschat.questions.words import content_words, is_gerund, stem, stems

MOST_WORDS = 8


class Reason(StrEnum):
    LOW_RATING = "low rating"
    NEGATED = "negated"
    NOT_APPLICABLE = "N/A"
    OFFENSIVE = "offensive"
    GENERIC = "too generic"
    NARROW = "too narrow"
    INCOMPLETE = "incomplete"
    UNFAITHFUL = "not in the source"
    NAME = "brand or name"
    MISSPELT = "misspelt"
    PASSING = "one passing mention"
    UNLINKED = "no purpose"


# Nobody says no to a usage made only of these.
_GENERIC = stems(
    """something anything everything nothing thing stuff everyone anyone anybody everybody people
    person all every most many much more lot lots various different other certain general kind
    sort type purpose use using used need needs job done doing getting making having being
    going trying buying price money value cost buck budget quality product item time day life
    good great best nice fun enjoying experience variety option choice application situation
    reason way one basic normal regular everyday sure what whatever want starting start
    looking keeping putting taking up out around it this them visiting lovers genres older
    newer occasion event activity user player musician durability fan fans new true real
    serious any both ages"""
)
_PURPOSES = {
    "music album song playlist": "listening hearing playing music song album sound ear collection "
    "listener casual moving",
    "restaurant place spot bar cafe": "eating food meal dining place restaurant bite taste",
    "game": "playing game gaming",
    "book": "reading",
    "film movie": "watching viewing",
    "bike": "riding biking",
    "something": "short long playing sound tone eating food meal listening music",
}
_KIND_NOUNS = stems("music song album playlist place spot")
_LIGHT_VERBS = stems("having taking going doing getting use using listening playing feeling")
_DANGLING = re.compile(
    r"\b(?:it|them|this|these|those|here|there|they|he|she|him|his|her|their|its|i|we|than)\b"
    r"|\b(?:a|an|the|your|and|or|of|for|with|to|at|from|as|that|when|while|is|some|very|into)$"
    r"|\b(?:on|in|by|through|about)$|\b(?:to|for) (?:to|for|on|in|at|with)\b"
    r"|^[-/&]|^(?:other|and|or|of|for|with|to|at|in|on|as|is|that)\b"
    r"|[^\w\s',&/-]|\b(\w+) \1\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\b(?!(?:19|20)?\d0'?s\b|\d+-string)\w*\d")
_COMMON_CAPITALS = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|halloween|thanksgiving|easter|valentine'?s?"
    r"|new|year'?s?|eve|day|mother's|father's|tv|pc|djs?|rv|rving|bbq|usb|pa|midi|cds?|diy|edm|r|b"
)


def reason_to_drop(
    usage: str, category: str, source: str, vocabulary: Collection[str] = ()
) -> Reason | None:
    """`vocabulary` holds words of the trade that a dictionary may lack."""
    words = content_words(usage)
    if is_offensive(usage):
        return Reason.OFFENSIVE
    if stems(usage) <= _trivial(category):
        return Reason.GENERIC
    if len(usage.split()) > MOST_WORDS or _NUMBER.search(usage):
        return Reason.NARROW
    if _DANGLING.search(usage) or len(stems(usage)) < len(words):
        return Reason.INCOMPLETE
    if re.match(r"(?:some|any|every|no)thing\b", usage) or _is_a_kind(words, category):
        return Reason.GENERIC

    if grounding.starts_with_bare_verb(usage, source):
        return Reason.INCOMPLETE

    origins = {word: grounding.origins(word, source) for word in words}
    found = [places for word, places in origins.items() if stem(word) not in _LIGHT_VERBS]
    if not all(found):
        return Reason.UNFAITHFUL
    if any(all(is_negated(source, place.start()) for place in places) for places in found[:1]):
        return Reason.NEGATED
    if any(_is_name(word, places, source, vocabulary) for word, places in origins.items()):
        return Reason.NAME
    unknown = (w for w in words if w not in vocabulary and not _COMMON_CAPITALS.fullmatch(w))
    if not all(map(is_spelt_right, unknown)):
        return Reason.MISSPELT
    return None


def _is_a_kind(words: list[str], category: str) -> bool:
    """ "Music for club music" and "a restaurant for a brunch place" name a kind, not a use."""
    nouns = [stems(kinds) for kinds in _PURPOSES if stems(kinds) & stems(category)]
    return stem(words[-1]) in _KIND_NOUNS.intersection(set().union(*nouns)) and not is_gerund(
        words[0]
    )


@lru_cache(maxsize=1024)
def _trivial(category: str) -> frozenset[str]:
    """What any thing of this kind is for: a blender for blending, an album for listening."""
    own = stems(category)
    verbs = stems(" ".join(re.sub(r"er$", "ing", word) for word in content_words(category)))
    usual = [stems(purposes) for kinds, purposes in _PURPOSES.items() if stems(kinds) & own]
    return _GENERIC.union(own, verbs, *usual)


def _is_name(
    word: str, places: list[re.Match[str]], source: str, vocabulary: Collection[str]
) -> bool:
    """A capital within a sentence marks a name, unless the reviewer writes everything that way."""
    if word in vocabulary or spoken(word) != word or _COMMON_CAPITALS.fullmatch(word):
        return False
    if word.endswith("ing") or not any(len(w) > 2 and w.islower() for w in source.split()):
        return False
    return bool(places) and all(not p[0].islower() and p.start() > 0 for p in places)
