"""From what something is for ("to study to") to the attribute that suits it."""

from dataclasses import dataclass

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.dialogue.language.vocabulary import ROLES, stem
from crschat.dialogue.text import fold
from crschat.questions.bank import Question


@dataclass(frozen=True)
class Wish:
    attribute: int
    usage: str | None = None


class Purposes:
    """Attributes and the bank's usages by their stems, so "heavier" finds "heavy" too."""

    def __init__(self, catalog: Catalog, questions: dict[int, list[Question]]) -> None:
        linked = [(q, attribute) for attribute, asked in questions.items() for q in asked]
        # Where the usage alone points to the attribute, the link is the strongest.
        linked.sort(key=lambda pair: (pair[0].named, -pair[0].support * (pair[0].lift or 1)))
        self._wishes: dict[str, Wish] = {}
        for name, attribute in catalog.attribute_index.items():
            if catalog.askable[attribute]:
                self._wishes.setdefault("".join(map(stem, fold(name).split())), Wish(attribute))
        usages = [(fold(q.usage).split(), Wish(attribute, q.usage)) for q, attribute in linked]
        for words, wish in usages:
            while words and words[0] in ("a", "an", "the"):
                words = words[1:]
            self._wishes.setdefault("".join(map(stem, words)), wish)
        for words, wish in usages:
            for word in words:
                if (word,) not in ROLES and len(word) > 2:
                    self._wishes.setdefault(stem(word), wish)

        for attribute in np.flatnonzero(catalog.askable).tolist():
            first = fold(catalog.attributes[attribute]).partition(" ")[0]
            if len(first) > 4:  # "Heavier" for "heavy metal".
                self._wishes.setdefault(stem(first), Wish(attribute))

    def find(self, words: list[str]) -> Wish | None:
        return self._wishes.get("".join(map(stem, words)))
