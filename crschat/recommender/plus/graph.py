"""Summaries of who liked what. They describe items only, and grow in step with their number."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from crschat.catalog.catalog import row
from crschat.recommender.plus.model import Model
from crschat.recommender.plus.signals import BANDS, FACTORINGS, Factoring
from crschat.recommender.policy import best

NEIGHBOURS = 128
SIZE = 64
BLOCK = 512
POWER_STEPS = 4
ALTERNATIONS = 5
CONJUGATE_STEPS = 2


def summarise(has: csr_array, seed: int, likes: csr_array) -> Model:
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
    return Model(fans, items, attributes, spectrum, *_neighbours(graph), factors)


def turned_toward(other: Model, model: Model) -> Model:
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
    counts, paired, extra = (
        np.diff(confidences.indptr),
        others[confidences.indices],
        confidences.copy(),
    )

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
