from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat.recommender.plus.belief import EXACT_YESES, Belief


def worlds(main, rates, yeses, doubt):
    """Every set of wanted items that there could be, with its posterior probability."""
    found = []
    for first, besides in product(range(len(main)), product([False, True], repeat=len(main))):
        wanted = np.array(besides)
        chance = main[first] * np.where(wanted, 1 - np.exp(-rates), np.exp(-rates)).prod()
        wanted[first] = True
        found.append((wanted, chance * doubt ** sum(not wanted[items].any() for items in yeses)))
    sets, chances = map(np.array, zip(*found, strict=True))
    return sets, chances / chances.sum()


def draw(seed, items, yeses, several=True):
    rng = np.random.default_rng(seed)
    holders = [np.flatnonzero(rng.random(items) < 0.4) for _ in range(yeses)]
    return rng.random(items), rng.random(items) * several, holders, rng.uniform(0.03, 0.3)


seeds = st.integers(0, 10**6)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(seeds, st.integers(1, 6), st.integers(0, EXACT_YESES), st.booleans())
def test_chances_equal_enumeration(seed, items, yeses, several):
    problem = draw(seed, items, yeses, several)
    sets, chances = worlds(*problem)
    np.testing.assert_allclose(Belief(*problem).chances, chances @ sets, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(seeds, st.integers(0, 5), st.booleans())
def test_looking_ahead_equals_enumeration(seed, yeses, several):
    problem = draw(seed, 6, yeses, several)
    sets, chances = worlds(*problem)
    attributes = np.random.default_rng(seed + 1).random((3, 6)) < 0.4
    pool = np.array([4, 0, 3])
    no, joint = Belief(*problem).if_unwanted(*attributes.nonzero(), 3, pool)
    unwanted = ~(attributes @ sets.T)
    np.testing.assert_allclose(no, unwanted @ chances, atol=1e-7)
    np.testing.assert_allclose(joint, (unwanted * chances) @ sets[:, pool], atol=1e-7)


def test_many_yeses_stay_close_to_enumeration():
    errors = []
    for seed in range(20):
        problem = draw(seed, 7, EXACT_YESES + 4)
        sets, chances = worlds(*problem)
        errors.append(np.abs(Belief(*problem).chances - chances @ sets).mean())
    assert np.mean(errors) < 0.05


def test_many_yeses_are_exact_for_one_wanted_item():
    problem = draw(1, 6, 3 * EXACT_YESES, several=False)
    sets, chances = worlds(*problem)
    np.testing.assert_allclose(Belief(*problem).chances, chances @ sets, atol=1e-3)
