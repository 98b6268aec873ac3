"""Which items a person wants, and for what purpose, given their answers.

A person wants one *main* item, and each item besides with a small independent chance. A truthful
answer is yes if any wanted item has the attribute. A yes that no wanted item explains is a mistake,
and `doubt` times as likely. Items that satisfy the same yeses form a group, and inclusion-exclusion
over the sets of yeses left unexplained gives the exact posterior in two matrix products.
"""

from functools import cache

import numpy as np

from crschat.catalog.purposes import Purposes
from crschat.recommender.policy import Evidence, best
from crschat.recommender.purposes import purpose_chances

EXACT_YESES = 8
"""Cost doubles with each yes, so earlier ones are folded into the prior in blocks of this size."""


PURPOSE_POOL = 800
"""Only this many of the likeliest items are taken to be able to reach any purpose's list."""
SHOWN_BY_FAVOURITES = 0.4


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
        rates, main = np.stack([held.real, held.imag]).reshape(2, count, groups) @ self._misses.T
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
        terms = np.stack([unexplained, unexplained * main_misses])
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
