"""Simulated users, for training policies and for measuring them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array, vstack

from crschat.catalog.catalog import Catalog, row
from crschat.cluster import Cores, cores
from crschat.progress import Progress, track
from crschat.recommender.policy import (
    DISCOUNTS,
    MAX_TURNS,
    Answer,
    Evidence,
    Move,
    Outlook,
    Pace,
    Policy,
    Rejection,
    Reply,
    Seeking,
    Step,
    Weights,
    best,
    commonest,
    next_move,
)

T = TypeVar("T")
R = TypeVar("R")

CASES_PER_TASK = 240
FEWEST_ITEMS_TO_SPREAD = 500
"""A smaller catalogue's practice is over before other processes have started."""
FEWEST_USERS = 20
MOST_MADE_UP = 12_000
WANTED_SHARE = 0.2
"""A seeker says yes to an attribute that this share of their items have."""
COMMONLY_KNOWN = 15


class SimulatedUser:
    """Wants some items, and says yes to an attribute that any of them has."""

    def __init__(self, catalog: Catalog, targets: np.ndarray, seed: int, noise: float = 0) -> None:
        self.targets, self.seed, self.noise = set(targets.tolist()), seed, noise
        self._attributes = [catalog.attributes_of(item).tolist() for item in sorted(self.targets)]
        self.wanted = {attribute for own in self._attributes for attribute in own}

    def open(self, evidence: Evidence) -> Evidence:
        """Volunteer one attribute of one target, unless no target has any."""
        if not (options := [own for own in self._attributes if own]):
            return evidence
        rng = np.random.default_rng(self.seed)
        attribute = rng.choice(options[rng.integers(len(options))])
        return evidence.after(Answer(int(attribute), "yes", volunteered=True))

    def answer(self, attribute: int) -> Answer:
        # Seeded by attribute, so that policies being compared meet the same mistakes.
        errs = (
            self.noise > 0 and np.random.default_rng([self.seed, attribute]).random() < self.noise
        )
        return Answer(attribute, "yes" if (attribute in self.wanted) != errs else "no")

    def hits(self, items: Iterable[int]) -> list[int]:
        """The places in a list, from 0, that hold a target."""
        return [place for place, item in enumerate(items) if item in self.targets]

    def ndcg(self, items: Iterable[int]) -> float:
        return float(DISCOUNTS[self.hits(items)].sum() / DISCOUNTS[: len(self.targets)].sum())


class Seeker:
    """Has a purpose, or none, and wants some items for it."""

    def __init__(
        self, catalog: Catalog, purpose: str | None, targets: Sequence[int], expert: bool = True
    ) -> None:
        """Anyone but an `expert` skips the attributes that few items have."""
        self.catalog, self.purpose = catalog, purpose
        self._wanted = catalog.has[list(targets)].sum(0) >= max(WANTED_SHARE * len(targets), 1)
        known = len(catalog.attributes) if expert else COMMONLY_KNOWN
        self._known = set(commonest(catalog, known).tolist())

    def reply(self, attribute: str, purposes: Sequence[str] = ()) -> Reply:
        """To a question's `attribute` and `purposes`."""
        if purposes:
            return "yes" if self.purpose in purposes else "no"
        position = self.catalog.attribute_index[attribute]
        if position not in self._known:
            return "skip"
        return "yes" if self._wanted[position] else "no"


@dataclass(frozen=True)
class Case:
    """A simulated user, and what is known of them before the first turn."""

    user: SimulatedUser
    evidence: Evidence
    person: int = 0
    """Their row in the data, which a stranger's evidence does not tell."""

    def opened(self) -> "Case":
        return replace(self, evidence=self.user.open(self.evidence))


class Situation:
    """A point in a simulated conversation. What follows it is worked out once, when needed."""

    def __init__(self, policy: Policy, user: SimulatedUser, evidence: Evidence) -> None:
        self.policy, self.user, self.evidence = policy, user, evidence
        self._moves: dict[Pace | bool, Move] = {}
        self._following: dict[Step, Situation] = {}

    @cached_property
    def outlook(self) -> Outlook:
        return self.policy.consider(self.evidence)

    @property
    def state(self) -> np.ndarray:
        """What the Q-network sees, of a policy that has one."""
        return np.asarray(self.outlook.state)  # type: ignore[attr-defined]

    def move(self, pace: Pace = "balanced", asks: bool | None = None) -> Move:
        if (key := pace if asks is None else asks) not in self._moves:
            catalog = self.policy.catalog
            self._moves[key] = next_move(catalog, self.evidence, self.outlook, pace, asks)
        return self._moves[key]

    def play(self, move: Move) -> "SimulatedTurn":
        if move.attributes:
            return SimulatedTurn(self, self.user.answer(move.attributes[0]))
        return SimulatedTurn(self, Rejection(move.items), self.user.ndcg(move.items))

    def after(self, step: Step) -> "Situation":
        if step not in self._following:
            self._following[step] = Situation(self.policy, self.user, self.evidence.after(step))
        return self._following[step]


