"""How long work reports on itself without knowing about terminals."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done, and the steps in all if they are known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Report nothing."""


def track(steps: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    for done, step in enumerate(steps):
        progress(stage, done, len(steps))
        yield step
    progress(stage, len(steps), len(steps))
