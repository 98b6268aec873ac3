"""Items that nobody has liked yet."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import FAME, Facts
from crschat.recommender.new_items import fame_offsets, with_new_items_placed

NEW = np.arange(180) >= 162


def unliked(scenes):
    likes = csr_array(scenes.likes.toarray() * ~NEW)
    return replace(scenes, likes=likes)


def test_data_without_new_items_stay_as_they_are(scenes):
    assert (with_new_items_placed(scenes, 0).likes != scenes.likes).nnz == 0


def test_a_newcomer_borrows_as_many_fans_as_its_like_have_and_from_them(scenes):
    users, items = with_new_items_placed(unliked(scenes), 0).likes[:, NEW].nonzero()
    assert np.mean(users % 6 == items % 6) > 0.7
    assert 0.6 < len(users) / scenes.likes[:, NEW].nnz < 1.4


def test_named_kin_and_stated_fame_place_a_newcomer(scenes):
    kin = np.zeros((180, 180))
    kin[162, [1, 7, 13]] = kin[163, [2, 8, 14]] = 1  # not of their own scenes
    fame = np.full(180, np.nan)
    fame[[162, 163]] = 1000, 10
    catalog = replace(scenes.catalog, facts=Facts(numbers={FAME: fame}))
    placed = with_new_items_placed(replace(unliked(scenes), catalog=catalog, kin=csr_array(kin)), 0)
    together = (placed.likes.T @ placed.likes).toarray()
    assert together[162, [1, 7, 13]].sum() > together[162, [2, 8, 14]].sum()
    standing = np.log(placed.likes.sum(0) + 1) + fame_offsets(placed)
    assert np.isclose(standing[162] - standing[163], np.log(100))
    assert placed.users == scenes.users
