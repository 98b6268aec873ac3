"""Finding things by name. Case, accents and spacing are forgiven; a guess is marked as one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from crschat.language.english import fold

FAMOUS_SHARE, FAMOUS_AT_LEAST = 0.16, 100
SHORTENED = 30_000
"""Only so many of the best known items have short forms."""
ORDINARY = 6
"""A word that is in more names than this, as "electric" is, is short for none of them."""
YEAR_IN_NAME = re.compile(r"\s*\(((?:18|19|20)\d\d)\)\s*$")
"""As a name carries it: "Alien (1979)"."""

_TYPED_YEAR = re.compile(r"(?<=\S)\s+\(?((?:19|20)\d\d)\)?\s*$")
_LAST_ASIDES = re.compile(r"(?<=\S)(?: ?\([^()]*\))+$")
_LAST_ARTICLE = re.compile(r"^(.*), (?:(The|An?|L[ae]s?|Los|Il|El|Der|Die|Das)|(L'))$")
_SUBTITLE = re.compile(r": | - ")
_SEQUEL = re.compile(r"\d+|\b[ivx]+\b")
_PART = re.compile(r"(?<= )[2-6]$")
_ARTICLES = ("the", "a", "an")


def key(name: str) -> str:
    """What all spellings of a name share. One such as "!!!" has no letters to fold."""
    return fold(name).replace(" n ", " and ").replace(" ", "") or name.strip()


class NameIndex:
    """Positions by name. Several names may share a position, and several positions a name."""

    def __init__(self, names: Iterable[tuple[str, int]]) -> None:
        self.positions: dict[str, list[int]] = {}
        """By key."""
        self.folded: list[tuple[str, int]] = []
        for name, position in names:
            folded = fold(name)
            self.folded.append((f" {folded or name}", position))
            whole = folded.replace(" n ", " and ").replace(" ", "") or name.strip()
            for form in (whole, whole[3:]) if folded.startswith("the ") else (whole,):
                if position not in self.positions.setdefault(form, []):
                    self.positions[form].append(position)
        self._keys = list(self.positions)

    def exact(self, name: str) -> list[int]:
        return self.positions.get(key(name), [])

    def near(self, name: str) -> list[tuple[str, int]]:
        """The nearest keys, with the number of slips. People seldom miss the first letter."""
        typed = key(name)
        slips = 0 if len(typed) < 4 else 1 if len(typed) < 8 else 2
        found = process.extract(typed, self._keys, scorer=OSA.distance, score_cutoff=slips, limit=9)
        alike = [(form, int(apart)) for form, apart, _ in found if form[:1] == typed[:1]]
        return [pair for pair in alike if pair[1] == alike[0][1]]

    def complete(self, start: str) -> list[list[int]]:
        """Matches for a name being typed, in tiers: whole, by its start, by a word's, misspelt."""
        typed = f" {fold(start) or start.strip()}"
        inside = [(name, position) for name, position in self.folded if typed in name]
        leading = [p for name, p in inside if name.startswith((typed, f" the{typed}"))]
        tiers = [self.exact(start), leading, [position for _, position in inside]]
        letters = typed.replace(" ", "")
        if not inside and len(letters) >= 6:
            starts = [name[: len(letters)] for name in self._keys]
            near = process.extract(letters, starts, scorer=OSA.distance, score_cutoff=1, limit=50)
            tiers.append([p for _, _, place in near for p in self.positions[self._keys[place]]])
        return tiers


@dataclass(frozen=True)
class Match:
    item: int
    sure: bool
    """If not, ask before acting on it."""


