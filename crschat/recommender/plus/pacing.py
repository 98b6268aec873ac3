"""When to recommend.

A pace aims at a number of questions. The Q-network moves each person up to a few questions either
way, by how much one more would help them. Training finds the aim that gives each pace its length.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.progress import Progress
from crschat.recommender.plus.model import PlusModel
from crschat.recommender.policy import (
    PACES,
    Answer,
    Evidence,
    Move,
    Pace,
    Policy,
    Rejection,
    Weights,
    must_ask,
)
from crschat.recommender.qlearning import Rewards, advantages, learn_q
from crschat.recommender.simulation import Case, SimulatedUser, Situation, length, practise, rollout

MEAN_TURNS: dict[Pace, float] = {"quick": 2.85, "balanced": 5.8, "thorough": 8}
"""How long known users' conversations last, up to the first list that holds a target."""
MEAN_QUESTIONS: dict[Pace, float] = {"quick": 2.5, "balanced": 5, "thorough": 8}
"""How many questions strangers are asked before their first list."""
REACH = 3
"""The most questions that the Q-network can add or spare."""
CLEAR_ADVANTAGE = 0.03
"""In NDCG. An advantage of this size uses three quarters of that reach."""
PER_REJECTION = 0.5
"""Each rejected list raises the aim by so many questions."""
AIMS = np.arange(-REACH - 1.0, 11)

TURN_COSTS = np.geomspace(0.01, 0.16, 6)
"""In NDCG, with one head of the network for each."""
SEVERAL = Rewards(-TURN_COSTS, scales=1 / (1 + 10 * TURN_COSTS))
SEEKING_ONE = Rewards(np.array([-0.25, -0.2, -0.05]), out_of_turns=-1)
"""Someone after one item cares less about its rank than about finding it at all, and soon."""
EMBEDDING_DAMPING = 0.02
ROUNDS = 2

EPISODE_SHARE = 0.2
ONE_ITEM_SHARE = 0.1
SURVEY_SHARE = 0.025
"""Of the practice cases: to learn from, to learn to find one item, and to try every aim on."""
FEWEST_CASES = 16
LARGEST_BATCH = 400
PRECISION = 0.07
"""A pace is played until the standard error of its mean length is this small."""

Length = Callable[[Situation, Callable[[Situation], Move]], int]


@dataclass(frozen=True)
class PaceSetting:
    """Of one pace."""

    dial: float
    """The cost of a turn, as a place among the network's heads."""
    aim: float | None = None
    """Without one, the network alone decides."""

    def asks(self, by_head: np.ndarray, evidence: Evidence) -> bool:
        """`by_head` holds the advantages of asking."""
        advantage = np.interp(self.dial, np.arange(len(by_head)), by_head)
        if self.aim is None:
            return bool(advantage > 0)
        used = sum(-PER_REJECTION if isinstance(turn, Rejection) else 1 for turn in evidence.turns)
        return bool(used < self.aim + REACH * np.tanh(advantage / CLEAR_ADVANTAGE))


def prefers_asking(model: PlusModel, state: np.ndarray, evidence: Evidence, pace: Pace) -> bool:
    if evidence.seeking == "one":
        return PaceSetting(PACES.index(pace)).asks(advantages(model.q_for_one, state), evidence)
    cell = (int(not evidence.history), PACES.index(pace))
    setting = PaceSetting(model.dials[cell], None if model.aims is None else model.aims[cell])
    return setting.asks(advantages(model.q, state), evidence)


def fit_pacing(
    model: PlusModel,
    policy: Policy,
    known: list[Case],
    strangers: list[Case],
    rng: np.random.Generator,
    progress: Progress,
) -> PlusModel:
    """Add the Q-network, each pace's settings, and the network for people who seek one item."""

    def some(cases: list[Case], share: float) -> list[Case]:
        count = max(round(share * len(known)), FEWEST_CASES)
        return [cases[index].opened() for index in rng.permutation(len(cases))[:count]]

    damping = np.ones(len(Situation(policy, known[0].user, known[0].evidence).state), np.float32)
    damping[-policy.attribute_vectors.shape[1] :] = EMBEDDING_DAMPING
    mixed = some(known, 0.75 * EPISODE_SHARE) + some(strangers, 0.25 * EPISODE_SHARE)
    q = learn_q(policy, mixed, SEVERAL, rng, progress, damping, rounds=ROUNDS)
    searches = [_seeking_one(policy.catalog, case, rng) for case in known + strangers]
    searches = some(searches, ONE_ITEM_SHARE)
    stage = "Learning to find one item"
    q_for_one = learn_q(policy, searches, SEEKING_ONE, rng, progress, damping, stage, ROUNDS)

    survey = max(round(SURVEY_SHARE * len(known)), FEWEST_CASES)
    groups: list[tuple[list[Case], Length, dict[Pace, float]]] = [
        (some(known, 1), _turns, MEAN_TURNS),
        (some(strangers, 3 * SURVEY_SHARE), _first_questions, MEAN_QUESTIONS),
    ]
    found = np.array([_settings(policy, q, survey, *group, progress) for group in groups], "f")
    return replace(model, q=q, q_for_one=q_for_one, dials=found[:, 0], aims=found[:, 1])


