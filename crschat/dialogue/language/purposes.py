"""From what something is for ("to study to") to the attribute that suits it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from crschat.catalog.catalog import Catalog
from crschat.dialogue.language.vocabulary import ROLES, stem
from crschat.dialogue.text import fold
from crschat.questions.bank import Question


@dataclass(frozen=True)
class Wish:
    attribute: int
    usage: str | None = None


class Purposes:
    """Attributes and the bank's usages, also by their stems, so "heavier" finds "heavy"."""

    def __init__(self, catalog: Catalog, questions: dict[int, list[Question]]) -> None:
        self._spelt: dict[str, Wish] = {}
        self._stemmed: dict[str, Wish] = {}
        for words, wish in _entries(catalog, questions):
            self._spelt.setdefault("".join(words), wish)
            self._stemmed.setdefault("".join(map(stem, words)), wish)

    def find(self, words: list[str]) -> Wish | None:
        by_stem, as_spelt = (
            self._stemmed.get("".join(map(stem, words))),
            self._spelt.get("".join(words)),
        )
        # An attribute wins; between usages, "dinner" must not be taken for "a diner".
        return as_spelt if as_spelt and by_stem and by_stem.usage else by_stem


def _entries(
    catalog: Catalog, questions: dict[int, list[Question]]
) -> Iterator[tuple[list[str], Wish]]:
    """Words and what they ask for, the surest first."""
    attributes = [
        (fold(name).split(), Wish(attribute))
        for name, attribute in catalog.attribute_index.items()
        if catalog.askable[attribute]
    ]
    linked = [(q, attribute) for attribute, asked in questions.items() for q in asked]
    linked.sort(key=lambda pair: _pointing(pair[0], len(catalog.items_with(pair[1]))), reverse=True)
    usages = [(fold(q.usage).split(), Wish(attribute, q.usage)) for q, attribute in linked]
    yield from attributes
    for words, wish in usages:
        yield words[1:] if words[:1] in (["a"], ["an"], ["the"]) else words, wish
    for words, wish in usages:
        yield from (([word], wish) for word in words if (word,) not in ROLES and len(word) > 2)
    for words, wish in attributes:
        yield from (([word], wish) for word in words[:1] if len(word) > 4)


def _pointing(question: Question, items: int) -> tuple[bool, float, int]:
    """How strongly a question's usage points to its attribute, which should not be a rare one."""
    evidence = question.support * math.log(max(question.lift or 1, 1)) * math.log1p(items)
    return not question.named, evidence * (question.similarity or 1), question.support
