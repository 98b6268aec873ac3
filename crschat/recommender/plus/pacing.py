"""When to recommend: teaching the Q-network, and finding the cost per turn of each pace."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from crschat.progress import Progress
from crschat.recommender.manners import Move, must_ask
from crschat.recommender.networks import feed_forward
from crschat.recommender.policy import PACES, Answer, Pace, Policy, Weights
from crschat.recommender.qlearning import Outcome, Rewards, learn_q
from crschat.recommender.simulation import (
    CASES_PER_TASK,
    Case,
    SimulatedUser,
    Situation,
    length,
    practise,
    rollout,
)

TURN_COSTS = np.geomspace(0.0015, 0.08, 12)
"""Of the first turn, in NDCG; one head of the network for each. A dial is a place in this row.

Each turn costs more than the last. At a flat cost some people would be asked nothing and others a
dozen questions, and the mean would swing with the smallest change in the model."""
MEAN_TURNS: dict[Pace, float] = {"quick": 2.85, "balanced": 5.8, "thorough": 8}
"""A pace takes the cost at which known users' practice conversations last this long..."""
MEAN_QUESTIONS: dict[Pace, float] = {"quick": 2.5, "balanced": 5, "thorough": 8}
"""...and the cost at which strangers are asked this many questions before their first list."""
SEVERAL = Rewards(
    np.tile(-TURN_COSTS, (len(Outcome), 1)), 0, 1, 1 / (1 + 30 * TURN_COSTS), impatient=True
)
SEEKING_ONE = Rewards(np.tile([-0.25, -0.2, -0.05], (len(Outcome), 1)), out_of_turns=-1, discount=1)
"""Someone after one item cares less about its rank than about finding it at all, and soon."""
EPISODE_SHARE = 0.25
ONE_ITEM_SHARE = 0.125
SURVEY_SHARE = 0.04
"""Of the practice cases: to learn from, to learn to find one item, and to try every dial on."""
EMBEDDING_DAMPING = 0.02
PRECISION = 0.06
"""A pace is played until the standard error of its mean length is this small."""

Measure = Callable[[Situation, Callable[[Situation], Move]], int]


def advantage_of_asking(values: np.ndarray, dial: float) -> float:
    """`values` holds (ask, recommend) for a row of turn costs; `dial` is a place in that row."""
    ask, recommend = values.reshape(-1, 2).T
    return float(np.interp(dial, np.arange(len(ask)), ask - recommend))


def fit_pacing(
    policy: Policy,
    known: list[Case],
    strangers: list[Case],
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Weights, Weights]:
    """The Q-network with its dials, and the one for people who seek one item."""

    def some(cases: list[Case], share: float) -> list[Case]:
        count = max(round(share * len(known)), 6)
        return [cases[index] for index in rng.permutation(len(cases))[:count]]

    damping = np.ones(len(Situation(policy, known[0].user, known[0].evidence).state), np.float32)
    damping[-policy.attribute_vectors.shape[1] :] = EMBEDDING_DAMPING
    mixed = some(known, 0.7 * EPISODE_SHARE) + some(strangers, 0.3 * EPISODE_SHARE)
    network = learn_q(policy, [case.opened() for case in mixed], SEVERAL, rng, progress, damping)

    searches = [_seeking_one(case, rng) for case in some(known + strangers, ONE_ITEM_SHARE)]
    stage = "Learning to find one item"
    for_one = learn_q(policy, searches, SEEKING_ONE, rng, progress, damping, stage)

    def dials(cases: list[Case], measure: Measure, goals: dict[Pace, float]) -> np.ndarray:
        opened, survey = [case.opened() for case in cases], max(round(SURVEY_SHARE * len(known)), 6)
        return _dials(policy, network, opened, survey, measure, goals, progress)

    found = [
        dials(known, _turns, MEAN_TURNS),
        dials(some(strangers, 2 * SURVEY_SHARE), _first_questions, MEAN_QUESTIONS),
    ]
    return network | {"dials": np.array(found, np.float32)}, for_one


def _seeking_one(case: Case, rng: np.random.Generator) -> Case:
    """The same person after one item: one of their targets, or as often any item at all."""
    catalog = case.user.catalog
    unknown = np.delete(np.arange(len(catalog.ids)), case.evidence.ruled_out)
    target = rng.choice(sorted(case.user.targets) if rng.random() < 0.5 else unknown, 1)
    user = SimulatedUser(catalog, target, case.user.seed)
    return Case(user, replace(case.evidence, seeking="one")).opened()


def _dials(
    policy: Policy,
    network: Weights,
    cases: list[Case],
    survey: int,
    measure: Measure,
    goals: dict[Pace, float],
    progress: Progress,
) -> np.ndarray:
    """For each pace, the dial at which conversations have their goal as their mean length.

    A few cases are played at every dial, which gives the shape of the curve. The others are played
    only where it meets the goals, and so tell how far up or down it must be moved.
    """

    def lengths(some: list[Case], settings: list[tuple[float, Pace]]) -> np.ndarray:
        play = partial(_lengths, network, measure, settings)
        return np.array(practise(policy, some, play, "Setting the paces", progress))

    places = np.arange(len(TURN_COSTS))
    surveyed = lengths(
        cases[:survey], [(place, pace) for pace in PACES for place in places.tolist()]
    )
    means = np.sort(surveyed.mean(0).reshape(len(PACES), -1)) + 1e-3 * places
    curves = dict(zip(PACES, means, strict=True))
    misses = {pace: [0.0] * len(surveyed) for pace in PACES}

    def height(pace: Pace) -> float:
        return float(np.clip(goals[pace] - np.mean(misses[pace]), *curves[pace][[0, -1]]))

    def dial(pace: Pace) -> float:
        return float(np.interp(height(pace), curves[pace], places[::-1]))

    unsure = list(PACES)
    for first in range(survey, len(cases), step := 4 * CASES_PER_TASK):
        played = lengths(cases[first : first + step], [(dial(pace), pace) for pace in unsure])
        for pace, column in zip(unsure, played.T, strict=True):
            misses[pace] += (column - height(pace)).tolist()
        errors = {p: np.std(misses[p][survey:]) / len(misses[p]) ** 0.5 for p in unsure}
        if not (unsure := [pace for pace in unsure if errors[pace] > PRECISION]):
            break
    return np.array([dial(pace) for pace in PACES])


def _lengths(
    network: Weights, measure: Measure, settings: list[tuple[float, Pace]], start: Situation
) -> list[int]:
    values = cache(lambda now: feed_forward(network, now.state))

    def choose(dial: float, pace: Pace, now: Situation) -> Move:
        if (asks := must_ask(now.evidence, pace)) is None:
            asks = advantage_of_asking(values(now), dial) > 0
        return now.move(asks=asks)

    return [measure(start, partial(choose, *setting)) for setting in settings]


def _turns(start: Situation, choose: Callable[[Situation], Move]) -> int:
    return length(rollout(start, choose))


def _first_questions(start: Situation, choose: Callable[[Situation], Move]) -> int:
    turns = rollout(start, choose, until_a_list=True)
    return sum(isinstance(turn.step, Answer) for turn in turns)
