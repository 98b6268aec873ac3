"""`mf`: matrix factorization, the recommender that does not converse (Rendle et al., UAI 2009)."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from crschat.baselines.filtering import Baseline, Filtered
from crschat.progress import Progress
from crschat.recommender.policy import Evidence, Rejection, Weights


class MatrixFactorization(Baseline):
    penalty = 0.01

    @classmethod
    def embed(
        cls, likes: csr_array, has: csr_array, start: Weights, seed: int, progress: Progress
    ) -> Weights:
        from crschat.baselines.pretraining import fit_bpr

        return fit_bpr(likes, has, start, cls.penalty, seed, progress)

    def consider(self, evidence: Evidence) -> "StaticOutlook":
        rejections = tuple(step for step in evidence.steps if isinstance(step, Rejection))
        deaf, user = replace(evidence, steps=rejections), self.first_embedding(evidence)
        return StaticOutlook(self.catalog, deaf, user, self.items @ user, noes_filter=False)


class StaticOutlook(Filtered):
    def worth(self) -> np.ndarray:
        return np.zeros(0)

    def asks(self) -> bool:
        return False
