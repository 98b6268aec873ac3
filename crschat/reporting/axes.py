"""Round numbers to put along an axis."""

import math

MOST_STEPS = 5


def round_step(span: float) -> float:
    least = span / MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least - 1e-12)


def steps_within(low: float, high: float, step: float) -> list[float]:
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [step * n for n in range(first, last + 1)]
