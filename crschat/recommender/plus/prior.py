"""Where a conversation starts: signals from a person's likes, and a network to blend them."""

from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import accumulate

import numpy as np
from scipy.special import softmax

from crschat.catalog.catalog import Catalog
from crschat.progress import Progress
from crschat.recommender.networks import (
    Array,
    Network,
    feed_forward,
    minimise,
    new_feed_forward,
    stack,
    tensor,
)
from crschat.recommender.plus.model import BANDS, FACTORINGS, PlusModel
from crschat.recommender.policy import Evidence, Rejection, Weights
from crschat.recommender.simulation import Situation

FLATTENING = 0.6
OBSCURE_SHARE = 0.3
"""The one item that someone seeks may be obscure or new, so their prior is flatter, and this share
of it goes to little-liked items by their attributes alone."""
DISLIKE_REACH = 20
KINSHIP = (6, 1.5)
"""What sharing a favourite's attributes, and its direction, add to the log of an item's odds."""
KINSHIP_WITH_A_PURPOSE = 0.15
"""The most of that which counts then, or one favourite's kin crowd out what suits the purpose."""
NOES_TO_BROADEN = 6
REFUSAL_PUSH = 3
STRANGER_WANTS = 4
"""And one more if they name favourites."""
BLOCK = 1024
"""So many items' activations fit the processor's cache."""
LAYERS = (32, 32, 1)
TARGETS = 8
OTHERS = 120
BATCH = 48
EPOCHS = 9

PriorSample = tuple[np.ndarray, np.ndarray, np.ndarray]


EVERY_ITEM = slice(None)
ATTRIBUTE_MATCHES = slice(0, 2)
"""The signals that compare an item's attributes with those of the liked items."""
EMBEDDING_MATCH = 10
HALF_KNOWN_RANK = 100
"""Half of all people are taken to know the attribute that has this rank by its items' likes."""
COHERENT_ENOUGH = 0.6
"""As a share of the median attribute's coherence."""


