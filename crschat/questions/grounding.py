"""Comparing a usage with the sentence that it came from."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import DamerauLevenshtein

from crschat.questions.candidates import SHORT, is_plain, sentences
from crschat.questions.categories import is_plural, with_article
from crschat.questions.spelling import is_countable
from crschat.questions.words import content_words, is_gerund, stem, words_of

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


def origins(word: str, source: str) -> list[re.Match[str]]:
    """Where the source has this word, in any inflection or else with one slip."""
    written = words_of(source)
    same = [place for place in written if stem(place[0]) == stem(word)]
    if same or len(word) < 5:
        return same
    return [place for place in written if DamerauLevenshtein.distance(place[0].lower(), word) <= 1]


def with_its_article(usage: str, source: str) -> str:
    """Put back the article of "for a quick, casual bite" where only "casual bite" was written."""
    start = source.lower().find(usage.lower())
    if start < 0 or re.match(r"(?:an?|the|your|some) ", usage) or usage in _MEALS:
        return usage
    whole = _PHRASE_END.match(source, start + len(usage)) and not is_plural(usage)
    counted = _ARTICLE_BEFORE.search(source[:start]) and not is_gerund(usage.split()[0])
    return with_article(usage) if whole and counted else usage


def starts_with_bare_verb(usage: str, source: str) -> bool:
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
    return is_countable(words[-1])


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
