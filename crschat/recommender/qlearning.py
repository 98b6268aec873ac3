"""Deep Q-learning of "ask or recommend" against simulated users (section 3.4 of UpsRec).

One network has several heads, each with its own rewards, so a single training serves every pace.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from crschat.progress import Progress
from crschat.recommender.manners import Move
from crschat.recommender.networks import Array, feed_forward
from crschat.recommender.policy import Answer, Policy, Weights
from crschat.recommender.simulation import Case, Situation, Turn, practise, rollout

ASK, RECOMMEND = 0, 1
HIDDEN = 64
BATCH = 256
ROUNDS = 2
MOST_STEPS = 800
TARGET_REFRESH = 25
EXPLORATION = 0.15
STAGE = "Learning when to recommend"


class Outcome(IntEnum):
    YES = 0
    NO = 1
    ACCEPTED = 2
    REJECTED = 3

    @classmethod
    def of(cls, turn: Turn) -> "Outcome":
        if isinstance(turn.step, Answer):
            return cls.YES if turn.step.reply == "yes" else cls.NO
        return cls.ACCEPTED if turn.ndcg else cls.REJECTED


@dataclass(frozen=True)
class Rewards:
    by_outcome: np.ndarray
    """Outcomes x heads."""
    out_of_turns: float
    discount: float
    scales: np.ndarray | float = 1
    """For each head; it evens out their errors, and changes no head's choices."""
    per_ndcg: float = 1
    """What an accepted list earns besides, for each unit of its NDCG."""
    impatient: bool = False
    """Whether `by_outcome` is multiplied by the turn's number."""

    def of(self, turn: Turn) -> np.ndarray:
        """For each head."""
        extra = self.per_ndcg * turn.ndcg if turn.ndcg else self.out_of_turns * turn.is_last
        times = len(turn.before.evidence.turns) + 1 if self.impatient else 1
        earned = times * self.by_outcome[Outcome.of(turn)] + extra
        return np.asarray(earned * self.scales, np.float32)


Memory = tuple[np.ndarray, ...]
"""A state and, for each action, its rewards, the discount on what follows, and the next state."""


def learn_q(
    policy: Policy,
    cases: Sequence[Case],
    rewards: Rewards,
    rng: np.random.Generator,
    progress: Progress,
    damping: np.ndarray | float = 1.0,
    stage: str = STAGE,
) -> Weights:
    """Alternate between playing episodes, ε-greedily, and replaying all of them.

    `damping` scales the inputs down where they invite overfitting.
    """
    from crschat.recommender import fitting  # only training needs torch

    memory: list[Memory] = []
    network: fitting.Tensors = {}
    weights: Weights = {}
    for number in range(ROUNDS):
        explore, name = partial(_explore, weights, rewards), f"{stage}, round {number + 1}"
        for episode in practise(policy, cases[number::ROUNDS], explore, name, progress):
            memory += episode
        parts = fitting.stack(memory)
        if not network:
            outputs = 2 * rewards.by_outcome.shape[1]
            network = fitting.new_feed_forward(rng, "q", parts[0].numpy(), HIDDEN, outputs)
            network["q.scale"].numpy()[:] *= damping
        steps = min(MOST_STEPS, 100 + len(memory) // 5)
        weights = fitting.minimise(_Replay(network, parts, rng), network, steps, 0.005, 0.3)
    return weights


def _explore(weights: Weights, rewards: Rewards, start: Situation) -> list[Memory]:
    """One episode. A simulation can also tell what the other action would have brought."""
    rng = np.random.default_rng(start.user.seed)
    head, patience = rng.integers(rewards.by_outcome.shape[1]), rng.integers(10)

    def choose(now: Situation) -> Move:
        if weights:
            values = feed_forward(weights, "q", now.state).reshape(-1, 2)[head]
            greedy = values[ASK] > values[RECOMMEND]
        else:
            greedy = len(now.evidence.turns) < patience
        return now.move(asks=bool(greedy != (rng.random() < EXPLORATION)))

    def remember(now: Situation) -> Memory:
        both = [now.play(now.move(asks=asks)) for asks in (True, False)]
        return (
            now.state,
            np.stack([rewards.of(turn) for turn in both], -1),
            np.array([rewards.discount * (not turn.is_last) for turn in both], np.float32),
            np.stack([now.state if turn.is_last else turn.after.state for turn in both]),
        )

    return [remember(turn.before) for turn in rollout(start, choose)]


class _Replay:
    """The loss on a batch of memories, against targets that are refreshed now and then."""

    def __init__(self, network: Array, memory: list[Array], rng: np.random.Generator) -> None:
        self.network, self.rng, self.step = network, rng, 0
        self.states, self.earned, self.carried, self.next_states = memory

    def __call__(self) -> Array:
        if self.step % TARGET_REFRESH == 0:
            future = self._values(self.next_states).detach().amax(-1).swapaxes(1, 2)
            self.targets = self.earned + self.carried[:, None] * future
        self.step += 1
        batch = self.rng.integers(len(self.states), size=BATCH)
        return (self._values(self.states[batch]) - self.targets[batch]).square().mean()

    def _values(self, states: Array) -> Array:
        """With heads and actions as the last two axes."""
        return feed_forward(self.network, "q", states).unflatten(-1, (-1, 2))
