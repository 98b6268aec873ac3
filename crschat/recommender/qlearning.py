"""Deep Q-learning of "ask or recommend" against simulated users (section 3.4 of UpsRec).

One network has several heads, each with its own rewards, so a single training serves every pace.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import torch

from crschat.progress import Progress, track
from crschat.recommender.fitting import Tensors, minimise, new_feed_forward
from crschat.recommender.networks import feed_forward
from crschat.recommender.policy import MAX_TURNS, Evidence, Policy, Rejection, Weights
from crschat.recommender.simulation import SimulatedUser

ASK, RECOMMEND = 0, 1
HIDDEN = 64
BATCH = 256
ROUNDS = 3
STEPS_PER_ROUND = 2000
TARGET_REFRESH = 100
EXPLORATION = 0.15
STAGE = "Learning when to recommend"


class Outcome(IntEnum):
    YES = 0
    NO = 1
    ACCEPTED = 2
    REJECTED = 3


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


class Situation:
    """A point in a simulated conversation. What follows it is worked out once, when needed."""

    def __init__(self, policy: Policy, user: SimulatedUser, evidence: Evidence) -> None:
        self.policy, self.user, self.evidence = policy, user, evidence
        outlook = policy.consider(evidence)
        self.state = outlook.state()  # type: ignore[attr-defined]
        questions, items = outlook.questions(), outlook.top()
        self.answer = user.answer(questions[0].attribute) if questions else None
        self.rejection = Rejection(tuple(items.tolist()))
        self.ndcg = user.ndcg(items)
        self.turn = len(evidence.turns) + 1

    def outcome(self, action: int) -> Outcome:
        if action == ASK and self.answer:
            return Outcome.YES if self.answer.reply == "yes" else Outcome.NO
        return Outcome.ACCEPTED if self.ndcg else Outcome.REJECTED

    def after(self, action: int) -> "Situation | None":
        outcome = self.outcome(action)
        if outcome == Outcome.ACCEPTED or self.turn == MAX_TURNS - 1:
            return None
        return self._rejected if outcome == Outcome.REJECTED else self._answered

    @cached_property
    def _answered(self) -> "Situation":
        assert self.answer
        return Situation(self.policy, self.user, self.evidence.after(self.answer))

    @cached_property
    def _rejected(self) -> "Situation":
        return Situation(self.policy, self.user, self.evidence.after(self.rejection))


Move = tuple[Situation, int]
Asks = Callable[[Situation], bool]


def play_out(start: Situation, asks: Asks) -> list[Move]:
    moves = []
    situation: Situation | None = start
    while situation:
        action = ASK if situation.answer and asks(situation) else RECOMMEND
        moves.append((situation, action))
        situation = situation.after(action)
    return moves


def learn_q(
    open_episode: Callable[[int], Situation],
    episodes: int,
    rewards: Rewards,
    rng: np.random.Generator,
    progress: Progress,
    damping: np.ndarray | float = 1.0,
    stage: str = STAGE,
) -> Weights:
    """Alternate between playing episodes, ε-greedily, and replaying all of them.

    `damping` scales the inputs down where they invite overfitting.
    """
    heads = rewards.by_outcome.shape[1]
    memory: list[Move] = []
    network: Tensors = {}
    weights: Weights = {}

    def explorer() -> Asks:
        head, patience = rng.integers(heads), rng.integers(10)

        def asks(situation: Situation) -> bool:
            if weights:
                values = feed_forward(weights, "q", situation.state).reshape(heads, 2)[head]
                greedy = values[ASK] > values[RECOMMEND]
            else:
                greedy = situation.turn <= patience
            return bool(greedy != (rng.random() < EXPLORATION))

        return asks

    for number, batch in enumerate(np.array_split(rng.permutation(episodes), ROUNDS), 1):
        for episode in track(batch.tolist(), f"{stage}, round {number} of {ROUNDS}", progress):
            memory += play_out(open_episode(episode), explorer())
        if not network:
            states = np.stack([situation.state for situation, _ in memory])
            network = new_feed_forward(rng, "q", states, HIDDEN, 2 * heads)
            network["q.scale"] *= torch.tensor(damping)
        weights = _replay(network, memory, rewards, rng)
    return weights


def _replay(
    network: Tensors, memory: list[Move], rewards: Rewards, rng: np.random.Generator
) -> Weights:
    outcomes = np.array([situation.outcome(action) for situation, action in memory])
    following = [situation.after(action) for situation, action in memory]
    goes_on = np.array([situation is not None for situation in following])
    accepted = outcomes == Outcome.ACCEPTED
    extra = rewards.per_ndcg * accepted * [situation.ndcg for situation, _ in memory]
    extra += rewards.out_of_turns * (~goes_on & ~accepted)
    earned = torch.tensor((rewards.by_outcome[outcomes] + extra[:, None]) * rewards.scales).float()
    carried = torch.tensor(rewards.discount * goes_on[:, None], dtype=torch.float32)
    states = torch.tensor(np.stack([situation.state for situation, _ in memory]))
    landings = [after or before for after, (before, _) in zip(following, memory, strict=True)]
    next_states = torch.tensor(np.stack([situation.state for situation in landings]))
    can_ask = torch.tensor([situation.answer is not None for situation in landings])[:, None]
    actions = torch.tensor([action for _, action in memory])
    steps = min(STEPS_PER_ROUND, 200 + len(memory) // 6)
    counter = iter(range(steps))
    targets = earned.clone()

    def values(inputs: torch.Tensor) -> torch.Tensor:
        return feed_forward(network, "q", inputs).unflatten(1, (-1, 2))  # type: ignore[no-any-return]

    def loss() -> torch.Tensor:
        if next(counter) % TARGET_REFRESH == 0:
            with torch.no_grad():
                ask, recommend = values(next_states).unbind(2)
                future = torch.where(can_ask, torch.maximum(ask, recommend), recommend)
                targets[:] = earned + carried * future
        batch = torch.from_numpy(rng.integers(len(memory), size=BATCH))
        taken = values(states[batch])[torch.arange(BATCH), :, actions[batch]]
        return (taken - targets[batch]).square().mean()

    return minimise(loss, network, steps, rate=0.003, decay=0.3)