@dataclass(frozen=True)
class SimulatedTurn:
    before: Situation
    step: Answer | Rejection
    """The answer, or the list that was shown. That was accepted after all if it has an `ndcg`."""
    ndcg: float = 0

    @property
    def after(self) -> Situation:
        return self.before.after(self.step)

    @property
    def is_last(self) -> bool:
        return self.ndcg > 0 or len(self.before.evidence.turns) >= MAX_TURNS - 2


Rule = Pace | int
"""When lists are shown: as the policy likes at that pace, or after that many questions."""


def rollout(
    start: Situation, rule: Rule | Callable[[Situation], Move], until_a_list: bool = False
) -> list[SimulatedTurn]:
    """Converse until a list holds a target or the turns run out; under a budget, until a list."""

    def choose(now: Situation) -> Move:
        if isinstance(rule, int):
            return now.move(asks=len(turns) < rule)
        return now.move(rule) if isinstance(rule, str) else rule(now)

    def is_over(turn: SimulatedTurn) -> bool:
        listed = isinstance(turn.step, Rejection)
        return listed if isinstance(rule, int) else turn.is_last or (listed and until_a_list)

    turns: list[SimulatedTurn] = []
    while not (turns and is_over(turns[-1])):
        now = turns[-1].after if turns else start
        turns.append(now.play(choose(now)))
    return turns


def length(turns: list[SimulatedTurn]) -> int:
    """The turn of the first list that held a target, from 1. A failure counts MAX_TURNS."""
    return len(turns) if turns[-1].ndcg else MAX_TURNS


def practise(
    policy: Policy,
    cases: Sequence[Case],
    play: Callable[[Situation], R],
    stage: str,
    progress: Progress,
) -> list[R]:
    """What `play` makes of the start of each case, on all cores. It may share no state."""
    # Equal tasks for all cores, so that none waits for another at the end.
    count = cores() * math.ceil(len(cases) / CASES_PER_TASK / cores())
    tasks = [cases[len(cases) * n // count : len(cases) * (n + 1) // count] for n in range(count)]
    work = partial(_practise, type(policy), policy.catalog, policy.weights, play)
    return [one for some in spread(policy.catalog, work, tasks, stage, progress) for one in some]


def spread(
    catalog: Catalog, work: Callable[[T], R], tasks: Sequence[T], stage: str, progress: Progress
) -> list[R]:
    """`work(task)` for each task, on all cores if the catalogue is large enough to gain by it."""
    done = (Cores().map if len(catalog.ids) >= FEWEST_ITEMS_TO_SPREAD else map)(work, tasks)
    return [next(done) for _ in track(tasks, stage, progress)] + list(done)


def _practise(
    kind: Callable[[Catalog, Weights], Policy],
    catalog: Catalog,
    weights: Weights,
    play: Callable[[Situation], R],
    cases: Sequence[Case],
) -> list[R]:
    policy = kind(catalog, weights)
    return [play(Situation(policy, case.user, case.evidence)) for case in cases]


def practice_cases(
    catalog: Catalog,
    seen: csr_array,
    targets: csr_array,
    count: int,
    rng: np.random.Generator,
    seeking: Seeking = "several",
) -> list[Case]:
    """Known users, as often as it takes, who have opened with a wish."""
    users = np.resize(rng.permutation(np.flatnonzero(np.diff(targets.indptr))), count)
    cases = []
    for user in users.tolist():
        wanted = row(targets, user) if seeking == "several" else rng.choice(row(targets, user), 1)
        known = Evidence(tuple(row(seen, user).tolist()), user, seeking=seeking)
        simulated = SimulatedUser(catalog, wanted, int(rng.integers(2**31)))
        cases.append(Case(simulated, known, user).opened())
    return cases


def hold_out(
    likes: csr_array, share: float, rng: np.random.Generator, users: np.ndarray | None = None
) -> csr_array:
    """A random share, and at least one, of the items of each user who has two or more."""
    counts = np.diff(likes.indptr)
    taken = np.maximum(1, np.floor(counts * share + 0.5)) * (counts >= 2)
    if users is not None:
        taken *= np.isin(np.arange(len(counts)), users)
    rows = np.repeat(np.arange(len(counts)), counts)
    shuffled = np.lexsort((rng.random(likes.nnz), rows))
    chosen = shuffled[np.arange(likes.nnz) - likes.indptr[rows] < taken[rows]]
    return csr_array((likes.data[chosen], (rows[chosen], likes.indices[chosen])), likes.shape)


def with_enough_users(likes: csr_array, catalog: Catalog, rng: np.random.Generator) -> csr_array:
    """Where hardly anyone has liked two items, add made-up people who each like similar items."""
    if (np.diff(likes.indptr) >= 2).sum() >= FEWEST_USERS:
        return likes
    items = len(catalog.ids)
    tastes = []
    for item in np.resize(rng.permutation(items), np.clip(items, 200, MOST_MADE_UP)):
        attributes = catalog.attributes_of(item)
        shared = catalog.rarity[attributes] @ catalog.holders[attributes] + rng.random(items)
        shared[item] = np.inf
        tastes.append(np.sort(best(shared, int(np.clip(items // 4, 2, 10)))))
    columns = np.stack(tastes)
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    made_up = csr_array((np.ones(columns.size), columns.ravel(), starts), (len(columns), items))
    return vstack([likes, made_up], "csr", np.float32)
