"""The next turn: a question in the words of the domain, or a list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from crschat.catalog.catalog import FAME, Catalog, Item
from crschat.catalog.kinds import load_kind
from crschat.dialogue.state import State
from crschat.language.english import listed, with_article
from crschat.language.limits import years
from crschat.language.names import ItemNames, NameIndex, index_namings
from crschat.language.wishes import Target, Wishes
from crschat.questions.bank import Question
from crschat.recommender.policy import (
    LIST_SIZE,
    Evidence,
    Outlook,
    Pace,
    PurposeAnswer,
    best,
    next_move,
)

Style = Literal["usage", "plain"]


ENOUGH_DISCOVERIES = 2
"""A list with so many lesser-known items is left as it is."""
WELL_KNOWN = 0.25
"""The share of the items with a stated fame that are no discovery."""
DISCOVERY_REACH = 150
"""A discovery is among this many best items."""
ENOUGH_PURPOSES = 10
"""Fewer cannot tell which of an item's moods it bears out."""


@dataclass(frozen=True, kw_only=True)
class QuestionTurn:
    kind: Literal["question"] = "question"
    text: str
    attribute: str
    """For a question about purpose, the name of the purpose or of its group."""
    style: Style = "plain"
    usage: str | None = None
    """What a usage question asks the thing to be for."""
    purposes: tuple[str, ...] = ()
    """For a question about purpose, those that a yes allows."""


@dataclass(frozen=True, kw_only=True)
class RecommendationTurn:
    kind: Literal["recommendation"] = "recommendation"
    items: list[Item]


Turn = QuestionTurn | RecommendationTurn


class Phrasebook:
    """Build one for a domain and share it: it holds nothing about any conversation."""

    def __init__(
        self, catalog: Catalog, questions: Iterable[Question] = (), ever_liked: bool = True
    ) -> None:
        self.catalog = catalog
        self.knows_fame = ever_liked or FAME in catalog.facts.numbers
        """Otherwise the order in which a stranger is shown the items rests on simulated likes."""
        self.questions: dict[tuple[int | None, str], Question] = {}
        """The bank, by attribute and usage. A question about a purpose alone has no attribute."""
        for question in sorted(questions, key=lambda q: (q.curated, q.support)):
            named = question.attribute if question.named else None
            if named is None or named in catalog.attribute_index:
                self.questions[catalog.attribute_index.get(named or ""), question.usage] = question
        self._suiting = lru_cache(maxsize=256)(catalog.suiting)
        self.fit_to = lru_cache(maxsize=16)(catalog.purposes.fit_to)
        self.lesser_known = lesser_known(catalog)
        self.wishes = Wishes(catalog)
        self.ranked_names: dict[bytes, ItemNames] = {}
        """By the fame that a policy gives the items."""

    def phrase(self, subject: Target, lead: str = "") -> str:
        """An attribute as questions word it, or a purpose after `lead`."""
        if isinstance(subject, str):
            return lead + subject
        name = self.catalog.attributes[subject]
        return self.catalog.wording.phrases.get(name, name)

    def plain_question(self, attribute: int) -> QuestionTurn:
        text = self.catalog.wording.question.replace("{}", self.phrase(attribute))
        return QuestionTurn(text=text, attribute=self.catalog.attributes[attribute])

    def purpose_question(self, topic: str, answers: Iterable[PurposeAnswer] = ()) -> QuestionTurn:
        purposes, banked = self.catalog.purposes, self.questions.get((None, topic))
        allowed = purposes.allowed_by(topic)
        text = f"Are you looking for {self.catalog.wording.category} for {topic}?"
        if banked and banked.status != "banned":
            text = banked.text
        refused = {n for a in answers if a.reply == "no" for n in purposes.allowed_by(a.topic)}
        examples = [name for name in allowed if name not in topic and name not in refused][:3]
        if examples and not (banked and banked.edited):
            text = f"{text.removesuffix('?')}, such as {listed(examples, 'or')}?"
        return QuestionTurn(
            text=text, attribute=topic, style="usage", usage=topic, purposes=allowed
        )

    def question_within(self, attribute: int, topic: str) -> QuestionTurn | None:
        """About an attribute, for a known purpose. None if the two do not go together."""
        plain, banked = self.plain_question(attribute), self.questions.get((attribute, topic))
        if banked and banked.status == "banned":
            return None
        if not (self._suiting(topic)[attribute] or (banked and banked.curated)):
            return None
        text = banked.text if banked else f"For {topic}, {plain.text[0].lower()}{plain.text[1:]}"
        return replace(plain, text=text, style="usage", usage=topic)

    def suited_by(self, items: Sequence[int] | np.ndarray) -> np.ndarray:
        """For each purpose, how much better than usual these items fit it, centred on zero."""
        excess = self.catalog.purposes.fit[:, items].mean(1) - self._usual_fit
        return np.asarray(excess - excess.mean())

    @cached_property
    def suited_by_mood(self) -> dict[int, np.ndarray]:
        """A mood is an adjective that is worded as one: "sad", but not "acoustic" music."""
        catalog, noun = self.catalog, self.catalog.wording.item
        if len(catalog.purposes.names) < ENOUGH_PURPOSES:
            return {}
        return {
            at: self.suited_by(holders)
            for at, name in enumerate(catalog.attributes)
            if self.phrase(at) in (f"something {name}", with_article(f"{name} {noun}"))
            and load_kind("general").is_adjective(name)
            and len(holders := catalog.items_with(at))
        }

    @cached_property
    def _usual_fit(self) -> np.ndarray:
        return np.asarray(self.catalog.purposes.fit.mean(1))

    @cached_property
    def item_names(self) -> NameIndex:
        return index_namings(self.catalog.namings())

    @cached_property
    def years(self) -> np.ndarray:
        return years(self.catalog)


