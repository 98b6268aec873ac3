"""What the published baselines have in common: answers filter the items, and embeddings rank them.

Items that fail an answer are put last instead of being dropped, so that a list is always full.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from crschat.catalog.catalog import Catalog, Dataset, row
from crschat.progress import Progress
from crschat.recommender.embeddings import Embeddings
from crschat.recommender.policy import (
    MAX_TURNS,
    Candidate,
    Evidence,
    Outlook,
    Pace,
    Seeking,
    Weights,
    best,
)
from crschat.recommender.simulation import Case, SimulatedUser, hold_out, with_enough_users

MOST_OFFERED = 10
PRACTICE_SHARE = 0.15
_SIZE_BINS = np.array([10, 50, 100, 200, 300, 500, 1000, 3000])


class Baseline(Embeddings, ABC):
    """Lower-case class attributes are settings, which `benchmarks/tune_baselines.py` varies."""

    noes_filter = True
    """Whether a no rules out the attribute's items. The published code only filters by a yes."""
    penalty = 0.005
    """On the embeddings' squares."""
    episodes = 0
    """Practice conversations for each way of seeking; none for a policy of fixed rules."""
    seekings: tuple[Seeking, ...] = ("several", "one")

    @abstractmethod
    def consider(self, evidence: Evidence) -> "Filtered": ...

    @classmethod
    def embed(
        cls, likes: csr_array, has: csr_array, start: Weights, seed: int, progress: Progress
    ) -> Weights:
        from crschat.baselines.pretraining import fit_ear_machine

        return fit_ear_machine(likes, has, start, cls.penalty, seed, progress)

    def learn(self, cases: list[Case], rng: np.random.Generator, progress: Progress) -> Weights:
        """A network's weights, from cases that all seek alike."""
        return {}

    @classmethod
    def train(cls, data: Dataset, seed: int, progress: Progress) -> Weights:
        """Practise on likes that the embeddings have not seen, and then fit those too."""
        rng, catalog = np.random.default_rng(seed), data.catalog
        likes = with_enough_users(data.likes, catalog, rng)
        targets = hold_out(likes, PRACTICE_SHARE, rng)
        seen = likes - targets
        weights = cls.embed(seen, catalog.has, {}, seed, progress)
        practising = cls(catalog, weights)
        episodes = min(cls.episodes, 20 + len(catalog.ids))  # a small catalogue needs few
        networks = {}
        for seeking in cls.seekings if episodes else ():
            cases = _practice_cases(catalog, seen, targets, seeking, episodes, rng)
            for name, values in practising.learn(cases, rng, progress).items():
                networks[f"{seeking}.{name}"] = values
        return networks | cls.embed(likes, catalog.has, weights, seed, progress)

    @cached_property
    def networks(self) -> dict[Seeking, Weights]:
        """One was rewarded by NDCG, as in the UpsRec paper, and one by success, as published."""

        def named(prefix: str) -> Weights:
            return {
                k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)
            }

        return {"several": named("several."), "one": named("one.")}


class Filtered(Outlook):
    """The policy gives an `embedding` and each item's `affinity`; answers do the rest."""

    def __init__(
        self,
        catalog: Catalog,
        evidence: Evidence,
        embedding: np.ndarray,
        affinity: np.ndarray,
        noes_filter: bool,
    ) -> None:
        self.catalog, self.evidence = catalog, evidence
        self.embedding, self.affinity = embedding, affinity
        misses = np.full(len(affinity), len(evidence.replied("yes")), np.float32)
        for attribute in evidence.replied("yes"):
            misses[catalog.items_with(attribute)] -= 1
        for attribute in evidence.replied("no") if noes_filter else ():
            misses[catalog.items_with(attribute)] += 1
        misses[evidence.ruled_out] = np.inf
        self.scores = affinity - misses * (np.ptp(affinity) + 1)
        self.candidates = np.flatnonzero((misses == misses.min()) & np.isfinite(misses))

    @abstractmethod
    def worth(self) -> np.ndarray:
        """Of asking about each attribute; minus infinity where it is not to be asked."""

    @abstractmethod
    def asks(self) -> bool:
        """The published choice between asking and recommending, which knows no pace."""

    def questions(self) -> list[Candidate]:
        return self._questions

    def prefers_asking(self, pace: Pace) -> bool:
        last_turn = len(self.evidence.turns) == MAX_TURNS - 2
        return not last_turn and bool(self._questions) and self.asks()

    def entropies(self, weights: np.ndarray | float = 1) -> np.ndarray:
        """How evenly each attribute splits the candidates, in bits; minus infinity for one that
        is already answered, that may not be asked, or that no candidate has."""
        mass = np.zeros(len(self.affinity), np.float32)
        mass[self.candidates] = weights
        share = (self.catalog.holders @ mass / max(mass.sum(), 1e-30)).clip(0, 1)
        adjacent = self.catalog.askable & (share > 0)
        adjacent[[answer.attribute for answer in self.evidence.answers]] = False
        entropies = np.full(len(share), -np.inf, np.float32)
        entropies[adjacent] = (entr(share[adjacent]) + entr(1 - share[adjacent])) / np.log(2)
        return entropies

    def size_code(self) -> np.ndarray:
        """The number of candidates in bins, as EAR and SCPR give it to their networks."""
        return (len(self.candidates) <= _SIZE_BINS).astype(np.float32)

    @cached_property
    def _questions(self) -> list[Candidate]:
        worth = self.worth()
        return [Candidate(int(a), float(worth[a])) for a in best(worth, MOST_OFFERED)]


def with_yeses(policy: Embeddings, evidence: Evidence) -> np.ndarray:
    """The user's vector plus those of the attributes that they confirmed. Its product with an
    item's vector is the score of the factorization machine that EAR introduced."""
    said = policy.attribute_vectors[evidence.replied("yes")]
    return np.asarray(policy.first_embedding(evidence) + said.sum(0))


def _practice_cases(
    catalog: Catalog,
    seen: csr_array,
    targets: csr_array,
    seeking: Seeking,
    count: int,
    rng: np.random.Generator,
) -> list[Case]:
    users = np.resize(rng.permutation(np.flatnonzero(np.diff(targets.indptr))), count)
    cases = []
    for user in users.tolist():
        wanted = row(targets, user) if seeking == "several" else rng.choice(row(targets, user), 1)
        known = Evidence(tuple(row(seen, user).tolist()), user, seeking=seeking)
        simulated = SimulatedUser(catalog, wanted, int(rng.integers(2**31)))
        cases.append(Case(simulated, known, user).opened())
    return cases
