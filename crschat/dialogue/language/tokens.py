"""Cutting a reply into phrases and the names of things."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from crschat.dialogue.language.purposes import Wish
from crschat.dialogue.language.vocabulary import NUMBERS, ROLES, SYMBOLS, WORDS, phrase_at, repaired
from crschat.dialogue.lookup import Lookup
from crschat.dialogue.phrasebook import Phrasebook
from crschat.dialogue.text import fold

LONGEST_NAME = 8
"""In words."""
MAX_GUESSES = 200
"""Each searches all names. This many cover a sentence, and gibberish cannot stall a server."""
NAME_CUES = ("good", "bad", "similar", "known", "take", "except", "why")
"""After these, even common words may be a name: "more like No Doubt"."""

_PAUSE = re.compile(r"[,;\n…—–]|\.{2,}|[.!?:]+(?:\s|$)|\s-+\s")
_RANGE = re.compile(r"(?<![\w-])([1-9]) ?(?:-|to|through) ?(10|[1-9])(?![\w-])")
_PLACE = re.compile(r"\b(?:number|no\.|top) one\b|\bno\. ?(?=\d)")


@dataclass(frozen=True)
class Token:
    role: str
    """A role of phrases.toml, or pause, item, wish, number or unknown."""
    text: str = ""
    value: int = 0
    """The item, or the number."""
    wish: Wish | None = None
    guessed: bool = False
    """Read through a typo or a word's ending."""
    typed: str = ""
    """What was mended to give `text`."""


