"""Deep Q-learning of "ask or recommend" against simulated users (section 3.4 of UpsRec).

One network has several heads, each with its own rewards, so a single training serves every pace.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from crschat.progress import Progress
from crschat.recommender.networks import (
    Array,
    Network,
    feed_forward,
    minimise,
    new_feed_forward,
    stack,
    tensor,
)
from crschat.recommender.policy import Answer, Move, Policy, Weights
from crschat.recommender.simulation import Case, SimulatedTurn, Situation, practise, rollout

HIDDEN = 64
BATCH = 256
MOST_STEPS = 800
FEWEST_STEPS = 150
TARGET_REFRESHES = 25
"""In a round. Each carries rewards back by one turn."""
EXPLORATION = 0.15


@dataclass(frozen=True)
class Rewards:
    each_turn: np.ndarray
    """What any turn earns, for each head. The rewards below come on top."""
    yes: float = 0
    no: float = 0
    rejection: float = 0
    success: float = 0
    per_ndcg: float = 1
    """What an accepted list earns besides, for each unit of its NDCG."""
    out_of_turns: float = 0
    discount: float = 1
    scales: np.ndarray | float = 1
    """For each head; it evens out their errors, and changes no head's choices."""

    def of(self, turn: SimulatedTurn) -> np.ndarray:
        """For each head."""
        if isinstance(turn.step, Answer):
            outcome = self.yes if turn.step.reply == "yes" else self.no
        else:
            outcome = self.success if turn.ndcg else self.rejection
        ending = self.per_ndcg * turn.ndcg if turn.ndcg else self.out_of_turns * turn.is_last
        return np.asarray((outcome + self.each_turn + ending) * self.scales, np.float32)


BothActions = tuple[np.ndarray, ...]
"""A state and, for each action, its rewards, the discount on what follows, and the next state."""


def advantages(network: Weights, states: np.ndarray) -> np.ndarray:
    """For each head, how much more asking is worth than recommending."""
    values = feed_forward(network, states)
    return np.asarray(values[..., ::2] - values[..., 1::2])


def learn_q(
    policy: Policy,
    cases: Sequence[Case],
    rewards: Rewards,
    rng: np.random.Generator,
    progress: Progress,
    damping: np.ndarray | float = 1.0,
    stage: str = "Learning when to recommend",
    rounds: int = 4,
) -> Weights:
    """Alternate between playing episodes, ε-greedily, and replaying all of them.

    `damping` scales the inputs down where they invite overfitting.
    """
    memory: list[BothActions] = []
    network: Weights = {}
    for number in range(rounds):
        explore, name = partial(_explore, network, rewards), f"{stage}, round {number + 1}"
        for episode in practise(policy, cases[number::rounds], explore, name, progress):
            memory += episode
        if not network:
            states = np.stack([state for state, *_ in memory])
            network = new_feed_forward(rng, states, HIDDEN, 2 * len(rewards.each_turn))
            network["scale"] *= damping
        network = _replay(network, memory, rng)
    return network


def _explore(network: Weights, rewards: Rewards, start: Situation) -> list[BothActions]:
    """One episode. A simulation can also tell what the other action would have brought."""
    rng = np.random.default_rng(start.user.seed)
    head, patience = rng.integers(len(rewards.each_turn)), rng.integers(10)

    def choose(now: Situation) -> Move:
        if network:
            greedy = advantages(network, now.state)[head] > 0
        else:
            greedy = len(now.evidence.turns) < patience
        return now.move(asks=bool(greedy != (rng.random() < EXPLORATION)))

    def remember(now: Situation) -> BothActions:
        both = [now.play(now.move(asks=asks)) for asks in (True, False)]
        return (
            now.state,
            np.stack([rewards.of(turn) for turn in both], -1),
            np.array([rewards.discount * (not turn.is_last) for turn in both], np.float32),
            np.stack([now.state if turn.is_last else turn.after.state for turn in both]),
        )

    return [remember(turn.before) for turn in rollout(start, choose)]


def _replay(start: Weights, memory: list[BothActions], rng: np.random.Generator) -> Weights:
    states, earned, carried, next_states = stack(memory)
    targets, steps = earned.clone(), min(max(len(memory) // 3, FEWEST_STEPS), MOST_STEPS)

    def values(network: Network, inputs: Array) -> Array:
        """With heads and actions as the last two axes."""
        return feed_forward(network, inputs).unflatten(-1, (-1, 2))

    def loss(network: Network, step: int) -> Array:
        if step % (steps // TARGET_REFRESHES) == 0:
            future = values(network, next_states).detach().amax(-1).swapaxes(1, 2)
            targets[:] = earned + carried[:, None] * future
        batch = tensor(rng.integers(len(states), size=BATCH))
        return (values(network, states[batch]) - targets[batch]).square().mean()

    return minimise(loss, start, steps, rate=0.005, decay=0.3)
