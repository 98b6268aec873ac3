"""Policies that learn a vector for each user, item and attribute, and how they meet a stranger."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array

from crschat.catalog.catalog import Catalog
from crschat.progress import Progress
from crschat.recommender.networks import Array, Vectors, fit_tables
from crschat.recommender.policy import Evidence, Weights

SIZE = 64
EPOCHS = 30
BATCH = 2048
MOST_STEPS = 2500
RATE = 0.01
REFIT_SHARE = 0.3
"""Of the steps, to take in a few more likes."""

Loss = Callable[[Vectors, np.ndarray, np.ndarray, np.random.Generator], Array]
"""Of a batch of users and an item that each likes."""


class Embeddings:
    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights = catalog, weights
        self.items = weights["items"].astype(np.float32)
        self.attribute_vectors = weights["attributes"].astype(np.float32)

    def first_embedding(self, person: Evidence) -> np.ndarray:
        if person.user is not None and "user.vectors" in self.weights:
            return np.asarray(self.weights["user.vectors"][person.user], np.float32)
        liked = list(person.history + person.likes)
        if not liked:
            return self.weights["average_user"]
        return np.asarray(self.items[liked].mean(0) @ self.weights["fold_in"])


def fit_embeddings(
    loss: Loss,
    likes: csr_array,
    has: csr_array,
    start: Weights,
    seed: int,
    progress: Progress,
    epochs: int = EPOCHS,
    relations: int = 0,
) -> Weights:
    """Vectors for `user.vectors`, `items`, `attributes` and any `relations`.

    It goes on from `start` if that holds anything, so that what was learnt on it stays valid.
    """
    rng = np.random.default_rng([seed, len(start)])
    users, items = likes.nonzero()
    sizes = {"user.vectors": likes.shape[0], "items": has.shape[0], "attributes": has.shape[1]}
    tables = {
        # With one more row, for "no attribute".
        name: np.pad(start.get(name, rng.normal(0, 0.02, (rows, SIZE))), ((0, 1), (0, 0)))
        for name, rows in (sizes | ({"relations": relations} if relations else {})).items()
    }
    # A step updates whole tables, so larger ones take larger batches.
    size = min(max(BATCH, sum(sizes.values()) // 12), len(users))

    def batch_loss(vectors: Vectors) -> Array:
        batch = rng.integers(len(users), size=size)
        return loss(vectors, users[batch], items[batch], rng)

    steps = min(max(epochs * len(users) // size, 60), MOST_STEPS)
    steps = round(steps * REFIT_SHARE) if start else steps
    fitted = fit_tables(batch_loss, tables, steps, RATE, progress)
    return for_strangers({name: table[:-1] for name, table in fitted.items()}, likes)


def for_strangers(weights: Weights, likes: csr_array) -> Weights:
    """Add the average user, and the linear map from a person's mean item to their embedding."""
    users = weights["user.vectors"]
    mean_items = diags_array(1 / np.maximum(likes.sum(1), 1)) @ likes @ weights["items"]
    ridge = mean_items.T @ mean_items + 0.01 * np.eye(users.shape[1])
    fold_in = np.linalg.solve(ridge, mean_items.T @ users)
    return weights | {"average_user": users.mean(0), "fold_in": fold_in.astype(np.float32)}


def sample_attributes(
    has: csr_array, items: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` of each item's attributes, and a mask of the places used.

    Unused places hold the number of attributes, so tables need one row of padding.
    """
    available = (has.indptr[items + 1] - has.indptr[items])[:, None]
    kept = np.ceil(rng.random(available.shape) * np.minimum(available, most))
    used = np.arange(most) < kept
    # Evenly spaced from a random start: distinct, and each attribute as likely as another.
    places = (rng.random(available.shape) + np.arange(most) / np.maximum(kept, 1)) % 1 * available
    said = np.full(used.shape, has.shape[1])
    said[used] = has.indices[(has.indptr[items][:, None] + places.astype(int))[used]]
    return said, used.astype(np.float32)


def draw_from_rows(matrix: csr_array, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column that is set in each of the rows."""
    return np.asarray(matrix.indices[rng.integers(matrix.indptr[rows], matrix.indptr[rows + 1])])
