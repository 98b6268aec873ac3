"""Reasons not to ask a question."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from functools import cache, lru_cache

from spellchecker import SpellChecker

from crschat.catalog.suitability import is_offensive
from crschat.language.english import (
    content_words,
    is_gerund,
    is_plural,
    stem,
    stems,
    with_article,
    words_of,
)
from crschat.questions.candidates import SHORT, is_negated, is_plain, origins, sentences
from crschat.questions.categories import spoken
from crschat.questions.phrasing import parse, simple_phrasings
from crschat.questions.store import Outcome, Written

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
    NO_PURPOSE = "no purpose"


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


def judge(vocabulary: Collection[str], candidates: Sequence[Written]) -> list[Outcome]:
    """Each candidate's outcomes: a reason, or the simple usages that its question asks about."""
    return [outcome for each in candidates for outcome in _outcomes(each, vocabulary)]


def _outcomes(written: Written, vocabulary: Collection[str]) -> Iterator[Outcome]:
    at, category, sentence, question, negated, low = written
    if low or negated:
        yield Outcome(at, Reason.LOW_RATING if low else Reason.NEGATED)
    elif question and (phrasing := parse(question, category)) and phrasing.usage:
        for simple in simple_phrasings(phrasing):
            usage = with_its_article(simple.usage, sentence)
            reason = reason_to_drop(usage, category, sentence, vocabulary)
            plain = reason is None and is_stated_plainly(usage, sentence)
            yield Outcome(at, reason, usage, simple.opening, simple.link, plain)
    else:
        yield Outcome(at, Reason.INCOMPLETE if question else Reason.NOT_APPLICABLE)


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

    if _starts_with_bare_verb(usage, source):
        return Reason.INCOMPLETE

    written = {word: origins(word, source) for word in words}
    found = [places for word, places in written.items() if stem(word) not in _LIGHT_VERBS]
    if not all(found):
        return Reason.UNFAITHFUL
    if any(all(is_negated(source, place.start()) for place in places) for places in found[:1]):
        return Reason.NEGATED
    if any(_is_name(word, places, source, vocabulary) for word, places in written.items()):
        return Reason.NAME
    unknown = (w for w in words if w not in vocabulary and not _COMMON_CAPITALS.fullmatch(w))
    if not all(map(_is_spelt_right, unknown)):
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


# Comparing a usage with the sentence that it came from.

# What can follow a whole phrase. Any other word would have been part of it.
_PHRASE_END = re.compile(
    r"\s*(?:$|[^\w\s'-]|-+\s)|\s+(?:and|or|but|as|so|because|since|if|when|while|where|which|that"
    r"|who|with|without|in|on|at|to|for|from|by|after|before|during|around|near|like|i|we|it|you"
    r"|they|this|is|are|was|too|also|though|here|now|then|only|especially|etc|spot|place|amp|music"
    r"|playlist|album|songs?|purposes)\b",
    re.IGNORECASE,
)
_DETERMINER = "(?:an?|the|my|your|our|his|her|their|some|any|those)"
_PERSONS = {"me", "us", "i", "we", "you", "i'm", "you're"}
_PHRASE_START = re.compile(
    r"(?:^|[,/&] ?|\b(?:for|to|while|when|during|at|in|on|or|and|great|good|perfect|me|i|you) )"
    rf"(?:just |even |both )?(?P<determiner>{_DETERMINER} )?(?:nice |good |great |fun )?$",
    re.IGNORECASE,
)
_ARTICLE_BEFORE = re.compile(r"\b(?:for|at|in|or|and) an? (?:[\w-]+,? ){0,2}$", re.IGNORECASE)
_PREPOSITION = re.compile(r" (?:of|with|in|on|at|for|from|to|and|or|during|after|before) (?=\S)")
_VERBS = ("grab", "carry", "get", "eat", "bring", "enjoy", "relax", "have", "make", "keep")
_MEALS = ("breakfast", "brunch", "lunch", "dinner", "supper", "dessert", "practice", "coffee")


