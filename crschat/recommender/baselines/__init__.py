"""What the published policies that UpsRec is compared with have in common.

Answers filter the items, and embeddings rank them. Items that fail an answer are put last instead
of being dropped, so that a list is always full. Each baseline is one subclass of `Baseline`, which
says what a question is worth and when to ask one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from hashlib import sha256
from typing import cast

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, expit

from crschat.catalog.catalog import Dataset
from crschat.progress import Progress
from crschat.recommender.embeddings import (
    EmbeddingPolicy,
    Embeddings,
    Vectors,
    draw_from_rows,
    fit_embeddings,
    sample_attributes,
)
from crschat.recommender.networks import (
    Array,
    feed_forward,
    network_in,
    ranking_loss,
    squares,
    stored_as,
    tensor,
)
from crschat.recommender.policy import (
    Candidate,
    Evidence,
    Move,
    Outlook,
    Pace,
    Seeking,
    Weights,
    best,
)
from crschat.recommender.qlearning import Rewards
from crschat.recommender.simulation import (
    Case,
    Situation,
    hold_out,
    practice_cases,
    rollout,
    with_enough_users,
)

MOST_OFFERED = 10
PRACTICE_SHARE = 0.15
MOST_SAID = 3
_SIZE_BINS = np.array([10, 50, 100, 200, 300, 500, 1000, 3000])
_MACHINES: dict[object, Embeddings] = {}


class Baseline(EmbeddingPolicy, ABC):
    """Lower-case class attributes are settings, which `benchmarks/tune_baselines.py` varies."""

    noes_filter: bool = True
    """Whether a no rules out the attribute's items. The published code only filters by a yes."""
    penalty: float = 0.005
    """On the embeddings' squares."""

    def consider(self, evidence: Evidence) -> "Filtered":
        return Filtered(self, evidence)

    def wish(self, evidence: Evidence) -> np.ndarray:
        """The user's vector plus those of the attributes that they confirmed."""
        said = self.attribute_vectors[evidence.replied("yes")]
        return np.asarray(self.first_embedding(evidence) + said.sum(0))

    def affinity(self, evidence: Evidence, wish: np.ndarray) -> np.ndarray:
        """Each item's score in the factorization machine that EAR introduced."""
        return np.asarray(self.items @ wish)

    @abstractmethod
    def worth(self, now: "Filtered") -> np.ndarray:
        """Of asking about each attribute; minus infinity where it is not to be asked."""

    @abstractmethod
    def asks(self, now: "Filtered") -> bool:
        """The published choice between asking and recommending, which knows no pace."""

    @classmethod
    def train(cls, data: Dataset, seed: int, progress: Progress) -> Weights:
        """Practise on likes that the embeddings have not seen, and then fit those too."""
        rng, catalog = np.random.default_rng(seed), data.catalog
        likes = with_enough_users(data.likes, catalog, rng)
        targets = hold_out(likes, PRACTICE_SHARE, rng)
        seen = likes - targets
        embeddings = cls.embed(seen, catalog.has, None, seed, progress)
        practising = cls(catalog, embeddings.weights)
        weights: Weights = {}
        if isinstance(practising, Learner):
            episodes = min(practising.episodes, 20 + len(catalog.ids))  # small catalogues need few
            for seeking in practising.seekings:
                cases = practice_cases(catalog, seen, targets, episodes, rng, seeking)
                network = practising.learn(cases, rng, progress)
                weights |= stored_as(seeking + practising.NETWORK_SUFFIX, network)
        return weights | cls.embed(likes, catalog.has, embeddings, seed, progress).weights

    @classmethod
    def embed(
        cls,
        likes: csr_array,
        has: csr_array,
        start: Embeddings | None,
        seed: int,
        progress: Progress,
    ) -> Embeddings:
        """EAR's machine. Five baselines start from the same one, so it is fitted once."""
        cells = [likes.indptr, likes.indices, has.indptr, has.indices]
        cells += start.weights.values() if start else ()
        key = (cls.penalty, seed, has.shape, *(sha256(part.tobytes()).digest() for part in cells))
        if key not in _MACHINES:
            loss = partial(_ear_loss, has, has.T.tocsr(), cls.penalty)
            _MACHINES[key] = fit_embeddings(loss, likes, has, start, seed, progress)
            if len(_MACHINES) > 2:  # the one for practice, and the final one
                del _MACHINES[next(iter(_MACHINES))]
        return _MACHINES[key]


class Learner(Baseline):
    """A baseline with a network, which it learns in practice conversations."""

    episodes: int
    """For each way of seeking."""
    seekings: tuple[Seeking, ...] = ("several", "one")
    NETWORK_SUFFIX = ""
    """What a stored network's name ends in."""

    @abstractmethod
    def state(self, now: "Filtered") -> Array:
        """What the network sees."""

    def values(self, now: "Filtered", network: Weights) -> np.ndarray:
        """What it makes of each action."""
        return np.asarray(feed_forward(network, now.state))

    @abstractmethod
    def learn(self, cases: list[Case], rng: np.random.Generator, progress: Progress) -> Weights:
        """A network's weights, from cases that all seek alike."""

    @cached_property
    def networks(self) -> dict[Seeking, Weights]:
        """One was rewarded by NDCG, as in the UpsRec paper, and one by success, as published."""
        return {way: network_in(self.weights, way + self.NETWORK_SUFFIX) for way in self.seekings}


