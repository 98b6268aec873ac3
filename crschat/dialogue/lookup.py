"""Turning what a caller names into positions in the catalogue."""

from difflib import get_close_matches
from functools import cached_property

import numpy as np

from crschat.catalog.catalog import Item
from crschat.catalog.facts import FAME
from crschat.dialogue.turns import Phrasebook
from crschat.errors import CrschatError
from crschat.language.limits import column
from crschat.language.names import ItemNames
from crschat.language.text import listed, shortened
from crschat.language.wishes import topic_key
from crschat.recommender.policy import Evidence, Policy

ItemRef = Item | str
"""An item, its id or its name. An id wins over another item's name."""


class Lookup:
    def __init__(self, policy: Policy, words: Phrasebook) -> None:
        self._policy, self._words, self._catalog = policy, words, words.catalog

    def item(self, item: ItemRef) -> int:
        name = item.id if isinstance(item, Item) else str(item)
        if name in self._catalog.item_index:
            return self._catalog.main(self._catalog.item_index[name])
        found = None if isinstance(item, Item) else self.named(name, typos=True)
        if found is None:
            near = [self._catalog.names[i] for i in self.complete(name, 3)]
            raise _unknown(self._catalog.wording.item, name, near)
        return found

    def named(self, name: str, typos: bool = False) -> int | None:
        """The item of that name. With `typos`, a short form or a slip that leaves no doubt."""
        if not typos:
            return self.names.exact(name)
        match = self.names.match(name)
        return match.item if match and match.sure else None

    def complete(self, start: str, count: int) -> list[int]:
        """Items to offer for a name that is unfinished or misspelt."""
        match = self.names.match(start) if start.strip() else None
        found = self.names.complete(start, count)
        if match:
            found.insert(0 if match.sure else min(1, len(found)), match.item)
        return [*dict.fromkeys(found)][:count]

    def attribute(self, name: str) -> int:
        if name in self._catalog.attribute_index:
            return self._catalog.attribute_index[name]
        index = self._words.wishes.attributes
        if found := index.exact(str(name)):
            return found[0]
        near = dict.fromkeys(a for tier in index.complete(str(name)) for a in tier)
        raise _unknown("attribute", str(name), [self._catalog.attributes[a] for a in near][:3])

    def topic(self, name: str) -> str:
        """The purpose or group of that name, in any of its wordings."""
        names, key = self._words.wishes.topics, topic_key(str(name))
        if name in self._catalog.purposes.topics or key in names:
            return name if name in self._catalog.purposes.topics else names[key]
        if not names:
            raise CrschatError(
                "This domain has no purposes: build its questions from reviews, "
                "or train it with --purposes."
            )
        near = dict.fromkeys(names[close] for close in get_close_matches(key, names, 6, 0.7))
        if not near:
            common = listed(self._catalog.purposes.commonest(5), "or")
            raise CrschatError(f"No purpose called {shortened(str(name))!r}: try {common}.")
        raise _unknown("purpose", str(name), list(near)[:3])

    def best_known_first(self, items: list[int]) -> list[int]:
        return sorted(items, key=lambda item: -self.renown[item]) if len(items) > 1 else items

    def measure(self, name: str) -> np.ndarray | None:
        """Each item's value, or NaN. None if the domain does not have that measure."""
        if name == "fame":
            return self._places_by_fame
        values = self._words.years if name == "year" else column(self._catalog, name)
        return values if values is not None and np.isfinite(values).any() else None

    @cached_property
    def names(self) -> ItemNames:
        made, fame = self._words.ranked_names, self.renown.tobytes()
        if fame not in made:
            made[fame] = ItemNames(self._catalog.names, self.renown, self._words.item_names)
        return made[fame]

    @cached_property
    def _places_by_fame(self) -> np.ndarray:
        """An item whose fame is not stated gets that of the items which are liked as much."""
        fame = self._catalog.facts.number(FAME, len(self.renown))
        stated = np.isfinite(fame) & np.isfinite(self.renown)
        if not stated.any():
            return self.names.rank + 1
        alike = np.interp(self.renown, np.sort(self.renown[stated]), np.sort(fame[stated]))
        return np.argsort(np.lexsort((-self.renown, -np.where(stated, fame, alike)))) + 1

    @cached_property
    def renown(self) -> np.ndarray:
        """The items' scores for someone of whom nothing is known."""
        return self._policy.consider(Evidence()).scores


def _unknown(kind: str, name: str, near: list[str]) -> CrschatError:
    hint = f"did you mean {listed(near, 'or')}?" if near else "check the spelling or try another."
    return CrschatError(f"No {kind} called {shortened(name)!r}: {hint}")
