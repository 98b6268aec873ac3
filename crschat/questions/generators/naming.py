"""Giving each item the subject of its questions, once."""

import re
from collections.abc import Iterable
from functools import cached_property

from crschat import storage
from crschat.catalog.vocabulary import is_offensive
from crschat.language.english import content_words, is_plural, stem, stems, with_article
from crschat.progress import Progress, silent
from crschat.questions.generators.base import Generator
from crschat.questions.generators.t5 import SentenceGenerator
from crschat.questions.generators.weights import find_weights
from crschat.questions.subjects import is_stated, noun_phrase, spoken

SURE_IF_LISTED, SURE_IF_INFERRED = 0.4, 0.85
"""The chance that a subject needs if the listing names it, and if it does not."""
_REMEMBERED = 100_000
_SUBJECT = re.compile(r"(an?|some) ((?:[\w'&-]+ ){0,3}[\w'-]+)")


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
            self._known |= zip(new, map(_chosen, new, self._model.name_subjects(new)), strict=True)
        return {
            each: noun_phrase(each) if is_stated(each) else self._known.get(each) or self._usual
            for each in wanted
        }

    @cached_property
    def _model(self) -> SentenceGenerator:
        """The shipped `nsqg` names subjects for a generator that has not learned to."""
        model = self._generator
        if not (isinstance(model, SentenceGenerator) and model.weights.names_subjects):
            model = SentenceGenerator(find_weights("nsqg", storage.MODELS / "nsqg"))
        model.prepare(self._progress)
        return model


def _chosen(listing: str, guesses: list[tuple[str, float]]) -> str | None:
    # Beside a title, "Cameras" names what is sold, and "Baby" only whom it is for.
    title, _, shelves = listing.rpartition("|")
    kinds = [word for word in content_words(shelves) if is_plural(word) or not title]
    nouns = stems(" ".join([title, *kinds]))
    for subject, chance in guesses:
        found, words = _SUBJECT.fullmatch(subject), content_words(subject)
        if found and len(stems(subject)) == len(words) > 0 and not is_offensive(subject):
            # "A shirt" and "a polo shirt" agree on what the thing is.
            agreed = sum(each for other, each in guesses if other.endswith(words[-1]))
            listed = stems(subject) <= stems(listing) and stem(words[-1]) in nouns
            if (listed and agreed >= SURE_IF_LISTED) or chance >= SURE_IF_INFERRED:
                return _as_written(found[1], found[2], listing)
    return None


def _as_written(article: str, name: str, listing: str) -> str:
    initials = [] if listing.isupper() else re.findall(r"\b[A-Z]{2,3}\b", listing)
    name = spoken(" ".join(w.upper() if w.upper() in initials else w for w in name.split()))
    return f"some {name}" if article == "some" else with_article(name)
