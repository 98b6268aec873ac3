"""How items without a history fare: all the likes of a tenth of the items are hidden in training.

python benchmarks/new_items.py DATA
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, diags_array

from crschat.catalog.catalog import row
from crschat.catalog.sources import read_folder
from crschat.cli import show_progress
from crschat.evaluation.people import ndcg
from crschat.evaluation.protocols import split_off_test
from crschat.recommender.new_items import with_new_items_placed
from crschat.recommender.policy import Evidence
from crschat.recommender.registry import DEFAULT_POLICY, train_policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    whole, test = split_off_test(read_folder(parser.parse_args().data), "random", 0)
    new = np.random.default_rng(0).random(len(whole.catalog.ids)) < 0.1
    likes = csr_array(whole.likes @ diags_array((~new).astype(np.float32)))
    likes.eliminate_zeros()
    hidden = replace(whole, likes=likes)
    print(f"{new[test.indices].mean():.1%} of the wanted items are new.")
    for name, data in (("hidden", hidden), ("hidden and placed", with_new_items_placed(hidden, 0))):
        with show_progress() as progress:
            policy = train_policy(DEFAULT_POLICY, data, 0, progress)
        gains, shares, ranks = [], [], []
        for user in np.flatnonzero(np.diff(test.indptr)).tolist():
            history, known = (tuple(row(m, user).tolist()) for m in (likes, whole.likes))
            outlook, wanted = policy.consider(Evidence(history, hidden=known)), row(test, user)
            gains.append(ndcg(outlook.top(), wanted, len(wanted)))
            shares.append(new[outlook.top(100)].mean())
            ranks += [(outlook.scores > outlook.scores[item]).sum() for item in wanted[new[wanted]]]
        print(
            f"{name}: NDCG@10 {np.mean(gains):.3f}; {np.mean(shares):.1%} of a top 100 is new; "
            f"a wanted new item's median rank is {np.median(ranks):.0f}, and "
            f"{np.mean(np.array(ranks) < 100):.1%} are in the top 100."
        )


if __name__ == "__main__":
    main()
