"""Which items a person wants, given their answers.

A person wants one *main* item, and each item besides with a small independent chance. A truthful
answer is yes if any wanted item has the attribute. A yes that no wanted item explains is a mistake,
and `doubt` times as likely. Items that satisfy the same yeses form a group, and inclusion-exclusion
over the sets of yeses left unexplained gives the exact posterior in two matrix products.
"""

from functools import cache

import numpy as np

EXACT_YESES = 8
"""Cost doubles with each yes, so earlier ones are folded into the prior in blocks of this size."""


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
