"""From what something is for ("to study to") or a mood to the attributes that suit it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crschat.catalog.catalog import Catalog
from crschat.dialogue.language.kindred import KINDRED, Kindred
from crschat.dialogue.language.vocabulary import ROLES, stem
from crschat.dialogue.text import fold

SPARSE_ITEMS, SPARSE_SHARE = 50, 0.01
"""A mood that fewer items have, by both counts, is likely the work of one or two taggers."""


@dataclass(frozen=True)
class Wish:
    attribute: int
    usage: str | None = None
    is_purpose: bool = False
    """Then `usage` is the purpose, and there is no attribute."""
    besides: tuple[int, ...] = ()
    """Attributes that are wanted with it."""
    needs_cue: bool = False
    """It is an everyday word, which is a wish in "for a date" but not in "I have a date"."""


Entries = list[tuple[list[str], Wish]]
"""Words, and what they ask for."""


class Purposes:
    """Attributes and the bank's usages, also by their stems, so "heavier" finds "heavy"."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._spelt: dict[str, Wish] = {}
        self._stemmed: dict[str, Wish] = {}
        self._instead: dict[int, Wish] = {}
        attributes, usages = _attributes(catalog), _usages(catalog)
        # The surest first: an entry never replaces an earlier one.
        self._add(usages + attributes)
        kindred = [entry for group in KINDRED for entry in self._stand_in(group)]
        self._add(([word], wish) for words, wish in usages for word in _telling_words(words))
        self._add(kindred)
        self._add(([word], w) for words, w in attributes for word in words[:1] if len(word) > 4)

    def find(self, words: list[str]) -> Wish | None:
        by_stem, as_spelt = (
            self._stemmed.get("".join(map(stem, words))),
            self._spelt.get("".join(words)),
        )
        # An attribute wins; between usages, "dinner" must not be taken for "a diner".
        return as_spelt if as_spelt and by_stem and by_stem.usage else by_stem

    def surest(self, wish: Wish) -> Wish:
        """The wish itself, or for a sparse mood its stand-ins."""
        return self._instead.get(wish.attribute, wish) if not wish.usage else wish

    def _add(self, entries: Iterable[tuple[list[str], Wish]]) -> None:
        for words, wish in entries:
            self._spelt.setdefault("".join(words), wish)
            self._stemmed.setdefault("".join(map(stem, words)), wish)

    def _stand_in(self, group: Kindred) -> Iterator[tuple[list[str], Wish]]:
        known = [wish for name in group.stand_ins if (wish := self._called(name))]
        if not known:
            return
        first, mood = known[0], self._called(group.words[0]) if group.is_mood else None
        others = (w.attribute for w in known if not w.usage and w.attribute != first.attribute)
        besides = () if first.usage else tuple(others)[:1]

        def meant(word: str) -> Wish:
            usage = first.usage or group.usage(word)
            return Wish(
                first.attribute, usage, first.is_purpose, besides, needs_cue=not group.is_mood
            )

        if mood and self._is_sparse(mood.attribute):
            self._instead[mood.attribute] = meant(group.words[0])
        yield from ((_without_article(word), mood or meant(word)) for word in group.words)

    def _called(self, name: str) -> Wish | None:
        return self._spelt.get("".join(_without_article(name)))

    def _is_sparse(self, attribute: int) -> bool:
        few = min(SPARSE_ITEMS, SPARSE_SHARE * len(self._catalog.ids))
        return len(self._catalog.items_with(attribute)) < few


def _attributes(catalog: Catalog) -> Entries:
    return [
        (fold(name).split(), Wish(attribute))
        for name, attribute in catalog.attribute_index.items()
        if catalog.askable[attribute]
    ]


def _usages(catalog: Catalog) -> Entries:
    wordings = {topic: topic for topic in catalog.purposes.topics} | catalog.purposes.aliases
    return [(_without_article(said), Wish(-1, topic, True)) for said, topic in wordings.items()]


def _telling_words(usage: list[str]) -> list[str]:
    """Those that can stand for the whole: not "working" out, nor driving to "work"."""
    around = zip(["", *usage], usage, [*usage[1:], ""], strict=False)
    return [
        word
        for before, word, after in around
        if (word,) not in ROLES and len(word) > 2 and before != "to" and after != "out"
    ]


def _without_article(text: str) -> list[str]:
    words = fold(text).split()
    return words[1:] if words[:1] in (["a"], ["an"], ["the"]) else words