class Tokenizer:
    def __init__(self, text: str, words: Phrasebook, find: Lookup, shown: list[int]) -> None:
        self._book, self._find, self._shown = words, find, shown
        wording = words.catalog.wording
        self._nouns = set(fold(f"{wording.item} {wording.items} {wording.category}").split())
        text = _PLACE.sub(lambda m: "1" if m[0].endswith("one") else "", text.lower())
        text = _RANGE.sub(lambda m: " and ".join(map(str, range(int(m[1]), int(m[2]) + 1))), text)
        self._clause: list[Token] = []
        self._typed: list[str] = []
        self._pauses: set[int] = set()
        for part in _PAUSE.split(text.translate(str.maketrans(SYMBOLS))):
            self._typed += fold(part).split()
            self._pauses.add(len(self._typed))
        self._words = [word if word in self._nouns else repaired(word) for word in self._typed]
        self.word_count, self._guesses = len(self._words), 0

    def __iter__(self) -> Iterator[Token]:
        start, self._clause = 0, []
        while start < len(self._words):
            token, length = self._token(start)
            yield token
            start += length
            self._clause.append(token)
            if start in self._pauses:
                yield Token("pause")
                self._clause = []

    @property
    def _cued(self) -> bool:
        return bool(self._clause) and self._clause[-1].role in NAME_CUES

    @property
    def _expects_a_name(self) -> bool:
        """In "I have people over", nothing does, so "people" is no slip for M People."""
        said = [token.role for token in self._clause if token.role not in ("filler", "degree")]
        return said[-1] not in ("item", "wish", "number") if said else not self._clause

    def _token(self, start: int) -> tuple[Token, int]:
        pause = min(place for place in self._pauses if place > start)
        role, length = phrase_at(self._words[start:pause])
        if (across := phrase_at(self._words[start:]))[0] == "skip":
            role, length = across  # "Maybe, maybe not".
        typed = self._typed[start : start + length]
        mended = typed != self._words[start : start + length]
        word = self._words[start]
        number = NUMBERS.get(word) or (int(word) if word.isdecimal() and len(word) < 3 else None)
        if not role and (number is not None or word in self._nouns):
            role, length = "filler" if number is None else "number", 1
        purpose = start > 0 and self._typed[start - 1] in ("for", "to")
        shortest = max(
            length + (not mended and not (self._cued and role in ("yes", "no")) and not purpose), 1
        )
        for end in range(min(start + LONGEST_NAME, len(self._words)), start + shortest - 1, -1):
            if name := self._name(start, end, pause):
                return name, end - start
        if not role or (mended and role in ("restart", "finish") and len(typed[0]) < 5):
            return Token("unknown", self._typed[start]), 1
        text = " ".join(self._words[start : start + length])
        return Token(role, text, number or 0, guessed=mended, typed=" ".join(typed)), length

    def _name(self, start: int, end: int, pause: int) -> Token | None:
        words = self._typed[start:end]
        text, before = " ".join(words), self._typed[start - 1] if start else ""
        meant = self._book.purposes.find(words) if before in ("for", "to", "a") else None
        if end <= pause and meant and meant.is_purpose:
            return Token("wish", text, wish=meant)
        if end <= pause and (found := self._book.attribute_names.exact(text)):
            return Token("wish", text, wish=Wish(found[0]))
        # "Wake up" has nothing to do with a wake.
        whole = end == pause or (end < pause and self._typed[end] != "up")
        wish = self._book.purposes.find(words) if whole else None
        purposeful = any(token.text in _BEFORE_A_PURPOSE for token in self._clause)
        if wish and wish.needs_cue and not (purposeful or self._is_all_of_it(start, end, pause)):
            wish = None
        if wish and wish.usage and before in ("for", "to", "something") and end == pause:
            return Token("wish", text, wish=wish)
        if all(map(self._is_common, words)) and not (len(text) > 2 and text.isdecimal()):
            # "I like the music" is not about the band The Music.
            idle = all(word in self._nouns or ROLES.get((word,)) in _IDLE for word in words)
            named = self._cued and end == pause and not idle and not text.isdecimal()
            item = self._find.named(text) if named else None
            return None if item is None else Token("item", text, item)
        item = None if before in ("a", "my") and len(words) == 1 else self._find.named(text)
        if wish and (item is None or purposeful):
            return Token("wish", text, wish=wish, guessed=True)
        if item is not None:
            return Token("item", text, item)
        strange = not all(map(self._is_common, self._words[start:end]))
        return self._guess(words) if strange and end <= pause else None

    def _is_all_of_it(self, start: int, end: int, pause: int) -> bool:
        """Whether the words name what is wanted, as in "yoga" or "some gym music"."""
        following = self._typed[end] if end < pause else None
        return following in self._nouns if following else start == 0

    def _guess(self, words: list[str]) -> Token | None:
        self._guesses += 1
        if self._guesses > MAX_GUESSES:
            return None
        text, catalog = " ".join(words), self._book.catalog
        found = self._book.attribute_names.misspelt(text, least=4)
        if found and self._resembles(words, catalog.attributes[found[0]]):
            return Token("wish", text, wish=Wish(found[0]), guessed=True)
        item = self._find.named(text, typos=True)
        if (
            item is not None
            and self._expects_a_name
            and self._is_likely(text, item)
            and self._resembles(words, catalog.names[item])
        ):
            return Token("item", text, item, guessed=True)
        partly = [item for item in self._shown if f" {text} " in f" {fold(catalog.names[item])} "]
        sure = len(partly) == 1 and len(text) > 3
        return Token("item", text, partly[0], guessed=True) if sure else None

    def _is_likely(self, text: str, item: int) -> bool:
        """Short words are often a slip from some obscure name, as "break" is from Bread."""
        renown = self._find.renown
        famous = (renown > renown[item]).sum() < max(len(renown) // 20, 100)
        return famous or len(text.removeprefix("the ")) >= 8

    def _resembles(self, words: list[str], name: str) -> bool:
        """A guess may mend only unknown words: "hate metal" is no slip for "hair metal"."""
        parts = fold(name).split()
        starts_alike = any(part[0] == words[0][0] for part in parts)
        known = [
            word
            for word in words
            if self._is_common(word) or (len(words) > 1 and self._book.purposes.find([word]))
        ]
        return starts_alike and all(word in parts for word in known)

    def _is_common(self, word: str) -> bool:
        return word in WORDS or word in NUMBERS or word in self._nouns or word.isdecimal()


_IDLE = ("filler", "degree", "and", "but", "okay")
_BEFORE_A_PURPOSE = ("for", "to", "while", "when", "im", "help", "help me", "cant")
