"""Which purpose a person has, given their answers, and what that does to any policy's ranking."""

from dataclasses import replace

import numpy as np

from crschat.catalog.purposes import BARRED, Purposes
from crschat.recommender.policy import (
    LIST_SIZE,
    Candidate,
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
