"""Summaries of who liked what. They describe items only, and grow in step with their number."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from crschat.catalog.catalog import row
from crschat.recommender.plus.signals import BANDS
from crschat.recommender.policy import Weights, best

NEIGHBOURS = 160
BLOCK = 512
POWER_STEPS = 5


def summarise(likes: csr_array, rng: np.random.Generator) -> Weights:
    fans = likes.sum(0)
    # A like counts for less from someone who likes much, and for an item that many like.
    by_user = diags_array(1 / np.sqrt(likes.sum(1) + 1))
    graph = (by_user @ likes @ diags_array(1 / np.sqrt(fans + 2))).astype(np.float32).tocsr()
    return {"fans": fans, "spectrum": _spectrum(graph, rng), **_neighbours(graph)}


def _neighbours(graph: csr_array) -> Weights:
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
    return {"neighbours": neighbours, "closeness": closeness}


def _spectrum(graph: csr_array, rng: np.random.Generator) -> np.ndarray:
    """Each item's direction among the graph's leading singular vectors (randomised SVD)."""
    size = BANDS[-1]
    basis = rng.standard_normal((graph.shape[1], size + 16), np.float32)
    for _ in range(POWER_STEPS):
        for _ in range(2):
            basis = graph.T @ (graph @ basis)
        basis = np.linalg.qr(basis).Q
    projected = graph @ basis
    strengths, rotation = np.linalg.eigh(projected.T @ projected)
    vectors = (basis @ (rotation * strengths.clip(min=0)))[:, ::-1][:, :size]
    vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
    return np.pad(vectors, ((0, 0), (0, size - vectors.shape[1]))).astype(np.float16)
