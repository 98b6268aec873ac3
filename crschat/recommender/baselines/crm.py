"""`crm`: Sun and Zhang, Conversational Recommender System (SIGIR 2018).

A belief over the attributes is all that the policy network sees. Answers are exact here, so the
belief is simply what was said, as in the EAR paper's version for several rounds.
"""

import numpy as np

from crschat.recommender.baselines import with_yeses
from crschat.recommender.baselines.policy_gradient import Choice, Chooser
from crschat.recommender.policy import Evidence


class Crm(Chooser):
    rate = 0.012
    discount = 1.0

    def consider(self, evidence: Evidence) -> "CrmChoice":
        return CrmChoice(self, evidence, with_yeses(self, evidence))


class CrmChoice(Choice):
    def state(self) -> np.ndarray:
        belief = np.zeros((2, len(self.catalog.attributes)), np.float32)
        belief[0, self.evidence.replied("yes")] = 1
        belief[1, self.evidence.replied("no")] = 1
        return np.append(belief[:, self.policy.slots], belief.sum(1))
