"""The policy network of CRM and EAR, with one output to recommend and one for each attribute."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import softmax

from crschat.baselines.filtering import Baseline, Filtered
from crschat.progress import Progress
from crschat.recommender.networks import feed_forward
from crschat.recommender.policy import Evidence, Weights, commonest
from crschat.recommender.simulation import Case

MOST_OUTPUTS = 256
"""Only the commonest attributes get an output: the others would hardly be seen in practice."""


class Chooser(Baseline):
    episodes = 2400
    rate: float
    """Of the policy gradient."""
    discount: float

    @abstractmethod
    def consider(self, evidence: Evidence) -> "Choice": ...

    @cached_property
    def slots(self) -> np.ndarray:
        """The attributes that have an output."""
        return commonest(self.catalog, MOST_OUTPUTS)

    def learn(self, cases: list[Case], rng: np.random.Generator, progress: Progress) -> Weights:
        from crschat.baselines.reinforce import imitate_and_reinforce

        return imitate_and_reinforce(self, cases, rng, progress)


class Choice(Filtered):
    def __init__(self, policy: Chooser, evidence: Evidence, wish: np.ndarray) -> None:
        super().__init__(policy.catalog, evidence, wish, policy.items @ wish, policy.noes_filter)
        self.policy = policy

    @abstractmethod
    def state(self) -> np.ndarray: ...

    @cached_property
    def slot_entropies(self) -> np.ndarray:
        return np.asarray(self.entropies()[self.policy.slots])

    @property
    def allowed(self) -> np.ndarray:
        """A mask of the outputs; the last one recommends."""
        return np.append(np.isfinite(self.slot_entropies), True)

    def chances(self, network: Weights) -> np.ndarray:
        logits = feed_forward(network, "policy", self.state())
        return np.asarray(softmax(np.where(self.allowed, logits.astype(float), -np.inf)))

    def worth(self) -> np.ndarray:
        worth = np.full(len(self.catalog.attributes), -np.inf)
        worth[self.policy.slots] = np.where(self.allowed, self._chances, -np.inf)[:-1]
        return worth

    def asks(self) -> bool:
        return bool(self._chances[-1] < 0.5)

    @cached_property
    def _chances(self) -> np.ndarray:
        return self.chances(self.policy.networks[self.evidence.seeking])
