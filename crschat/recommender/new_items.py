"""Giving items that nobody has liked yet a place among the others, for any policy.

Policies learn from likes, so new items are given simulated ones. An item that names its kin gets
simulated people who wander among kindred items. Any other is shared among the fans of the items
that its attributes are most like. These likes are used in training only, and are never stored.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from crschat.catalog.catalog import FAME, Catalog, Dataset
from crschat.recommender.policy import best

STAND_INS = 12
FEWEST_FANS = 3
BLOCK = 256
STEPS, WALKS = 3, 14
"""A simulated person likes what so many short walks from one item pass."""
BY_ATTRIBUTE = 0.2
"""The share of steps that go to any item with a common attribute, rather than to a named kin."""
PEOPLE_PER_ITEM = 1.2
FLATTENING = 0.6
"""Simulated fans follow fame to this power, so that an obscure item has enough to be placed by."""
ROUNDS = 8


def with_new_items_placed(data: Dataset, seed: int) -> Dataset:
    """Simulated people follow the real ones, in rows that `users` has no names for."""
    rng, likes = np.random.default_rng(seed), data.likes
    if data.kin is not None and data.kin.nnz:
        likes = vstack([likes, _wanderers(data, data.kin, rng)], "csr", np.float32)
    if (np.diff(likes.indptr) >= 2).any():
        likes = likes + _borrowed_fans(data.catalog, likes, rng)
    return replace(data, likes=csr_array(likes))


def fame_offsets(data: Dataset) -> np.ndarray:
    """For each item, the log of how much better known it is than its likes show."""
    fans = data.likes.sum(0) + 1
    offsets = np.log(_fame(data.catalog, data.likes[: len(data.users)].sum(0)) / fans)
    stated = ~np.isnan(data.catalog.facts.number(FAME, len(fans)))
    return np.asarray(
        offsets - np.median(offsets[stated]) if stated.any() else 0 * fans, np.float32
    )


def unit_rows(matrix: csr_array, dtype: type | None = None) -> csr_array:
    lengths = np.sqrt((matrix**2).sum(1)) + 1e-9
    return csr_array(diags_array(1 / lengths) @ matrix, dtype=dtype)


def _fame(catalog: Catalog, fans: np.ndarray) -> np.ndarray:
    """Where it is not stated, it is that of the least famous items with as many fans."""
    fame = catalog.facts.number(FAME, len(fans)).clip(min=1e-3)
    stated = ~np.isnan(fame)
    if (both := stated & (fans > 0)).any():
        rate = np.quantile(fame[both] / (fans[both] + 1), 0.1)
    else:
        rate = np.median(fame[stated]) / np.median(fans + 1) if stated.any() else 1
    offered = [catalog.main(item) == item for item in range(len(fans))]
    return np.asarray(np.where(stated, fame, rate * (fans + 1)) * np.where(offered, 1, 1e-9))


def _borrowed_fans(catalog: Catalog, likes: csr_array, rng: np.random.Generator) -> csr_array:
    fans = likes.sum(0)
    new_items = np.flatnonzero((fans == 0) & (np.diff(catalog.has.indptr) > 0))
    described = unit_rows(catalog.has @ diags_array(catalog.rarity))
    liked = (diags_array((fans > 0).astype(float)) @ described).T.tocsr()
    by_item, activity = likes.T.tocsr(), np.sqrt(likes.sum(1) + 1)
    users: list[np.ndarray] = []
    items: list[np.ndarray] = []
    for block in np.split(new_items, range(BLOCK, len(new_items), BLOCK)):
        for item, likeness in zip(block, (described[block] @ liked).toarray(), strict=True):
            # Of equally alike items, any: not those that happen to come first in the file.
            shaken = likeness + 1e-6 * rng.random(len(likeness))
            stand_ins = best(np.where(likeness > 0, shaken, -np.inf), STAND_INS)
            if len(stand_ins):
                odds = likeness[stand_ins] ** 2 / np.sqrt(fans[stand_ins]) @ by_item[stand_ins]
                count = max(round(np.exp(np.log(fans[stand_ins]).mean())), FEWEST_FANS)
                users.append(best(np.where(odds > 0, odds / activity, -np.inf), count))
                items.append(np.full(len(users[-1]), item))
    cells = tuple(np.concatenate([np.zeros(0, np.intp), *part]) for part in (users, items))
    return csr_array((np.ones(len(cells[0]), np.float32), cells), likes.shape)


def _wanderers(data: Dataset, named: csr_array, rng: np.random.Generator) -> csr_array:
    catalog, kin = data.catalog, csr_array(named + named.T)
    placed = np.diff(kin.indptr) > 0
    wanted = placed * _fame(catalog, data.likes.sum(0)) ** FLATTENING
    wanted /= wanted.sum()
    people = int(PEOPLE_PER_ITEM * placed.sum())
    rarity = 1 / np.sqrt(np.diff(catalog.holders.indptr) + 10)
    to_attribute, pull = csr_array(catalog.has @ diags_array(rarity)), np.ones(len(wanted))
    for _ in range(ROUNDS):
        to_kin = csr_array(kin @ diags_array(pull * np.sqrt(wanted)))
        to_holder = csr_array(catalog.holders @ diags_array(pull * wanted))
        starts = rng.choice(len(wanted), people, p=pull * wanted / (pull @ wanted))
        starts[: placed.sum()] = np.flatnonzero(placed)  # everything gets at least one fan
        path = [np.repeat(starts, WALKS)]
        for _ in range(STEPS):
            here = path[-1]
            alike = _step(to_holder, _step(to_attribute, here, rng), rng)
            far = (alike >= 0) & (rng.random(len(here)) < BY_ATTRIBUTE)
            path.append(np.where(far, alike, _step(to_kin, here, rng)))
        rows = np.tile(np.repeat(np.arange(people), WALKS), len(path))
        visits = csr_array(
            (np.ones(len(rows)), (rows, np.concatenate(path))), (people, len(wanted))
        )
        likes = csr_array(visits > 0, dtype=np.float32)
        pull *= np.sqrt((wanted * likes.nnz + FEWEST_FANS) / (likes.sum(0) + FEWEST_FANS))
    return likes


def _step(odds: csr_array, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column drawn from each of these rows; -1 from an empty row, and from row -1."""
    passed = np.concatenate([[0], odds.data.cumsum(dtype=float)])
    low, high = passed[odds.indptr[rows]], passed[odds.indptr[rows + 1]]
    drawn = passed.searchsorted(low + (high - low) * rng.random(len(rows)), "right") - 1
    columns = np.append(odds.indices, -1)[drawn]
    return np.where((rows >= 0) & (high > low), columns, -1)
