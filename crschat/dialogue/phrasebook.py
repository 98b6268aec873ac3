"""A domain's words: how to ask about an attribute, and what its things are called."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from crschat.catalog.catalog import Catalog
from crschat.dialogue.names import NameIndex
from crschat.dialogue.turns import QuestionTurn
from crschat.questions.bank import Question

if TYPE_CHECKING:
    from crschat.dialogue.language.purposes import Purposes

_ASIDE = re.compile(r"\s*\([^()]*\)")
_TRAILING_ARTICLE = re.compile(r"^(.*), (The|An?)$")


class Phrasebook:
    """Build one for a domain and share it: it holds nothing about any conversation."""

    def __init__(self, catalog: Catalog, questions: Iterable[Question] = ()) -> None:
        self.catalog = catalog
        self.questions: dict[int, list[Question]] = {}
        for question in sorted(questions, key=lambda q: -q.support):
            position = catalog.attribute_index.get(question.attribute or "")
            if question.askable and position is not None and catalog.askable[position]:
                self.questions.setdefault(position, []).append(question)

    def phrase(self, attribute: int) -> str:
        name = self.catalog.attributes[attribute]
        return self.catalog.wording.phrases.get(name, name)

    def plain_question(self, attribute: int) -> QuestionTurn:
        text = self.catalog.wording.question.replace("{}", self.phrase(attribute))
        return QuestionTurn(text=text, attribute=self.catalog.attributes[attribute])

    def usage_question(
        self, attribute: int, used: Collection[str | None], purpose: str | None
    ) -> QuestionTurn | None:
        """Someone who has named a `purpose`, such as a party, is not asked about running."""
        for question in self.questions.get(attribute, ()):
            fits = not purpose or purpose.rpartition(" ")[2] in question.usage.split()
            if fits and question.usage not in used:
                name = self.catalog.attributes[attribute]
                return QuestionTurn(
                    text=question.text, attribute=name, style="usage", usage=question.usage
                )
        return None

    def usage_called(self, attribute: int) -> str | None:
        """The usage that an attribute such as "party" is another word for."""
        name = self.catalog.attributes[attribute]
        usages = (q.usage for asked in self.questions.values() for q in asked)
        return next((u for u in usages if u.casefold() in (name, f"a {name}", f"an {name}")), None)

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
    def purposes(self) -> "Purposes":
        # Only typed text needs the vocabulary, which takes a moment to load.
        from crschat.dialogue.language.purposes import Purposes

        return Purposes(self.catalog, self.questions)


def _spoken_forms(name: str) -> set[str]:
    """People say "The Matrix" for "Matrix, The (1999)"."""
    return {name, _TRAILING_ARTICLE.sub(r"\2 \1", _ASIDE.sub("", name)) or name}
