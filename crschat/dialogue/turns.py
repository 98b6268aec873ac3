"""The two moves that a policy can make."""

from dataclasses import dataclass
from typing import Literal

from crschat.catalog.catalog import Item

Style = Literal["usage", "plain"]


@dataclass(frozen=True, kw_only=True)
class QuestionTurn:
    kind: Literal["question"] = "question"
    text: str
    attribute: str
    """For a question about purpose, the name of the purpose or of its group."""
    style: Style = "plain"
    usage: str | None = None
    """What a usage question asks the thing to be for."""
    purposes: tuple[str, ...] = ()
    """For a question about purpose, those that a yes allows."""


@dataclass(frozen=True, kw_only=True)
class RecommendationTurn:
    kind: Literal["recommendation"] = "recommendation"
    items: list[Item]


Turn = QuestionTurn | RecommendationTurn
