import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat.recommender.plus.selector import compose, without_namesakes


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(0, 3), st.integers(0, 3))
def test_a_list_keeps_its_quotas_whatever_the_scores(seed, yeses, noes, most_unasked):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random(300) < 0.1, -np.inf, rng.normal(size=300))
    answers = [np.flatnonzero(rng.random(300) < 0.25) for _ in range(yeses + noes)]
    items = compose(scores, answers[:yeses], answers[yeses:], most_unasked)
    has = np.array([np.isin(items, holders) for holders in answers])
    assert len(set(items)) == 10
    assert np.isfinite(scores[items]).all()
    assert (np.diff(scores[items]) <= 0).all()
    assert has[:yeses].any(1).all()
    assert (~has[:yeses].any(0)).sum() <= most_unasked
    assert has[yeses:].any(0).sum() <= 2


@pytest.mark.parametrize(("others", "shops"), [(20, [1]), (9, [1]), (8, [1, 0]), (1, [1, 0, 2])])
def test_a_chain_is_listed_once_by_its_best_shop_unless_the_list_has_room(others, shops):
    names = ["Brew"] * 3 + [f"Deli {n}" for n in range(others)]
    scores = without_namesakes(np.array([2.0, 3, 1] + [0] * others), names)
    items = compose(scores, [], [], 0).tolist()
    assert ([item for item in items if item < 3], len(items)) == (shops, min(len(names), 10))
