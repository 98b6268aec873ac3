"""What a review says about a catalogue's attributes, and how a question names one."""

import re
from collections import Counter

from crschat.catalog.catalog import Catalog
from crschat.catalog.vocabulary import spelling_key
from crschat.language.english import is_plural, stems, with_article
from crschat.questions.candidates import is_negated
from crschat.questions.reviews import Subject, item_key
from crschat.questions.subjects import ANYTHING, noun_phrase, spoken

_TOKEN = re.compile(r"[^\W_]+(?:['&][^\W_]+)*")
_LONGEST_NAME = 3
_QUALITY = re.compile(r"something (\S+)")
_STANDS_ALONE = re.compile(r"(?:an?|the|some|something|somewhere) ")


class AttributeFinder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._attributes = {
            spelling_key(name): at
            for name, at in catalog.attribute_index.items()
            if catalog.askable[at]
        }
        self._empty_words = {*catalog.wording.category.split(), "song", "piece", "style", "feel"}
        self._by_name: dict[str, list[int]] = {}
        for at, name in enumerate(catalog.names):
            self._by_name.setdefault(name.casefold(), []).append(at)

    def weights(self, subject: Subject, text: str) -> dict[int, float]:
        """How far each attribute describes what was reviewed. A review of many items counts once:
        an attribute weighs the share of them that have it."""
        items = self.items(subject)
        counts = Counter(int(a) for item in items for a in self._catalog.attributes_of(item))
        weights = {a: n / len(items) for a, n in counts.items() if self._catalog.askable[a]}
        for label in subject.attributes:
            weights |= dict.fromkeys(self._labelled(label), 1.0)
        # The text is the weakest evidence, so it speaks only where nothing else is definite.
        if len(items) != 1 and not subject.attributes:
            weights |= dict.fromkeys(self._named_in(text), 1.0)
        return weights

    def _labelled(self, label: str) -> list[int]:
        """A label is what it ends in: "soft jazz music" is jazz, "acoustic drums" not acoustic."""
        if (whole := self._attributes.get(spelling_key(label))) is not None:
            return [whole]
        found = []
        for part in re.split(r"/| & |, ", label.lower()):
            words = [word for word in part.split() if word not in self._empty_words]
            if not is_negated(part, len(part)):
                endings = (spelling_key(" ".join(words[at:])) for at in range(len(words)))
                found += [self._attributes[key] for key in endings if key in self._attributes][:1]
        return found

    def _named_in(self, text: str) -> set[int]:
        """The longest names first, so that "hard rock" is not also found as "rock"."""
        tokens, found, start = list(_TOKEN.finditer(text)), set(), 0
        while start < len(tokens):
            for end in range(min(start + _LONGEST_NAME, len(tokens)), start, -1):
                place = tokens[start].start()
                attribute = self._attributes.get(spelling_key(text[place : tokens[end - 1].end()]))
                if attribute is not None:
                    if not is_negated(text, place):
                        found.add(attribute)
                    break
            start = end
        return found

    def items(self, subject: Subject) -> list[int]:
        index = self._catalog.item_index
        found: list[int] = []
        for item in subject.items:
            at = index.get(item, index.get(item_key(item)))
            found += self._by_name.get(item.casefold(), []) if at is None else [at]
        return list(dict.fromkeys(found))


def attribute_phrase(catalog: Catalog, attribute: str, category: str) -> str:
    """The attribute in the place of the category: "some jazz", "a waterproof tent"."""
    worded = catalog.wording.phrases.get(attribute)
    phrase = worded or spoken(attribute)
    article, _, noun = category.partition(" ")
    countable = article in ("a", "an")
    if countable and (quality := _QUALITY.fullmatch(phrase)):
        return with_article(f"{quality[1]} {noun}")
    if _STANDS_ALONE.match(phrase):
        return phrase
    if article == "some":
        bare = is_plural(phrase) or noun in phrase
        if is_plural(category) and not bare and not worded:
            return f"{phrase} {noun}"
        return phrase if bare else f"some {phrase}"
    if worded:
        return phrase
    describes = re.search(r"(?:ing|ed|able|al|ic|ive|weight)$|\d", phrase)
    if category == ANYTHING:
        return (
            with_article(f"{phrase} {catalog.wording.item}") if describes else noun_phrase(phrase)
        )
    if is_plural(phrase) or stems(noun) <= stems(phrase):
        return noun_phrase(phrase)
    return category if stems(phrase) <= stems(noun) else with_article(f"{phrase} {noun}")
