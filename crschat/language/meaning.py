"""What a person means, whether they typed it or pressed a key, and what it is read against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from crschat.errors import CrschatError
from crschat.language.limits import Limit
from crschat.language.minilm import Lexicon
from crschat.language.wishes import Target, Wishes
from crschat.recommender.policy import Reply

Rating = Literal["like", "known", "dislike"]
Inquiry = Literal["about", "price", "length", "year", "where", "detail"]
"""What may be asked about an item."""
Command = Inquiry | Literal[
    "show", "ask", "others", "onward", "more", "accept", "finish", "restart", "save", "open",
    "undo", "flip", "meant", "why", "top", "answers", "taste", "repeat", "help",
]  # fmt: skip
INQUIRIES: tuple[Inquiry, ...] = get_args(Inquiry)


@dataclass
class Meaning:
    reply: Reply | None = None
    """To the pending turn; with the command "meant", to the question before it."""
    echoes: bool = field(default=False, compare=False)
    """Whether the reply was given by wishing for what was asked about, or against it."""
    wishes: dict[int, Reply] = field(default_factory=dict)
    """Attributes wanted or not."""
    purposes: dict[str, Reply | None] = field(default_factory=dict)
    """Purposes or groups that are wanted or not; None drops what was said of one."""
    ratings: dict[int, Rating | None] = field(default_factory=dict)
    limits: list[Limit] = field(default_factory=list)
    command: Command | None = None
    item: int | None = None
    subject: Target | None = None
    """What the command is about: an item, and an attribute or a purpose."""
    rival: int | None = None
    """A second item that is asked about."""
    count: int = 1
    """How many actions "undo" takes back."""
    file: str | None = None
    """The file or format for "save"."""
    service: str | None = None
    """Where to "open" items from now on, as it was typed."""
    unknown: list[str] = field(default_factory=list)
    """Names and wishes that the domain lacks, as they were typed."""
    lacking: list[str] = field(default_factory=list)
    """Measures, such as price, on which a limit was set but which the domain does not have."""
    passed_over: list[str] = field(default_factory=list)
    """Other words that were not understood."""
    credit: str = ""
    """The actor, track or other fact, as it was typed, for which the rated items stand."""
    guess: "Meaning | None" = None
    """What may have been meant too. It is done only if the person then says yes."""

    @property
    def tells(self) -> bool:
        """Whether it says anything about what the person wants."""
        return bool(self.wishes or self.purposes or self.ratings or self.limits)

    @property
    def is_whole(self) -> bool:
        return not (self.unknown or self.lacking or self.passed_over or self.guess)


@dataclass(frozen=True)
class Context:
    """What a reply is read against."""

    lexicon: Lexicon
    wishes: Wishes
    measure: Callable[[str], np.ndarray | None]
    """The items' values of a measure, if the domain has it."""
    asked: Target | None = None
    """What the pending question is about."""
    listing: bool = False
    ranking: Sequence[int] = ()
    """The list on offer, or else the best items so far."""
    visible: bool = False
    """Whether the person can see `ranking`, so that a number can mean an item."""
    answered: Sequence[int] = ()
    """The attributes that numbers refer to after "flip"."""
    has_purpose: bool = False

    def on_screen(self) -> Sequence[int]:
        if not self.visible:
            raise UnclearError("There is no list on screen for that to refer to.")
        return self.ranking


class UnclearError(CrschatError):
    """A reply that could be read more than one way, or not at all."""