class Signals:
    def __init__(self, catalog: Catalog, model: PlusModel) -> None:
        self.has, self.holders = catalog.has, catalog.holders
        self.items = model.items.astype(np.float32)
        self.bands = [band.astype(np.float32) for band in np.hsplit(model.spectrum, BANDS[:-1])]
        self.breadth = abs(self.bands[0][:, 0]) + 0.1
        """The first singular vector is everyone's taste, so this is high where fans are mixed."""
        ends = np.cumsum([factoring.size for factoring in FACTORINGS])[:-1]
        factors = [] if model.factors is None else np.hsplit(model.factors, ends)
        self.factors = [(np.ascontiguousarray(part), part.T @ part) for part in factors]
        self.neighbours, self.closeness = model.neighbours, model.closeness
        self.fans = model.fans.astype(np.float32)
        self.holder_counts = np.diff(self.holders.indptr).astype(np.float32)
        self.attribute_counts = np.diff(self.has.indptr).astype(np.float32)
        self.rarity = np.log((len(self.fans) + 1) / (self.holder_counts + 1)) + 0.01
        self.lengths = np.sqrt(self.has @ self.rarity**2) + 1e-6
        self.attribute_fans = self.holders @ self.fans
        per_attribute = np.maximum(self.attribute_counts, 1)
        own = [
            np.log1p(self.fans),
            1 / (1 + self.fans),
            np.log1p(self.attribute_counts),
            self.has @ self.rarity / per_attribute,
            np.log1p(self.has @ (1 / (self.holder_counts + 1))),
            np.linalg.norm(self.bands[0], axis=1),
        ]
        self.own = np.stack(own, dtype=np.float32)

    @cached_property
    def answerability(self) -> np.ndarray:
        """For each attribute, the chance that a person knows what it is and has a view on it.

        Few have one on a decade or a country, which shows in how scattered its items are in taste.
        """
        fame = np.argsort(np.argsort(-self.attribute_fans, kind="stable"))
        weights = np.sqrt(self.fans + 1)
        centred = self.items - weights @ self.items / weights.sum()
        sums = self.holders @ (centred * weights[:, None])
        coherence = np.linalg.norm(sums, axis=1) / (self.holders @ weights + 1e-6) + 1e-6
        cares = (coherence / (COHERENT_ENOUGH * np.median(coherence))).clip(max=1)
        return np.asarray(cares / (1 + fame / HALF_KNOWN_RANK))

    def first_embedding(self, liked: np.ndarray) -> np.ndarray:
        """Computed from liked items, so that a stranger needs no retraining."""
        total = self.items[liked].sum(0)
        return np.asarray(total / (np.linalg.norm(total) + 1e-6))

    def of(
        self, liked: np.ndarray, whole_history: bool, items: np.ndarray | slice = EVERY_ITEM
    ) -> np.ndarray:
        """Items x signals. `whole_history` tells a known user from one who named a few items."""
        size = np.log1p(len(liked))
        fans = self.fans[liked]
        habits = np.sum([np.log1p(fans), 1 / (fans + 1), fans <= 1], 1) / max(len(liked), 1)
        columns = [
            *self._from_attributes(liked, items),
            self.items[items] @ self.first_embedding(liked),
            *(np.sqrt(total[items]) for total in self._from_neighbours(liked)),
            *self._from_spectrum(liked, items),
            *self.own[:, items],
        ]
        columns += [np.full(len(columns[0]), value) for value in (size, *habits, whole_history)]
        columns += self._from_factors(liked, items)
        return np.array(columns, np.float32).T

    def near(self, items: np.ndarray) -> np.ndarray:
        """Each item's summed closeness to the given ones."""
        return self._spread(items, self.closeness[items])

    def _spread(self, items: np.ndarray, values: np.ndarray) -> np.ndarray:
        totals = np.bincount(self.neighbours[items].ravel(), values.ravel(), len(self.fans))
        return totals.astype(np.float32)

    def _from_neighbours(self, liked: np.ndarray) -> list[np.ndarray]:
        closeness = self.closeness[liked].astype(np.float32)
        niche = 1 / np.sqrt(self.fans[liked, None] + 1)
        ranks = 1 / (np.arange(closeness.shape[1]) + 3)
        views = (closeness, closeness**2, closeness * niche, ranks * (closeness > 0), closeness > 0)
        return [self._spread(liked, view) for view in views]

    def _from_spectrum(self, liked: np.ndarray, items: np.ndarray | slice) -> list[np.ndarray]:
        tastes = [(1 / np.sqrt(self.fans[liked] + 1)) @ band[liked] for band in self.bands]
        length = np.linalg.norm(np.concatenate(tastes)) + 1e-9
        matches = (band[items] @ taste for band, taste in zip(self.bands, tastes, strict=True))
        return [np.arcsinh(4 / length * match) for match in accumulate(matches)]

    def _from_factors(self, liked: np.ndarray, items: np.ndarray | slice) -> list[np.ndarray]:
        """The person's own factors are solved for, so that none need be stored."""
        columns = []
        for (factors, gram), settings in zip(self.factors, FACTORINGS, strict=False):
            own, ridge = factors[liked], settings.penalty * np.eye(settings.size, dtype=np.float32)
            taste = np.linalg.solve(
                gram + (settings.confidence - 1) * own.T @ own + ridge, own.sum(0)
            )
            columns.append(factors[items] @ (taste / np.sqrt(taste @ gram @ taste + 1e-12)))
        return columns

    def _from_attributes(self, liked: np.ndarray, items: np.ndarray | slice) -> list[np.ndarray]:
        # Liking what few others like says more about a person's own taste.
        views = np.array([np.ones(len(liked)), 1 / ((self.fans[liked] + 1) * self.lengths[liked])])
        seen, niche = views.astype(np.float32) @ self.has[liked]
        tastes = np.array([seen, niche]) * self.rarity
        tastes *= self.rarity / (np.linalg.norm(tastes, axis=1, keepdims=True) + 1e-6)
        expected = self.attribute_fans * (len(liked) / max(self.fans.sum(), 1))
        # The share of an attribute's items that the person likes; of all its fans' likes, too.
        share = seen / (self.holder_counts + 1)
        owned = seen / (self.attribute_fans + 1)
        by_attribute = [
            *tastes,
            seen > 0,
            np.log((seen + 0.5) / (expected + 0.5)),
            share,
            share**2,
            share**4,
            owned,
            seen / (self.holder_counts - seen + 0.5),
        ]
        has = self.has if items is EVERY_ITEM else self.has[items]
        sums = has @ np.stack(by_attribute, 1, dtype=np.float32)
        match, niche_match, familiar, lift, share, square, fourth, owned, odds = sums.T
        per_attribute = np.maximum(self.attribute_counts[items], 1)
        return [
            match / self.lengths[items],
            niche_match / self.lengths[items],
            familiar / per_attribute,
            np.log1p(self.attribute_counts[items] - familiar),
            lift / per_attribute,
            np.sqrt(share / per_attribute),
            np.sqrt(square),
            np.sqrt(np.sqrt(fourth)),
            np.sqrt(owned),
            np.log1p(odds),
        ]


