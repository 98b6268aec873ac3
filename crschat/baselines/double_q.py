"""Training `unicorn`: double Q-learning with prioritized replay."""

import numpy as np
import torch

from crschat.baselines.rewards import rewards_for, take_turn
from crschat.baselines.unicorn import ACTIONS, Graph, Unicorn, layer_shapes, q_values
from crschat.progress import Progress, track
from crschat.recommender.fitting import Tensors, minimise, new_linear, stack
from crschat.recommender.policy import Evidence, Weights
from crschat.recommender.simulation import Case

ROUNDS = 4
EXPLORATION = np.linspace(1, 0.1, ROUNDS) ** 2 * 0.9 + 0.1
DISCOUNT = 0.999
BATCH = 128
STEPS_PER_EPISODE = 0.5
TARGET_REFRESH = 15
"""In steps. The target network is the learning one as it stood at the last refresh."""
PRIORITY, CORRECTION = 0.6, 0.5
RATE = 0.002

Move = tuple[np.ndarray, ...]
"""A graph's parts, then the action, its reward, and whether the next move follows from it."""


def learn_double_q(
    policy: Unicorn, cases: list[Case], rng: np.random.Generator, progress: Progress
) -> Weights:
    network: Tensors = {}
    for name, shape in layer_shapes(policy.consider(cases[0].evidence).graph).items():
        network |= new_linear(rng, name, *shape)
    weights = {name: tensor.detach().numpy() for name, tensor in network.items()}
    memory: list[Move] = []
    for number, exploration in enumerate(EXPLORATION):
        stage = f"Learning the policy, round {number + 1} of {ROUNDS}"
        for case in track(episodes := cases[number::ROUNDS], stage, progress):
            memory += _play(policy, weights, case, exploration, rng)
        weights = _replay(network, memory, round(len(episodes) * STEPS_PER_EPISODE), rng)
    return weights


def _play(
    policy: Unicorn, weights: Weights, case: Case, exploration: float, rng: np.random.Generator
) -> list[Move]:
    rewards = rewards_for(case.evidence.seeking, 0.01, policy.turn_cost, DISCOUNT)
    moves: list[Move] = []
    evidence: Evidence | None = case.evidence
    while evidence:
        outlook = policy.consider(evidence)
        if rng.random() < exploration:
            action = rng.choice(np.flatnonzero(outlook.graph.allowed))
        else:
            action = outlook.values(weights).argmax()
        attribute = int(outlook.attributes[action]) if action < ACTIONS else None
        reward, evidence = take_turn(case.user, outlook, attribute, rewards)
        outcome = (np.array(action), np.array(reward, np.float32), np.array(evidence is not None))
        moves.append((*outlook.graph, *outcome))
    return moves


def _replay(network: Tensors, memory: list[Move], steps: int, rng: np.random.Generator) -> Weights:
    *parts, actions, rewards, goes_on = stack(memory)
    errors, counter = np.ones(len(memory)), iter(range(steps))
    target: Tensors = {}

    def values(weights: Tensors, moves: torch.Tensor) -> torch.Tensor:
        found: torch.Tensor = q_values(torch, weights, Graph(*(part[moves] for part in parts)))
        return found

    def loss() -> torch.Tensor:
        if next(counter) % TARGET_REFRESH == 0:
            target.update({name: tensor.detach().clone() for name, tensor in network.items()})
        chances = (errors + 0.01) ** PRIORITY
        drawn = rng.choice(len(memory), BATCH, p=chances / chances.sum())
        batch = torch.from_numpy(drawn)
        with torch.no_grad():
            following = batch + goes_on[batch]
            chosen = values(network, following).argmax(1, keepdim=True)
            future = values(target, following).gather(1, chosen)[:, 0] * goes_on[batch]
        taken = values(network, batch).gather(1, actions[batch, None])[:, 0]
        misses = taken - rewards[batch] - DISCOUNT * future
        errors[drawn] = misses.detach().abs().numpy()
        importance = torch.tensor(chances[drawn] ** -CORRECTION, dtype=torch.float32)
        return (importance / importance.mean() * misses.square()).mean()

    return minimise(loss, network, steps, RATE, decay=0.1)