def _seeking_one(catalog: Catalog, case: Case, rng: np.random.Generator) -> Case:
    """The same person after one item: one of their targets, or as often any item at all."""
    unknown = np.delete(np.arange(len(catalog.ids)), case.evidence.ruled_out)
    target = rng.choice(sorted(case.user.targets) if rng.random() < 0.5 else unknown, 1)
    user = SimulatedUser(catalog, target, case.user.seed)
    return Case(user, replace(case.evidence, seeking="one"))


def _settings(
    policy: Policy,
    q: Weights,
    survey: int,
    cases: list[Case],
    measure: Length,
    goals: dict[Pace, float],
    progress: Progress,
) -> tuple[list[float], list[float]]:
    """Each pace's dial, and the aim at which its conversations have their goal as mean length.

    A few cases are played at every aim, which gives the shape of the curve. The others are played
    only where it meets the goal, and so tell how far up or down it must be moved.
    """
    stage, surveyed = "Setting the paces", cases[:survey]
    # The cost of a turn is that at which the typical person is undecided, at the pace's length.
    depths = [max(round(goals[pace]) - 2, 0) for pace in PACES]
    states = np.array(practise(policy, surveyed, partial(_states_at, depths), stage, progress))
    undecided = abs(np.median(advantages(q, states), 0)).argmin(1)
    dials = dict(zip(PACES, undecided.tolist(), strict=True))

    def lengths(some: list[Case], aims: list[tuple[Pace, float]]) -> np.ndarray:
        settings = [(pace, PaceSetting(dials[pace], aim)) for pace, aim in aims]
        play = partial(_lengths, q, measure, settings)
        return np.array(practise(policy, some, play, stage, progress))

    means = lengths(surveyed, [(pace, aim) for pace in PACES for aim in AIMS]).mean(0)
    curves = dict(zip(PACES, np.sort(means.reshape(len(PACES), -1)) + 1e-3 * AIMS, strict=True))
    misses = {pace: [0.0] * len(surveyed) for pace in PACES}

    def height(pace: Pace) -> float:
        return float(np.clip(goals[pace] - np.mean(misses[pace]), *curves[pace][[0, -1]]))

    def aim(pace: Pace) -> float:
        return float(np.interp(height(pace), curves[pace], AIMS))

    unsure, first = list(PACES), len(surveyed)
    while unsure and (batch := cases[first : first + min(3 * first, LARGEST_BATCH)]):
        played = lengths(batch, [(pace, aim(pace)) for pace in unsure])
        for pace, column in zip(unsure, played.T, strict=True):
            misses[pace] += (column - height(pace)).tolist()
        first += len(batch)
        unsure = [p for p in unsure if np.std(misses[p][survey:]) > PRECISION * first**0.5]
    return [dials[pace] for pace in PACES], [aim(pace) for pace in PACES]


def _states_at(depths: list[int], start: Situation) -> list[np.ndarray]:
    return [rollout(start, questions)[-1].before.state for questions in depths]


def _lengths(
    q: Weights, measure: Length, settings: list[tuple[Pace, PaceSetting]], start: Situation
) -> list[int]:
    by_head = cache(lambda now: advantages(q, now.state))

    def choose(pace: Pace, setting: PaceSetting, now: Situation) -> Move:
        forced = must_ask(now.evidence, pace)
        return now.move(asks=setting.asks(by_head(now), now.evidence) if forced is None else forced)

    return [measure(start, partial(choose, *setting)) for setting in settings]


def _turns(start: Situation, choose: Callable[[Situation], Move]) -> int:
    return length(rollout(start, choose))


def _first_questions(start: Situation, choose: Callable[[Situation], Move]) -> int:
    turns = rollout(start, choose, until_a_list=True)
    return sum(isinstance(turn.step, Answer) for turn in turns)
