"""Two controls that play on the weights of `upsrec-plus`, to show what its parts are worth."""

from dataclasses import replace

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.recommender.baselines.maxent import MaxEntropy, MaxEntropyOutlook
from crschat.recommender.plus.policy import PlusOutlook, UpsRecPlus
from crschat.recommender.policy import Candidate, Evidence, Pace, Weights


class Paging(UpsRecPlus):
    """`paging`: one list after another. A conversation has to beat this to be worth its turns."""

    def consider(self, evidence: Evidence) -> "PagingOutlook":
        return PagingOutlook(self, evidence)


class PagingOutlook(PlusOutlook):
    def questions(self) -> list[Candidate]:
        return []

    def purpose_question(self) -> None:
        return None

    def prefers_asking(self, pace: Pace) -> bool:
        return False


class MaxEntropyPlus:
    """`maxent-plus`: `maxent` on the better prior, to show what asking better adds."""

    train = staticmethod(UpsRecPlus.train)

    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights, self.plus = catalog, weights, UpsRecPlus(catalog, weights)
        self.attribute_vectors = self.plus.attribute_vectors

    def consider(self, evidence: Evidence) -> MaxEntropyOutlook:
        start, prior = self.plus.start(replace(evidence, steps=(), hidden=()))
        affinity = np.log(prior + 1e-30)
        return MaxEntropyOutlook(self.catalog, evidence, start, affinity, MaxEntropy.noes_filter)
