"""What answers tell: which items a person wants, for what purpose, and where their taste lies.

A person wants one *main* item, and each item besides with a small independent chance. A truthful
answer is yes if any wanted item has the attribute. A yes that no wanted item explains is a mistake,
and `doubt` times as likely. Items that satisfy the same yeses form a group, and inclusion-exclusion
over the sets of yeses left unexplained gives the exact posterior in two matrix products.

The refiner, which is learned, then moves the user embedding and corrects that posterior.
"""

from functools import cache
from types import ModuleType

import numpy as np

from crschat.catalog.purposes import Purposes
from crschat.progress import Progress
from crschat.recommender.networks import (
    Array,
    Network,
    minimise,
    new_refiner,
    refine,
    stack,
    tensor,
)
from crschat.recommender.plus.model import PlusModel
from crschat.recommender.policy import Evidence, Weights, best
from crschat.recommender.simulation import Situation
from crschat.recommender.wishes import purpose_chances

EXACT_YESES = 8
"""Cost doubles with each yes, so earlier ones are folded into the prior in blocks of this size."""
PURPOSE_POOL = 800
"""Only this many of the likeliest items are taken to be able to reach any purpose's list."""
SHOWN_BY_FAVOURITES = 0.4

LIKES_THAT_HALVE_A_SHIFT = 8
ANSWERS = 8
TARGETS = 4
OTHERS = 60
BATCH = 128
MOST_STEPS = 120
PENALTY = 0.02

RefinerSample = tuple[np.ndarray, ...]


