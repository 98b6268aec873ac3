"""Giving each item the subject of its questions, once."""

import re
from collections.abc import Iterable
from functools import cached_property

from crschat.catalog.vocabulary import is_offensive
from crschat.language.english import content_words, is_plural, stem, stems, with_article
from crschat.progress import Progress, silent
from crschat.questions.generators.base import SHIPPED, Generator, find_weights
from crschat.questions.generators.t5 import SentenceGenerator
from crschat.questions.subjects import is_stated, noun_phrase, spoken

SURE_IF_SHELVED, SURE_IF_LISTED, SURE_IF_INFERRED = 0.2, 0.4, 0.85
"""The chance that a subject needs if it is the item's only category, if the listing names it
anywhere else, and if the listing does not."""
RIVAL = 0.05
"""The chance that a second guess needs for the title to decide between the two."""
_REMEMBERED = 100_000
_SUBJECT = re.compile(r"(an?|some) ((?:[\w'&-]+ ){0,3}[\w'-]+)")
_MODIFIERS = r"(?:(?!(?:with|and|for|in|by|plus)\b)[a-z]+[ -]){0,3}"


class Namer:
    def __init__(self, generator: Generator, usual: str, progress: Progress = silent) -> None:
        """`usual` stands in wherever a listing does not say what is sold."""
        self._generator, self._usual, self._progress = generator, usual, progress
        self._known: dict[str, str | None] = {}

    def subjects(self, listings: Iterable[str]) -> dict[str, str]:
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        wanted = dict.fromkeys(listings)
        if new := [each for each in wanted if "|" in each and each not in self._known]:
            self._known |= zip(
                new, map(chosen_subject, new, self._model.name_subjects(new)), strict=True
            )
        return {
            each: noun_phrase(each) if is_stated(each) else self._known.get(each) or self._usual
            for each in wanted
        }

    @cached_property
    def _model(self) -> SentenceGenerator:
        """The shipped `nsqg` names subjects for a generator that has not learned to."""
        model = self._generator
        if not (isinstance(model, SentenceGenerator) and model.weights.names_subjects):
            model = SentenceGenerator(find_weights("nsqg", SHIPPED))
        model.prepare(self._progress)
        return model


def chosen_subject(listing: str, guesses: list[tuple[str, float]]) -> str | None:
    # Beside a title, "Cameras" names what is sold, and "Baby" only whom it is for.
    title, _, shelves = listing.rpartition("|")
    kinds = [word for word in content_words(shelves) if is_plural(word) or not title]
    nouns = stems(" ".join([title, *kinds]))
    guesses = _by_title(title.lower(), guesses)
    for subject, chance in guesses:
        found, words = _SUBJECT.fullmatch(subject), content_words(subject)
        if found and len(stems(subject)) == len(words) > 0 and not is_offensive(subject):
            # "A shirt" agrees with "a polo shirt", and "a coffeemaker" with "a coffee maker".
            agreed = sum(
                each for other, each in guesses if other.replace(" ", "").endswith(words[-1])
            )
            listed = stems(subject) <= stems(listing) and stem(words[-1]) in nouns
            enough = SURE_IF_SHELVED if stems(subject) == stems(shelves) else SURE_IF_LISTED
            if (listed and agreed >= enough) or chance >= SURE_IF_INFERRED:
                return _as_written(found[1], found[2], listing)
    return None


def _by_title(title: str, guesses: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """A likely rival takes the first guess's place if the order of the title's words favours it."""
    (best, chance), *others = guesses
    name, head = best.partition(" ")[2], re.escape(best.rpartition(" ")[2])
    for rival, own in others:
        spelt, last = rival.partition(" ")[2], re.escape(rival.rpartition(" ")[2])
        # An "Electric Guitar Case" is no guitar, and no electric case.
        goes_on = re.search(rf"\b{head}[ -]{_MODIFIERS}{last}\b(?!.*\b{head}\b)", title)
        is_verbatim = head == last and spelt in title and name not in title
        # In "Birch Shirt", the first word may well be a brand.
        is_unbranded = title.startswith(name) and name.partition(" ")[2] == spelt
        if own >= RIVAL and spelt and (goes_on or is_verbatim or is_unbranded):
            return [(rival, own + chance), *(each for each in others if each[0] != rival)]
    return guesses


def _as_written(article: str, name: str, listing: str) -> str:
    capitals = [] if listing.isupper() else re.findall(r"(?<![\w-])[A-Z]{2,3}\b", listing)
    initials = [word for word in capitals if word.title() not in listing.split()]
    name = spoken(" ".join(w.upper() if w.upper() in initials else w for w in name.split()))
    return f"some {name}" if article == "some" else with_article(name)
