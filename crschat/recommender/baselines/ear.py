"""`ear`: Lei et al., Estimation–Action–Reflection (WSDM 2020).

Estimation is a factorization machine that predicts items and attributes. Action is a policy network
over its predictions. Reflection refits the person's vector to each list that they turn down.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from crschat.recommender.baselines import with_yeses
from crschat.recommender.baselines.policy_gradient import Choice, Chooser
from crschat.recommender.policy import Evidence, Rejection

REFLECTION_STEPS = 4


class Ear(Chooser):
    rate = 0.004
    discount = 0.95
    reflection_rate = 0.1

    def consider(self, evidence: Evidence) -> "EarChoice":
        return EarChoice(self, evidence, with_yeses(self, evidence) + self._reflection(evidence))

    def _reflection(self, evidence: Evidence) -> np.ndarray:
        """How far the rejections have moved the person's vector. After each, a few steps of BPR
        rank the items that they are known to like above the rejected ones."""
        liked = self.items[list(evidence.history + evidence.likes)]
        shift = np.zeros(self.items.shape[1], np.float32)
        for count, step in enumerate(evidence.steps if len(liked) else ()):
            if isinstance(step, Rejection) and step.items:
                wish = with_yeses(self, replace(evidence, steps=evidence.steps[:count]))
                rejected = self.items[list(step.items)]
                for _ in range(REFLECTION_STEPS):
                    wrong = expit(rejected @ (wish + shift) - (liked @ (wish + shift))[:, None])
                    gradient = (wrong.sum(1) @ liked - wrong.sum(0) @ rejected) / wrong.size
                    shift += self.reflection_rate * gradient
        return shift


class EarChoice(Choice):
    def state(self) -> np.ndarray:
        """Each attribute's entropy and predicted appeal, the turns so far, and the candidates."""
        appeal = self.policy.attribute_vectors[self.policy.slots] @ self.embedding
        parts = [
            self.slot_entropies.clip(min=0),
            appeal,
            self.evidence.turn_codes,
            self.size_code(),
        ]
        return np.concatenate(parts)
