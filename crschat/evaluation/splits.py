"""Setting test items aside. Policies see the rest, and cut their own validation items from it."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Dataset
from crschat.errors import CrschatError
from crschat.recommender.policy import commonest
from crschat.recommender.simulation import hold_out

Split = Literal["random", "official"]
TEST_SHARE = 0.1


def split_off_test(
    data: Dataset, split: Split, seed: int, validation: bool = False
) -> tuple[Dataset, csr_array]:
    """With `validation`, the test items are thrown away and a second cut takes their place."""
    rng, likes = np.random.default_rng(seed), data.likes
    for part in (2, 1) if validation else (2,):
        if split == "random":
            test = hold_out(likes, TEST_SHARE, rng)
        elif data.official_split:
            test = likes * data.official_split[part]
        else:
            raise CrschatError("These data have no official split: use --split random.")
        likes = likes - test
    if not test.nnz:
        fewest = "three" if validation else "two"
        raise CrschatError(f"Nothing to test on: no user in these data likes {fewest} items.")
    return Dataset(data.catalog, data.users, likes), test


def with_commonest_attributes(data: Dataset, count: int) -> Dataset:
    """Keep the askable attributes that most items have. Likes play no part, so no test leaks."""
    catalog = data.catalog
    ranked = commonest(catalog, len(catalog.attributes))  # all, so that ties go by position
    kept = np.sort(ranked[:count])
    coarse = replace(
        catalog,
        attributes=[catalog.attributes[attribute] for attribute in kept],
        has=csr_array(catalog.has[:, kept]).sorted_indices(),
        unspoken=frozenset(),
        aliases={},
    )
    return replace(data, catalog=coarse)
