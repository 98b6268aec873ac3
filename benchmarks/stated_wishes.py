"""How many of the top ten meet two stated wishes, where ten or more items could.

python benchmarks/stated_wishes.py DOMAIN [PAIRS]
"""

import sys

import numpy as np
from scipy.sparse import triu

from crschat import load_domain


def main(name: str, count: int) -> None:
    domain, rng = load_domain(name), np.random.default_rng(0)
    catalog = domain.catalog
    shared = triu(catalog.holders @ catalog.has, 1).tocoo()
    usable = (shared.data >= 10) & catalog.askable[shared.row] & catalog.askable[shared.col]
    alone, combined = [], []
    for at in rng.permutation(np.flatnonzero(usable))[:count]:
        wishes = {catalog.attributes[shared.row[at]], catalog.attributes[shared.col[at]]}
        chat = domain.start()
        for wish in sorted(wishes):
            chat.prefer(wish)
        own = map(catalog.item, domain.policy().consider(chat.state.evidence).top())
        for counts, items in ((alone, own), (combined, chat.top())):
            counts.append(sum(wishes <= {*item.attributes} for item in items))
    print(f"{len(alone)} pairs: the chat {np.mean(combined):.2f}, its policy {np.mean(alone):.2f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 200)
