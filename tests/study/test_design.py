from collections import Counter
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat.study.config import Config
from crschat.study.kinds.conversation_design import assign, cells, latin_square
from crschat.study.store import Load


def config(design, conditions, tasks):
    return Config.model_validate(
        {
            "title": "t",
            "consent": {"text": "t"},
            "completion": {"code": "c"},
            "conversation": {"design": design},
            "conditions": [{"name": f"c{n}"} for n in range(conditions)],
            "tasks": [{"name": f"t{n}", "text": "t"} for n in range(tasks)],
        }
    )


def spread(counts):
    return max(counts) - min(counts)


@pytest.mark.parametrize("size", range(2, 9))
def test_each_value_is_equally_often_in_each_place_and_after_each_other(size):
    rows = latin_square(size)
    assert all(sorted(row) == list(range(size)) for row in rows)
    places = Counter(pair for row in rows for pair in enumerate(row))
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(places), spread(places.values())) == (size * size, 0)
    assert (len(neighbours), spread(neighbours.values())) == (size * (size - 1), 0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(["within", "between"]), st.integers(1, 4), st.integers(1, 4), st.randoms())
def test_those_who_finish_are_balanced_whoever_drops_out(design, conditions, tasks, random):
    study, load = config(design, conditions, tasks), Load(Counter(), Counter(), Counter())
    design_cells = cells(study)
    for _ in range(30):
        steps = assign(study, load, random)
        assert spread(Counter(step.condition for step in steps).values()) == 0
        assert len({step.task for step in steps}) == tasks
        load.ever[steps[0].unit] += 1
        # One condition loses people far more often than the others.
        load.finished[steps[0].unit] += random.random() > (0.6 if steps[0].condition == "c0" else 0)
        rows = Counter()
        for name, cell in design_cells.items():
            rows[cell.conditions] += load.finished[name]
        assert spread(rows.values()) <= 1
        assert spread([load.finished[name] for name in design_cells]) <= 1


@pytest.mark.parametrize(("conditions", "tasks"), [(2, 2), (3, 2), (2, 3), (4, 4)])
def test_a_full_round_pairs_every_task_with_every_condition_equally(conditions, tasks):
    study, load = config("within", conditions, tasks), Load(Counter(), Counter(), Counter())
    pairs = Counter()
    for _ in cells(study):
        steps = assign(study, load, Random(0))
        load.working[steps[0].unit] += 1
        pairs.update((step.condition, step.task) for step in steps)
    assert (len(pairs), spread(pairs.values())) == (conditions * tasks, 0)


def test_a_drop_outs_place_is_refilled_after_a_restart(make):
    bench = make(conversation__design="between").open()
    bench.join("gone")
    bench.until(bench.join("stays"))
    bench.now += 3600
    bench.open().join("next")
    gone, stays, replacement = (p.plan[0].condition for p in bench.data().participants)
    assert replacement == gone != stays
