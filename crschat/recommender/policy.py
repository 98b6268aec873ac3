"""What every policy is given, what it gives back, and the next move that follows from that.

Items and attributes are positions.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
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
IDEAL_GAINS = DISCOUNTS.cumsum()
"""Of a perfect list, for someone who wants one item, two, and so on."""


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


class ComposedOutlook(Outlook):
    """Its list is not simply the best scores. Those only order the items that come after it."""

    @abstractmethod
    def compose(self) -> np.ndarray: ...

    def top(self, count: int = LIST_SIZE) -> np.ndarray:
        if count <= LIST_SIZE:
            return self._list[:count]
        others = best(self.scores, count)
        return np.concatenate([self._list, others[~np.isin(others, self._list)]])[:count]

    @cached_property
    def _list(self) -> np.ndarray:
        return self.compose()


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


# Bounds on a stranger's conversation. A simulated user does not mind ten lists or ten questions in
# a row, but a person does.
FEWEST_ANSWERS: dict[Pace, int] = {"quick": 1, "balanced": 3, "thorough": 6}
MOST_QUESTIONS_IN_A_ROW: dict[Pace, int] = {"quick": 4, "balanced": 7, "thorough": 11}
MOST_WITH_PURPOSES: dict[Pace, int] = {"quick": 6, "balanced": 10, "thorough": 12}
MOST_LISTS_IN_A_ROW = 2
QUESTIONS_AFTER_A_REFUSAL = 2
PATIENCE: dict[Pace, int] = {"quick": 6, "balanced": 12, "thorough": 14}
"""For how many turns someone is asked on until they like something: noes alone make a poor list."""


@dataclass(frozen=True)
class Move:
    """A question about a purpose, a question about an attribute, or else a list."""

    topic: str | None = None
    attributes: tuple[int, ...] = ()
    """The first is the one to ask about. The others are the next best, in order."""
    items: tuple[int, ...] = ()


def next_move(
    catalog: Catalog,
    evidence: Evidence,
    outlook: Outlook,
    pace: Pace,
    asks: bool | None = None,
    purposes: bool = False,
) -> Move:
    """For the chat, training and evaluation alike: the policy's choice, within the bounds above.

    `asks` overrules the choice between a question and a list, while any question is left.
    With `purposes`, the person may be asked what they want the item for.
    """
    if asks is None:
        asks = must_ask(evidence, pace)
    if outlook.prefers_asking(pace) if asks is None else asks:
        if purposes and (topic := outlook.purpose_question()):
            return Move(topic=topic)
        answered = {answer.attribute for answer in evidence.answers}
        offered = (question.attribute for question in outlook.questions())
        if attributes := tuple(a for a in offered if catalog.askable[a] and a not in answered):
            return Move(attributes=attributes)
    return Move(items=tuple(outlook.top().tolist()))


def likes_nothing_yet(evidence: Evidence, pace: Pace) -> bool:
    affirmed = evidence.replied("yes") or evidence.affirmed
    liked = evidence.history or evidence.likes or affirmed
    return not liked and len(evidence.turns) < PATIENCE[pace]


def must_ask(evidence: Evidence, pace: Pace) -> bool | None:
    """True to ask, False to recommend, None to leave it to the policy."""
    if evidence.history:
        return False if len(evidence.turns) == MAX_TURNS - 2 else None  # a last chance to succeed
    if likes_nothing_yet(evidence, pace):
        return True
    asked = [not isinstance(turn, Rejection) for turn in evidence.turns]

    def ends_with(count: int, questions: bool) -> bool:
        return asked[-count:] == [questions] * count

    most = (MOST_WITH_PURPOSES if evidence.purposes else MOST_QUESTIONS_IN_A_ROW)[pace]
    is_tiring, known = ends_with(most, True), len(evidence.answers)
    if is_tiring and evidence.purposes:
        return False
    if evidence.affirmed:  # it says nothing of taste, which needs a favourite or one more answer
        known += 1 if evidence.likes else -1
    if known < FEWEST_ANSWERS[pace] or ends_with(MOST_LISTS_IN_A_ROW, False):
        return True
    # The next ten for the same purpose would be more of the same.
    if evidence.purposes and not all(asked[-QUESTIONS_AFTER_A_REFUSAL:]):
        return True
    return False if is_tiring else None
