"""What items are wanted for, and how well each suits each purpose."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import safetensors.numpy

SUITS = np.log(1.5)
"""The fit above which an item is said to suit a purpose."""
BARRED = -20
"""The fit below which an item is never offered for a purpose, however well it suits the person."""
PARTS = 3
"""Reviews are counted in this many parts, so that each can be held out in turn."""
_ARRAYS = ("fit", "shares", "appeal", "directions")

ByPurpose = Mapping[str, Mapping[str, float]]
"""Purpose -> item id or attribute -> a number."""


@dataclass(frozen=True, eq=False)
class Purposes:
    """A *topic* is what one question can be about: a purpose, or a group of them."""

    names: list[str] = field(default_factory=list)
    """Each reads well after "for": "studying", "a road trip"."""
    fit: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """Purposes x items: the log of how much likelier an item is wanted for this than at all."""
    shares: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """How common each purpose is, up to a constant."""
    groups: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Positions of purposes, by a name such as "being active". Groups may overlap."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Other wordings -> the purpose that stands for them."""
    appeal: np.ndarray | None = None
    """For each item, the log of how much likelier it is wanted by someone with any purpose."""
    directions: np.ndarray | None = None
    """Purposes x dimensions: how each moves a user embedding. `fit` includes the effect."""
    binding: list[str] = field(default_factory=list)
    """Attributes that some purpose keeps to. A yes to one of them is kept to as strictly."""

    @cached_property
    def topics(self) -> dict[str, tuple[int, ...]]:
        """The purposes that a yes to each topic allows, commonest first."""
        groups = {
            name: tuple(sorted(members, key=lambda member: -self.shares[member]))
            for name, members in self.groups.items()
        }
        return groups | {name: (position,) for position, name in enumerate(self.names)}

    def allowed_by(self, topic: str) -> tuple[str, ...]:
        return tuple(self.names[member] for member in self.topics[topic])

    def commonest(self, count: int) -> list[str]:
        return [self.names[at] for at in np.argsort(-self.shares, kind="stable")[:count]]

    def varied(self, count: int) -> list[str]:
        """Common purposes, those in a commoner one's narrowest group last."""
        taken: list[str] = []
        seen: set[int] = set()
        for name in (common := self.commonest(len(self.names))):
            if (at := self.topics[name][0]) not in seen:
                taken.append(name)
                own = [members for members in self.groups.values() if at in members]
                narrowest = min(own, key=len, default=())
                seen.update(narrowest)
        return list(dict.fromkeys(taken + common))[:count]

    def fit_to(self, topic: str) -> np.ndarray:
        """Each item's fit. To a group it is that to whichever of its purposes the person has."""
        members = list(self.topics[topic])
        shares = self.shares[members] / self.shares[members].sum()
        return np.asarray(np.log(shares @ np.exp(self.fit[members])))

    def without(self, topics: Collection[str]) -> "Purposes":
        kept = [at for at, name in enumerate(self.names) if name not in topics]
        moved = {old: new for new, old in enumerate(kept)}
        groups = {
            name: tuple(moved[member] for member in members if member in moved)
            for name, members in self.groups.items()
            # A group that lists its purposes in its name would go on asking about them.
            if name not in topics
            and not any(self.names[at] in name for at in members if at not in moved)
        }
        return replace(
            self,
            names=[self.names[at] for at in kept],
            fit=self.fit[kept],
            shares=self.shares[kept],
            groups={name: members for name, members in groups.items() if len(members) > 1},
            aliases={alias: name for alias, name in self.aliases.items() if name not in topics},
            directions=None if self.directions is None else self.directions[kept],
        )

    def to_bytes(self) -> bytes:
        words = json.dumps([self.names, self.groups, self.aliases, *self.binding]).encode()
        arrays = {name: np.asarray(getattr(self, name), np.float16, "C") for name in _ARRAYS}
        return safetensors.numpy.save(arrays | {"words": np.frombuffer(words, np.uint8)})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Purposes":
        stored = safetensors.numpy.load(content)
        names, groups, aliases, *binding = json.loads(stored["words"].tobytes())
        groups = {name: tuple(members) for name, members in groups.items()}
        arrays = {name: stored[name].astype(np.float32) for name in _ARRAYS}
        return cls(names, groups=groups, aliases=aliases, binding=binding, **arrays)


@dataclass(frozen=True)
class Labels:
    """A purposes file: fits from -2 to 2."""

    items: ByPurpose = field(default_factory=dict)
    attributes: ByPurpose = field(default_factory=dict)
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The attributes of which an item needs one to be offered for a purpose."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.items, *self.attributes, *self.only]))


@dataclass(frozen=True)
class Reviewed:
    """What one part of the reviews that state a purpose are about."""

    items: Mapping[str, float] = field(default_factory=dict)
    """Reviews by item id."""
    attributes: Mapping[str, float] = field(default_factory=dict)
    """Reviews by attribute, of those that name no item of the catalogue."""
    count: int = 0
    """The reviews that name an item."""


@dataclass(frozen=True)
class Space:
    """What the recommender knows of the items."""

    prior: np.ndarray
    """The log of each item's chance of being wanted by a stranger."""
    vectors: np.ndarray
