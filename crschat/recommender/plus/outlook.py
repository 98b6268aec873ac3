"""One turn of `upsrec-plus`: the prior, belief, refiner, selector and Q-network, put together."""

from collections import Counter
from functools import cached_property

import numpy as np

from crschat.recommender.plus.belief import Belief, PurposeBelief, taste_shift
from crschat.recommender.plus.pacing import prefers_asking
from crschat.recommender.plus.prior import Prior
from crschat.recommender.plus.selector import (
    MOST_REFUSED,
    POOL,
    answerable,
    best_topic,
    compose,
    expected_ndcg,
    rank_questions,
    without_namesakes,
)
from crschat.recommender.policy import (
    LIST_SIZE,
    MAX_TURNS,
    Candidate,
    ComposedOutlook,
    Evidence,
    Pace,
    Rejection,
    Reply,
    best,
)
from crschat.recommender.wishes import open_topics

DOUBT = {"several": 0.04, "one": 0.01}
"""The odds that an answer is a mistake. Someone with one item in mind answers more surely."""
VOLUNTEERED_DOUBT = 0.001
"""The same for "anything but metal"."""
MOST_FROM_HISTORY = 3
"""Places in a known user's list that may go to items that satisfy none of their yeses."""
FIRST_WISH_TYPICALITY = 3
"""How much a stranger who has only said "jazz" means typical jazz, not a star who dabbles in it.
It falls as more is known."""
NOES_THAT_MEAN_NO_PURPOSE = 6
TYPICAL_LIFT = 4
"""An attribute is typical of a purpose that makes its items so much likelier."""
TOPICS_OF_A_NARROW_GROUP = 12


