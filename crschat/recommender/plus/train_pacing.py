"""Teaching the Q-network when to recommend, and finding the cost per turn of each pace."""

from dataclasses import replace
from functools import cache

import numpy as np

from crschat.progress import Progress, track
from crschat.recommender.networks import feed_forward
from crschat.recommender.plus.policy import UpsRecPlus, advantage_of_asking
from crschat.recommender.policy import PACES, Pace, Weights
from crschat.recommender.qlearning import Outcome, Rewards, Situation, learn_q, play_out
from crschat.recommender.simulation import Case, SimulatedUser

TURN_COSTS = np.geomspace(0.004, 0.5, 14)
"""In NDCG; one head of the network for each."""
MEAN_TURNS: dict[Pace, float] = {"quick": 2.8, "balanced": 5.6, "thorough": 8}
"""How long a practice conversation should last. A pace takes the cost that brings this about."""
COST_SEEKING_ONE: dict[Pace, float] = {"quick": 0.5, "balanced": 0.3, "thorough": 0.05}
"""Someone after one item cares more about finding it soon than about its rank."""
SEEKING_ONE_EVERY = 5
EPISODES = 3600
CALIBRATION_EPISODES = 600
EMBEDDING_DAMPING = 0.05


def train_pacing(
    cases: list[tuple[UpsRecPlus, Case]], rng: np.random.Generator, progress: Progress
) -> Weights:
    chosen = [cases[index] for index in rng.permutation(len(cases))[:EPISODES]]
    for index in range(0, len(chosen), SEEKING_ONE_EVERY):
        chosen[index] = (chosen[index][0], _seeking_one(chosen[index][1], rng))

    @cache
    def open_episode(index: int) -> Situation:
        policy, case = chosen[index]
        return Situation(policy, case.user, case.user.open(case.evidence))

    damping = np.ones(len(open_episode(0).state), np.float32)
    damping[-chosen[0][0].attribute_vectors.shape[1] :] = EMBEDDING_DAMPING
    rewards = Rewards(np.tile(-TURN_COSTS, (len(Outcome), 1)), 0, 1, 1 / (1 + 10 * TURN_COSTS))
    weights = learn_q(open_episode, len(chosen), rewards, rng, progress, damping)
    starts = [open_episode(index) for index in range(len(chosen)) if index % SEEKING_ONE_EVERY]
    dials = []
    for known in (True, False):
        sample = [s for s in starts if bool(s.evidence.history) == known][:CALIBRATION_EPISODES]
        dials.append([_dial(weights, sample, MEAN_TURNS[pace]) for pace in PACES])
    places = np.arange(len(TURN_COSTS))
    dials.append([float(np.interp(COST_SEEKING_ONE[pace], TURN_COSTS, places)) for pace in PACES])
    return weights | {"q.dials": np.array(dials, np.float32)}


def _seeking_one(case: Case, rng: np.random.Generator) -> Case:
    target = rng.choice(sorted(case.user.targets), 1)
    user = SimulatedUser(case.user.catalog, target, case.user.seed)
    return Case(user, replace(case.evidence, seeking="one"))


def _dial(weights: Weights, starts: list[Situation], mean_turns: float) -> float:
    """The place among the costs where conversations last `mean_turns`, by bisection."""
    low, high = 0.0, len(TURN_COSTS) - 1.0

    def asks(situation: Situation) -> bool:
        values = feed_forward(weights, "q", situation.state)
        return advantage_of_asking(values, (low + high) / 2) > 0

    for _ in range(7):
        if np.mean([len(play_out(start, asks)) for start in starts]) > mean_turns:
            low = (low + high) / 2
        else:
            high = (low + high) / 2
    return high
