"""The `upsrec-plus` policy, and its training. What it does at each turn is in `outlook.py`.

The prior, the refiner and the Q-network each practise on simulated people whose targets are likes
that the item graph has not seen. The graph that is kept is summarised from every like.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import FAME, Catalog, Dataset, row
from crschat.progress import Progress
from crschat.recommender.new_items import fame_offsets
from crschat.recommender.plus.belief import fit_refiner, sample_answers
from crschat.recommender.plus.model import PlusModel, directions, summarise, turned_toward
from crschat.recommender.plus.outlook import PlusOutlook
from crschat.recommender.plus.pacing import fit_pacing
from crschat.recommender.plus.prior import Prior, PriorSample, fit_prior, sample_signals
from crschat.recommender.policy import LIST_SIZE, Evidence, Weights, best
from crschat.recommender.simulation import (
    Case,
    SimulatedUser,
    Situation,
    hold_out,
    practise,
    rollout,
    spread,
    with_enough_users,
)

HELD_OUT_SHARE = 1 / 9
CASES = 4000
MOST_FOLDS = 2
MOST_NAMED = 6
"""A practice stranger names fewer items than this."""
MOST_RESERVED = 150
QUESTIONS = 5
"""Asked for the validation report."""


class UpsRecPlus:
    knows_purposes = True
    wanted_per_liked = HELD_OUT_SHARE

    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights = catalog, weights
        self.prior = Prior(catalog, PlusModel.of(weights), self.wanted_per_liked)
        self.attribute_vectors = self.prior.attribute_vectors

    @staticmethod
    def train(data: Dataset, seed: int, progress: Progress) -> Weights:
        return fit_plus(data, seed, progress, validates=False)[0].weights

    def consider(self, evidence: Evidence) -> PlusOutlook:
        return PlusOutlook(self.prior, evidence)


class _Practising(UpsRecPlus):
    """A ninth of each history is held out, so this expects as many items as the final model."""

    wanted_per_liked = 1 / 8


@dataclass(frozen=True)
class Validation:
    """NDCG@10 on held-out likes, of real people whom the prior never practised on."""

    people: int
    most_popular: float
    unasked: float
    asked: float

    def lines(self) -> list[str]:
        return [
            f"NDCG@10 in {self.people:,} simulated conversations about held-out likes:",
            f"  {self.most_popular:.3f}  most popular items",
            f"  {self.unasked:.3f}  this model, before anything is said",
            f"  {self.asked:.3f}  this model, after an opening wish and {QUESTIONS} answers",
        ]


def fit_plus(
    data: Dataset, seed: int, progress: Progress, validates: bool = True
) -> tuple[PlusModel, Validation | None]:
    rng, catalog = np.random.default_rng(seed), data.catalog
    likes = with_enough_users(data.likes, catalog, rng)
    made_up = likes is not data.likes
    held_out = _hold_out_folds(likes, rng)
    seen = [likes - part for part in held_out]
    mapping = partial(summarise, catalog.has, seed)
    final, *graphs = spread(catalog, mapping, [likes, *seen], "Mapping the items", progress)
    final = turned_toward(graphs[0], final)  # the networks practise in the first fold's space
    if made_up:
        final, *graphs = (
            replace(graph, items=directions(catalog.has @ graph.attributes.astype(np.float32)))
            for graph in (final, *graphs)
        )
    folds = [_practice_cases(catalog, *pair, rng) for pair in zip(seen, held_out, strict=True)]
    real = [case for case in folds[0][0] if case.person < len(data.users)]
    checks = real[: min(len(real) // 10, MOST_RESERVED)]
    reserved = {case.person for case in checks}

    def unreserved(cases: list[Case]) -> list[Case]:
        return [case for case in cases if case.person not in reserved]

    samples: list[PriorSample] = []
    for graph, (known, strangers) in zip(graphs, folds, strict=True):
        policy, cases = _Practising(catalog, graph.weights), unreserved(known + strangers[::2])
        samples += practise(policy, cases, _signals, "Gathering signals", progress)
    model = replace(graphs[0], prior=fit_prior(samples, made_up, rng, progress))

    known, strangers = (cases[: _cases_for(len(catalog.ids))] for cases in folds[0])
    if catalog.attributes:
        cases = unreserved(known[-10 - len(known) // 12 :] + strangers[-10 - len(known) // 5 :])
        policy = _Practising(catalog, model.weights)
        answers = practise(policy, cases, sample_answers, "Simulating answers", progress)
        model = replace(model, refiner=fit_refiner(model, answers, rng, progress))
    policy = _Practising(catalog, model.weights)
    model = fit_pacing(model, policy, known, strangers, rng, progress)
    scores = practise(policy, checks, _validate, "Validating", progress) if validates else []

    learned = ("prior", "refiner", "q", "q_for_one", "dials", "aims")
    final = replace(final, **{name: getattr(model, name) for name in learned})
    if data.of_a_kind:  # the prior has learned most of it
        final = replace(final, kinship=np.full(1, 0.25, np.float32))
    if FAME in catalog.facts.numbers:
        final = replace(final, popularity=fame_offsets(replace(data, likes=likes)))
    elif made_up and data.likes.nnz:  # single purchases tell no tastes, but they tell what sells
        final = replace(final, popularity=np.log1p(data.likes.sum(0), dtype=np.float32))
    return final, Validation(len(checks), *np.mean(scores, 0)) if scores else None


def _practice_cases(
    catalog: Catalog, seen: csr_array, held_out: csr_array, rng: np.random.Generator
) -> tuple[list[Case], list[Case]]:
    """Each user as a known user, and as a stranger, in random order."""
    known, strangers = [], []
    for person in rng.permutation(np.flatnonzero(np.diff(held_out.indptr))).tolist():
        history = row(seen, person)
        user = SimulatedUser(catalog, row(held_out, person), int(rng.integers(2**31)))
        named = rng.permutation(history)[: rng.integers(MOST_NAMED)]
        known.append(Case(user, Evidence(history=tuple(history.tolist())), person))
        strangers.append(Case(user, Evidence(likes=tuple(named.tolist())), person))
    return known, strangers


def _hold_out_folds(likes: csr_array, rng: np.random.Generator) -> list[csr_array]:
    """Disjoint sets of held-out likes: one from a sample of users, or several if they are few."""
    users = np.flatnonzero(np.diff(likes.indptr) >= 2)
    folds = [hold_out(likes, HELD_OUT_SHARE, rng, rng.permutation(users)[:CASES])]
    while len(folds) < min(CASES // len(users), MOST_FOLDS):
        share = HELD_OUT_SHARE / (1 - HELD_OUT_SHARE * len(folds))
        folds.append(hold_out(likes - sum(folds[1:], folds[0]), share, rng))
    return folds


def _cases_for(items: int) -> int:
    """A small catalogue needs little practice, and in a large one each simulated turn is slow."""
    return min(40 + items // 2, 1800, max(15_000_000 // items, 400))


def _signals(start: Situation) -> PriorSample:
    return sample_signals(cast(UpsRecPlus, start.policy).prior.signals, start)


def _validate(start: Situation) -> list[float]:
    fans = cast(UpsRecPlus, start.policy).prior.signals.fans.copy()
    fans[start.evidence.ruled_out] = -np.inf
    opened = Situation(start.policy, start.user, start.user.open(start.evidence))
    lists = (rollout(start, 0), rollout(opened, QUESTIONS))
    return [start.user.ndcg(best(fans, LIST_SIZE)), *(turns[-1].ndcg for turns in lists)]
