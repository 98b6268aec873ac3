"""The belief about a person's purpose. An item's chance is taste x fit, summed over purposes."""

import numpy as np

from crschat.catalog.purposes import Purposes
from crschat.recommender.policy import Evidence, best
from crschat.recommender.purposes import purpose_chances

POOL = 800
"""Only this many of the likeliest items are taken to be able to reach any purpose's list."""


class PurposeBelief:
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
        total, pool = max(overall.sum(), 1e-300), best(overall, POOL)
        members = np.zeros((len(topics), len(self._weights)), np.float32)
        for row, topic in zip(members, topics, strict=True):
            row[list(self._purposes.topics[topic])] = 1
        members *= self._weights
        with_yes = members @ (self._lifts[:, pool] * appealing[pool])
        joint = np.stack([with_yes, np.maximum(overall[pool] - with_yes, 0)])
        yes = members @ (self._lifts @ appealing) / total
        return yes.clip(0, 1), joint * (chances.sum() / total)