class ItemNames:
    """A catalogue's names, where the famous are preferred."""

    def __init__(self, names: Sequence[str], fame: np.ndarray, index: NameIndex) -> None:
        self._names, self.index = names, index
        self.rank = np.argsort(np.argsort(-fame, kind="stable"))
        """0 for the best known."""
        self._famous = max(FAMOUS_AT_LEAST, FAMOUS_SHARE * len(names))

    @cached_property
    def short_forms(self) -> dict[str, list[int]]:
        """Items by the key of a surname, a first name, a title's beginning or its initials."""
        forms: dict[str, list[int]] = {}
        for item in np.argsort(self.rank)[:SHORTENED].tolist():
            for form in {*_short_forms(self._names[item], self.rank[item] < self._famous / 2)}:
                forms.setdefault(form, []).append(item)
        return forms

    def is_famous(self, item: int) -> bool:
        return bool(self.rank[item] < self._famous)

    def best_known_first(self, items: Iterable[int]) -> list[int]:
        return sorted(items, key=lambda item: self.rank[item])

    def exact(self, name: str) -> int | None:
        """The item of that name; of several, the one spelt just so, and then the best known."""
        found = self.index.exact(name)
        if not found and (year := _TYPED_YEAR.search(name)):
            bare = _title(name[: year.start()])  # MovieLens adds other titles in brackets
            dated = ((i, YEAR_IN_NAME.search(self._names[i])) for i in self._bare(bare))
            found = [i for i, own in dated if not own or abs(int(own[1]) - int(year[1])) < 2]
        found = found or self._bare(name) or self._bare(_PART.sub(_in_roman, name))
        for spelling in (str, lambda name: key(_title(name))):  # "Heat" before "The Heat"
            found = [i for i in found if spelling(self._names[i]) == spelling(name)] or found
        return self.best_known_first(found)[0] if found else None

    def match(self, name: str, among: Sequence[int] = ()) -> Match | None:
        """What a typed name stands for. Any part of a name will do for the items `among`."""
        unowned = re.sub(r"['’]s?$", "", name)
        for form in (name, unowned):
            if (item := self.exact(form)) is not None:
                return Match(item, sure=True)
        part = f" {fold(unowned)} "
        seen = [item for item in among if len(part) > 5 and part in f" {fold(self._names[item])} "]
        if len(seen) == 1:
            return Match(seen[0], sure=True)
        return self.shortened(unowned) or self.misspelt(unowned)

    def complete(self, start: str, count: int) -> list[int]:
        """Items to offer for a name that is unfinished or misspelt."""
        if not start.strip():
            return []
        found = [i for tier in self.index.complete(start) for i in self.best_known_first(tier)]
        found = [*dict.fromkeys(found)]
        if match := self.match(start):
            found.insert(0 if match.sure else 1, match.item)
        return [*dict.fromkeys(found)][:count]

    def _bare(self, name: str) -> list[int]:
        """People also add an article that the catalogue lacks."""
        folded = fold(name)
        return self.index.exact(name) or self.index.exact(folded.removeprefix("the ") or name)

    def shortened(self, name: str) -> Match | None:
        words = fold(name).removeprefix("the ")
        if not (found := self.short_forms.get(key(words))):
            return None
        first, *rivals = found
        # Those that share two words or more are of a series, and the best known stands for it.
        close = " " not in words and any(self.rank[i] < 2 * self.rank[first] + 10 for i in rivals)
        ordinary = sum(f" {words} " in f"{own} " for own, _ in self.index.folded) > ORDINARY
        return Match(
            first, sure=self.is_famous(first) and not (close or (ordinary and " " not in words))
        )

    def misspelt(self, name: str) -> Match | None:
        near = [
            (item, slips)
            for form, slips in self.index.near(name)
            for item in self.index.positions[form]
            if _SEQUEL.findall(fold(name)) == _SEQUEL.findall(fold(_title(self._names[item])))
        ]
        if not near:
            return None
        (item, slips), *others = sorted(near, key=lambda pair: self.rank[pair[0]])
        letters = len(key(name)) / slips if slips else np.inf
        famous = self.is_famous(item) and not any(self.is_famous(other) for other, _ in others)
        if letters < (4 if famous else 6):
            return None
        return Match(item, sure=letters >= 7 if famous else letters >= 11 and not others)


def _in_roman(number: re.Match[str]) -> str:
    return ["II", "III", "IV", "V", "VI"][int(number[0]) - 2]


def _title(name: str) -> str:
    bare = _LAST_ASIDES.sub("", name.strip())
    moved = _LAST_ARTICLE.match(bare)
    return (moved[3] or f"{moved[2]} ") + moved[1] if moved else bare


def title(name: str) -> str:
    """A dated work as people call it: "Matrix, The (1999)" is "The Matrix"."""
    return _title(name) if YEAR_IN_NAME.search(name) else name


def index_items(names: Sequence[str]) -> NameIndex:
    return index_namings(zip(names, range(len(names)), strict=True))


def index_namings(namings: Iterable[tuple[str, int]]) -> NameIndex:
    return NameIndex((form, item) for name, item in namings for form in {name, _title(name)})


def _short_forms(name: str, household: bool) -> Iterator[str]:
    words = fold(_title(name)).split()
    words = words[1:] if len(words) > 1 and words[0] in _ARTICLES else words
    if len(words) < 2:
        return
    main, *subtitles = _SUBTITLE.split(_title(name))
    if subtitles:
        yield from (key(fold(part).removeprefix("the ")) for part in (main, subtitles[-1]))
    # A work is known by how its title begins, and a person by a surname.
    if YEAR_IN_NAME.search(name):
        yield from ["".join(words[:1])] if len(words[0]) > 7 else []
    elif len(words) < 4 and not {*words} & {*_ARTICLES, "of", "and", "in", "to"}:
        yield from [words[-1]] if len(words[-1]) > 3 else []
        yield from [words[0]] if household and len(words) == 2 and len(words[0]) > 3 else []
    for end in range(2, min(len(words), 5)):
        if len(words[end - 1]) > 3:
            yield "".join(words[:end])
    if household and len(words) > 3:
        yield "".join(word[0] for word in words)
