"""The published policies that UpsRec is compared with, one file each, and what they share.

Answers filter the items, and embeddings rank them. Items that fail an answer are put last instead
of being dropped, so that a list is always full.
"""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from hashlib import sha256

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from crschat.catalog.catalog import Catalog, Dataset, row
from crschat.progress import Progress
from crschat.recommender.embeddings import (
    Embeddings,
    draw_from_rows,
    fit_embeddings,
    sample_attributes,
)
from crschat.recommender.networks import (
    Array,
    Vectors,
    network_in,
    ranking_loss,
    squares,
    stored_as,
    tensor,
)
from crschat.recommender.policy import (
    Candidate,
    Evidence,
    Outlook,
    Pace,
    Seeking,
    Weights,
    best,
)
from crschat.recommender.qlearning import Rewards
from crschat.recommender.simulation import Case, SimulatedUser, hold_out, with_enough_users

MOST_OFFERED = 10
PRACTICE_SHARE = 0.15
MOST_SAID = 3
_SIZE_BINS = np.array([10, 50, 100, 200, 300, 500, 1000, 3000])
_MACHINES: dict[object, Weights] = {}


class Baseline(Embeddings, ABC):
    """Lower-case class attributes are settings, which `benchmarks/tune_baselines.py` varies."""

    noes_filter = True
    """Whether a no rules out the attribute's items. The published code only filters by a yes."""
    penalty = 0.005
    """On the embeddings' squares."""
    episodes = 0
    """Practice conversations for each way of seeking; none for a policy of fixed rules."""
    seekings: tuple[Seeking, ...] = ("several", "one")
    network_name = ""
    """What a stored network's name ends in."""

    @abstractmethod
    def consider(self, evidence: Evidence) -> "Filtered": ...

    @classmethod
    def embed(
        cls, likes: csr_array, has: csr_array, start: Weights, seed: int, progress: Progress
    ) -> Weights:
        """EAR's machine. Five baselines start from the same one, so it is fitted once."""
        cells = (likes.indptr, likes.indices, has.indptr, has.indices, *start.values())
        key = (cls.penalty, seed, has.shape, *(sha256(part.tobytes()).digest() for part in cells))
        if key not in _MACHINES:
            loss = partial(_ear_loss, has, has.T.tocsr(), cls.penalty)
            _MACHINES[key] = fit_embeddings(loss, likes, has, start, seed, progress)
            if len(_MACHINES) > 2:  # the one for practice, and the final one
                del _MACHINES[next(iter(_MACHINES))]
        return dict(_MACHINES[key])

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
        networks: Weights = {}
        for seeking in cls.seekings if episodes else ():
            cases = _practice_cases(catalog, seen, targets, seeking, episodes, rng)
            networks |= stored_as(
                seeking + cls.network_name, practising.learn(cases, rng, progress)
            )
        return networks | cls.embed(likes, catalog.has, weights, seed, progress)

    @cached_property
    def networks(self) -> dict[Seeking, Weights]:
        """One was rewarded by NDCG, as in the UpsRec paper, and one by success, as published."""
        return {way: network_in(self.weights, way + self.network_name) for way in self.seekings}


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
        return bool(self._questions) and self.asks()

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


def rewards_for(seeking: Seeking, yes: float, turn_cost: float, discount: float) -> Rewards:
    """Success earns 1 as published or, with several targets, the list's NDCG as in UpsRec.

    A no and a rejected list each cost `turn_cost`, and running out of turns three times that.
    """
    success = float(seeking == "one")
    by_outcome = np.array([[yes], [-turn_cost], [success], [-turn_cost]])
    return Rewards(by_outcome, -3 * turn_cost, discount, per_ndcg=1 - success)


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
    user, good = vectors("user.vectors", users), vectors("items", liked)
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
