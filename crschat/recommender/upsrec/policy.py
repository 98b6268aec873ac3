"""The `upsrec` policy: the paper's Algorithms 1 and 2.

The paper serves known users only. A stranger starts from the embedding that best explains the items
they named, and those items, or else a sample of their own ranking, stand in for the validation set.
"""

from functools import cached_property, lru_cache

import numpy as np
from scipy.special import softmax

from crschat.catalog.catalog import Catalog, Dataset
from crschat.progress import Progress
from crschat.recommender.embeddings import Embeddings
from crschat.recommender.networks import feed_forward, refine
from crschat.recommender.policy import (
    DISCOUNTS,
    LIST_SIZE,
    PACES,
    Candidate,
    Evidence,
    Outlook,
    Pace,
    Weights,
    best,
)

MOST_CANDIDATES = 64
"""Each candidate costs a ranking of the catalogue, so only the commonest are tried."""
STAND_INS = 20


class UpsRec(Embeddings):
    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        super().__init__(catalog, weights)
        # A no changes neither the embedding nor the gains, so they are kept between turns.
        self.gains = lru_cache(maxsize=256)(self._gains)

    @staticmethod
    def train(data: Dataset, seed: int, progress: Progress) -> Weights:
        from crschat.recommender.upsrec.train import train  # only training needs torch

        return train(data, seed, progress)

    def consider(self, evidence: Evidence) -> "UpsRecOutlook":
        return UpsRecOutlook(self, evidence)

    def refined(self, start: np.ndarray, preferences: np.ndarray) -> np.ndarray:
        """One embedding for each row of attributes in `preferences`."""
        starts = np.tile(start, (len(preferences), 1))
        if not preferences.size:
            return starts
        said = self.attribute_vectors[preferences]
        return np.asarray(refine(np, self.weights, starts, said, np.ones(said.shape[:2], "f")))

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
        if person.user is not None and "user.validation" in self.weights:
            first, last = self.weights["user.validation_starts"][person.user : person.user + 2]
            if last > first:
                return self.weights["user.validation"][first:last]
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
        return self._questions

    def prefers_asking(self, pace: Pace) -> bool:
        values = feed_forward(self.policy.weights, "q", self.state())
        ask, recommend = values.reshape(-1, 2)[PACES.index(pace)]
        return bool(ask > recommend)

    def state(self) -> np.ndarray:
        """The first embedding, and how each turn so far went."""
        return np.concatenate([self.start, self.evidence.turn_codes])

    @cached_property
    def _questions(self) -> list[Candidate]:
        said = self.evidence
        person = Evidence(said.history, said.user, said.likes, seed=said.seed)
        asked = {answer.attribute for answer in said.answers}
        return [c for c in self.policy.gains(person, self.yeses) if c.attribute not in asked]
