"""Setting test items aside. Policies see the rest, and cut their own validation items from it."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Dataset
from crschat.errors import CrschatError
from crschat.recommender.simulation import hold_out

Split = Literal["random", "official"]
TEST_SHARE = 0.1


def split_off_test(data: Dataset, split: Split, seed: int) -> tuple[Dataset, csr_array]:
    if split == "random":
        test = hold_out(data.likes, TEST_SHARE, np.random.default_rng(seed))
    elif data.official_split:
        test = data.official_split[2]
    else:
        raise CrschatError("These data have no official split: use --split random.")
    if not test.nnz:
        raise CrschatError("Nothing to test on: no user in these data likes two or more items.")
    return Dataset(data.catalog, data.users, data.likes - test), test
