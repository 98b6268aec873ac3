"""Policies that learn a vector for each user, item and attribute, and how they meet a stranger."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array, diags_array

from crschat.catalog.catalog import Catalog
from crschat.progress import Progress, track
from crschat.recommender.networks import Array, Stored, adam, arrays, tensor
from crschat.recommender.policy import Evidence, Weights

SIZE = 64
EPOCHS = 30
BATCH = 2048
MOST_STEPS = 2500
RATE = 0.01
REFIT_SHARE = 0.3
"""Of the steps, to take in a few more likes."""

Table = Literal["users", "items", "attributes", "relations"]
Vectors = Callable[[Table, np.ndarray], Array]
"""The vectors in some rows of a table."""
Loss = Callable[[Vectors, np.ndarray, np.ndarray, np.random.Generator], Array]
"""Of a batch of users and an item that each likes."""


@dataclass(frozen=True)
class Embeddings(Stored):
    STORED_AS: ClassVar = {"users": "user.vectors"}

    items: np.ndarray
    attributes: np.ndarray
    average_user: np.ndarray
    fold_in: np.ndarray
    """The linear map from a person's mean item to their embedding."""
    users: np.ndarray | None = None
    """A domain that is for sharing has none."""
    relations: np.ndarray | None = None
    """TransE's."""


class EmbeddingPolicy:
    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights, self.embeddings = catalog, weights, Embeddings.of(weights)
        self.items = self.embeddings.items.astype(np.float32)
        self.attribute_vectors = self.embeddings.attributes.astype(np.float32)

    def first_embedding(self, person: Evidence) -> np.ndarray:
        if person.user is not None and self.embeddings.users is not None:
            return np.asarray(self.embeddings.users[person.user], np.float32)
        if liked := list(person.history + person.likes):
            return np.asarray(self.items[liked].mean(0) @ self.embeddings.fold_in)
        return self.embeddings.average_user


def fit_embeddings(
    loss: Loss,
    likes: csr_array,
    has: csr_array,
    start: Embeddings | None,
    seed: int,
    progress: Progress,
    epochs: int = EPOCHS,
    relations: int = 0,
) -> Embeddings:
    """By Adam. It goes on from any `start`, so that what was learnt on that stays valid."""
    rng = np.random.default_rng([seed, len(start.weights) if start else 0])
    users, items = likes.nonzero()
    sizes = {"users": likes.shape[0], "items": has.shape[0], "attributes": has.shape[1]}
    tables, gradients = {}, {}
    for name, rows in (sizes | ({"relations": relations} if relations else {})).items():
        first = getattr(start, name, rng.normal(0, 0.02, (rows, SIZE)))
        tables[name] = tensor(np.pad(first, ((0, 1), (0, 0))))  # one more row, for "no attribute"
        gradients[name] = tables[name] * 0
    # A step updates whole tables, so larger ones take larger batches.
    size = min(max(BATCH, sum(sizes.values()) // 12), len(users))
    steps = min(max(epochs * len(users) // size, 60), MOST_STEPS)
    steps = round(steps * REFIT_SHARE) if start else steps
    used: list[tuple[Table, Array, Array]] = []

    def vectors(table: Table, rows: np.ndarray) -> Array:
        places = tensor(rows.ravel()).long()
        used.append((table, places, found := tables[table].index_select(0, places)))
        return found.requires_grad_().view(*rows.shape, -1)

    with adam(list(tables.values()), 0) as update:
        for step in track(range(steps), "Learning embeddings", progress):
            batch = rng.integers(len(users), size=size)
            loss(vectors, users[batch], items[batch], rng).backward()
            for table, places, found in used:
                gradients[table].index_add_(0, places, found.grad)
            update(list(gradients.values()), RATE * min(2 - 2 * step / steps, 1))
            used.clear()
            for gradient in gradients.values():
                gradient.zero_()
    return for_strangers(likes, **{name: table[:-1] for name, table in arrays(tables).items()})


def for_strangers(
    likes: csr_array,
    users: np.ndarray,
    items: np.ndarray,
    attributes: np.ndarray,
    relations: np.ndarray | None = None,
) -> Embeddings:
    """The tables, with the average user and the map that stand in for a stranger's own vector."""
    mean_items = diags_array(1 / np.maximum(likes.sum(1), 1)) @ likes @ items
    ridge = mean_items.T @ mean_items + 0.01 * np.eye(users.shape[1])
    fold_in = np.linalg.solve(ridge, mean_items.T @ users).astype(np.float32)
    return Embeddings(items, attributes, users.mean(0), fold_in, users, relations)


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
