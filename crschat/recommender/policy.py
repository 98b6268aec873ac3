"""What every policy is given, and what it gives back. Items and attributes are positions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal, Protocol, get_args

import numpy as np

from crschat.catalog.catalog import Catalog, Dataset
from crschat.progress import Progress

Reply = Literal["yes", "no", "skip"]
Seeking = Literal["several", "one"]
Pace = Literal["quick", "balanced", "thorough"]
PACES: tuple[Pace, ...] = get_args(Pace)
Weights = dict[str, np.ndarray]

LIST_SIZE = 10
MAX_TURNS = 15
DISCOUNTS = 1 / np.log2(np.arange(LIST_SIZE) + 2)
"""NDCG's weight for each place in a list."""


@dataclass(frozen=True)
class Answer:
    attribute: int
    reply: Reply
    volunteered: bool = False
    """Said without being asked, so it cost no turn."""
    among: tuple[int, ...] = ()
    """For a wish such as "green or blue", the attributes of which any will do."""


@dataclass(frozen=True)
class PurposeAnswer:
    topic: str
    """The name of a purpose or of a group of them."""
    reply: Reply
    volunteered: bool = False


@dataclass(frozen=True)
class Rejection:
    """A list that was turned down."""

    items: tuple[int, ...]


Step = Answer | PurposeAnswer | Rejection


@dataclass(frozen=True)
class Evidence:
    """Everything known about a person. What a policy does depends on nothing else."""

    history: tuple[int, ...] = ()
    """A known user's training items. They are never shown."""
    user: int | None = None
    """That user's row in the training data."""
    likes: tuple[int, ...] = ()
    """Items named or liked by the person. They are never shown."""
    dislikes: tuple[int, ...] = ()
    hidden: tuple[int, ...] = ()
    """Items not to show, which say nothing about taste."""
    steps: tuple[Step, ...] = ()
    """In order, with at most one answer for an attribute or a topic."""
    seeking: Seeking = "several"
    seed: int = 0
    excluded: tuple[int, ...] = ()
    """Items outside a limit that the person set, such as on the year."""
    withheld: tuple[int, ...] = ()
    """Items that are never shown: those withdrawn, and those that a known user rated low."""

    def after(self, step: Step) -> "Evidence":
        return replace(self, steps=(*self.steps, step))

    @property
    def answers(self) -> list[Answer]:
        return [step for step in self.steps if isinstance(step, Answer)]

    @property
    def purposes(self) -> list[PurposeAnswer]:
        return [step for step in self.steps if isinstance(step, PurposeAnswer)]

    @property
    def affirmed(self) -> list[str]:
        """The purposes and groups that got a yes, in order."""
        return [answer.topic for answer in self.purposes if answer.reply == "yes"]

    @property
    def turns(self) -> list[Step]:
        return [s for s in self.steps if isinstance(s, Rejection) or not s.volunteered]

    @property
    def ruled_out(self) -> list[int]:
        rejected = [i for s in self.steps if isinstance(s, Rejection) for i in s.items]
        rated = (*self.likes, *self.dislikes, *self.hidden)
        return [*self.history, *rated, *rejected, *self.excluded, *self.withheld]

    @property
    def turn_codes(self) -> np.ndarray:
        """How each turn went, as EAR and SCPR code it: 1 a yes, -1 a no, -2 a rejected list."""
        codes = np.zeros(MAX_TURNS, np.float32)
        for place, turn in enumerate(self.turns[-MAX_TURNS:]):
            codes[place] = -2 if isinstance(turn, Rejection) else 1 if turn.reply == "yes" else -1
        return codes

    def replied(self, reply: Reply) -> list[int]:
        """The attributes that got this reply, in order."""
        return [answer.attribute for answer in self.answers if answer.reply == reply]


@dataclass(frozen=True)
class Candidate:
    """An attribute worth asking about."""

    attribute: int
    gain: float
    """What the selector expects from asking; comparable within one turn."""
    yes_chance: float | None = None


class Outlook(ABC):
    """What a policy makes of the evidence. Its parts are computed when first asked for."""

    embedding: np.ndarray
    """The refined user embedding."""
    scores: np.ndarray
    """One per item, higher is better; minus infinity for an item that must not be shown."""

    def top(self, count: int = LIST_SIZE) -> np.ndarray:
        """The items to show, best first; fewer than `count` when the catalogue runs out."""
        return best(self.scores, count)

    @abstractmethod
    def questions(self) -> list[Candidate]:
        """Attributes to ask about, best first; empty when none is left."""

    def purpose_question(self) -> str | None:
        """The purpose or group to ask about, if that is worth more than the best attribute."""
        return None

    @abstractmethod
    def prefers_asking(self, pace: Pace) -> bool:
        """Whether to ask rather than recommend."""


class Policy(Protocol):
    """A trained policy. It keeps no conversation's state, so one serves many people at once."""

    catalog: Catalog
    weights: Weights
    attribute_vectors: np.ndarray
    """Attributes in the space of the user embedding."""

    def consider(self, evidence: Evidence) -> Outlook: ...


class PolicyClass(Protocol):
    """What a policy's name stands for."""

    def train(self, data: Dataset, seed: int, progress: Progress) -> Weights:
        """Arrays to store. Those named `user.*` are left out of a domain that is for sharing."""

    def __call__(self, catalog: Catalog, weights: Weights) -> Policy: ...


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """Positions of the highest scores above minus infinity, best first."""
    if count < len(scores):
        chosen = np.argpartition(-scores, count)[:count]
    else:
        chosen = np.arange(len(scores))
    chosen = chosen[np.lexsort((chosen, -scores[chosen]))]
    return chosen[scores[chosen] > -np.inf]


def commonest(catalog: Catalog, count: int) -> np.ndarray:
    """The askable attributes that most items have, commonest first."""
    return best(np.where(catalog.askable, np.diff(catalog.holders.indptr), -np.inf), count)
