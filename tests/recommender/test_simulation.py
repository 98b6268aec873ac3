import numpy as np
import pytest

from crschat.recommender.embeddings import sample_attributes
from crschat.recommender.policy import Evidence
from crschat.recommender.simulation import SimulatedUser, hold_out


def test_ndcg_is_relative_to_the_best_possible_list(scenes):
    user = SimulatedUser(scenes.catalog, np.array([4, 9]), seed=0)
    assert user.ndcg(np.array([9, 4, 1])) == pytest.approx(1)
    assert user.ndcg(np.array([1, 2, 4])) == pytest.approx(0.5 / (1 + 1 / np.log2(3)))
    assert user.ndcg(np.array([1, 2, 3])) == 0


def test_answers_follow_any_target_and_err_at_the_given_rate(scenes):
    targets, wrong = np.array([0, 1]), []
    for seed in range(200):
        truthful = SimulatedUser(scenes.catalog, targets, seed)
        careless = SimulatedUser(scenes.catalog, targets, seed, noise=0.1)
        assert [truthful.answer(a).reply for a in range(3)] == ["yes", "yes", "no"]
        assert careless.open(Evidence()).answers[0].attribute in truthful.wanted
        wrong += [careless.answer(a) != truthful.answer(a) for a in range(20)]
    assert np.mean(wrong) == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("seed", range(5))
def test_holding_out_takes_a_share_of_each_users_own_likes(scenes, seed):
    held = hold_out(scenes.likes, 0.2, np.random.default_rng(seed))
    assert (scenes.likes - held).min() == 0
    assert np.abs(held.sum(1) - 0.2 * scenes.likes.sum(1)).max() <= 0.5


def test_sampled_attributes_are_distinct_and_the_items_own(scenes):
    items = np.arange(180)
    said, used = sample_attributes(scenes.catalog.has, items, 4, np.random.default_rng(0))
    for item in items:
        kept = said[item][used[item] > 0].tolist()
        assert 1 <= len(kept) == len(set(kept))
        assert set(kept) <= set(scenes.catalog.attributes_of(item).tolist())
