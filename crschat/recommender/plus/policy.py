"""The `upsrec-plus` policy: prior, belief, refiner, selector and Q-network, put together."""

from functools import cached_property, lru_cache
from types import ModuleType

import numpy as np
from scipy.special import softmax

from crschat.catalog.catalog import Catalog
from crschat.recommender.networks import Array, Parameters, feed_forward, refine
from crschat.recommender.plus.belief import Belief
from crschat.recommender.plus.listing import compose
from crschat.recommender.plus.selector import expected_ndcg, rank_questions
from crschat.recommender.plus.signals import Signals
from crschat.recommender.policy import (
    LIST_SIZE,
    MAX_TURNS,
    PACES,
    Answer,
    Candidate,
    Evidence,
    Outlook,
    Pace,
    Weights,
    best,
)

DOUBT = 0.04
"""The odds that an answer is a mistake."""
USAGE_DOUBT = 0.2
"""The same for a no to a usage question, which may be meant for the usage alone."""
WANTED_PER_LIKED = 1 / 9
STRANGER_WANTS = 4
DISLIKE_REACH = 20
LIKES_THAT_HALVE_A_SHIFT = 8


class UpsRecPlus:
    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights = catalog, weights
        self.signals = Signals(catalog, weights)
        self.attribute_vectors = weights["attributes"].astype(np.float32)
        self.start = lru_cache(maxsize=64)(self._start)

    def consider(self, evidence: Evidence) -> "PlusOutlook":
        return PlusOutlook(self, evidence)

    def _start(
        self, history: tuple[int, ...], likes: tuple[int, ...], dislikes: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first embedding, and the prior over the items that the person does not know yet."""
        liked = np.unique(np.array(history + likes, np.intp))
        logits = feed_forward(self.weights, "prior", self.signals.of(liked, bool(history)))[:, 0]
        logits -= np.log1p(DISLIKE_REACH * self.signals.near(np.array(dislikes, np.intp)))
        logits[liked] = -1e9
        return self.signals.first_embedding(liked), softmax(logits.astype(float))


def taste_shift(
    xp: ModuleType, weights: Parameters, start: Array, liked: Array, attributes: Array, signs: Array
) -> Array:
    """How answers move an embedding that came from `liked` items: the more items, the less.

    `signs` are 1 for a yes, -1 for a no and 0 for padding. Each answer pulls toward or away from
    its attribute, and UpsRec's attention network corrects the sum.
    """
    pull_of_yes, pull_of_no = xp.exp(weights["refiner.pulls"])
    pulls = pull_of_yes * signs.clip(min=0) + pull_of_no * signs.clip(max=0)
    said = pulls[..., None] * attributes
    correction = refine(xp, weights, start, said, abs(signs))
    return (said.sum(1) + correction) / (1 + liked[:, None] / LIKES_THAT_HALVE_A_SHIFT)


class PlusOutlook(Outlook):
    def __init__(self, policy: UpsRecPlus, evidence: Evidence) -> None:
        self.policy, self.evidence, self.catalog = policy, evidence, policy.catalog
        self.answers = [answer for answer in evidence.answers if answer.reply != "skip"]
        self.start, prior = policy.start(evidence.history, evidence.likes, evidence.dislikes)
        self.ruled_out = np.array(evidence.ruled_out, np.intp)
        self.belief = self._believe(prior.copy())
        self.embedding, self.chances = self._refine()

    @cached_property
    def scores(self) -> np.ndarray:  # type: ignore[override]
        """The log of each item's chance of being wanted."""
        scores = np.log(self.chances + 1e-300)
        scores[self.ruled_out] = -np.inf
        return np.asarray(scores)

    def top(self, count: int = LIST_SIZE) -> np.ndarray:
        if count <= LIST_SIZE:
            return self._list[:count]
        others = best(self.scores, count)
        return np.concatenate([self._list, others[~np.isin(others, self._list)]])[:count]

    def questions(self) -> list[Candidate]:
        return self._questions

    def prefers_asking(self, pace: Pace) -> bool:
        values = feed_forward(self.policy.weights, "q", self.state())
        known, stranger, seeking_one = self.policy.weights["q.dials"][:, PACES.index(pace)]
        several = known if self.evidence.history else stranger
        dial = seeking_one if self.evidence.seeking == "one" else several
        return advantage_of_asking(values, dial) > 0

    def state(self) -> np.ndarray:
        """What the Q-network sees: confidence, the conversation so far, and the embedding."""
        wanted = self.chances.sum()
        top = np.pad(self.chances[best(self.chances, 5 * LIST_SIZE)], (0, 5 * LIST_SIZE))
        first, second = top[:LIST_SIZE], top[LIST_SIZE : 2 * LIST_SIZE]
        turns = self.evidence.turns
        asked = sum(isinstance(turn, Answer) for turn in turns)
        features = [
            expected_ndcg(first, wanted),
            expected_ndcg(second, wanted),
            top[0],
            first.sum(),
            first.sum() / max(wanted, 1e-9),
            top.sum() / max(wanted, 1e-9),
            np.log1p(wanted),
            self._questions[0].gain if self._questions else 0,
            min(asked, MAX_TURNS),
            min(len(turns) - asked, MAX_TURNS),
            min(sum(answer.reply == "yes" for answer in self.answers), MAX_TURNS),
            len(turns) == MAX_TURNS - 2,
            self.evidence.seeking == "one",
            bool(self.evidence.history),
        ]
        return np.concatenate([np.array(features, np.float32), self.embedding])

    @cached_property
    def _list(self) -> np.ndarray:
        return compose(self.scores, self._holders("yes"), self._holders("no"))

    @cached_property
    def _questions(self) -> list[Candidate]:
        unasked = self.catalog.askable.copy()
        unasked[[answer.attribute for answer in self.evidence.answers]] = False
        return rank_questions(self.catalog, self.belief, self.chances, unasked)

    def _holders(self, reply: str) -> list[np.ndarray]:
        return [self.catalog.items_with(a.attribute) for a in self.answers if a.reply == reply]

    def _believe(self, prior: np.ndarray) -> Belief:
        prior[self.ruled_out] = 0
        for answer in self.answers:
            if answer.reply == "no":
                doubt = USAGE_DOUBT if answer.usage else DOUBT
                prior[self.catalog.items_with(answer.attribute)] *= doubt
        main = prior.copy()
        yeses = [answer for answer in self.answers if answer.reply == "yes"]
        if yeses and yeses[0].volunteered:
            # An opening names one attribute of the main item, so it says most of items with few.
            named = self.catalog.items_with(yeses.pop(0).attribute)
            main *= 1e-6
            main[named] = prior[named] / self.policy.signals.attribute_counts[named]
        holders = [self.catalog.items_with(answer.attribute) for answer in yeses]
        return Belief(main, prior * (self._wanted() - 1), holders, DOUBT)

    def _wanted(self) -> float:
        if self.evidence.seeking == "one":
            return 1
        if not self.evidence.history:
            return STRANGER_WANTS
        return max(round(len(self.evidence.history) * WANTED_PER_LIKED), 1)

    def _refine(self) -> tuple[np.ndarray, np.ndarray]:
        """The refined embedding, and the belief's chances tilted toward it."""
        if not self.answers or "refiner.pulls" not in self.policy.weights:
            return self.start, self.belief.chances
        said = self.policy.attribute_vectors[[answer.attribute for answer in self.answers]]
        signs = np.array([1 if a.reply == "yes" else -1 for a in self.answers], np.float32)
        liked = np.array(len(self.evidence.history + self.evidence.likes), np.float32)
        batch = (part[None] for part in (self.start, liked, said, signs))
        shift = taste_shift(np, self.policy.weights, *batch)[0]
        chances = self.belief.chances * np.exp(self.policy.signals.items @ shift)
        chances *= self.belief.chances.sum() / max(chances.sum(), 1e-300)
        return self.start + shift, chances


def advantage_of_asking(values: np.ndarray, dial: float) -> float:
    """`values` holds (ask, recommend) for a row of turn costs; `dial` is a place in that row."""
    ask, recommend = values.reshape(-1, 2).T
    return float(np.interp(dial, np.arange(len(ask)), ask - recommend))