def with_its_article(usage: str, source: str) -> str:
    """Put back the article of "for a quick, casual bite" where only "casual bite" was written."""
    start = source.lower().find(usage.lower())
    if start < 0 or re.match(r"(?:an?|the|your|some) ", usage) or usage in _MEALS:
        return usage
    whole = _PHRASE_END.match(source, start + len(usage)) and not is_plural(usage)
    counted = _ARTICLE_BEFORE.search(source[:start]) and not is_gerund(usage.split()[0])
    return with_article(usage) if whole and counted else usage


def _starts_with_bare_verb(usage: str, source: str) -> bool:
    """As "grab breakfast" does, from "a place to grab breakfast"."""
    first = usage.split()[0].lower()
    if first in _VERBS or usage.startswith(("catch up", "hang out", "meet up", "study or")):
        return True
    places = [place for place in words_of(source) if place[0].lower() == first]
    after_to = bool(places) and all(source[: place.start()].endswith(" to ") for place in places)
    return after_to and bool(content_words(first)) and not is_gerund(first) and first != "work"


def is_stated_plainly(usage: str, text: str) -> bool:
    """Whether a plain sentence has the usage word for word, as a whole phrase."""
    return any(
        _is_whole_phrase(usage, sentence, start, end)
        for sentence in filter(is_plain, sentences(text))
        for start, end in _spans(usage, sentence)
    )


def _spans(usage: str, sentence: str) -> Iterator[tuple[int, int]]:
    """Where the sentence has the usage's words in a row, leaving out its first determiner."""
    wanted, words = words_of(re.sub(rf"^{_DETERMINER} ", "", usage)), words_of(sentence)
    for start in range(len(words) - len(wanted) + 1):
        run = words[start : start + len(wanted)]
        if run and all(
            _is_same(ours[0], theirs[0]) for ours, theirs in zip(wanted, run, strict=True)
        ):
            # Only the first verb may change its form: "hang gliding" is not "hanging gliding".
            changed = len(run) > 1 and run[0][0].lower() != wanted[0][0].lower()
            if not (changed and is_gerund(wanted[1][0])):
                yield run[0].start(), run[-1].end()


def _is_same(ours: str, theirs: str) -> bool:
    """As the words of "walking your dog" and "walk my dog" are."""
    pair = ours.lower(), theirs.lower()
    if all(re.fullmatch(_DETERMINER, word) for word in pair) or set(pair) <= _PERSONS:
        return True
    return stem(ours) == stem(theirs)


def _lacks_agreement(usage: str) -> bool:
    """Reviewers slip too: "for watching movie", "for a garage band shows"."""
    words = _PREPOSITION.split(usage)[-1].split()
    if any(re.fullmatch(_DETERMINER, word) or word.endswith("'s") for word in words):
        return bool({"a", "an"} & set(words)) and is_plural(words[-1]) and "few" not in words
    return _is_countable(words[-1])


def _is_whole_phrase(usage: str, sentence: str, start: int, end: int) -> bool:
    before, after = _PHRASE_START.search(sentence[:start]), _PHRASE_END.match(sentence, end)
    if not before or not after or _lacks_agreement(usage):
        return False
    if is_plural(usage) or usage in _MEALS:
        return True
    if is_gerund(usage.split()[0]):
        return not before["determiner"] or " " not in usage  # Not "a filling breakfast".
    has_determiner = re.match(rf"{_DETERMINER} ", usage)
    if before["determiner"] and not has_determiner:
        return False
    if " " in sentence[start:end]:
        return True
    # A lone word beside a comma may be an adjective, and a bare one in a long sentence anything.
    return "," not in before[0] + after[0] and bool(
        has_determiner or len(sentence.split()) <= SHORT
    )


# What an English word list says about a word.

_NEWER_WORDS = ("cafe", "cafes", "café", "vlog", "podcast", "playlist", "wifi", "mic", "uke")
_ALSO_UNCOUNTED = re.compile(
    "use|work|practice|play|travel|school|church|sleep|dance|night|day|sound|rock|beer|wine|coffee"
    "|food|lunch|dinner|pizza|dessert|fruit|guitar|piano|drum|video|hour|time|class|study|exercise"
    "|performance|rehearsal|transport|repair|winter|summer|home|bed|out|up|off|down|fall|metal"
)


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


def _is_countable(word: str) -> bool:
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
