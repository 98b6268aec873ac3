"""What a line chart shows. `drawing` draws it, and only that imports Matplotlib."""

from dataclasses import dataclass
from typing import NamedTuple

from crschat.reporting.statistics import Estimate


class Point(NamedTuple):
    x: float
    y: Estimate
    name: str = ""
    """What to call it, if not by its x."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_name: str
    lines: dict[str, list[Point]]
    """A line's look follows its place here, so an empty one keeps the others' looks in step."""
    from_zero: bool = True
    percent: bool = False

    def shown(self, value: float) -> str:
        return f"{value:.1%}" if self.percent else f"{value:.3f}"
