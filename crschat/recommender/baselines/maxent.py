"""`maxent`: ask what splits the candidates most evenly, until few are left.

The rule is that of Sun and Zhang (SIGIR 2018), as the EAR and UpsRec papers use it.
"""

import numpy as np

from crschat.recommender.baselines import Baseline, Filtered, with_yeses
from crschat.recommender.policy import Evidence


class MaxEntropy(Baseline):
    few = 10
    """Candidates that are few enough to recommend from."""

    def consider(self, evidence: Evidence) -> "MaxEntropyOutlook":
        wish = with_yeses(self, evidence)
        outlook = MaxEntropyOutlook(
            self.catalog, evidence, wish, self.items @ wish, self.noes_filter
        )
        outlook.few = self.few
        return outlook


class MaxEntropyOutlook(Filtered):
    few = MaxEntropy.few

    def worth(self) -> np.ndarray:
        return self.entropies()

    def asks(self) -> bool:
        return len(self.candidates) > self.few and self.questions()[0].gain > 0
