"""The geometry of a measure's strip plot, in percent of the plot's width."""

import math
from collections import Counter
from typing import NamedTuple

from crschat.reporting.axes import round_step, steps_within
from crschat.reporting.measures import Measure

BINS = 40
MAX_RADIUS = 9


class Strip(NamedTuple):
    group: str
    summary: str
    dots: list[tuple[float, float]]
    """Place and radius. Close values share a dot, whose area grows with their number."""
    mean: float | None
    interval: tuple[float, float] | None


class Plot(NamedTuple):
    strips: list[Strip]
    ticks: list[tuple[float, str]]


def lay_out(measure: Measure) -> Plot:
    highest = max((x for sample in measure.samples.values() for x in sample.values()), default=0)
    low, high = measure.bounds or (0, highest or 1)
    step = round_step(high - low)
    high = measure.bounds[1] if measure.bounds else step * math.ceil(high / step)

    def place(value: float) -> float:
        return round(100 * (min(value, high) - low) / (high - low), 2)

    bins = {
        group: Counter(round(place(x) * BINS / 100) * 100 / BINS for x in sample.values())
        for group, sample in measure.samples.items()
    }
    fullest = max((count for counts in bins.values() for count in counts.values()), default=1)
    unit = min(3, MAX_RADIUS / math.sqrt(fullest))
    strips = [
        Strip(
            group,
            measure.interval(e),
            [(x, round(unit * math.sqrt(count), 1)) for x, count in bins[group].items()],
            place(e.mean) if e.n else None,
            None if math.isnan(e.low) else (place(e.low), place(e.high)),
        )
        for group, e in measure.estimates().items()
    ]
    values = steps_within(low, high, step)
    return Plot(strips, [(place(x), f"{x:.0%}" if measure.percent else f"{x:g}") for x in values])
