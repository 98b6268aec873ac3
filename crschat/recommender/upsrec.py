"""`upsrec`: Lin, Zhu, Wang and Caverlee (WWW 2023), as published: Algorithms 1 and 2.

The paper serves known users only. A stranger starts from the embedding that best explains the items
they named, and those items, or else a sample of their own ranking, stand in for the validation set.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from crschat.catalog.catalog import Catalog, Dataset
from crschat.progress import Progress
from crschat.recommender.embeddings import (
    EmbeddingPolicy,
    Embeddings,
    Vectors,
    draw_from_rows,
    fit_embeddings,
    sample_attributes,
)
from crschat.recommender.networks import (
    Array,
    Network,
    minimise,
    new_refiner,
    ranking_loss,
    refine,
    squares,
    tensor,
)
from crschat.recommender.policy import (
    DISCOUNTS,
    LIST_SIZE,
    MAX_TURNS,
    PACES,
    Candidate,
    Evidence,
    Outlook,
    Pace,
    Weights,
    best,
)
from crschat.recommender.qlearning import Rewards, advantages, learn_q
from crschat.recommender.simulation import hold_out, practice_cases, with_enough_users

MOST_CANDIDATES = 64
"""Each candidate costs a ranking of the catalogue, so only the commonest are tried."""
STAND_INS = 20
VALIDATION_SHARE = 2 / 9
RELEVANCE_DECAY = 7  # the paper's n1
PENALTY_GROWTH = 8  # the paper's n2
PENALTY = 0.01
EPOCHS = 80
STATED_SHARE = 0.2
"""Of the machine's samples, those in which the user has stated any attribute."""
JACCARD_LIMIT = 0.33
REFINER_PENALTY = 0.002
REFINER_RATE = 3e-4
REFINER_STEPS = 400
REFINER_BATCH = 256
EPISODES = 1200
EMBEDDING_DAMPING = 0.02
"""At full strength, the Q-network would learn each practice user by heart."""
# A success earns its NDCG, and not SCPR's 1, so at SCPR's cost of a rejection it would pay to
# stall. `balanced` is the paper's policy; the other paces add a cost or a bonus to each turn.
REWARDS = Rewards(
    np.array([-0.05, 0, 0.035]),
    yes=0.001,
    no=-0.1,
    rejection=-0.01,
    out_of_turns=-0.3,
    discount=0.95,
)


@dataclass(frozen=True)
class UpsRecModel(Embeddings):
    STORED_AS: ClassVar = Embeddings.STORED_AS | {
        "validation": "user.validation",
        "validation_starts": "user.validation_starts",
    }

    refiner: Weights = field(default_factory=dict)
    q: Weights = field(default_factory=dict)
    validation: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    """The validation items of one known user after another."""
    validation_starts: np.ndarray | None = None

    def validating_on(self, likes: csr_array) -> "UpsRecModel":
        return replace(self, validation=likes.indices, validation_starts=likes.indptr)


class UpsRec(EmbeddingPolicy):
    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        super().__init__(catalog, weights)
        self.model = UpsRecModel.of(weights)
        # A no changes neither the embedding nor the gains, so they are kept between turns.
        self.gains = lru_cache(maxsize=256)(self._gains)

    @staticmethod
    def train(data: Dataset, seed: int, progress: Progress) -> Weights:
        """The factorization machine, then the refiner, then the Q-network."""
        rng, catalog = np.random.default_rng(seed), data.catalog
        likes = with_enough_users(data.likes, catalog, rng)
        validation = hold_out(likes, VALIDATION_SHARE, rng)
        training = likes - validation
        machine = fit_machine(training, catalog.has, seed, progress)
        model = replace(
            UpsRecModel.of(machine.weights),
            items=machine.items.astype(np.float16),
            attributes=machine.attributes.astype(np.float16),
            refiner=fit_refiner(machine, training, catalog.has, rng, progress),
        )

        # In practice conversations half of the validation items are targets, which the selector
        # must not see.
        targets = hold_out(validation, 0.5, rng)
        targets = targets if targets.nnz else validation
        policy = UpsRec(catalog, model.validating_on(validation - targets).weights)
        episodes = min(EPISODES, 20 + 2 * len(catalog.ids))
        cases = practice_cases(catalog, likes - targets, targets, episodes, rng)
        damping = np.repeat([EMBEDDING_DAMPING, 1], [policy.items.shape[1], MAX_TURNS])
        q = learn_q(policy, cases, REWARDS, rng, progress, damping)
        return replace(model, q=q).validating_on(validation).weights

    def consider(self, evidence: Evidence) -> "UpsRecOutlook":
        return UpsRecOutlook(self, evidence)

    def refined(self, start: np.ndarray, preferences: np.ndarray) -> np.ndarray:
        """One embedding for each row of attributes in `preferences`."""
        starts = np.tile(start, (len(preferences), 1))
        if not preferences.size:
            return starts
        said = self.attribute_vectors[preferences]
        return np.asarray(
            refine(np, self.model.refiner, starts, said, np.ones(said.shape[:2], "f"))
        )

    def _gains(self, person: Evidence, yeses: tuple[int, ...]) -> list[Candidate]:
        """Algorithm 2: the NDCG on validation items that a yes to each attribute would add."""
        start = self.first_embedding(person)
        current = self.refined(start, np.array([yeses], np.intp))
        validation = self._validation(person, current[0])
        seen = np.union1d(validation, np.array(person.history + person.likes, np.intp))
        # A stranger's few items would leave next to nothing to ask about.
        nearby = seen if person.history else np.union1d(seen, best(self.items @ start, STAND_INS))
        adjacent = self.catalog.has[nearby].sum(0) * self.catalog.askable
        adjacent[list(yeses)] = 0
        candidates = best(np.where(adjacent > 0, adjacent, -np.inf), MOST_CANDIDATES)
        if not len(candidates):
            return []
        with_yes = self.refined(start, np.array([(*yeses, new) for new in candidates], np.intp))
        scores = np.concatenate([current, with_yes]) @ self.items.T
        scores[:, np.setdiff1d(seen, validation)] = -np.inf
        ndcg = _ndcg(scores, validation)
        gains = ndcg[1:] - ndcg[0]
        return [Candidate(int(candidates[i]), float(gains[i])) for i in best(gains, len(gains))]

    def _validation(self, person: Evidence, embedding: np.ndarray) -> np.ndarray:
        if person.user is not None and self.model.validation_starts is not None:
            first, last = self.model.validation_starts[person.user : person.user + 2]
            if last > first:
                return self.model.validation[first:last]
        if person.history or person.likes:
            return np.unique(person.history + person.likes)
        chances = softmax((self.items @ embedding).astype(float))
        return np.unique(
            np.random.default_rng(person.seed).choice(len(chances), STAND_INS, p=chances)
        )


