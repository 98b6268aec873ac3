"""The policy network of CRM and EAR, with one output to recommend and one for each attribute.

It first imitates the max-entropy rule, and then follows the policy gradient (REINFORCE).
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate
from typing import cast

import numpy as np
from scipy.special import softmax

from crschat.progress import Progress, track
from crschat.recommender.baselines import Baseline, Filtered, rewards_for
from crschat.recommender.networks import (
    Array,
    Network,
    arrays,
    feed_forward,
    minimise,
    new_feed_forward,
    stack,
)
from crschat.recommender.policy import LIST_SIZE, Evidence, Move, Weights, commonest
from crschat.recommender.simulation import Case, Situation, rollout

MOST_OUTPUTS = 256
"""Only the commonest attributes get an output: the others would hardly be seen in practice."""
HIDDEN = 64
IMITATED_SHARE = 1 / 3
IMITATION_BATCH = 128
EPISODES_PER_STEP = 16

ScoredAction = tuple[np.ndarray, ...]
"""A state, the outputs allowed in it, the one taken, and the discounted return."""


class Chooser(Baseline):
    network_name = ".policy"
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
        def by_the_rule(choice: Choice) -> int:
            """EAR's teacher: the fewer the candidates, the likelier a list."""
            recommends = rng.random() * len(choice.candidates) < LIST_SIZE
            return int(np.append(choice.slot_entropies, np.inf if recommends else 1e-6).argmax())

        def by_chance(network: Weights, choice: Choice) -> int:
            return int(rng.choice(len(choice.allowed), p=choice.chances(network)))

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

    def _play(self, case: Case, choose: Callable[["Choice"], int]) -> list[ScoredAction]:
        moves = []

        def move(now: Situation) -> Move:
            action = choose(choice := cast(Choice, now.outlook))
            moves.append((choice.state(), choice.allowed, np.array(action)))
            asked = self.slots[action : action + 1].tolist()
            return Move(attributes=tuple(asked)) if asked else now.move(asks=False)

        # EAR's: every turn costs .1, which a confirmed attribute earns back.
        rewards = rewards_for(case.evidence.seeking, 0, 0.1, self.discount)
        turns = rollout(Situation(self, case.user, case.evidence), move)
        earned = [rewards.of(turn)[0] for turn in turns]
        returns = list(accumulate(earned[::-1], lambda later, now: now + self.discount * later))
        return [(*move, np.array(value)) for move, value in zip(moves, returns[::-1], strict=True)]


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
        logits = feed_forward(network, self.state())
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


def _log_chances(network: Network, states: Array, allowed: Array, actions: Array) -> Array:
    logits = feed_forward(network, states).masked_fill(~allowed, -1e9)
    return logits.log_softmax(1).gather(1, actions[:, None])[:, 0]
