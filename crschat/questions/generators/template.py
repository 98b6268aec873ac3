"""`tqg`: the words after "for", set in the crowd's commonest question."""

import re
from collections.abc import Sequence

from crschat.language.english import is_plural
from crschat.questions.generators.base import Draft, Generator, Pair

_ACTIVITY = re.compile(r"\bfor (\w+ing\b.*)", re.IGNORECASE)
_PURPOSE = re.compile(r"\bfor (\w.*)", re.IGNORECASE)


class TemplateGenerator(Generator):
    name = "tqg"

    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        return [Draft(fill_template(*pair)) for pair in pairs]


def fill_template(category: str, sentence: str) -> str | None:
    found = _ACTIVITY.search(sentence) or _PURPOSE.search(sentence)
    if not found:
        return None
    verb = "are" if is_plural(category) else "is"
    return f"Are you looking for {category} that {verb} great for {found[1].rstrip(' .!?')}?"
