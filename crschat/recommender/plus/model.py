"""What a trained `upsrec-plus` consists of, and how its items' rows are computed from the likes.

The networks read only signals that are computed from those rows. So a trained model takes a new
item as a blend of the rows of its stand-ins: those that share its attributes or its fans, or are
its kin.
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from crschat.catalog.catalog import FAME, Catalog, Dataset, row
from crschat.recommender.networks import Stored
from crschat.recommender.new_items import STAND_INS, unit_rows
from crschat.recommender.policy import Weights, best

_PACKED = ("spectrum", "closeness", "factors")
"""Stored as a byte a number, with a unit for each row."""

NEIGHBOURS = 128
SIZE = 64
BLOCK = 512
POWER_STEPS = 4
ALTERNATIONS = 5
CONJUGATE_STEPS = 2
PLACING_BLOCK = 64
FANS_THAT_OUTWEIGH_ATTRIBUTES = 5


class Factoring(NamedTuple):
    """The settings of a matrix factorization for implicit feedback (Hu et al., ICDM 2008)."""

    size: int
    confidence: float
    """How much more a like weighs than its absence."""
    penalty: float
    of_attributes: float
    """An attribute counts as someone who likes all its items, with this share of the confidence."""


BANDS = (8, 32, 64, 128)
"""The graph's spectrum is read in bands, from broad scenes to small niches."""
FACTORINGS = (Factoring(64, 20, 50, 0.2), Factoring(16, 10, 20, 0))
"""One that tells niches apart, and one that sees broad tastes only."""


@dataclass(frozen=True)
class PlusModel(Stored):
    """Its arrays have a row for each item, or each attribute. They hold no user's history."""

    STORED_AS: ClassVar = {"q_for_one": "one.q", "dials": "q.dials", "aims": "q.aims"}

    fans: np.ndarray
    items: np.ndarray
    attributes: np.ndarray
    """Directions in the space of the user embedding, as `items` are."""
    spectrum: np.ndarray
    """Directions among the leading singular vectors of the graph of likes."""
    neighbours: np.ndarray
    closeness: np.ndarray
    """Of each neighbour, the nearest first."""
    factors: np.ndarray | None = None
    """From alternating least squares: the columns of each of FACTORINGS in turn."""
    popularity: np.ndarray | None = None
    """The log of how much better known each item is than its fans show."""
    kinship: np.ndarray | None = None
    """The share of `prior.KINSHIP` that is added, if not all of it."""
    prior: Weights = field(default_factory=dict)
    refiner: Weights = field(default_factory=dict)
    q: Weights = field(default_factory=dict)
    q_for_one: Weights = field(default_factory=dict)
    dials: np.ndarray = field(default_factory=lambda: np.zeros(0))
    aims: np.ndarray | None = None
    """These two set each pace: a row for known users, and one for strangers."""

    @classmethod
    def of(cls, weights: Weights) -> Self:
        weights = dict(weights)
        for name in _PACKED:
            if (units := weights.pop(f"{name}.units", None)) is not None:
                codes = weights[name].astype(np.float32)
                weights[name] = codes * abs(codes) * units
        return super().of(weights)

    @property
    def weights(self) -> Weights:
        weights = super().weights
        for name in filter(weights.__contains__, _PACKED):
            # Square roots, so that a row's small numbers keep their precision too.
            values = weights[name].astype(np.float32)
            units = weights[f"{name}.units"] = abs(values).max(1, keepdims=True) / 127**2 + 1e-20
            codes = np.copysign(np.sqrt(abs(values) / units), values)
            weights[name] = codes.round().astype(np.int8)
        return weights


def summarise(has: csr_array, seed: int, likes: csr_array) -> PlusModel:
    """A model whose networks are yet to be trained."""
    rng, graph, fans = np.random.default_rng(seed), _normalised(likes), likes.sum(0)
    # An attribute counts as someone who likes all its items, which places those with few fans.
    described = _normalised(vstack([likes, has.T], "csr"))
    # The first singular vector only repeats popularity.
    items = directions(_spectrum(described, SIZE + 1, rng)[:, 1:])
    # An attribute is the mean of its items, so that it compares with them by angle.
    attributes = directions(has.T @ (items * np.sqrt(fans + 1)[:, None]))
    spectrum = directions(_spectrum(graph, BANDS[-1], rng))
    factors = np.hstack([_factors(likes, has, settings, rng) for settings in FACTORINGS])
    return PlusModel(fans, items, attributes, spectrum, *_neighbours(graph), factors)


