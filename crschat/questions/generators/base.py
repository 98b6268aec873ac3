"""What every generator offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from crschat.progress import Progress
from crschat.questions.candidates import CandidateSentence, find_candidates

Pair = tuple[str, str]
"""A category, as a noun phrase, and a text."""


class Draft(NamedTuple):
    question: str | None
    """None is N/A."""
    confidence: float | None = None
    """The chance that the model gives to this very usage, where it can tell."""


class Generator(ABC):
    name: str
    fingerprint = ""
    """Changes whenever the weights do."""

    @property
    def identity(self) -> str:
        """The number disowns what was written before a model's tokenizer was checked."""
        return f"{self.name} {self.fingerprint} 2"

    def prepare(self, progress: Progress) -> None:  # noqa: B027 - a template has nothing to load
        """Do the slow loading now."""

    def candidates(self, review: str) -> list[CandidateSentence]:
        """The parts of a review that this generator should read."""
        return find_candidates(review)

    @abstractmethod
    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        """Always the same question for the same pair."""

    def generate(self, pairs: Sequence[Pair]) -> list[str | None]:
        return [draft.question for draft in self.write(pairs)]

    def sample(self, pairs: Sequence[Pair], seed: int) -> list[str | None]:
        """Another wording, for generators that have more than one."""
        return self.generate(pairs)
