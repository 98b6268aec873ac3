"""`maxent-plus`: `maxent` on the prior of `upsrec-plus`, to show what asking better adds."""

from dataclasses import replace

import numpy as np

from crschat.baselines.maxent import MaxEntropy, MaxEntropyOutlook
from crschat.catalog.catalog import Catalog
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.policy import Evidence, Weights


class MaxEntropyPlus:
    train = staticmethod(UpsRecPlus.train)

    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights, self.plus = catalog, weights, UpsRecPlus(catalog, weights)
        self.attribute_vectors = self.plus.attribute_vectors

    def consider(self, evidence: Evidence) -> MaxEntropyOutlook:
        start, prior = self.plus.start(replace(evidence, steps=(), hidden=()))
        affinity = np.log(prior + 1e-30)
        return MaxEntropyOutlook(self.catalog, evidence, start, affinity, MaxEntropy.noes_filter)
