"""A domain's words: how to ask about an attribute, and what its things are called."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.dialogue.discoveries import lesser_known
from crschat.dialogue.turns import QuestionTurn
from crschat.language.limits import years
from crschat.language.names import ItemNames, NameIndex, index_namings
from crschat.language.text import listed
from crschat.language.wishes import Wishes
from crschat.questions.bank import Question
from crschat.recommender.policy import PurposeAnswer


class Phrasebook:
    """Build one for a domain and share it: it holds nothing about any conversation."""

    def __init__(self, catalog: Catalog, questions: Iterable[Question] = ()) -> None:
        self.catalog = catalog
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

    def phrase(self, attribute: int) -> str:
        name = self.catalog.attributes[attribute]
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

    @cached_property
    def item_names(self) -> NameIndex:
        return index_namings(self.catalog.namings())

    @cached_property
    def years(self) -> np.ndarray:
        return years(self.catalog)
