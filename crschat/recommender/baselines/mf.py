"""`mf`: matrix factorization, the recommender that does not converse (Rendle et al., UAI 2009)."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from crschat.progress import Progress
from crschat.recommender.baselines import Baseline, Filtered
from crschat.recommender.embeddings import fit_embeddings
from crschat.recommender.networks import Array, Vectors, ranking_loss, squares
from crschat.recommender.policy import Evidence, Rejection, Weights


class MatrixFactorization(Baseline):
    penalty = 0.01

    @classmethod
    def embed(
        cls, likes: csr_array, has: csr_array, start: Weights, seed: int, progress: Progress
    ) -> Weights:
        """By Bayesian personalized ranking."""

        def loss(
            vectors: Vectors, users: np.ndarray, liked: np.ndarray, rng: np.random.Generator
        ) -> Array:
            user, good = vectors("user.vectors", users), vectors("items", liked)
            other = vectors("items", rng.integers(has.shape[0], size=len(liked)))
            return ranking_loss(user, good, other).sum() + cls.penalty * squares(user, good, other)

        weights = fit_embeddings(loss, likes, has, start, seed, progress)
        # It knows no attributes, so for display each stands where its items do.
        return weights | {"attributes": has.T @ weights["items"] / has.sum(0).clip(1)[:, None]}

    def consider(self, evidence: Evidence) -> "StaticOutlook":
        rejections = tuple(step for step in evidence.steps if isinstance(step, Rejection))
        deaf, user = replace(evidence, steps=rejections), self.first_embedding(evidence)
        return StaticOutlook(self.catalog, deaf, user, self.items @ user, noes_filter=False)


class StaticOutlook(Filtered):
    def worth(self) -> np.ndarray:
        return np.zeros(0)

    def asks(self) -> bool:
        return False
