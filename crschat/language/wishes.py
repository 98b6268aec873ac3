"""From a wish in a person's words to a domain's purposes and attributes, by name or by meaning."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from crschat.catalog.catalog import ALSO_CALLED, LINK, SAME_AS, Catalog
from crschat.language import minilm
from crschat.language.english import fold, plural, possible_singulars
from crschat.language.names import NameIndex, key
from crschat.recommender.policy import commonest

CLOSE, NEAR, WORTH_ASKING = 0.75, 0.67, 0.54
"""Cosines. Below NEAR a link is wrong too often to act on, so the person is asked, or told."""
FAR_OFF, PLAUSIBLE = 0.3, 0.45
"""The linker is trained to reach some purpose from any words, so below CLOSE the plain encoder
gives a second opinion. It must find these cosines for a NEAR purpose, and for a guess."""
HINTED = 0.5
"""The cosine that the plain encoder must find between a whole sentence and a purpose."""
EMBEDDED = 1000
"""Attributes beyond this many of the commonest are found by name only."""
SPARSE_ITEMS, SPARSE_SHARE = 50, 0.01
"""A mood that fewer items have, by both counts, is likely the work of one or two taggers."""
A_PERSON = 3
"""An attribute of several words that the facts of so many items name is a person or a maker."""
_DETERMINER = re.compile(r"^(?:an?|the|my|our|some|something) ")
_BETWEEN = re.compile(" (?:with|and|while|during|in|at|on) ")
"""Parts a purpose in two: "a rainy day with my mum"."""
_WHEN = re.compile(" (?:after|before|between) ")
"""What follows is not the purpose: "sleeping after night shifts"."""

Found = TypeVar("Found")
Target = int | str
"""An attribute, or the name of a purpose or group."""


@dataclass
class Linked:
    targets: list[Target] = field(default_factory=list)
    guess: Target | None = None
    unknown: str = ""


def topic_key(name: str) -> str:
    return _DETERMINER.sub("", fold(name))


def _by_surname(surname: str, names: Iterable[tuple[str, Found]]) -> Found | None:
    """What goes with the only name that ends so, unless that is an everyday word."""
    ending = f" {surname}"
    found = {value for name, value in names if name.endswith(ending)}
    is_rare = not minilm.shipped().pieces.is_common(surname)
    return found.pop() if is_rare and len(found) == 1 else None


class Wishes:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @cached_property
    def attributes(self) -> NameIndex:
        catalog, index = self._catalog, self._catalog.attribute_index
        phrases = ((phrase, index.get(name)) for name, phrase in catalog.wording.phrases.items())
        names = (*index.items(), *phrases)
        return NameIndex((name, at) for name, at in names if at is not None and catalog.askable[at])

    @cached_property
    def topics(self) -> dict[str, str]:
        """Purposes and groups, by the `topic_key` of each of their wordings."""
        purposes = self._catalog.purposes
        wordings = purposes.aliases | {topic: topic for topic in purposes.topics}
        return {topic_key(wording): topic for wording, topic in wordings.items()}

    @cached_property
    def keys(self) -> frozenset[str]:
        # A shop's categories are plurals, but people ask for "a shirt".
        named = self.attributes.positions
        singulars = (name[:-1] for name in named if re.search("[a-z]{2}[^s]s$", name))
        return frozenset({*named, *singulars, *map(key, self.topics)})

    def attribute(self, text: str) -> int | None:
        """The attribute of that name, in the singular or the plural."""
        bare = topic_key(text)
        forms = (text, bare, *possible_singulars(bare), plural(bare))
        return next((found[0] for form in forms if (found := self.attributes.exact(form))), None)

    def named(self, text: str, genre: bool = False) -> Target | None:
        """A purpose wins over a tag of its name. As a `genre`, "dance" is not "dancing"."""
        topic, attribute = self.topics.get(topic_key(text)), self.attribute(text)
        if attribute is not None:
            text = self._catalog.attributes[attribute] if topic is None else text
            topic = self.topics.get(topic_key(text))
        own_name = topic in self._catalog.purposes.names and topic_key(topic) == topic_key(text)
        return (
            attribute if not topic or (genre and attribute is not None and not own_name) else topic
        )

    def misspelt(self, text: str) -> int | None:
        """The attribute that is one slip from a word that is not English as it stands."""
        near, pieces = self.attributes.near(text), minilm.shipped().pieces
        odd = any(len(pieces.of_word(word)) > 1 for word in text.split())
        known = topic_key(text) in self.topics
        one = len(near) == 1 and near[0][1] == 1 and len(text) > 5
        return self.attributes.positions[near[0][0]][0] if one and odd and not known else None

    def person(self, name: str) -> int | None:
        """The attribute that a name or a surname stands for, as directors are among films."""
        found = _by_surname(fold(name), self.attributes.folded)
        return self.attribute(name) if found is None else found

    def credited(self, name: str) -> list[int]:
        """The items whose facts name it, such as an actor who is no attribute, or a track."""
        credits, name = self._credits, name.casefold()
        whole = name if name in credits else _by_surname(name, ((own, own) for own in credits))
        return credits[whole] if whole else []

    @cached_property
    def _credits(self) -> dict[str, list[int]]:
        credits: dict[str, list[int]] = {}
        for fact, column in self._catalog.facts.texts.items():
            for item, cell in enumerate(() if fact in (ALSO_CALLED, LINK, SAME_AS) else column):
                for name in cell.casefold().split(", "):
                    credits.setdefault(name, []).append(item)
        return credits

    def purpose(self, text: str) -> Linked:
        """In a domain that lacks the purpose, an attribute may stand in."""
        if isinstance(topic := self.named(text), str):
            return Linked([topic])
        head, parts = _WHEN.split(text)[0], _BETWEEN.split(text, 1)
        if head != text and (linked := self.purpose(head)).targets:
            return linked
        nearness = self._nearness(text)
        (topic_near, nearest), tagged = self._best(nearness, str), self.attribute(text)
        if topic_near >= CLOSE:
            return Linked([nearest])
        if tagged is not None:
            return Linked([tagged])
        near, target = self._best(nearness, object)
        needed = FAR_OFF if topic_near >= NEAR else PLAUSIBLE
        if topic_near >= WORTH_ASKING and self._plainly(text, nearest) >= needed:
            whole = self._nearest(text, {nearest: topic_near})
        else:  # "rock climbing" is near to rock, but only in spelling
            whole = Linked([target]) if near >= NEAR and target != nearest else Linked(unknown=text)
        if whole.targets or len(parts) < 2:
            return whole
        each = [self.purpose(part) for part in parts]
        targets = [target for linked in each for target in linked.targets]
        rest = ", ".join(linked.unknown for linked in each if linked.unknown)
        return Linked(targets, unknown=rest) if targets else whole

    def hinted_purpose(self, sentence: str) -> Target | None:
        """What a person's trouble suggests, as "my hands are so dry" does "dry skin"."""
        _, purpose = self._best(self._nearness(sentence), str)
        return purpose if purpose and self._plainly(sentence, purpose) >= HINTED else None

    def mood(self, text: str, as_purpose: bool) -> Linked:
        """It reaches an attribute that enough items have, and `as_purpose` a purpose too."""
        nearness, tagged = self._nearness(text), self.attribute(text)
        if tagged is not None:
            nearness[tagged] = 1.0
        if topic := self.topics.get(topic_key(text)):
            nearness[topic] = 1.0
        topic_near, purpose = self._best(nearness, str)
        near, solid = self._best({t: n for t, n in nearness.items() if self._is_solid(t)}, int)
        if as_purpose and topic_near >= NEAR:
            return Linked([purpose, solid] if solid == tagged else [purpose])
        if topic and tagged is None and near < CLOSE:  # a purpose by name beats a loose link
            return Linked([topic])
        if near >= NEAR:
            return Linked([solid])
        return self._attribute_first(text, nearness)

    def wish(self, text: str, wanted: bool) -> Linked:
        if (target := self.named(text, genre=True)) is not None:
            return Linked([target])
        if (target := self.misspelt(text)) is not None:
            return Linked([target])
        words = fold(text).split()
        # "90s rock" is two wishes, but refusing it refuses neither the 90s nor rock.
        parts = list(self._parts(words)) if wanted and len(words) > 1 else []
        targets = [target for _, target in parts if target is not None]
        rest = " ".join(word for word, target in parts if target is None)
        if targets and not rest:
            return Linked(targets)
        nearness = self._nearness(text)
        if targets and max(nearness.values(), default=0) < CLOSE:
            more = self.wish(rest, wanted)
            return Linked(targets + more.targets, unknown=more.unknown)
        return self._attribute_first(text, nearness)

    def _parts(self, words: list[str]) -> Iterator[tuple[str, Target | None]]:
        """The longest names within a phrase, and the words between them."""
        while words:
            starts = ((n, self.named(" ".join(words[:n]), genre=True)) for n in (3, 2, 1))
            length, target = next((pair for pair in starts if pair[1] is not None), (1, None))
            yield " ".join(words[:length]), target
            words = words[length:]

    @cached_property
    def meanings(self) -> tuple[list[Target], np.ndarray]:
        """Each wording's target, and its vector. Making them takes a moment."""
        catalog, purposes = self._catalog, self._catalog.purposes
        wordings: list[tuple[str, Target]] = [(name, name) for name in purposes.names]
        wordings += [(catalog.attributes[at], at) for at in commonest(catalog, EMBEDDED).tolist()]
        vectors = minilm.shipped().embed([wording for wording, _ in wordings])
        return [target for _, target in wordings], vectors

    def _nearness(self, text: str) -> dict[Target, float]:
        targets, vectors = self.meanings
        (vector,) = minilm.shipped().embed([text], "linker")
        nearness = zip(targets, (vectors @ vector).tolist(), strict=True)
        # A full name is not linked by its meaning, since Bruce Lee is near to Bruce Willis.
        people = self._people if " " in text else ()
        return {target: near for target, near in nearness if target not in people}

    def _plainly(self, text: str, purpose: Target) -> float:
        targets, vectors = self.meanings
        (vector,) = minilm.shipped().embed([text])
        return float(vectors[targets.index(purpose)] @ vector)

    def _attribute_first(self, text: str, nearness: dict[Target, float]) -> Linked:
        near, attribute = self._best(nearness, int)
        return Linked([attribute]) if near >= NEAR else self._nearest(text, nearness)

    def _nearest(self, text: str, nearness: dict[Target, float]) -> Linked:
        near, target = self._best(nearness, object)
        if near >= NEAR:
            return Linked([target])
        return Linked(guess=target if near >= WORTH_ASKING else None, unknown=text)

    @staticmethod
    def _best(nearness: dict[Target, float], kind: type) -> tuple[float, Target]:
        own = ((near, target) for target, near in nearness.items() if isinstance(target, kind))
        return max(own, key=lambda pair: pair[0], default=(0.0, ""))

    @cached_property
    def _people(self) -> set[int]:
        names = ((name.casefold(), at) for name, at in self._catalog.attribute_index.items())
        return {at for n, at in names if " " in n and len(self._credits.get(n, ())) >= A_PERSON}

    def _is_solid(self, target: Target) -> bool:
        few = min(SPARSE_ITEMS, SPARSE_SHARE * len(self._catalog.ids))
        return isinstance(target, int) and len(self._catalog.items_with(target)) >= few