class Belief:
    def __init__(
        self, main: np.ndarray, rates: np.ndarray, yeses: list[np.ndarray], doubt: float
    ) -> None:
        """`main` weighs each item as the main one; it is wanted besides with 1 - exp(-rate).

        `yeses` holds, for each yes, the items that have its attribute.
        """
        if len(yeses) > EXACT_YESES:
            main, rates = Belief(main, rates, yeses[:-EXACT_YESES], doubt)._as_prior()
            yeses = yeses[-EXACT_YESES:]
        masks = np.zeros(len(main), np.intp)
        for bit, items in enumerate(yeses):
            masks[items] |= 1 << bit
        present = np.bincount(masks) > 0
        self.group = (np.cumsum(present) - 1).take(masks)
        self.main, self.rates = main / max(main.sum(), 1e-300), rates
        self._besides = -np.expm1(-rates)
        self._only_main = self.main * (1 - self._besides)
        # [set of yeses, group]: one where the group explains none of the set.
        self._misses = _disjoint(len(yeses))[:, np.flatnonzero(present)]
        group_rates = np.bincount(self.group, rates)
        signs = (doubt - 1) ** np.bitwise_count(np.arange(len(self._misses))).astype(float)
        self._unexplained = signs * np.exp(self._misses @ group_rates - group_rates.sum())
        self._main_misses = self._misses @ np.bincount(self.group, self.main)
        self._likelihood = max(self._unexplained @ self._main_misses, 1e-300)
        self._lifts = self._group_lifts(self._unexplained, self._main_misses)
        self.chances = self._chances(self._lifts, slice(None))
        """For each item, the chance that it is wanted."""

    def if_unwanted(
        self, rows: np.ndarray, items: np.ndarray, count: int, pool: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Look ahead at `count` attributes, where attribute `rows[i]` is held by `items[i]`.

        Returns, for each, the chance that no wanted item has it, and the joint chance of that and
        of each item in `pool` being wanted.
        """
        groups = self._misses.shape[1]
        # As the two parts of one complex number, both masses are summed in a single pass.
        held = np.zeros(count * groups, complex)
        masses = (self.rates + 1j * self.main).take(items)
        np.add.at(held, rows * groups + self.group.take(items), masses)
        rates, main = np.array([held.real, held.imag]).reshape(2, count, groups) @ self._misses.T
        unexplained = self._unexplained * np.exp(-rates)
        main_misses = self._main_misses - main
        joint = self._chances(self._group_lifts(unexplained, main_misses), pool)
        place = np.full(len(self.group), -1)
        place[pool] = np.arange(len(pool))
        places = place.take(items)
        pooled = np.flatnonzero(places >= 0)
        joint[rows[pooled], places[pooled]] = 0
        return ((unexplained * main_misses).sum(1) / self._likelihood).clip(0, 1), joint

    def _group_lifts(self, unexplained: np.ndarray, main_misses: np.ndarray) -> np.ndarray:
        """How much likelier the answers are if a group holds the main item, or one besides."""
        terms = np.array([unexplained, unexplained * main_misses])
        return np.asarray(np.maximum(terms @ self._misses, 0) / self._likelihood)

    def _chances(self, lifts: np.ndarray, items: np.ndarray | slice) -> np.ndarray:
        as_main, as_besides = lifts.take(self.group[items], -1)
        return np.asarray(self._only_main[items] * as_main + self._besides[items] * as_besides)

    def _as_prior(self) -> tuple[np.ndarray, np.ndarray]:
        as_main, as_besides = self._lifts.take(self.group, -1)
        return self.main * as_main, -np.log1p(-(self._besides * as_besides).clip(max=0.999))


@cache
def _disjoint(bits: int) -> np.ndarray:
    masks = np.arange(1 << bits)
    return np.asarray(masks[:, None] & masks == 0, float)


class PurposeBelief:
    """About a person's purpose. An item's chance is taste x fit, summed over purposes."""

    def __init__(
        self, purposes: Purposes, lifts: np.ndarray, taste: np.ndarray, evidence: Evidence
    ) -> None:
        """`lifts` is the exponential of the fit, and `taste` the prior over items."""
        self._purposes, self._lifts = purposes, lifts
        self.chances = purpose_chances(purposes, evidence.purposes)
        appeal = np.zeros(len(taste)) if purposes.appeal is None else purposes.appeal
        self._appeal = np.exp(appeal, dtype=np.float32)
        totals = lifts @ (taste * self._appeal).astype(np.float32) / max(taste.sum(), 1e-30)
        self._weights = (self.chances[:-1] / np.maximum(totals, 1e-30)).astype(np.float32)
        self._mixture = self.chances[-1] + self._appeal * (self._weights @ lifts)
        self._answered = any(answer.reply != "skip" for answer in evidence.purposes)
        self.tilt = self._mixture if self._answered else np.ones(len(taste))
        """What each item's prior is multiplied by. Until purposes come up, taste alone ranks."""
        if self._answered and len(evidence.likes) > 1:
            # Favourites named for a purpose already show much of what suits it.
            self.tilt = self.tilt / (self.tilt / self._appeal).clip(min=1) ** SHOWN_BY_FAVOURITES

    def shift(self) -> np.ndarray | float:
        """How far the answers move the user embedding."""
        directions = self._purposes.directions
        if directions is None or not self._answered:
            return 0.0
        usual = purpose_chances(self._purposes, [])
        return np.asarray((self.chances - usual)[:-1] @ directions, np.float32)

    def look_ahead(self, chances: np.ndarray, topics: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """`chances` are the items' after all answers, those about attributes too.

        Returns each topic's chance of a yes, and, as replies x topics x likely items, the joint
        chance of a yes or a no and of the item being wanted.
        """
        untilted = chances / self.tilt
        appealing = (untilted * self._appeal).astype(np.float32)
        overall = untilted * self._mixture
        total, pool = max(overall.sum(), 1e-300), best(overall, PURPOSE_POOL)
        members = np.zeros((len(topics), len(self._weights)), np.float32)
        for row, topic in zip(members, topics, strict=True):
            row[list(self._purposes.topics[topic])] = 1
        members *= self._weights
        with_yes = members @ (self._lifts[:, pool] * appealing[pool])
        joint = np.stack([with_yes, np.maximum(overall[pool] - with_yes, 0)])
        yes = members @ (self._lifts @ appealing) / total
        return yes.clip(0, 1), joint * (chances.sum() / total)


def taste_shift(
    xp: ModuleType, network: Network, start: Array, liked: Array, attributes: Array, signs: Array
) -> Array:
    """How answers move an embedding that came from `liked` items: the more items, the less.

    `signs` are 1 for a yes, -1 for a no and 0 for padding. Each answer pulls toward or away from
    its attribute, and UpsRec's attention network corrects the sum.
    """
    pull_of_yes, pull_of_no = xp.exp(network["pulls"])
    pulls = pull_of_yes * signs.clip(min=0) + pull_of_no * signs.clip(max=0)
    said = pulls[..., None] * attributes
    correction = refine(xp, network, start, said, abs(signs))
    return (said.sum(1) + correction) / (1 + liked[:, None] / LIKES_THAT_HALVE_A_SHIFT)


def fit_refiner(
    model: PlusModel, samples: list[RefinerSample], rng: np.random.Generator, progress: Progress
) -> Weights:
    """Rank targets above items drawn from the belief, so that only its errors are left to learn."""
    import torch

    starts, liked, said, signs, items = stack(samples)
    item_vectors, attribute_vectors = tensor(model.items), tensor(model.attributes)

    def loss(network: Network, step: int) -> Array:
        batch = tensor(rng.integers(len(samples), size=min(BATCH, len(samples))))
        answers = attribute_vectors[said[batch]]
        shift = taste_shift(torch, network, starts[batch], liked[batch], answers, signs[batch])
        logits = (item_vectors[items[batch]] @ shift[..., None])[..., 0]
        misfit = (logits[:, TARGETS:].logsumexp(1) - logits[:, :TARGETS].mean(1)).mean()
        # The belief leaves little to learn, so the network would soon learn noise.
        return misfit + PENALTY * network["update.weight"].square().sum()

    network = new_refiner(rng, item_vectors.shape[1], of_start=0) | {"pulls": np.log([0.2, 0.3])}
    steps = min(MOST_STEPS, len(samples))
    return minimise(loss, network, steps, 0.01, 0, "Learning the refiner", progress)


def sample_answers(case: Situation) -> RefinerSample:
    """A conversation cut short. Its questions come from likely items, to spare the selector."""
    policy, rng = case.policy, np.random.default_rng([case.user.seed, 1])
    evidence = case.user.open(case.evidence) if rng.random() < 0.8 else case.evidence
    likely = map(policy.catalog.attributes_of, _draw(case.outlook.scores, ANSWERS, rng))
    options = np.setdiff1d(np.concatenate(list(likely)), [a.attribute for a in evidence.answers])
    for attribute in rng.permutation(options)[: rng.integers(1, ANSWERS)].tolist():
        evidence = evidence.after(case.user.answer(attribute))
    said, signs = np.zeros(ANSWERS, np.intp), np.zeros(ANSWERS, np.float32)
    for place, answer in enumerate(evidence.answers):
        said[place], signs[place] = answer.attribute, 1 if answer.reply == "yes" else -1
    targets = np.resize(rng.permutation(sorted(case.user.targets)), TARGETS)
    items = np.concatenate([targets, _draw(policy.consider(evidence).scores, OTHERS, rng)])
    liked = np.array(len(evidence.history + evidence.likes), np.float32)
    return case.outlook.embedding, liked, said, signs, items


def _draw(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    cumulative = np.exp(scores).cumsum()
    return np.asarray(cumulative.searchsorted(rng.random(count) * cumulative[-1]))