class Filtered(Outlook):
    """Every baseline's outlook. The `candidates` are the items that fail the fewest answers."""

    def __init__(self, policy: Baseline, evidence: Evidence) -> None:
        self.policy, self.catalog, self.evidence = policy, policy.catalog, evidence
        self.embedding = policy.wish(evidence)
        self.affinity = policy.affinity(evidence, self.embedding)
        misses = np.full(len(self.affinity), len(evidence.replied("yes")), np.float32)
        for attribute in evidence.replied("yes"):
            misses[self.catalog.items_with(attribute)] -= 1
        for attribute in evidence.replied("no") if policy.noes_filter else ():
            misses[self.catalog.items_with(attribute)] += 1
        misses[evidence.ruled_out] = np.inf
        self.scores = self.affinity - misses * (np.ptp(self.affinity) + 1)
        self.candidates = np.flatnonzero((misses == misses.min()) & np.isfinite(misses))

    def questions(self) -> list[Candidate]:
        return self._questions

    def prefers_asking(self, pace: Pace) -> bool:
        return bool(self._questions) and self.policy.asks(self)

    @cached_property
    def state(self) -> Array:
        return cast(Learner, self.policy).state(self)

    @cached_property
    def values(self) -> np.ndarray:
        """Of each action, by the trained network."""
        policy = cast(Learner, self.policy)
        return policy.values(self, policy.networks[self.evidence.seeking])

    @cached_property
    def appeal(self) -> np.ndarray:
        """Of each candidate, from 0 to 1."""
        return np.asarray(expit(self.affinity[self.candidates]))

    @cached_property
    def entropies(self) -> np.ndarray:
        """How evenly each attribute splits the candidates, in bits; minus infinity for one that
        is already answered, that may not be asked, or that no candidate has."""
        return self._entropies(1)

    @cached_property
    def weighted_entropies(self) -> np.ndarray:
        """The same, with each candidate weighed by its appeal."""
        return self._entropies(self.appeal)

    def size_code(self) -> np.ndarray:
        """The number of candidates in bins, as EAR and SCPR give it to their networks."""
        return (len(self.candidates) <= _SIZE_BINS).astype(np.float32)

    def _entropies(self, weights: np.ndarray | float) -> np.ndarray:
        mass = np.zeros(len(self.affinity), np.float32)
        mass[self.candidates] = weights
        share = (self.catalog.holders @ mass / max(mass.sum(), 1e-30)).clip(0, 1)
        adjacent = self.catalog.askable & (share > 0)
        adjacent[[answer.attribute for answer in self.evidence.answers]] = False
        entropies = np.full(len(share), -np.inf, np.float32)
        entropies[adjacent] = (entr(share[adjacent]) + entr(1 - share[adjacent])) / np.log(2)
        return entropies

    @cached_property
    def _questions(self) -> list[Candidate]:
        worth = self.policy.worth(self)
        return [Candidate(int(a), float(worth[a])) for a in best(worth, MOST_OFFERED)]


def episode(
    start: Situation,
    options: Callable[[Filtered], np.ndarray],
    choose: Callable[[Filtered], int],
    rewards: Rewards,
) -> list[tuple[Filtered, int, np.float32]]:
    """Each turn's outlook, action and reward, where an action is a place among the attributes
    that are `options`. Any place beyond those shows a list."""
    chosen = []

    def move(now: Situation) -> Move:
        outlook = cast(Filtered, now.outlook)
        chosen.append((outlook, action := choose(outlook)))
        asked = options(outlook)[action : action + 1].tolist()
        return Move(attributes=tuple(asked)) if asked else now.move(asks=False)

    earned = [rewards.of(turn)[0] for turn in rollout(start, move)]
    return [(*choice, reward) for choice, reward in zip(chosen, earned, strict=True)]


def rewards_for(seeking: Seeking, yes: float, turn_cost: float, discount: float) -> Rewards:
    """Success earns 1 as published or, with several targets, the list's NDCG as in UpsRec.

    A no and a rejected list each cost `turn_cost`, and running out of turns three times that.
    """
    success, cost = float(seeking == "one"), -turn_cost
    return Rewards(np.zeros(1), yes, cost, cost, success, 1 - success, 3 * cost, discount)


def _ear_loss(
    has: csr_array,
    holders: csr_array,
    penalty: float,
    vectors: Vectors,
    users: np.ndarray,
    liked: np.ndarray,
    rng: np.random.Generator,
) -> Array:
    """EAR's estimation stage: a liked item outranks any item and a remaining candidate, and its
    next attribute outranks any attribute, given some of its attributes."""
    said, used = sample_attributes(has, liked, MOST_SAID + 1, rng)
    user, good = vectors("users", users), vectors("items", liked)
    unsaid, *known = (
        vectors("attributes", column) * tensor(mask)[:, None]
        for column, mask in zip(said.T, used.T, strict=True)
    )
    wish, others = sum(known, user), rng.integers(has.shape[0], size=(2, len(liked)))
    alike = used[:, 1] > 0
    others[1, alike] = draw_from_rows(holders, said[alike, 1], rng)
    other, candidate = (vectors("items", items) for items in others)
    unwanted = vectors("attributes", rng.integers(has.shape[1] + 1, size=len(liked)))
    misfit = ranking_loss(wish, good, other) + ranking_loss(wish, good, candidate)
    misfit = misfit + ranking_loss(wish, unsaid, unwanted) * tensor(used[:, 0])
    return misfit.sum() + penalty * squares(user, good, other, candidate, unsaid, unwanted, *known)
