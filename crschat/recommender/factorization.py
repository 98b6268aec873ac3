"""UpsRec's frequency-weighted factorization machine (section 3.1)."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import softplus

from crschat.progress import Progress
from crschat.recommender.fitting import Lookup, fit_tables, trainable
from crschat.recommender.policy import Weights

SIZE = 64
RELEVANCE_DECAY = 7  # the paper's n1
PENALTY_GROWTH = 8  # the paper's n2
PENALTY = 0.001
RATE = 0.01
EPOCHS = 25
BATCH = 2048
MOST_STEPS = 6000


def train_factorization(
    likes: csr_array, has: csr_array, rng: np.random.Generator, progress: Progress
) -> Weights:
    """Vectors for `user.vectors`, `items` and `attributes`, fitted by weighted BPR."""
    users, items = likes.nonzero()
    counts = likes.sum(0)
    frequency = torch.tensor(counts / counts.max())
    sizes = {"user.vectors": likes.shape[0], "items": has.shape[0], "attributes": has.shape[1] + 1}
    tables = {name: trainable(rng.normal(0, 0.02, (rows, SIZE))) for name, rows in sizes.items()}

    def loss(vectors: Lookup) -> torch.Tensor:
        batch = rng.integers(len(users), size=min(BATCH, len(users)))
        liked = items[batch]
        said, used = sample_attributes(has, liked, 2, rng)
        user = vectors("user.vectors", users[batch])
        preferences = vectors("attributes", said) * torch.from_numpy(used)[..., None]
        good = vectors("items", liked)
        other = vectors("items", rng.integers(has.shape[0], size=len(batch)))
        margin = ((user + preferences.sum(1)) * (good - other)).sum(1)
        ranking = softplus(-margin) * torch.exp(-RELEVANCE_DECAY * frequency[liked])
        popular = good.square().sum(1) * torch.exp(PENALTY_GROWTH * frequency[liked])
        rest = user.square().sum() + other.square().sum() + preferences.square().sum()
        return ranking.sum() + PENALTY * (popular.sum() + rest)

    steps = min(max(EPOCHS * len(users) // BATCH, 60), MOST_STEPS)
    fit_tables(loss, tables, [RATE] * steps, progress)
    fitted = {name: table.detach().numpy() for name, table in tables.items()}
    return fitted | {"attributes": fitted["attributes"][:-1]}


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
