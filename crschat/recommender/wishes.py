"""Wishes that a person states combine, whichever policy ranks the items.

A yes to a question says that some of the wanted items have an attribute. "A green shirt" says that
one item has both, so the items that meet every wish come first, however little they have sold.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.recommender.policy import (
    LIST_SIZE,
    Answer,
    Candidate,
    Evidence,
    Outlook,
    Pace,
    Policy,
    best,
)

Wish = tuple[Answer, ...]
"""Alternatives, of which any will do. Mostly there is just one."""


def stated(evidence: Evidence) -> list[Wish]:
    wishes: dict[tuple[int, ...], Wish] = {}
    for answer in evidence.answers:
        if (answer.volunteered or answer.among) and answer.reply != "skip":
            key = answer.among if answer.among and answer.reply == "yes" else (answer.attribute,)
            wishes[key] = (*wishes.get(key, ()), answer)
    return list(wishes.values())


def combining(policy: Policy, evidence: Evidence) -> Outlook:
    """The policy's outlook. A lone wish is left to the policy, which was trained on such."""
    wishes = stated(evidence)
    others = bool(evidence.excluded) + any(answer.volunteered for answer in evidence.purposes)
    if not wishes or len(wishes) + others < 2:
        return policy.consider(evidence)
    return _Combined(policy, evidence, shortfalls(policy.catalog, evidence))


def missed(catalog: Catalog, wish: Wish) -> np.ndarray:
    """For each item, whether it fails the wish."""
    has = np.zeros(len(catalog.ids), bool)
    for answer in wish:
        has[catalog.items_with(answer.attribute)] = True
    return has if wish[0].reply == "no" else ~has


def shortfalls(catalog: Catalog, evidence: Evidence) -> np.ndarray:
    """How far each item is from meeting every wish; infinite if it may not be shown.

    A refusal gives way last. Of two other wishes the earlier does: "green" before "shirt".
    """
    wishes, costs = stated(evidence), np.zeros(len(catalog.ids))
    for age, wish in enumerate(reversed(wishes), 1):
        weight = len(wishes) + 1 if wish[0].reply == "no" else 1 + 0.5**age
        costs += weight * missed(catalog, wish)
    barred = catalog.barred(evidence.affirmed, evidence.replied("yes"))
    costs[evidence.ruled_out] = costs[barred] = np.inf
    return costs


class _Combined(Outlook):
    def __init__(self, policy: Policy, evidence: Evidence, costs: np.ndarray) -> None:
        self._policy, self._evidence, self._costs = policy, evidence, costs
        # The policy sees only what can reach the list, so that it asks what tells those apart.
        place = min(LIST_SIZE, len(costs)) - 1
        self._last = np.partition(costs, place)[place]
        hidden = (*evidence.hidden, *np.flatnonzero(costs > self._last).tolist())
        self._narrowed = policy.consider(replace(evidence, hidden=hidden))
        self.embedding = self._narrowed.embedding

    @cached_property
    def scores(self) -> np.ndarray:  # type: ignore[override]
        whole = self._policy.consider(self._evidence).scores
        scores = np.where(self._costs > self._last, whole, self._narrowed.scores)
        step = np.ptp(scores[np.isfinite(scores)]) + 1 if np.isfinite(scores).any() else 0
        return np.asarray(scores - step * np.unique(self._costs, return_inverse=True)[1])

    def top(self, count: int = LIST_SIZE) -> np.ndarray:
        if count <= LIST_SIZE:
            return self._list[:count]
        others = best(self.scores, count)
        return np.concatenate([self._list, others[~np.isin(others, self._list)]])[:count]

    @cached_property
    def _list(self) -> np.ndarray:
        better = best(np.where(self._costs < self._last, self._narrowed.scores, -np.inf), LIST_SIZE)
        own = self._narrowed.top()
        items = np.concatenate([own, better[~np.isin(better, own)]])
        return items[np.argsort(self._costs[items], kind="stable")][:LIST_SIZE]

    def questions(self) -> list[Candidate]:
        return self._narrowed.questions()

    def purpose_question(self) -> str | None:
        return self._narrowed.purpose_question()

    def prefers_asking(self, pace: Pace) -> bool:
        return self._narrowed.prefers_asking(pace)
