"""Line charts and their geometry. Each line is named at its end, so none rests on colour alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from crschat.reporting.axes import round_step, steps_within
from crschat.reporting.statistics import Estimate

LEFT, RIGHT, TOP, FOOT = 40, 330, 10, 280
LABEL_HEIGHT = 15
MOST_MARKERS = 16
MOST_BANDS = 4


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


class Line(NamedTuple):
    name: str
    look: int
    places: list[tuple[float, float]]
    markers: list[tuple[float, float]]
    band: list[tuple[float, float]]
    """The outline of the intervals."""
    banded: bool
    """Whether the band shows without being pointed at; many at once hide the lines."""
    label_y: float


class Drawing(NamedTuple):
    lines: list[Line]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    box: tuple[int, int, int, int]


class _Axis:
    def __init__(self, low: float, high: float, start: float, end: float, least_step: float = 0):
        high = max(high, low + max(least_step, 0.01))
        step = max(round_step(high - low), least_step)
        self.span = step * math.floor(low / step + 1e-9), step * math.ceil(high / step - 1e-9)
        self.ends, self.ticks = (start, end), steps_within(*self.span, step)

    def __call__(self, value: float) -> float:
        return round(float(np.interp(value, self.span, self.ends)), 1)


def lay_out(chart: Chart) -> Drawing:
    drawn = {name: points for name, points in chart.lines.items() if points}
    xs = [point.x for points in drawn.values() for point in points]
    estimates = [point.y for points in drawn.values() for point in points]
    ys = [y for e in estimates for y in (e.mean, e.low, e.high) if not math.isnan(y)]
    x = _Axis(min(xs), max(xs), LEFT, RIGHT, least_step=1)
    y = _Axis(0 if chart.from_zero else min(ys), max(ys), FOOT, TOP)
    labels = _apart([y(points[-1].y.mean) for points in drawn.values()])
    lines: list[Line] = []
    for (name, points), label_y in zip(drawn.items(), labels, strict=True):
        places = [(x(p.x), y(p.y.mean)) for p in points]
        sure = [p for p in points if not math.isnan(p.y.low)]
        band = [(x(p.x), y(p.y.high)) for p in sure] + [(x(p.x), y(p.y.low)) for p in sure[::-1]]
        markers = places[:: math.ceil(len(places) / MOST_MARKERS)]
        banded = not lines or len(drawn) <= MOST_BANDS or len(set(places)) == 1
        look = list(chart.lines).index(name)
        lines.append(Line(name, look, places, markers, band, banded, label_y))
    y_ticks = [(y(tick), f"{100 * tick:g}%" if chart.percent else f"{tick:g}") for tick in y.ticks]
    x_ticks = [(x(tick), f"{tick:g}") for tick in x.ticks]
    return Drawing(lines, x_ticks, y_ticks, (LEFT, RIGHT, TOP, FOOT))


def _apart(wanted: Sequence[float]) -> list[float]:
    """The nearest heights at which labels do not overlap."""
    order = np.argsort(wanted, kind="stable")
    room = np.arange(len(order)) * min(LABEL_HEIGHT, (FOOT - TOP) / len(order))
    packed = isotonic_regression(np.asarray(wanted)[order] - room).x.clip(TOP, FOOT - room[-1])
    return [round(height, 1) for height in (packed + room)[order.argsort()].tolist()]
