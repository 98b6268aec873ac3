import numpy as np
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


def test_a_chain_is_listed_once_by_its_best_shop():
    scores = without_namesakes(np.array([1.0, 3, 2, 0]), ["Brew", "Brew", "Deli", "Brew"])
    assert compose(scores, [], [], 0).tolist() == [1, 2]
