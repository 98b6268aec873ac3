"""The embeddings that the baselines start from: plain BPR, EAR's machine, and TransE."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import normalize, softplus

from crschat.progress import Progress
from crschat.recommender.embeddings import for_strangers
from crschat.recommender.factorization import SIZE, sample_attributes
from crschat.recommender.fitting import Lookup, fit_tables, trainable
from crschat.recommender.policy import Weights

EPOCHS = 30
BATCH = 2048
MOST_STEPS = 3000
RATE = 0.01
REFIT_SHARE = 0.3
"""Of the steps, to take in the likes that were held out for practice."""
MOST_SAID = 3
MARGIN = 1.0

Loss = Callable[[Lookup, np.ndarray, np.ndarray, np.random.Generator], torch.Tensor]
"""Of a batch of users and an item that each likes."""


def fit_bpr(
    likes: csr_array, has: csr_array, start: Weights, penalty: float, seed: int, progress: Progress
) -> Weights:
    """Matrix factorization by Bayesian personalized ranking (Rendle et al., 2009)."""

    def loss(
        vectors: Lookup, users: np.ndarray, liked: np.ndarray, rng: np.random.Generator
    ) -> torch.Tensor:
        user, good = vectors("user.vectors", users), vectors("items", liked)
        other = vectors("items", rng.integers(has.shape[0], size=len(liked)))
        return _outrank(user, good, other).sum() + penalty * _squares(user, good, other)

    weights = _fit(loss, likes, has, start, seed, progress)
    # It knows no attributes, so for display each stands where its items do.
    return weights | {"attributes": has.T @ weights["items"] / np.maximum(has.sum(0), 1)[:, None]}


def fit_ear_machine(
    likes: csr_array, has: csr_array, start: Weights, penalty: float, seed: int, progress: Progress
) -> Weights:
    """EAR's estimation stage: a liked item outranks any item and a remaining candidate, and its
    next attribute outranks any attribute, given some of its attributes."""
    holders, padding = has.T.tocsr(), has.shape[1]

    def loss(
        vectors: Lookup, users: np.ndarray, liked: np.ndarray, rng: np.random.Generator
    ) -> torch.Tensor:
        said, used = sample_attributes(has, liked, MOST_SAID + 1, rng)
        user, good = vectors("user.vectors", users), vectors("items", liked)
        attributes = vectors("attributes", said) * torch.from_numpy(used)[..., None]
        wish, unsaid = user + attributes[:, 1:].sum(1), attributes[:, 0]
        others = rng.integers(has.shape[0], size=(2, len(liked)))
        alike = used[:, 1] > 0
        others[1, alike] = _draw_from_rows(holders, said[alike, 1], rng)
        other, candidate = vectors("items", others)
        unwanted = vectors("attributes", rng.integers(padding + 1, size=len(liked)))
        items = _outrank(wish, good, other) + _outrank(wish, good, candidate)
        misfit = items.sum() + (_outrank(wish, unsaid, unwanted) * torch.tensor(used[:, 0])).sum()
        return misfit + penalty * _squares(user, good, other, candidate, attributes, unwanted)

    return _fit(loss, likes, has, start, seed, progress)


def fit_transe(
    likes: csr_array, has: csr_array, start: Weights, seed: int, progress: Progress
) -> Weights:
    """TransE (Bordes et al., 2013) over "likes" and "has", which UNICORN starts from."""
    holders, attributes = has.nonzero()

    def loss(
        vectors: Lookup, users: np.ndarray, liked: np.ndarray, rng: np.random.Generator
    ) -> torch.Tensor:
        def misfit(
            heads: torch.Tensor, relation: int, table: str, tails: np.ndarray, among: int
        ) -> torch.Tensor:
            moved = normalize(heads) + vectors("relations", np.array([relation]))
            pair = vectors(table, np.stack([tails, rng.integers(among, size=len(tails))]))
            true, false = (moved - normalize(pair, dim=2)).square().sum(2)
            return torch.relu(MARGIN + true - false).sum()

        total = misfit(vectors("user.vectors", users), 0, "items", liked, has.shape[0])
        if len(holders):
            facts = rng.integers(len(holders), size=len(users) // 2)
            items = vectors("items", holders[facts])
            total = total + misfit(items, 1, "attributes", attributes[facts], has.shape[1])
        return total

    return _fit(loss, likes, has, start, seed, progress, unit_length=True)


def _fit(
    loss: Loss,
    likes: csr_array,
    has: csr_array,
    start: Weights,
    seed: int,
    progress: Progress,
    unit_length: bool = False,
) -> Weights:
    """Go on from `start` if it holds anything, so that what was learnt on it stays valid."""
    rng = np.random.default_rng([seed, len(start)])
    users, items = likes.nonzero()
    entities = {"user.vectors": likes.shape[0], "items": has.shape[0], "attributes": has.shape[1]}
    tables = {}
    for name, rows in (entities | {"relations": 2}).items():
        values = start[name] if name in start else rng.normal(0, 0.02, (rows, SIZE))
        tables[name] = trainable(np.pad(values, ((0, 1), (0, 0))))  # one row for "no attribute"

    def batch_loss(vectors: Lookup) -> torch.Tensor:
        batch = rng.integers(len(users), size=min(BATCH, len(users)))
        return loss(vectors, users[batch], items[batch], rng)

    steps = min(max(EPOCHS * len(users) // BATCH, 60), MOST_STEPS)
    steps = round(steps * REFIT_SHARE) if start else steps
    rates = [RATE * min(2 - 2 * step / steps, 1) for step in range(steps)]
    fit_tables(batch_loss, tables, rates, progress)
    weights = {
        name: (normalize(table) if unit_length and name in entities else table)
        .detach()
        .numpy()[:-1]
        for name, table in tables.items()
    }
    return weights | for_strangers(weights, likes)


def _outrank(wish: torch.Tensor, better: torch.Tensor, worse: torch.Tensor) -> torch.Tensor:
    return softplus((wish * (worse - better)).sum(1))


def _squares(*vectors: torch.Tensor) -> torch.Tensor:
    return torch.stack([part.square().sum() for part in vectors]).sum()


def _draw_from_rows(matrix: csr_array, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column that is set in each of the rows."""
    return np.asarray(matrix.indices[rng.integers(matrix.indptr[rows], matrix.indptr[rows + 1])])
