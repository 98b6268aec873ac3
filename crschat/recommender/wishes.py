"""Heeding a person's purposes and stated wishes, whichever policy ranks the items.

A purpose lifts the items that fit it. Stated wishes combine: a yes to a question says that some of
the wanted items have an attribute, but "a green shirt" says that one item has both, so the items
that meet every wish come first, however little they have sold.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.catalog.purposes import BARRED, Purposes
from crschat.recommender.policy import (
    LIST_SIZE,
    Answer,
    Candidate,
    ComposedOutlook,
    Evidence,
    Outlook,
    Pace,
    Policy,
    PurposeAnswer,
    best,
)

BARRING_SHARE = 0.1
NO_PURPOSE = 0.15
"""The share of people who have none of the domain's purposes."""
DOUBT = 0.02
"""The odds that an answer is a mistake, or that the person draws a group's border elsewhere."""

Wish = tuple[Answer, ...]
"""Alternatives, of which any will do. Mostly there is just one."""


def purpose_chances(purposes: Purposes, answers: list[PurposeAnswer]) -> np.ndarray:
    """The chance of each purpose, and last of having none. Two that were affirmed share it."""
    chances = np.append(purposes.shares / purposes.shares.sum() * (1 - NO_PURPOSE), NO_PURPOSE)
    affirmed = np.zeros(len(chances))
    for answer in answers:
        members = list(purposes.topics[answer.topic])
        if answer.reply == "yes":
            chances[members] /= DOUBT
            if len(members) == 1:
                # "Christmas with children": the bar heeds the one, so the other may rank.
                affirmed[members] += BARRING_SHARE if purposes.fit[members].min() < BARRED else 1
        elif answer.reply == "no":
            chances[members] *= DOUBT
    chances = affirmed if affirmed.any() else chances
    return np.asarray(chances / chances.sum())


def open_topics(purposes: Purposes, answers: list[PurposeAnswer]) -> list[str]:
    """What may still be asked: never a rival of what was affirmed, nor what was ruled out."""
    affirmed = [set(purposes.topics[a.topic]) for a in answers if a.reply == "yes"]
    if any(len(members) == 1 for members in affirmed):
        return []
    within = min(affirmed, key=len, default=set(range(len(purposes.names))))
    possible = within.difference(*(purposes.topics[a.topic] for a in answers if a.reply == "no"))
    answered = {answer.topic for answer in answers}
    return [
        topic
        for topic, members in purposes.topics.items()
        if topic not in answered and within.issuperset(members)
        # Of a group, what is left must be more than one purpose, which is better asked by name.
        if len(possible.intersection(members)) >= min(len(members), 2)
    ]


def heeding_purposes(policy: Policy) -> Policy:
    """The policy itself if it knows about purposes, or else one that ranks by their fit too."""
    if getattr(policy, "knows_purposes", False) or not policy.catalog.purposes.names:
        return policy
    return _Heeding(policy)


class _Heeding:
    def __init__(self, policy: Policy) -> None:
        self._policy, self.catalog, self.weights = policy, policy.catalog, policy.weights
        self.attribute_vectors = policy.attribute_vectors

    def consider(self, evidence: Evidence) -> Outlook:
        steps = tuple(step for step in evidence.steps if not isinstance(step, PurposeAnswer))
        outlook = self._policy.consider(replace(evidence, steps=steps))
        barred = self.catalog.barred(evidence.affirmed, evidence.replied("yes"))
        if not (evidence.affirmed or len(barred)):
            return outlook
        purposes = self.catalog.purposes
        *chances, none = purpose_chances(purposes, evidence.purposes)
        lift = none + np.array(chances, np.float32) @ np.exp(purposes.fit)
        reranked = _Reranked(outlook, lift)
        reranked.scores[barred] = -np.inf
        return reranked


class _Reranked(Outlook):
    def __init__(self, outlook: Outlook, lift: np.ndarray) -> None:
        self._outlook, self.embedding = outlook, outlook.embedding
        # Policies score on scales of their own, so an item's chance is read from its rank.
        ranked = best(outlook.scores, len(lift))
        self.scores = np.full(len(lift), -np.inf)
        self.scores[ranked] = np.log(lift[ranked]) - np.log(np.arange(len(ranked)) + LIST_SIZE)

    def questions(self) -> list[Candidate]:
        return self._outlook.questions()

    def prefers_asking(self, pace: Pace) -> bool:
        return self._outlook.prefers_asking(pace)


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


class _Combined(ComposedOutlook):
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

    def compose(self) -> np.ndarray:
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