def _ndcg(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """NDCG@10 of each row of scores."""
    size = min(LIST_SIZE, scores.shape[1])
    top = np.partition(scores, -size)[:, -size:]
    ranks = (top[:, None, :] > scores[:, relevant, None]).sum(2)
    discounts = np.append(DISCOUNTS, 0)
    return np.asarray(discounts[ranks].sum(1) / DISCOUNTS[: len(relevant)].sum())


class UpsRecOutlook(Outlook):
    def __init__(self, policy: UpsRec, evidence: Evidence) -> None:
        self.policy, self.evidence = policy, evidence
        self.yeses = tuple(evidence.replied("yes"))
        self.start = policy.first_embedding(evidence)
        self.embedding = policy.refined(self.start, np.array([self.yeses], np.intp))[0]
        self.scores = policy.items @ self.embedding
        self.scores[evidence.ruled_out] = -np.inf

    def questions(self) -> list[Candidate]:
        said = self.evidence
        person = Evidence(said.history, said.user, said.likes, seed=said.seed)
        asked = {answer.attribute for answer in said.answers}
        return [c for c in self.policy.gains(person, self.yeses) if c.attribute not in asked]

    def prefers_asking(self, pace: Pace) -> bool:
        return bool(advantages(self.policy.model.q, self.state)[PACES.index(pace)] > 0)

    @cached_property
    def state(self) -> np.ndarray:
        """The first embedding, and how each turn so far went."""
        return np.concatenate([self.start, self.evidence.turn_codes])


def fit_machine(likes: csr_array, has: csr_array, seed: int, progress: Progress) -> Embeddings:
    """The frequency-weighted factorization machine (section 3.1)."""
    frequency = likes.sum(0) / likes.nnz

    def loss(
        vectors: Vectors, users: np.ndarray, liked: np.ndarray, rng: np.random.Generator
    ) -> Array:
        said, used = sample_attributes(has, liked, 2, rng)
        used *= rng.random((len(liked), 1)) < STATED_SHARE
        user, good = vectors("users", users), vectors("items", liked)
        preferences = vectors("attributes", said) * tensor(used)[..., None]
        other = vectors("items", rng.integers(has.shape[0], size=len(liked)))
        relevance, growth = (
            tensor(np.exp(n * frequency[liked])) for n in (-RELEVANCE_DECAY, PENALTY_GROWTH)
        )
        misfit = ranking_loss(user + preferences.sum(1), good, other) @ relevance
        return misfit + PENALTY * (
            good.square().sum(1) @ growth + squares(user, other, preferences)
        )

    return fit_embeddings(loss, likes, has, None, seed, progress, EPOCHS)


def fit_refiner(
    machine: Embeddings,
    likes: csr_array,
    has: csr_array,
    rng: np.random.Generator,
    progress: Progress,
) -> Weights:
    """Section 3.3: a user, one of their items, some of its attributes, and an item unlike those."""
    import torch

    people = np.flatnonzero(np.diff(likes.indptr))
    user_vectors, item_vectors = tensor(np.asarray(machine.users)), tensor(machine.items)
    attribute_vectors = tensor(np.pad(machine.attributes, ((0, 1), (0, 0))))
    most_said = int(np.diff(has.indptr).max().clip(1, MAX_TURNS - 1))

    def loss(network: Network, step: int) -> Array:
        users = rng.choice(people, REFINER_BATCH)
        liked = draw_from_rows(likes, users, rng)
        others = rng.integers(has.shape[0], size=len(users))
        said, used = sample_attributes(has, liked, most_said, rng)
        usable = (_jaccard(has, others, said, used) < JACCARD_LIMIT) & used.any(1)
        usable &= likes[users, others] == 0
        refined = refine(torch, network, user_vectors[users], attribute_vectors[said], tensor(used))
        misfit = ranking_loss(refined, item_vectors[liked], item_vectors[others])[tensor(usable)]
        return (misfit.sum() + REFINER_PENALTY * squares(*network.values())) / len(users)

    network = new_refiner(rng, item_vectors.shape[1], of_start=1)
    steps = min(REFINER_STEPS, 20 + likes.nnz // 40)
    return minimise(loss, network, steps, REFINER_RATE, 0, "Learning the refiner", progress)


def _jaccard(has: csr_array, items: np.ndarray, said: np.ndarray, used: np.ndarray) -> np.ndarray:
    rows, places = used.nonzero()
    shared = np.bincount(rows, has[items[rows], said[rows, places]], len(items)) if len(rows) else 0
    return np.asarray(shared / np.maximum(np.diff(has.indptr)[items] + used.sum(1) - shared, 1))
