"""`crm` and `ear`, which differ mostly in what their policy network sees.

That network has one output for each attribute, and a last one to recommend. It first imitates the
max-entropy rule, and then follows the policy gradient (REINFORCE).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, softmax

from crschat.progress import Progress, track
from crschat.recommender.baselines import Filtered, Learner, episode, rewards_for
from crschat.recommender.networks import (
    Array,
    Network,
    arrays,
    feed_forward,
    minimise,
    new_feed_forward,
    stack,
)
from crschat.recommender.policy import LIST_SIZE, Evidence, Rejection, Weights, commonest
from crschat.recommender.simulation import Case, Situation

MOST_OUTPUTS = 256
"""Only the commonest attributes get an output: the others would hardly be seen in practice."""
HIDDEN = 64
IMITATED_SHARE = 1 / 3
IMITATION_BATCH = 128
EPISODES_PER_STEP = 16
REFLECTION_STEPS = 4


class PolicyGradient(Learner):
    NETWORK_SUFFIX = ".policy"
    episodes = 2400
    rate: float
    """Of the policy gradient."""
    discount: float

    @cached_property
    def slots(self) -> np.ndarray:
        """The attributes that have an output."""
        return commonest(self.catalog, MOST_OUTPUTS)

    def allowed(self, now: Filtered) -> np.ndarray:
        """A mask of the outputs."""
        return np.append(np.isfinite(now.entropies[self.slots]), True)

    def values(self, now: Filtered, network: Weights) -> np.ndarray:
        """The chance of each output."""
        logits = feed_forward(network, now.state)
        return np.asarray(softmax(np.where(self.allowed(now), logits.astype(float), -np.inf)))

    def worth(self, now: Filtered) -> np.ndarray:
        worth = np.full(len(self.catalog.attributes), -np.inf)
        worth[self.slots] = np.where(self.allowed(now), now.values, -np.inf)[:-1]
        return worth

    def asks(self, now: Filtered) -> bool:
        return bool(now.values[-1] < 0.5)

    def learn(self, cases: list[Case], rng: np.random.Generator, progress: Progress) -> Weights:
        def by_the_rule(now: Filtered) -> int:
            """EAR's teacher: the fewer the candidates, the likelier a list."""
            of_a_list = np.inf if rng.random() * len(now.candidates) < LIST_SIZE else 1e-6
            return int(np.append(now.entropies[self.slots], of_a_list).argmax())

        def by_chance(network: Weights, now: Filtered) -> int:
            return int(rng.choice(len(self.slots) + 1, p=self.values(now, network)))

        shown = round(len(cases) * IMITATED_SHARE)
        watched = track(cases[:shown], "Watching the max-entropy rule", progress)
        *taught, _ = stack([move for case in watched for move in self._play(case, by_the_rule)])

        def misfit(network: Network, step: int) -> Array:
            batch = rng.integers(len(taught[0]), size=IMITATION_BATCH)
            return -_log_chances(network, *(part[batch] for part in taught)).mean()

        def regret(network: Network, step: int) -> Array:
            choose = partial(by_chance, arrays(network))
            episodes = cases[shown + step * EPISODES_PER_STEP :][:EPISODES_PER_STEP]
            *moves, returns = stack([m for case in episodes for m in self._play(case, choose)])
            return -(_log_chances(network, *moves) * (returns - returns.mean())).mean()

        network = new_feed_forward(rng, taught[0].numpy(), HIDDEN, len(self.slots) + 1)
        network = minimise(misfit, network, steps=shown, rate=0.005, decay=0.1)
        steps = (len(cases) - shown) // EPISODES_PER_STEP
        return minimise(regret, network, steps, self.rate, 0, "Learning the policy", progress)

    def _play(self, case: Case, choose: Callable[[Filtered], int]) -> list[tuple[Array, ...]]:
        """Each turn's state, the outputs allowed in it, the one taken, and its return."""
        # EAR's: every turn costs .1, which a confirmed attribute earns back.
        rewards = rewards_for(case.evidence.seeking, 0, 0.1, self.discount)
        start = Situation(self, case.user, case.evidence)
        moves, later = [], np.float32(0)
        for now, action, reward in reversed(episode(start, lambda _: self.slots, choose, rewards)):
            later = reward + self.discount * later
            moves.append((now.state, self.allowed(now), action, later))
        return moves[::-1]


def _log_chances(network: Network, states: Array, allowed: Array, actions: Array) -> Array:
    logits = feed_forward(network, states).masked_fill(~allowed, -1e9)
    return logits.log_softmax(1).gather(1, actions[:, None])[:, 0]


class Crm(PolicyGradient):
    """`crm`: Sun and Zhang, Conversational Recommender System (SIGIR 2018)."""

    rate = 0.012
    discount = 1.0

    def state(self, now: Filtered) -> np.ndarray:
        """A belief over the attributes. Answers are exact here, so it is simply what was said, as
        in the EAR paper's version for several rounds."""
        belief = np.zeros((2, len(self.catalog.attributes)), np.float32)
        belief[0, now.evidence.replied("yes")] = 1
        belief[1, now.evidence.replied("no")] = 1
        return np.append(belief[:, self.slots], belief.sum(1))


class Ear(PolicyGradient):
    """`ear`: Lei et al., Estimation–Action–Reflection (WSDM 2020).

    Estimation is a factorization machine that predicts items and attributes. Action is the policy
    network over its predictions. Reflection refits the person's vector to each rejected list.
    """

    rate = 0.004
    discount = 0.95
    reflection_rate: float = 0.1

    def state(self, now: Filtered) -> np.ndarray:
        """Each attribute's entropy and predicted appeal, the turns so far, and the candidates."""
        entropies = now.entropies[self.slots].clip(min=0)
        appeal = self.attribute_vectors[self.slots] @ now.embedding
        return np.concatenate([entropies, appeal, now.evidence.turn_codes, now.size_code()])

    def wish(self, evidence: Evidence) -> np.ndarray:
        """After each rejection, a few steps of BPR rank the items that the person is known to like
        above the rejected ones."""
        liked = self.items[list(evidence.history + evidence.likes)]
        shift = np.zeros(self.items.shape[1], np.float32)
        for count, step in enumerate(evidence.steps if len(liked) else ()):
            if isinstance(step, Rejection) and step.items:
                wish = super().wish(replace(evidence, steps=evidence.steps[:count]))
                rejected = self.items[list(step.items)]
                for _ in range(REFLECTION_STEPS):
                    wrong = expit(rejected @ (wish + shift) - (liked @ (wish + shift))[:, None])
                    gradient = (wrong.sum(1) @ liked - wrong.sum(0) @ rejected) / wrong.size
                    shift += self.reflection_rate * gradient
        return np.asarray(super().wish(evidence) + shift)