def turned_toward(other: PlusModel, model: PlusModel) -> PlusModel:
    """The same angles between items and attributes, in the space that is nearest to `other`'s."""
    left, _, right = np.linalg.svd(model.items.T.astype(np.float32) @ other.items)
    items, attributes = (directions(v @ (left @ right)) for v in (model.items, model.attributes))
    return replace(model, items=items, attributes=attributes)


def directions(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6), np.float16)


def _normalised(likes: csr_array) -> csr_array:
    """A like counts for less from someone who likes much, and for an item that many like."""
    by_user, by_item = (diags_array((likes.sum(a) + b) ** -0.5) for a, b in ((1, 1), (0, 2)))
    return csr_array(by_user @ likes @ by_item, dtype=np.float32)


def _neighbours(graph: csr_array) -> tuple[np.ndarray, np.ndarray]:
    items = graph.shape[1]
    neighbours = np.zeros((items, NEIGHBOURS), np.min_scalar_type(items))
    closeness = np.zeros((items, NEIGHBOURS), np.float16)
    by_item = graph.T.tocsr()
    for first in range(0, items, BLOCK):
        block = by_item[first : first + BLOCK] @ graph
        for offset in range(block.shape[0]):
            item, others = first + offset, row(block, offset)
            shared = block.data[block.indptr[offset] : block.indptr[offset + 1]]
            kept = best(np.where(others == item, -np.inf, shared), NEIGHBOURS)
            neighbours[item, : len(kept)] = others[kept]
            closeness[item, : len(kept)] = 10 * shared[kept]
    return neighbours, closeness


def _spectrum(graph: csr_array, size: int, rng: np.random.Generator) -> np.ndarray:
    """Each item's place among the graph's leading singular vectors (randomised SVD)."""
    basis = rng.standard_normal((graph.shape[1], size + 16), np.float32)
    for _ in range(POWER_STEPS):
        for _ in range(2):
            basis = graph.T @ (graph @ basis)
        basis = np.linalg.qr(basis).Q
    projected = graph @ basis
    strengths, rotation = np.linalg.eigh(projected.T @ projected)
    vectors = (basis @ (rotation * strengths.clip(min=0)))[:, ::-1][:, :size]
    return np.pad(vectors, ((0, 0), (0, size - vectors.shape[1])))


def _factors(
    likes: csr_array, has: csr_array, settings: Factoring, rng: np.random.Generator
) -> np.ndarray:
    """The items' factors, by alternating least squares."""
    rows = [likes, settings.of_attributes * has.T] if settings.of_attributes else [likes]
    by_user = settings.confidence * vstack(rows, "csr", np.float32)
    by_item = by_user.T.tocsr()
    users, items = (rng.random((n, settings.size), np.float32) / 100 for n in by_user.shape)
    for _ in range(ALTERNATIONS):
        for confidences, own, others in ((by_user, users, items), (by_item, items, users)):
            gram = others.T @ others + settings.penalty * np.eye(settings.size, dtype=np.float32)
            for first in range(0, len(own), BLOCK):
                block = slice(first, first + BLOCK)
                _improve(own[block], confidences[block], others, gram)
    return items


def _improve(own: np.ndarray, confidences: csr_array, others: np.ndarray, gram: np.ndarray) -> None:
    """A few steps of conjugate gradients on every row's least squares at once, in place."""
    counts, extra = np.diff(confidences.indptr), confidences.copy()
    paired = others[confidences.indices]

    def dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("ij,ij->i", left, right))[:, None]

    def times_matrix(vectors: np.ndarray) -> np.ndarray:
        extra.data = (confidences.data - 1) * dots(vectors.repeat(counts, 0), paired)[:, 0]
        return np.asarray(vectors @ gram + extra @ others)

    direction = residual = confidences @ others - times_matrix(own)
    for _ in range(CONJUGATE_STEPS):
        error, image = dots(residual, residual) + 1e-20, times_matrix(direction)
        step = error / (dots(direction, image) + 1e-12)
        own += step * direction
        residual = residual - step * image
        direction = residual + dots(residual, residual) / error * direction


def extended(model: PlusModel, data: Dataset, placing: np.ndarray, fans: np.ndarray) -> PlusModel:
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
    described = unit_rows(catalog.has @ diags_array(catalog.rarity), np.float32)
    liked = unit_rows(likes.T, np.float32)
    fans = likes.sum(0)
    trust = diags_array(2 * fans / (fans + FANS_THAT_OUTWEIGH_ATTRIBUTES))
    pairs = [(described, described.T.tocsr()), (csr_array(trust @ liked), liked.T.tocsr())]
    chosen, shares = [np.zeros(0, np.intp)], [np.zeros(0)]
    for first in range(0, len(placing), PLACING_BLOCK):
        block = placing[first : first + PLACING_BLOCK]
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
