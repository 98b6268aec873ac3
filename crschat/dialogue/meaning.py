"""What a person means, whether they typed it or pressed a key."""

from dataclasses import dataclass, field
from typing import Literal

from crschat.dialogue.state import Rating
from crschat.recommender.policy import Reply

Command = Literal[
    "show", "ask", "others", "onward", "more", "accept", "finish", "restart",
    "undo", "flip", "meant", "why", "top", "answers", "taste", "repeat", "help",
]  # fmt: skip


@dataclass
class Meaning:
    reply: Reply | None = None
    """To the pending turn; with the command "meant", to the question before it."""
    wishes: dict[int, Reply] = field(default_factory=dict)
    """Attributes wanted or not."""
    purposes: dict[str, Reply | None] = field(default_factory=dict)
    """Purposes or groups that are wanted or not; None drops what was said of one."""
    ratings: dict[int, Rating | None] = field(default_factory=dict)
    command: Command | None = None
    item: int | None = None
    """What "accept", "more" or "why" is about."""
    attribute: int | None = None
    """What "flip" or "why" is about."""
    count: int = 1
    """How many actions "undo" takes back."""
    passed_over: str = ""
    """Words beside a clear answer that were not understood."""
