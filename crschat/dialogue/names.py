"""Finding things by name, forgiving case, accents, spacing and typos."""

from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from crschat.dialogue.text import fold


def typos_allowed(word: str, least: int = 5) -> int:
    """Short words are a slip away from too many others to be corrected."""
    return 0 if len(word) < least else 1 if len(word) < 9 else 2


class NameIndex:
    """Positions by name. Several names may share a position, and several positions a name."""

    def __init__(self, names: Iterable[tuple[str, int]]) -> None:
        self._positions: dict[str, list[int]] = {}
        self._folded: list[tuple[str, int]] = []
        for name, position in names:
            folded = fold(name)
            self._folded.append((f" {folded or name}", position))
            for key in {_key(name, folded), _key(name, folded.removeprefix("the "))}:
                if position not in self._positions.setdefault(key, []):
                    self._positions[key].append(position)
        self._keys = list(self._positions)

    def exact(self, name: str) -> list[int]:
        return self._positions.get(_key(name, fold(name)), [])

    def misspelt(self, name: str, least: int = 5) -> list[int]:
        """What is a slip or two away; nothing if two names are equally near."""
        key = _key(name, fold(name))
        near = self._near(key, typos_allowed(key, least), 2)
        if len(near) == 2 and near[0][1] == near[1][1] and near[0][0] != near[1][0]:
            return []
        return near[0][0] if near else []

    def complete(self, start: str, typos: bool = True) -> list[list[int]]:
        """Matches for a name being typed, in tiers: whole, by its start, by a word's, misspelt."""
        typed = f" {fold(start) or start.strip()}"
        inside = [(name, position) for name, position in self._folded if typed in name]
        leading = [p for name, p in inside if name.startswith((typed, f" the{typed}"))]
        tiers = [self.exact(start), leading, [position for _, position in inside]]
        key = typed.replace(" ", "")
        if typos and not inside and len(key) >= 4:
            starts = [name[: len(key)] for name in self._keys]
            slips = max(1, typos_allowed(key))
            near = process.extract(key, starts, scorer=OSA.distance, score_cutoff=slips, limit=50)
            for distance in range(slips + 1):
                keys = [self._keys[place] for _, apart, place in near if apart == distance]
                tiers.append([p for name in keys for p in self._positions[name]])
        return tiers

    def _near(self, key: str, slips: int, limit: int) -> list[tuple[list[int], float]]:
        near = process.extract(
            key, self._keys, scorer=OSA.distance, score_cutoff=slips, limit=limit
        )
        return [(self._positions[name], distance) for name, distance, _ in near]


def _key(name: str, folded: str) -> str:
    # A name such as "!!!" has no letters to fold.
    return folded.replace(" n ", " and ").replace(" ", "") or name.strip()
