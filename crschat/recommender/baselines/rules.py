"""The policies of fixed rules, which learn no network: `mf`, `maxent`, and two controls.

The controls play on the weights of `upsrec-plus`, to show what its parts are worth.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog
from crschat.progress import Progress
from crschat.recommender.baselines import Baseline, Filtered
from crschat.recommender.embeddings import Embeddings, Vectors, fit_embeddings
from crschat.recommender.networks import Array, ranking_loss, squares
from crschat.recommender.plus.outlook import PlusOutlook
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.policy import Candidate, Evidence, Pace, Rejection, Weights


class MatrixFactorization(Baseline):
    """`mf`: the recommender that does not converse (Rendle et al., UAI 2009)."""

    penalty = 0.01

    @classmethod
    def embed(
        cls,
        likes: csr_array,
        has: csr_array,
        start: Embeddings | None,
        seed: int,
        progress: Progress,
    ) -> Embeddings:
        """By Bayesian personalized ranking."""

        def loss(
            vectors: Vectors, users: np.ndarray, liked: np.ndarray, rng: np.random.Generator
        ) -> Array:
            user, good = vectors("users", users), vectors("items", liked)
            other = vectors("items", rng.integers(has.shape[0], size=len(liked)))
            return ranking_loss(user, good, other).sum() + cls.penalty * squares(user, good, other)

        fitted = fit_embeddings(loss, likes, has, start, seed, progress)
        # It knows no attributes, so for display each stands where its items do.
        return replace(fitted, attributes=has.T @ fitted.items / has.sum(0).clip(1)[:, None])

    def consider(self, evidence: Evidence) -> Filtered:
        rejections = tuple(step for step in evidence.steps if isinstance(step, Rejection))
        return Filtered(self, replace(evidence, steps=rejections))

    def worth(self, now: Filtered) -> np.ndarray:
        return np.zeros(0)

    def asks(self, now: Filtered) -> bool:
        return False


class MaxEntropy(Baseline):
    """`maxent`: ask what splits the candidates most evenly, until few are left.

    The rule is that of Sun and Zhang (SIGIR 2018), as the EAR and UpsRec papers use it.
    """

    few: int = 10
    """Candidates that are few enough to recommend from."""

    def worth(self, now: Filtered) -> np.ndarray:
        return now.entropies

    def asks(self, now: Filtered) -> bool:
        return len(now.candidates) > self.few and now.questions()[0].gain > 0


class MaxEntropyPlus(MaxEntropy):
    """`maxent-plus`: `maxent` on the better prior, to show what asking better adds."""

    train = staticmethod(UpsRecPlus.train)

    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights = catalog, weights
        self.prior = UpsRecPlus(catalog, weights).prior
        self.attribute_vectors = self.prior.attribute_vectors

    def wish(self, evidence: Evidence) -> np.ndarray:
        return self.prior.start(evidence)[0]

    def affinity(self, evidence: Evidence, wish: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(self.prior.start(evidence)[1] + 1e-30))


class Paging(UpsRecPlus):
    """`paging`: one list after another. A conversation has to beat this to be worth its turns."""

    def consider(self, evidence: Evidence) -> "PagingOutlook":
        return PagingOutlook(self.prior, evidence)


class PagingOutlook(PlusOutlook):
    def questions(self) -> list[Candidate]:
        return []

    def purpose_question(self) -> None:
        return None

    def prefers_asking(self, pace: Pace) -> bool:
        return False
