"""Write a made-up catalogue shaped like Yelp's; by default, ten times its size.

python benchmarks/make_catalogue.py DIR
crschat train big --data DIR
"""

import argparse
from pathlib import Path

import numpy as np

SYLLABLES = [consonant + vowel for consonant in "bdklmnprvz" for vowel in "aeiou"]
ITEMS_PER_TOWN = 2000
TASTES = 50


def word(number: int, length: int) -> str:
    count = len(SYLLABLES)
    return "".join(SYLLABLES[number // count**place % count] for place in range(length)).title()


def skewed(rng: np.random.Generator, size: int, limit: np.ndarray | int) -> np.ndarray:
    """Whole numbers below `limit`, of which the first few are common and the rest a long tail."""
    return (rng.random(size) ** 2.5 * limit).astype(np.int64)


def write_catalogue(folder: Path, items: int, pairs: int, attributes: int, seed: int) -> None:
    """Each user lives in one town and has three tastes; an item's attributes follow its taste."""
    rng = np.random.default_rng(seed)
    towns, users = max(1, items // ITEMS_PER_TOWN), max(1, pairs // 10)
    groups = towns * TASTES
    shuffled = rng.permutation(items)  # so that ids say nothing about the groups
    taste_of = np.empty(items, dtype=np.int64)
    taste_of[shuffled] = np.arange(items) % groups % TASTES

    typical = rng.integers(attributes, size=(TASTES, 30))
    chosen = [typical[taste_of, skewed(rng, items, 30)] for _ in range(3)]
    chosen += [skewed(rng, items, limit) for limit in (min(8, attributes), attributes)]
    labels = [word(attribute, 3) for attribute in range(attributes)]

    draws = 2 * pairs
    user = np.concatenate([np.repeat(np.arange(users), 5), skewed(rng, draws - 5 * users, users)])
    tastes = skewed(rng, 3 * users, TASTES).reshape(users, 3)
    group = user % towns * TASTES + tastes[user, rng.integers(3, size=draws)]
    rank = skewed(rng, draws, max(1, items // groups))
    item = shuffled[(rank * groups + group) % items]
    _, first = np.unique(user * items + item, return_index=True)
    kept = first[np.isin(first, np.sort(first)[:pairs])]

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "items.csv").open("w", encoding="utf-8") as file:
        file.write("item,name,attributes\n")
        for position, row in enumerate(np.transpose(chosen).tolist()):
            names = "|".join(labels[attribute] for attribute in dict.fromkeys(row))
            file.write(f"{position},{word(position, 4)},{names}\n")
    with (folder / "interactions.csv").open("w", encoding="utf-8") as file:
        file.write("user,item\n")
        file.writelines(map("{},{}\n".format, user[kept].tolist(), item[kept].tolist()))
    print(f"{folder}: {items:,} items, {users:,} users, {len(kept):,} pairs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--pairs", type=int, default=3_000_000)
    parser.add_argument("--attributes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    write_catalogue(**vars(parser.parse_args()))