def plan(
    state: State, outlook: Outlook, words: Phrasebook, pace: Pace, style: Style
) -> Turn | None:
    """The move that follows `state.basis`, of which `outlook` is the policy's view."""
    if not len(outlook.top()):
        return None
    evidence, catalog = state.basis, words.catalog
    asks = state.move == "ask" if state.move else None
    move = next_move(catalog, evidence, outlook, pace, asks, style == "usage")
    if move.topic:
        return words.purpose_question(move.topic, evidence.purposes)
    if not move.attributes:
        items = with_discoveries(move.items, catalog, words.lesser_known, evidence, outlook)
        return RecommendationTurn(items=[catalog.item(item) for item in items])
    # One thing at a time: an attribute is asked within what is known of the purpose.
    topic = known_purpose(evidence, catalog) if style == "usage" else None
    paired = (words.question_within(attribute, topic) for attribute in move.attributes if topic)
    return next(filter(None, paired), words.plain_question(move.attributes[0]))


def known_purpose(evidence: Evidence, catalog: Catalog) -> str | None:
    """The narrowest topic that was affirmed, and of several the latest."""
    topics = catalog.purposes.topics
    return min(evidence.affirmed[::-1], key=lambda topic: len(topics[topic]), default=None)


def lesser_known(catalog: Catalog) -> np.ndarray:
    """A mask. It leaves out items whose fame is not stated, as little can be said of them."""
    fame = catalog.facts.number(FAME, len(catalog.ids))
    stated = fame[~np.isnan(fame)]
    return np.asarray(fame < (np.quantile(stated, 1 - WELL_KNOWN) if len(stated) else 0))


def with_discoveries(
    items: Sequence[int], catalog: Catalog, lesser: np.ndarray, evidence: Evidence, outlook: Outlook
) -> list[int]:
    """Keep the last place of a list for a lesser-known item, in a domain that states fame.

    A discovery agrees with every answer that the item which it replaces agrees with.
    """
    items = list(items)
    if evidence.history or evidence.seeking == "one" or len(items) < LIST_SIZE or not lesser.any():
        return items
    if lesser[items].sum() >= ENOUGH_DISCOVERIES or lesser[items[-1]]:
        return items
    said = [answer for answer in evidence.answers if answer.reply != "skip"]

    def agreed(item: int) -> set[int]:
        own = set(catalog.attributes_of(item).tolist())
        return {a.attribute for a in said if (a.attribute in own) == (a.reply == "yes")}

    pool = best(outlook.scores, DISCOVERY_REACH)
    names, needed = {catalog.names[item] for item in items}, agreed(items[-1])
    spare = (item for item in pool[lesser[pool]].tolist() if catalog.names[item] not in names)
    return [*items[:-1], next((item for item in spare if agreed(item) >= needed), items[-1])]
