"""Teaching the Q-network when to recommend, and finding the cost per turn of each pace."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from crschat.progress import Progress, track
from crschat.recommender.networks import feed_forward
from crschat.recommender.plus.policy import UpsRecPlus, advantage_of_asking
from crschat.recommender.policy import MAX_TURNS, PACES, Pace, Weights
from crschat.recommender.qlearning import (
    ASK,
    STAGE,
    Asks,
    Outcome,
    Rewards,
    Situation,
    learn_q,
    play_out,
)
from crschat.recommender.simulation import Case, SimulatedUser

TURN_COSTS = np.geomspace(0.008, 0.2, 12)
"""In NDCG; one head of the network for each."""
MEAN_TURNS: dict[Pace, float] = {"quick": 2.85, "balanced": 5.6, "thorough": 8}
"""A pace takes the cost at which known users' practice conversations last this long..."""
MEAN_QUESTIONS: dict[Pace, float] = {"quick": 2.5, "balanced": 5, "thorough": 8}
"""...and the cost at which strangers are asked this many questions before their first list."""
SEEKING_ONE = Rewards(np.tile([-0.25, -0.2, -0.05], (len(Outcome), 1)), out_of_turns=-1, discount=1)
"""Someone after one item cares less about its rank than about finding it at all, and soon."""
EPISODES = 2300
EPISODES_SEEKING_ONE = 800
KNOWN_SAMPLE: dict[Pace, int] = {"quick": 1600, "balanced": 900, "thorough": 100}
STRANGER_SAMPLE = 120
EMBEDDING_DAMPING = 0.02

Practice = list[tuple[UpsRecPlus, Case]]


def train_pacing(cases: Practice, rng: np.random.Generator, progress: Progress) -> Weights:
    rewards = Rewards(np.tile(-TURN_COSTS, (len(Outcome), 1)), 0, 1, 1 / (1 + 10 * TURN_COSTS))
    weights, starts = _learn(cases[:EPISODES], rewards, rng, progress)
    known = [start for start in starts if start.evidence.history]
    strangers = [start for start in starts if not start.evidence.history][:STRANGER_SAMPLE]
    paces = track(PACES, "Setting the paces", progress)
    dials = [
        [_dial(weights, known[: KNOWN_SAMPLE[pace]], _turns, MEAN_TURNS[pace]) for pace in paces],
        [_dial(weights, strangers, _first_questions, MEAN_QUESTIONS[pace]) for pace in PACES],
    ]
    searches = [
        (policy, _seeking_one(policy, case, rng))
        for policy, case in cases[-min(len(cases) // 2, EPISODES_SEEKING_ONE) :]
    ]
    for_one, _ = _learn(searches, SEEKING_ONE, rng, progress, "Learning to find one item")
    weights |= {f"one.{name}": values for name, values in for_one.items()}
    return weights | {"q.dials": np.array(dials, np.float32)}


def _learn(
    cases: Practice,
    rewards: Rewards,
    rng: np.random.Generator,
    progress: Progress,
    stage: str = STAGE,
) -> tuple[Weights, list[Situation]]:
    @cache
    def open_episode(index: int) -> Situation:
        policy, case = cases[index]
        return Situation(policy, case.user, case.opened().evidence)

    damping = np.ones(len(open_episode(0).state), np.float32)
    damping[-cases[0][0].attribute_vectors.shape[1] :] = EMBEDDING_DAMPING
    weights = learn_q(open_episode, len(cases), rewards, rng, progress, damping, stage)
    return weights, [open_episode(index) for index in range(len(cases))]


def _seeking_one(policy: UpsRecPlus, case: Case, rng: np.random.Generator) -> Case:
    """The same person after one item: one of their targets, or as often any item at all."""
    unknown = np.delete(np.arange(len(policy.catalog.ids)), case.evidence.ruled_out)
    target = rng.choice(sorted(case.user.targets) if rng.random() < 0.5 else unknown, 1)
    user = SimulatedUser(policy.catalog, target, case.user.seed)
    return Case(user, replace(case.evidence, seeking="one"))


def _turns(start: Situation, asks: Asks) -> int:
    moves = play_out(start, asks)
    last, action = moves[-1]
    return len(moves) if last.outcome(action) == Outcome.ACCEPTED else MAX_TURNS


def _first_questions(start: Situation, asks: Asks) -> int:
    count, situation = 0, start
    while situation.answer and asks(situation) and (following := situation.after(ASK)):
        count, situation = count + 1, following
    return count


def _dial(
    weights: Weights, starts: list[Situation], length: Callable[[Situation, Asks], int], goal: float
) -> float:
    """The place among the costs at which conversations have that mean length."""

    def too_long(dial: float) -> bool:
        def asks(situation: Situation) -> bool:
            return advantage_of_asking(feed_forward(weights, "q", situation.state), dial) > 0

        return sum(length(start, asks) for start in starts) > goal * len(starts)

    # From dear turns to cheap ones, in shrinking steps: long conversations are slow to simulate.
    dial = len(TURN_COSTS) - 1.0
    for step in (1, 1 / 4, 1 / 16, 1 / 32):
        while dial >= step and not too_long(dial - step):
            dial -= step
    return dial