class Prior:
    """What is believed of a person before their answers are weighed."""

    def __init__(self, catalog: Catalog, model: PlusModel, wanted_per_liked: float) -> None:
        self.catalog, self.model, self._wanted_per_liked = catalog, model, wanted_per_liked
        self.signals = Signals(catalog, model)
        self.attribute_vectors = model.attributes.astype(np.float32)
        self._start = lru_cache(maxsize=64)(partial(_starting_point, self.signals, model))

    @cached_property
    def lifts(self) -> np.ndarray:
        """How many times likelier each purpose makes each item."""
        return np.asarray(np.exp(self.catalog.purposes.fit), np.float32)

    def start(self, evidence: Evidence, has_purpose: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The first embedding, and the prior over the items that the person does not know yet."""
        return self._start(replace(evidence, steps=(), hidden=()), has_purpose)

    def for_a_stranger(self, prior: np.ndarray, evidence: Evidence) -> np.ndarray:
        """With no favourite to go by, what someone turns down is all that tells their taste."""
        noes = len(evidence.replied("no"))
        liking = evidence.affirmed or evidence.replied("yes")
        if noes and not liking and evidence.seeking == "several":
            # What escapes every no is often some clique's favourite, so lean toward the items that
            # many people of all tastes like.
            broad = np.sqrt(prior) * self.signals.breadth**4
            prior = prior * broad ** min(noes / NOES_TO_BROADEN, 1)
            prior = prior / max(prior.sum(), 1e-300)
        if evidence.purposes:  # a list is then most likely refused for being of the wrong kind
            items = self.signals.items
            for turn in evidence.turns:
                if isinstance(turn, Rejection) and turn.items:
                    likeness = items @ items[list(turn.items)].mean(0)
                    prior = prior * np.exp(-REFUSAL_PUSH * likeness)
            prior = prior / max(prior.sum(), 1e-300)
        return prior

    def wanted(self, evidence: Evidence) -> float:
        """How many items the person is taken to want."""
        if evidence.seeking == "one":
            return 1
        if not evidence.history:
            return min(STRANGER_WANTS + bool(evidence.likes), 1 + len(self.catalog.ids) / 100)
        return max(round(len(evidence.history) * self._wanted_per_liked), 1)


def _starting_point(
    signals: Signals, model: PlusModel, person: Evidence, has_purpose: bool
) -> tuple[np.ndarray, np.ndarray]:
    liked = np.unique(np.array(person.history + person.likes, np.intp))
    table = signals.of(liked, bool(person.history))
    blocks = (table[first : first + BLOCK] for first in range(0, len(table), BLOCK))
    logits = np.concatenate([feed_forward(model.prior, block)[:, 0] for block in blocks])
    if model.popularity is not None:
        logits += model.popularity
    if person.likes and not person.history:
        share = 1 if model.kinship is None else model.kinship
        logits += share * _kinship(signals, liked, table, has_purpose)
    near_dislikes = signals.near(np.array(person.dislikes, np.intp))
    penalty = np.log1p(DISLIKE_REACH * near_dislikes, dtype=float)
    penalty[liked] = 1e9
    if person.seeking == "one":
        obscure = 2 * table[:, ATTRIBUTE_MATCHES].sum(1) - np.log1p(signals.fans)
        prior = (1 - OBSCURE_SHARE) * softmax(FLATTENING * logits - penalty)
        prior += OBSCURE_SHARE * softmax(obscure - penalty)
    else:
        prior = softmax(logits - penalty)
    return signals.first_embedding(liked), prior


def _kinship(
    signals: Signals, named: np.ndarray, table: np.ndarray, has_purpose: bool
) -> np.ndarray:
    """The network takes named items for a random sample of someone's likes, and so bets on the
    chart. A few items that are alike are meant as examples of a kind."""
    mean = signals.items[named].mean(0)
    likeness = table[:, [ATTRIBUTE_MATCHES.start, EMBEDDING_MATCH]] @ np.array(KINSHIP, np.float32)
    pull = (mean @ mean) ** 2 / len(named)
    return np.asarray(likeness * min(pull, KINSHIP_WITH_A_PURPOSE if has_purpose else 1))


def fit_prior(
    samples: list[PriorSample], made_up: bool, rng: np.random.Generator, progress: Progress
) -> Weights:
    """Maximise the likelihood of held-out items, by a sampled softmax over the catalogue."""
    signals, corrections, wanted = stack(samples)
    examples = signals[:: 1 + len(samples) // 500, TARGETS:].flatten(0, 1).numpy()
    network = new_feed_forward(rng, examples, *LAYERS)
    if made_up:
        # What made-up people like says nothing of an item but its attributes.
        network["scale"][ATTRIBUTE_MATCHES.stop :] = 0

    def loss(network: Network, step: int) -> Array:
        batch = tensor(rng.integers(len(samples), size=BATCH))
        logits = feed_forward(network, signals[batch])[..., 0]
        everything = (logits + corrections[batch]).logsumexp(1, keepdim=True)
        return ((everything - logits[:, :TARGETS]) * wanted[batch]).sum() / BATCH

    steps = EPOCHS * len(samples) // BATCH + 30
    return minimise(loss, network, steps, 0.01, 0.05, "Learning the prior", progress)


def sample_signals(signals: Signals, case: Situation) -> PriorSample:
    """Signals of some targets and some other items, how many items each stands for, and weights."""
    rng = np.random.default_rng(case.user.seed)
    liked = np.array(case.evidence.ruled_out, np.intp)
    every_target = np.array(sorted(case.user.targets))
    targets = rng.permutation(every_target)[:TARGETS]
    # Hard cases are drawn more often, and the correction undoes that.
    shares = [np.ones(len(signals.fans)), signals.fans**1.5, signals.near(liked) ** 2]
    odds = sum(share / (share.sum() + 1e-9) for share in shares) + np.zeros(len(signals.fans))
    odds[liked] = odds[every_target] = 1e-12
    cumulative = odds.cumsum()
    others = cumulative.searchsorted((np.arange(OTHERS) + rng.random()) / OTHERS * cumulative[-1])
    used = np.arange(TARGETS) < len(targets)
    items = np.concatenate([np.resize(targets, TARGETS), others])
    stands_for = np.concatenate(
        [used * len(every_target) / len(targets) + 1e-30, cumulative[-1] / OTHERS / odds[others]]
    )
    return (
        signals.of(liked, bool(case.evidence.history), items),
        np.log(stands_for).astype(np.float32),
        (used / np.sqrt(len(targets))).astype(np.float32),
    )