class PlusOutlook(ComposedOutlook):
    def __init__(self, prior: Prior, evidence: Evidence) -> None:
        self.prior, self.evidence, self.catalog = prior, evidence, prior.catalog
        self.answers = [answer for answer in evidence.answers if answer.reply != "skip"]
        self.start, taste = prior.start(evidence, bool(evidence.affirmed))
        if not (evidence.history or evidence.likes):
            taste = prior.for_a_stranger(taste, evidence)
        barred = self.catalog.barred(evidence.affirmed, evidence.replied("yes"))
        self.ruled_out = np.concatenate([np.array(evidence.ruled_out, np.intp), barred])
        self._taste = taste.copy()
        self._taste[barred] = 0  # so that a second purpose shares its places among what is left
        self.belief = self._believe(taste * (self.purpose.tilt if evidence.purposes else 1))
        self.embedding, self.chances = self._refine()
        if evidence.purposes:
            self.embedding = self.embedding + self.purpose.shift()

    @cached_property
    def purpose(self) -> PurposeBelief:
        return PurposeBelief(self.catalog.purposes, self.prior.lifts, self._taste, self.evidence)

    @cached_property
    def scores(self) -> np.ndarray:  # type: ignore[override]
        """The log of each item's chance of being wanted."""
        scores = np.log(self.chances + 1e-300)
        scores[self.ruled_out] = -np.inf
        return np.asarray(scores)

    def compose(self) -> np.ndarray:
        yeses, noes = self._holders("yes"), self._holders("no")
        # A purpose lifts its staples so far that they would outweigh any no.
        refused = 0 if self.evidence.purposes else MOST_REFUSED
        if self.evidence.history:
            return compose(self.scores, yeses, noes, MOST_FROM_HISTORY, refused)
        return compose(without_namesakes(self.scores, self.catalog.names), yeses, noes, 0, refused)

    def questions(self) -> list[Candidate]:
        return self._questions

    def purpose_question(self) -> str | None:
        if not (topics := open_topics(self.catalog.purposes, self.evidence.purposes)):
            return None
        replies = Counter(answer.reply for answer in self.evidence.purposes)
        # While the purpose is wide open, a question about taste would not know what it is for.
        wide_open = not replies["yes"] or len(topics) > TOPICS_OF_A_NARROW_GROUP
        wide_open &= replies["no"] + 3 * replies["skip"] < NOES_THAT_MEAN_NO_PURPOSE
        topic, gain = best_topic(self.purpose, self.chances, topics, replies["skip"])
        if wide_open or gain > max((q.gain for q in self._questions), default=0):
            return topic
        return None

    def prefers_asking(self, pace: Pace) -> bool:
        return prefers_asking(self.prior.model, self.state, self.evidence, pace)

    @cached_property
    def state(self) -> np.ndarray:
        """What the Q-network sees: confidence, the conversation so far, and the embedding."""
        wanted = self.chances.sum()
        top = np.concatenate([self.chances[self._pool[: 5 * LIST_SIZE]], np.zeros(LIST_SIZE)])
        first, second = top[:LIST_SIZE], top[LIST_SIZE : 2 * LIST_SIZE]
        now, gain = expected_ndcg(first, wanted), self._questions[0].gain if self._questions else 0
        turns = self.evidence.turns
        asked = sum(not isinstance(turn, Rejection) for turn in turns)
        features = [
            now,
            expected_ndcg(second, wanted),
            top[0],
            first.sum(),
            first.sum() / max(wanted, 1e-9),
            top.sum() / max(wanted, 1e-9),
            np.log1p(wanted),
            gain,
            np.log((max(gain, 0) + 1e-3) / (now + 1e-3)),
            min(asked, MAX_TURNS),
            min(len(turns) - asked, MAX_TURNS),
            min(sum(answer.reply == "yes" for answer in self.answers), MAX_TURNS),
            len(turns) == MAX_TURNS - 2,
            bool(self.evidence.history),
        ]
        return np.concatenate([np.array(features, np.float32), self.embedding])

    @cached_property
    def _pool(self) -> np.ndarray:
        return best(self.chances, POOL)

    @cached_property
    def _questions(self) -> list[Candidate]:
        unasked = self.catalog.askable.copy()
        unasked[[answer.attribute for answer in self.evidence.answers]] = False
        ranked = rank_questions(self.catalog, self.belief, self.chances, self._pool, unasked)
        if not self.evidence.purposes:
            return ranked
        # For a children's party, what is typical of one is more apt than what is merely popular.
        before, after = (self.catalog.holders @ (self._taste * t) for t in (1, self.purpose.tilt))
        aptness = (after / (TYPICAL_LIFT * before + 1e-12)).clip(max=1)
        return answerable(ranked, self.prior.signals.answerability, aptness, self.evidence)

    def _holders(self, reply: Reply) -> list[np.ndarray]:
        return [self.catalog.items_with(attribute) for attribute in self.evidence.replied(reply)]

    def _believe(self, prior: np.ndarray) -> Belief:
        signals, doubt = self.prior.signals, DOUBT[self.evidence.seeking]
        prior[self.ruled_out] = 0
        yeses = [answer for answer in self.answers if answer.reply == "yes"]
        known = max(len(yeses), 1) * (1 + 4 * len(self.evidence.affirmed))
        typicality = (1 + (FIRST_WISH_TYPICALITY - 1) / known) / (1 + len(self.evidence.likes))
        for answer in self.answers:
            items = self.catalog.items_with(answer.attribute)
            if answer.reply == "no":
                prior[items] *= VOLUNTEERED_DOUBT if answer.volunteered else doubt
            elif not self.evidence.history:
                vector = self.prior.attribute_vectors[answer.attribute]
                tilted = prior[items] * np.exp(typicality * (signals.items[items] @ vector))
                prior[items] = tilted * (prior[items].sum() / max(tilted.sum(), 1e-300))
        main = prior.copy()
        if yeses and yeses[0].volunteered:
            # An opening names one attribute of the main item, so it says most of items with few.
            named = self.catalog.items_with(yeses.pop(0).attribute)
            main *= 1e-6
            main[named] = prior[named] / signals.attribute_counts[named]
        holders = [self.catalog.items_with(answer.attribute) for answer in yeses]
        return Belief(main, prior * (self.prior.wanted(self.evidence) - 1), holders, doubt)

    def _refine(self) -> tuple[np.ndarray, np.ndarray]:
        """The refined embedding, and the belief's chances tilted toward it."""
        if not self.answers or not self.prior.model.refiner:
            return self.start, self.belief.chances
        said = self.prior.attribute_vectors[[answer.attribute for answer in self.answers]]
        signs = np.array([1 if a.reply == "yes" else -1 for a in self.answers], np.float32)
        liked = np.array(len(self.evidence.history + self.evidence.likes), np.float32)
        batch = (part[None] for part in (self.start, liked, said, signs))
        shift = taste_shift(np, self.prior.model.refiner, *batch)[0]
        chances = self.belief.chances * np.exp(self.prior.signals.items @ shift)
        chances *= self.belief.chances.sum() / max(chances.sum(), 1e-300)
        return self.start + shift, chances
