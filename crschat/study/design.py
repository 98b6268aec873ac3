"""Who gets which conditions and tasks, in which order."""

import math
from collections import Counter
from itertools import product
from random import Random
from typing import NamedTuple

from crschat.study.config import Config
from crschat.study.records import Load, Step


class Cell(NamedTuple):
    conditions: tuple[int, ...]
    tasks: tuple[int, ...]


def latin_square(size: int) -> list[tuple[int, ...]]:
    """Williams' square: each value is equally often in each place and right after each other.

    An odd size needs the mirrored rows as well.
    """
    first = [(place + 1) // 2 if place % 2 else -(place // 2) % size for place in range(size)]
    rows = [tuple((value + shift) % size for value in first) for shift in range(size)]
    return rows + [row[::-1] for row in rows] if size % 2 and size > 1 else rows


def cells(config: Config) -> dict[str, Cell]:
    """Every order of conditions crossed with every order of tasks, by a name such as `2/1`."""
    count = len(config.conditions)
    within = config.conversation.design == "within"
    rows = latin_square(count) if within else [(condition,) for condition in range(count)]
    crossed = product(enumerate(rows, 1), enumerate(latin_square(len(config.tasks)), 1))
    return {f"{r}/{t}": Cell(row, tasks) for (r, row), (t, tasks) in crossed}


def assign(config: Config, load: Load, random: Random) -> list[Step]:
    """The conversations of the emptiest cell. A place left by a drop-out is filled first."""
    design = cells(config)
    live: Counter[tuple[int, ...]] = Counter()
    ever: Counter[tuple[int, ...]] = Counter()
    live_tasks: Counter[tuple[int, ...]] = Counter()
    for name, cell in design.items():
        live[cell.conditions] += load.live(name)
        ever[cell.conditions] += load.ever[name]
        live_tasks[cell.tasks] += load.live(name)

    def fullness(name: str) -> tuple[float, ...]:
        row, tasks = design[name]
        return live[row], load.live(name), live_tasks[tasks], ever[row], random.random()

    chosen = min(design, key=fullness)
    row, tasks = design[chosen]
    # Each condition gets equally many conversations; tasks come round again if they must.
    each = math.ceil(len(tasks) / len(row))
    return [
        Step(
            kind="chat",
            unit=chosen,
            condition=config.conditions[row[place // each]].name,
            task=config.tasks[tasks[place % len(tasks)]].name,
            period=place + 1,
        )
        for place in range(each * len(row))
    ]
