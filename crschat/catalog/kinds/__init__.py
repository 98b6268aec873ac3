"""Words for each kind of item. `general.toml` holds the defaults and explains the keys."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from crschat.catalog.catalog import Wording
from crschat.catalog.vocabulary import spelling_key
from crschat.errors import CrschatError
from crschat.language.english import with_article

KINDS = ("general", "music", "films", "places", "books", "games", "products")

_DECADE = re.compile(r"(?:19|20)?\d0'?s")
_ADJECTIVE = re.compile(
    r"(?:.*(?:proof|[- ]friendly|[- ]free|[- ]resistant|[- ]based|[- ]safe|[- ]made|[- ]powered)"
    r"|\w{3,}(?:ful|less|ous))"
)
_DESCRIPTION = re.compile(
    r"(?:(?:good |great |suitable )?for|with|without|made|based|easy to) \w.*"
)
_QUALIFIED = re.compile(r"(.+) \((.+)\)")


class Kind:
    def __init__(self, words: dict[str, Any]) -> None:
        self._words = words
        self.synonyms = {
            spelling_key(spelling): name
            for name, others in words["synonyms"].items()
            for spelling in (name, *_listed(others))
        }
        self.patterns = {
            spelling_key(name): pattern
            for pattern, names in words["phrases"].items()
            for name in _listed(names)
        }
        self.everyday = {
            word: name for name, others in words["everyday"].items() for word in _listed(others)
        }
        self.ignored = set(map(spelling_key, _listed(words["ignored"])))
        self._adjectives = set(map(spelling_key, _listed(words["adjectives"])))
        self._peoples = {name.lower(): name for name in _listed(words["peoples"])}
        self._proper = self._peoples | {name.lower(): name for name in _listed(words["proper"])}
        self._families = {spelling_key(name): name for name in _listed(words["families"])}
        self._parents: dict[str, list[str]] = {}
        for parent, children in words["broader"].items():
            for child in _listed(children):
                self._parents.setdefault(spelling_key(child), []).append(parent)
        self._countable = set(_listed(words["countable"]))

    def knows(self, tag: str) -> bool:
        """Whether a tag is an ordinary word here, though an item may bear the same name."""
        key = spelling_key(tag)
        listed = (self.patterns, self.synonyms, self._adjectives, self._peoples)
        return any(key in words for words in listed) or bool(_DECADE.fullmatch(key))

    def is_adjective(self, tag: str) -> bool:
        return spelling_key(tag) in self._adjectives

    def keeps_capital(self, word: str) -> bool:
        return word.lower() in self._proper

    def is_established(self, tag: str, items: int, users: int) -> bool:
        """Whether enough of a crowd uses a tag. One with its own phrase needs only the items."""
        shared = spelling_key(tag) in self.patterns or users >= self._words["min_users"]
        return bool(shared and items >= self._words["min_items"])

    def broader(self, tag: str) -> Iterator[str]:
        """What a tag implies: "finnish death metal" is finnish, death metal and metal."""
        yield from self._parents.get(spelling_key(tag), ())
        words = re.split(r"[ -]", tag)
        if len(words) > 3 or {"not", "no", "anti", "post", "proto"} & set(words):
            return
        if len(words) > 1 and words[0] in self._peoples:
            yield words[0]
        for start in range(1, len(words)):
            if family := self._families.get(spelling_key(" ".join(words[start:]))):
                yield family
                yield from self._parents.get(spelling_key(family), ())

    def wording(self, attributes: Iterable[str]) -> Wording:
        phrases = {name: phrase for name in attributes if (phrase := self._phrase(name)) != name}
        return Wording(**self._words["wording"], phrases=phrases)

    def _phrase(self, name: str) -> str:
        key, forms, lower = spelling_key(name), self._words["forms"], name.lower()
        text = self._in_sentence(name)
        if key in self.patterns:
            pattern = self.patterns[key]
        elif lower in self._peoples:
            pattern, text = forms["people"], self._peoples[lower]
        elif _DECADE.fullmatch(lower):
            pattern = forms["decade"]
        elif key in self._adjectives or _ADJECTIVE.fullmatch(lower):
            pattern, text = forms["adjective"], _lowered(text)
        elif _DESCRIPTION.fullmatch(lower):
            pattern, text = forms["description"], _lowered(text)
        elif lower.rpartition(" ")[2] in self._countable:
            pattern = "a {}"
        else:
            pattern = forms["other"]
        phrase = pattern.replace("{Title}", name.title()).replace("{}", text)
        return with_article(phrase[2:]) if pattern.startswith("a {") else phrase

    def _in_sentence(self, name: str) -> str:
        """The name as it is written mid-sentence, for kinds whose labels are common nouns."""
        if not self._words["common_nouns"]:
            return name
        if qualified := _QUALIFIED.fullmatch(name):
            name = f"{qualified[2]} {qualified[1]}"

        def cased(word: re.Match[str]) -> str:
            lower = word[0].lower()
            return self._proper.get(lower, lower if word[0].istitle() else word[0])

        return re.sub(r"[^\W\d]{2,}", cased, name).replace(" & ", " and ")


@dataclass(frozen=True)
class Outlets:
    """How a kind's items are shown and taken elsewhere: the tables of the same names."""

    facts: dict[str, str]
    services: dict[str, str]
    importer: dict[str, Any]


def outlets(wording: Wording) -> Outlets:
    """Those of the kind that has this wording's link, so that older domains gain them too."""
    general = _table("general")
    kinds = (kind for kind in map(_table, KINDS) if kind["wording"].get("link") == wording.link)
    own = next(kinds, general)
    return Outlets(*(general[key] | own.get(key, {}) for key in ("facts", "services", "importer")))


@cache
def _table(kind: str) -> dict[str, Any]:
    return tomllib.loads((files(__name__) / f"{kind}.toml").read_text(encoding="utf-8"))


@cache
def load_kind(name: str) -> Kind:
    if name not in KINDS:
        raise CrschatError(f"No kind {name!r}: choose from {', '.join(KINDS)}.")
    general, own = _table("general"), _table(name)
    tables = {key: general[key] | own[key] for key in ("forms", "wording")}
    return Kind(general | own | tables)


def _listed(text: str) -> list[str]:
    return [entry for part in text.split(",") if (entry := " ".join(part.split()))]


def _lowered(text: str) -> str:
    return text.lower() if text.istitle() else text[:1].lower() + text[1:]
