"""Giving a trained model new items and attributes, without training it again.

The networks read only signals that are computed from the items' rows. So an item is placed by
blending the rows of its stand-ins: those that share its attributes or its fans, or are its kin.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from crschat.catalog.catalog import Catalog, Dataset, row
from crschat.catalog.facts import FAME
from crschat.recommender.newcomers import STAND_INS
from crschat.recommender.plus.graph import directions
from crschat.recommender.plus.model import Model
from crschat.recommender.policy import best

BLOCK = 64
FANS_THAT_OUTWEIGH_ATTRIBUTES = 5


def extended(model: Model, data: Dataset, placing: np.ndarray, fans: np.ndarray) -> Model:
    """The model's items and attributes come first in `data`. All new items are in `placing`.

    `fans` is what each item's count of likes has changed by.
    """
    count, known = len(data.catalog.ids), len(model.fans)

    def grown(rows: np.ndarray, height: int = count) -> np.ndarray:
        return np.concatenate([rows, np.zeros((height - len(rows), *rows.shape[1:]), rows.dtype)])

    shares = _stand_ins(data, placing, known)
    used = np.unique(shares.indices)

    def blended(rows: np.ndarray) -> np.ndarray:
        return np.asarray(shares[:, used] @ rows[used].astype(np.float32))

    items, spectrum, total = grown(model.items), grown(model.spectrum), grown(model.fans)
    items[placing], spectrum[placing] = (directions(blended(rows)) for rows in (items, spectrum))
    factors = None if model.factors is None else grown(model.factors)
    if factors is not None:
        factors[placing] = blended(factors)
    # As in training, an item that nobody has bought yet counts as liked like those that it is like.
    borrowed = np.expm1(blended(np.log1p(total)))
    total = (total + fans).clip(min=0).astype(model.fans.dtype)
    total[placing] = np.maximum(fans[placing], borrowed)

    attributes = grown(model.attributes, len(data.catalog.attributes))
    fresh = data.catalog.holders[len(model.attributes) :]
    if fresh.shape[0]:
        attributes[len(model.attributes) :] = directions(fresh @ items.astype(np.float32))
    popularity = None if model.popularity is None else grown(model.popularity)
    if popularity is not None:
        popularity[placing] = blended(popularity).clip(max=0)
    neighbours = grown(model.neighbours.astype(np.min_scalar_type(count)))
    closeness = grown(model.closeness)
    _introduce(neighbours, closeness, placing, shares)
    return replace(
        model,
        fans=total,
        items=items,
        attributes=attributes,
        spectrum=spectrum,
        neighbours=neighbours,
        closeness=closeness,
        factors=factors,
        popularity=_by_fame(data.catalog, total, popularity, known),
    )


def _stand_ins(data: Dataset, placing: np.ndarray, known: int) -> csr_array:
    """For each item to place, the shares of the settled items that it is a blend of."""
    catalog, likes = data.catalog, data.likes
    settled = np.arange(len(catalog.ids)) < known
    settled[placing] = False
    if not settled.any():
        settled[:known] = True
    rarity = np.log((len(settled) + 1) / (np.diff(catalog.holders.indptr) + 0.5))
    described, liked = _unit_rows(catalog.has @ diags_array(rarity)), _unit_rows(likes.T)
    fans = likes.sum(0)
    trust = diags_array(2 * fans / (fans + FANS_THAT_OUTWEIGH_ATTRIBUTES))
    pairs = [(described, described.T.tocsr()), (csr_array(trust @ liked), liked.T.tocsr())]
    chosen, shares = [np.zeros(0, np.intp)], [np.zeros(0)]
    for first in range(0, len(placing), BLOCK):
        block = placing[first : first + BLOCK]
        alike = csr_array(sum(own[block] @ others for own, others in pairs))
        if data.kin is not None:
            alike = alike + data.kin[block]
        for at in range(len(block)):
            others, likeness = row(alike, at), alike.data[alike.indptr[at] : alike.indptr[at + 1]]
            kept = best(np.where(settled[others] & (likeness > 0), likeness, -np.inf), STAND_INS)
            # One that is like nothing else is placed among all sorts.
            anyone = () if len(kept) else np.flatnonzero(settled)[:: 1 + known // STAND_INS]
            weights = likeness[kept] ** 4 if len(kept) else np.ones(len(anyone))
            chosen.append(others[kept] if len(kept) else np.array(anyone, np.intp))
            shares.append(weights / max(weights.sum(), 1e-30))
    ends = np.cumsum([len(part) for part in chosen])
    shape = (len(placing), len(settled))
    return csr_array((np.concatenate(shares), np.concatenate(chosen), ends), shape, np.float32)


def _unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt((matrix**2).sum(1)) + 1e-9
    return csr_array(diags_array(1 / lengths) @ matrix, dtype=np.float32)


def _introduce(
    neighbours: np.ndarray, closeness: np.ndarray, placing: np.ndarray, shares: csr_array
) -> None:
    """An item takes its stand-ins' neighbours, and they take it for one of theirs. In place."""
    width = neighbours.shape[1]
    is_placed = np.zeros(len(neighbours), bool)
    is_placed[placing] = True
    stale = is_placed[neighbours] & (closeness > 0)
    stale[placing] = True
    closeness[stale] = 0
    used = np.unique(shares.indices)
    lists = (closeness[used].ravel().astype(np.float32), neighbours[used].ravel().astype(np.intp))
    around = csr_array((*lists, width * np.arange(len(used) + 1)), (len(used), len(neighbours)))
    near = csr_array(shares[:, used] @ around + shares @ diags_array(closeness[:, 0].astype(float)))
    placed = near.tocoo()
    ends = (placing[placed.row], placed.col)
    both = (np.concatenate(ends), np.concatenate(ends[::-1]))
    links = csr_array((np.tile(placed.data, 2), both), (len(neighbours),) * 2)
    for item in np.flatnonzero((np.diff(links.indptr) > 0) | stale.any(1)).tolist():
        more = slice(*links.indptr[item : item + 2])
        values = np.concatenate([closeness[item], links.data[more]])
        kept = np.argsort(-values, kind="stable")[:width]
        neighbours[item] = np.concatenate([neighbours[item], links.indices[more]])[kept]
        closeness[item] = values[kept]


def _by_fame(
    catalog: Catalog, fans: np.ndarray, popularity: np.ndarray | None, known: int
) -> np.ndarray | None:
    """Stated fame on the scale that the model's own items have it on."""
    offsets = np.log(catalog.facts.number(FAME, len(fans)).clip(min=1e-3) / (fans + 1))
    stated = ~np.isnan(offsets) & [catalog.main(item) == item for item in range(len(fans))]
    if not stated.any():
        return popularity
    before = np.zeros(len(fans)) if popularity is None else popularity
    gauge = np.flatnonzero(stated[:known] if stated[:known].any() else stated)
    scale = np.median((offsets - before)[gauge])
    return np.where(stated, offsets - scale, before).astype(np.float32)
