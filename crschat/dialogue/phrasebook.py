"""A domain's words: how to ask about an attribute, and what its things are called."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from crschat.catalog.catalog import Catalog
from crschat.dialogue.names import NameIndex
from crschat.dialogue.text import fold, listed
from crschat.dialogue.turns import QuestionTurn
from crschat.questions.bank import Question
from crschat.recommender.policy import PurposeAnswer

if TYPE_CHECKING:
    from crschat.dialogue.language.purposes import Purposes

_ARTICLE = re.compile(r"^(?:an?|the) ")
_ASIDE = re.compile(r"\s*\([^()]*\)")
_TRAILING_ARTICLE = re.compile(r"^(.*), (The|An?)$")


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
        names = enumerate(self.catalog.names)
        return NameIndex((form, item) for item, name in names for form in _spoken_forms(name))

    @cached_property
    def attribute_names(self) -> NameIndex:
        index, askable = self.catalog.attribute_index, self.catalog.askable
        names = [*index.items(), *((self.phrase(a), a) for a in range(len(askable)))]
        return NameIndex((name, attribute) for name, attribute in names if askable[attribute])

    @cached_property
    def topic_names(self) -> dict[str, str]:
        """Purposes and groups, by the `topic_key` of each of their wordings."""
        purposes = self.catalog.purposes
        wordings = purposes.aliases | {topic: topic for topic in purposes.topics}
        return {topic_key(wording): topic for wording, topic in wordings.items()}

    @cached_property
    def purposes(self) -> "Purposes":
        # Only typed text needs the vocabulary, which takes a moment to load.
        from crschat.dialogue.language.purposes import Purposes

        return Purposes(self.catalog)


def topic_key(name: str) -> str:
    return _ARTICLE.sub("", fold(name))


def _spoken_forms(name: str) -> set[str]:
    """People say "The Matrix" for "Matrix, The (1999)"."""
    return {name, _TRAILING_ARTICLE.sub(r"\2 \1", _ASIDE.sub("", name)) or name}
