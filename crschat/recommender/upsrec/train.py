"""Training `upsrec`: the factorization machine, then the refiner, then the Q-network."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import softplus

from crschat.catalog.catalog import Dataset, row
from crschat.progress import Progress
from crschat.recommender.embeddings import for_strangers
from crschat.recommender.factorization import sample_attributes, train_factorization
from crschat.recommender.fitting import minimise, new_refiner
from crschat.recommender.networks import refine
from crschat.recommender.policy import MAX_TURNS, Evidence, Weights
from crschat.recommender.qlearning import Rewards, learn_q
from crschat.recommender.simulation import Case, SimulatedUser, hold_out, with_enough_users
from crschat.recommender.upsrec.policy import UpsRec

VALIDATION_SHARE = 2 / 9
JACCARD_LIMIT = 0.33
REFINER_PENALTY = 0.002
REFINER_STEPS = 2000
BATCH = 512
EPISODES = 600
# SCPR's rewards for a yes, a no, an accepted and a rejected list. `balanced` is the paper's policy;
# the other paces add a cost or a bonus to each turn.
REWARDS = Rewards(
    np.array([[0.01], [-0.1], [0], [-0.1]]) + np.array([-0.1, 0, 0.05]),
    out_of_turns=-0.3,
    discount=0.95,
)


def train(data: Dataset, seed: int, progress: Progress) -> Weights:
    rng, catalog = np.random.default_rng(seed), data.catalog
    likes = with_enough_users(data.likes, catalog, rng)
    validation = hold_out(likes, VALIDATION_SHARE, rng)
    training = likes - validation
    weights = train_factorization(training, catalog.has, rng, progress)
    weights |= _train_refiner(weights, training, catalog.has, rng, progress)
    weights |= for_strangers(weights, training)
    weights |= {name: weights[name].astype(np.float16) for name in ("items", "attributes")}

    # In practice conversations half of the validation items are targets, which the selector must
    # not see.
    targets = hold_out(validation, 0.5, rng)
    targets = targets if targets.nnz else validation
    policy = UpsRec(catalog, weights | _validation_weights(validation - targets))
    users = rng.permutation(np.flatnonzero(np.diff(targets.indptr)))[:EPISODES].tolist()

    def case(user: int) -> Case:
        simulated = SimulatedUser(catalog, row(targets, user), seed=int(rng.integers(2**31)))
        return Case(simulated, Evidence(tuple(row(training, user).tolist()), user)).opened()

    weights |= learn_q(policy, [case(user) for user in users], REWARDS, rng, progress)
    return weights | _validation_weights(validation)


def _train_refiner(
    weights: Weights, likes: csr_array, has: csr_array, rng: np.random.Generator, progress: Progress
) -> Weights:
    users, items = likes.nonzero()
    user_vectors, item_vectors = (
        torch.tensor(weights["user.vectors"]),
        torch.tensor(weights["items"]),
    )
    attribute_vectors = torch.tensor(np.pad(weights["attributes"], ((0, 1), (0, 0))))
    network = new_refiner(rng, item_vectors.shape[1])

    def loss() -> torch.Tensor:
        batch = rng.integers(len(users), size=min(BATCH, len(users)))
        said, used = sample_attributes(has, items[batch], MAX_TURNS - 1, rng)
        others = rng.integers(has.shape[0], size=len(batch))
        usable = (_jaccard(has, others, said, used) < JACCARD_LIMIT) & used.any(1)
        usable &= likes[users[batch], others] == 0
        start, preferences = user_vectors[users[batch]], attribute_vectors[said]
        refined = refine(torch, network, start, preferences, torch.from_numpy(used))
        margin = (refined * (item_vectors[items[batch]] - item_vectors[others])).sum(1)
        penalty = REFINER_PENALTY * sum(tensor.square().sum() for tensor in network.values())
        return (softplus(-margin)[torch.from_numpy(usable)].sum() + penalty) / len(batch)

    steps = min(REFINER_STEPS, 50 + len(users) // 10)
    return minimise(loss, network, steps, 0.003, 0, "Learning the refiner", progress)


def _jaccard(has: csr_array, items: np.ndarray, said: np.ndarray, used: np.ndarray) -> np.ndarray:
    rows, places = used.nonzero()
    shared = np.bincount(rows, has[items[rows], said[rows, places]], len(items)) if len(rows) else 0
    return np.asarray(shared / np.maximum(np.diff(has.indptr)[items] + used.sum(1) - shared, 1))


def _validation_weights(validation: csr_array) -> Weights:
    return {"user.validation": validation.indices, "user.validation_starts": validation.indptr}
