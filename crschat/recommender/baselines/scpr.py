"""`scpr`: Lei et al., Interactive Path Reasoning on Graph (KDD 2020).

A conversation is a path through confirmed attributes. The items along it are the candidates, and
only attributes that some candidate has are adjacent to it. Scores pass from the path to the items,
and from the items back to those attributes as a weighted entropy. A Q-network only chooses between
asking and recommending.
"""

import numpy as np
from scipy.special import expit

from crschat.progress import Progress
from crschat.recommender.baselines import Baseline, Filtered, rewards_for, with_yeses
from crschat.recommender.networks import feed_forward
from crschat.recommender.policy import Evidence, Weights
from crschat.recommender.qlearning import learn_q
from crschat.recommender.simulation import Case


class Scpr(Baseline):
    network_name = ".q"
    episodes = 1200
    discount = 0.95
    turn_cost = 0.01
    """These two are for several targets. For one, the published rewards stand."""

    def consider(self, evidence: Evidence) -> "Path":
        return Path(self, evidence)

    def learn(self, cases: list[Case], rng: np.random.Generator, progress: Progress) -> Weights:
        seeking = cases[0].evidence.seeking
        costs = (0.1, 0.999) if seeking == "one" else (self.turn_cost, self.discount)
        rewards = rewards_for(seeking, 0.01, *costs)
        return learn_q(self, cases, rewards, rng, progress)


class Path(Filtered):
    def __init__(self, policy: Scpr, evidence: Evidence) -> None:
        wish = with_yeses(policy, evidence)
        super().__init__(policy.catalog, evidence, wish, policy.items @ wish, policy.noes_filter)
        self.policy = policy

    def worth(self) -> np.ndarray:
        return self.entropies(expit(self.affinity[self.candidates]))

    def asks(self) -> bool:
        ask, recommend = feed_forward(self.policy.networks[self.evidence.seeking], self.state())
        return bool(ask > recommend)

    def state(self) -> np.ndarray:
        return np.concatenate([self.evidence.turn_codes, self.size_code()])
