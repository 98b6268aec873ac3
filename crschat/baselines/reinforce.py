"""Training the network of CRM and EAR: imitate the max-entropy rule, then follow the gradient."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np
import torch

from crschat.baselines.choosing import Choice, Chooser
from crschat.baselines.rewards import rewards_for, take_turn
from crschat.progress import Progress, track
from crschat.recommender.fitting import Tensors, minimise, new_feed_forward, stack
from crschat.recommender.networks import feed_forward
from crschat.recommender.policy import LIST_SIZE, Evidence, Weights
from crschat.recommender.simulation import Case

HIDDEN = 64
IMITATED_SHARE = 1 / 3
IMITATION_BATCH = 128
EPISODES_PER_STEP = 16

Step = tuple[np.ndarray, ...]
"""A state, the outputs allowed in it, the one taken, and the discounted return."""


def imitate_and_reinforce(
    policy: Chooser, cases: list[Case], rng: np.random.Generator, progress: Progress
) -> Weights:
    def by_the_rule(choice: Choice) -> int:
        """EAR's teacher: the fewer the candidates, the likelier a list."""
        recommends = rng.random() * len(choice.candidates) < LIST_SIZE
        return int(np.append(choice.slot_entropies, np.inf if recommends else 1e-6).argmax())

    def by_chance(choice: Choice) -> int:
        return int(rng.choice(len(choice.allowed), p=choice.chances(weights)))

    shown = round(len(cases) * IMITATED_SHARE)
    taught = track(cases[:shown], "Watching the max-entropy rule", progress)
    states, allowed, actions, _ = stack([s for c in taught for s in _play(policy, c, by_the_rule)])
    network = new_feed_forward(rng, "policy", states.numpy(), HIDDEN, allowed.shape[1])

    def misfit() -> torch.Tensor:
        batch = torch.from_numpy(rng.integers(len(states), size=IMITATION_BATCH))
        return -_log_chances(network, states[batch], allowed[batch], actions[batch]).mean()

    minimise(misfit, network, steps=2 * shown, rate=0.005, decay=0.1)
    weights = {name: tensor.detach().numpy() for name, tensor in network.items()}  # shares memory
    starts = iter(range(shown, len(cases), EPISODES_PER_STEP))

    def regret() -> torch.Tensor:
        episodes = cases[(first := next(starts)) : first + EPISODES_PER_STEP]
        *moves, returns = stack([s for case in episodes for s in _play(policy, case, by_chance)])
        return -(_log_chances(network, *moves) * (returns - returns.mean())).mean()

    steps = (len(cases) - shown) // EPISODES_PER_STEP
    return minimise(regret, network, steps, policy.rate, 0, "Learning the policy", progress)


def _play(policy: Chooser, case: Case, choose: Callable[[Choice], int]) -> list[Step]:
    # EAR's: every turn costs .1, which a confirmed attribute earns back.
    rewards = rewards_for(case.evidence.seeking, 0, 0.1, policy.discount)
    moves, earned = [], []
    evidence: Evidence | None = case.evidence
    while evidence:
        choice = policy.consider(evidence)
        action = choose(choice)
        attribute = int(policy.slots[action]) if action < len(policy.slots) else None
        reward, evidence = take_turn(case.user, choice, attribute, rewards)
        moves.append((choice.state(), choice.allowed, np.array(action)))
        earned.append(reward)
    returns = list(accumulate(earned[::-1], lambda later, now: now + rewards.discount * later))
    return [(*move, np.array(value)) for move, value in zip(moves, returns[::-1], strict=True)]


def _log_chances(
    network: Tensors, states: torch.Tensor, allowed: torch.Tensor, actions: torch.Tensor
) -> torch.Tensor:
    logits: torch.Tensor = feed_forward(network, "policy", states)
    return logits.masked_fill(~allowed, -1e9).log_softmax(1).gather(1, actions[:, None])[:, 0]
