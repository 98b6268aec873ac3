"""`scpr`: Lei et al., Interactive Path Reasoning on Graph (KDD 2020).

A conversation is a path through confirmed attributes. The items along it are the candidates, and
only attributes that some candidate has are adjacent to it. Scores pass from the path to the items,
and from the items back to those attributes as a weighted entropy. A Q-network only chooses between
asking and recommending.
"""

import numpy as np

from crschat.progress import Progress
from crschat.recommender.baselines import Filtered, Learner, rewards_for
from crschat.recommender.policy import Weights
from crschat.recommender.qlearning import learn_q
from crschat.recommender.simulation import Case


class Scpr(Learner):
    NETWORK_SUFFIX = ".q"
    episodes = 1200
    discount: float = 0.95
    turn_cost: float = 0.01
    """These two are for several targets. For one, the published rewards stand."""

    def worth(self, now: Filtered) -> np.ndarray:
        return now.weighted_entropies

    def state(self, now: Filtered) -> np.ndarray:
        return np.concatenate([now.evidence.turn_codes, now.size_code()])

    def asks(self, now: Filtered) -> bool:
        ask, recommend = now.values
        return bool(ask > recommend)

    def learn(self, cases: list[Case], rng: np.random.Generator, progress: Progress) -> Weights:
        seeking = cases[0].evidence.seeking
        costs = (0.1, 0.999) if seeking == "one" else (self.turn_cost, self.discount)
        return learn_q(self, cases, rewards_for(seeking, 0.01, *costs), rng, progress)
