"""Which attributes a yes to a usage is evidence for.

A link is *direct* when the reviews that state the usage are of things with the attribute, more
often than other reviews are. It is *by kinship* when the things with the attribute look, in the
catalogue, like those reviewed: if people work out to heavy metal, thrash metal may do too.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog
from crschat.questions.embedding import Embedder
from crschat.questions.words import stems

Weights = Mapping[int, float]
"""How far each attribute describes what one review is about."""

LEAST_WEIGHT = 0.25
LEAST_LIFT = 1.5
LEAST_SHARE = 0.15
SIMILARITY_NEEDED = (0.42, 0.15)
"""With one review, and with two. With more, the counts speak for themselves."""
SAME_THING = 0.72
"""The similarity at which a usage that says the attribute's name means it: not "a coffee house"."""
KIN_USAGE_REVIEWS, KIN_REVIEW, KIN_AFFINITY, KIN_SIMILARITY = 4, 0.08, 0.02, 0.15
STRONG_AFFINITY, WITHIN_PARENT = 0.04, 0.55
WEAK_REVIEWS, WEAK_SIMILARITY, KIN_STOCK = 5, 0.18, 0.002
UNNAMED_SHARE, UNNAMED_LIFT, UNNAMED_SIMILARITY = 0.2, 3.0, 0.17
MOST_PER_ATTRIBUTE, MOST_IF_WEAK = 6, 3
_PRIOR_REVIEWS = 8
_MOST_COMPARED = 2000


@dataclass(frozen=True)
class Link:
    usage: str
    attribute: int
    reviews: tuple[int, ...]
    """Positions, among the usage's reviews, of those that support it."""
    share: float
    """Of the usage's reviews, how many are of things with the attribute."""
    lift: float | None
    """None for a link by kinship."""
    similarity: float
    affinity: float
    repeats: bool
    """Whether the usage says the attribute's name, as "dancing" says "dance"."""
    weak: bool
    """Worth asking only where the attribute has few better links."""


class Linker:
    def __init__(self, catalog: Catalog, reviews: Iterable[Weights], embed: Embedder) -> None:
        """`reviews` are all those that state any usage."""
        self._catalog, self._embed = catalog, embed
        self._stems = [stems(name) for name in catalog.attributes]
        self._vectors = embed(catalog.attributes)
        self._totals, self._described = np.zeros(len(catalog.attributes)), 0
        directions = np.zeros_like(self._totals)
        holders = np.maximum(np.asarray(catalog.has.sum(axis=0)).ravel(), 1)
        self._stocked = holders / len(catalog.ids)
        self._rarity = 1 / np.sqrt(self._stocked + 0.05)
        for weights in filter(None, reviews):
            row = self._dense([weights])
            self._totals += row[0]
            directions += self._directions(row)[0]
            self._described += 1
        self._usual = directions / (self._described + _PRIOR_REVIEWS)

        # An attribute's profile is how much likelier each other one is on the items that have it.
        self._likelihoods = csr_array((catalog.has.T @ catalog.has) / holders[:, None])
        scaled, centre = self._likelihoods * self._rarity, self._stocked * self._rarity
        squares = (scaled * scaled).sum(axis=1) - 2 * (scaled @ centre) + centre @ centre
        self._profile_lengths = np.sqrt(np.maximum(squares, 1e-9))

    def links(self, usage: str, reviews: Sequence[Weights]) -> list[Link]:
        places = np.flatnonzero([bool(weights) for weights in reviews])[:_MOST_COMPARED]
        if not len(places):
            return []
        weights = self._dense([reviews[at] for at in places])
        similarity = self._vectors @ self._embed([usage])[0]
        repeats = np.array([bool(name & stems(usage)) for name in self._stems])
        homonyms = repeats & (similarity < SAME_THING)
        weights[:, homonyms] = 0

        total, holds = weights.sum(axis=0), weights >= LEAST_WEIGHT
        # The catalogue's rate steadies that of the other reviews, of which there may be none.
        others = np.maximum(self._totals - total, 0) + 10 * self._stocked
        base_rate = others / (self._described - len(places) + 10)
        lift = total / len(places) / np.maximum(base_rate, self._stocked)
        # That party music is for parties says nothing about what else is.
        closeness = np.where(repeats, weights, self._closeness(weights * ~repeats))
        affinity = closeness.sum(axis=0) / (len(places) + _PRIOR_REVIEWS)

        share = total / len(places)
        needed = np.select([total < 1.5, total < 2.5], SIMILARITY_NEEDED, -1)
        direct = holds.any(axis=0) & (lift >= LEAST_LIFT) & (similarity >= needed)
        direct &= (affinity > 0) & ((total >= 3) | (share >= LEAST_SHARE))
        backing = np.where(direct, holds, closeness >= KIN_REVIEW)
        comparable = (len(places) >= KIN_USAGE_REVIEWS) & (similarity >= KIN_SIMILARITY) & ~repeats
        kin = comparable & (backing.sum(axis=0) >= 2) & (affinity >= KIN_AFFINITY)

        # A niche that no review is about takes after the broader attribute that its items have.
        parents = np.flatnonzero((direct | kin) & (affinity >= KIN_AFFINITY) & ~repeats)
        within = self._likelihoods[:, parents].toarray()
        heirs = (
            comparable
            & ~direct
            & ~kin
            & (affinity >= KIN_AFFINITY / 3)
            & (within >= WITHIN_PARENT).any(axis=1)
        )
        for heir in np.flatnonzero(heirs):
            backing[:, heir] = backing[:, parents[within[heir].argmax()]]

        # Rare attributes have noisy profiles, and are seldom worth a question anyway.
        weak = ~direct & (affinity < STRONG_AFFINITY)
        doubtful = (similarity < WEAK_SIMILARITY) | (backing.sum(axis=0) < WEAK_REVIEWS)
        common = self._stocked >= np.where(weak, 2 * KIN_STOCK, KIN_STOCK)
        sound = direct | ((kin | heirs) & common & ~(weak & doubtful))
        return [
            Link(
                usage,
                int(at),
                tuple(map(int, places[backing[:, at]])),
                share=float(share[at]),
                lift=float(lift[at]) if direct[at] else None,
                similarity=float(similarity[at]),
                affinity=float(affinity[at]),
                repeats=bool(repeats[at]),
                weak=bool(weak[at]),
            )
            for at in np.flatnonzero(sound & self._catalog.askable)
        ]

    def _dense(self, reviews: Sequence[Weights]) -> np.ndarray:
        rows = np.zeros((len(reviews), len(self._totals)), dtype=np.float32)
        for row, weights in zip(rows, reviews, strict=True):
            row[list(weights)] = list(weights.values())
        return rows

    def _directions(self, weights: np.ndarray) -> np.ndarray:
        scaled = weights * self._rarity
        unit: np.ndarray = scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-9)
        return unit

    def _closeness(self, weights: np.ndarray) -> np.ndarray:
        """Reviews x attributes: how far what is unusual in a review lies along each profile."""
        unusual = (self._directions(weights) - self._usual) * self._rarity
        along = (self._likelihoods @ unusual.T).T - (unusual @ self._stocked)[:, None]
        cosines: np.ndarray = along / self._profile_lengths
        return cosines


def named_links(links: Iterable[Link]) -> list[Link]:
    """The best few usages for each attribute. One review is enough only for want of better."""
    taken: Counter[int] = Counter()
    kept = []
    for link in sorted(
        links, key=lambda link: (len(link.reviews) > 1, link.affinity), reverse=True
    ):
        taken[link.attribute] += 1
        room = MOST_IF_WEAK if link.weak else MOST_PER_ATTRIBUTE
        if taken[link.attribute] <= (room if len(link.reviews) > 1 else 1):
            kept.append(link)
    return kept


def unnamed_links(links: Sequence[Link]) -> list[Link]:
    """Where the usage alone points to an attribute. One wording must mean one thing, so each usage
    gets one attribute at most, and the strongest pairs choose first."""

    def strength(link: Link) -> float:
        return float(link.affinity * link.share * np.log(link.lift or 1) * link.similarity)

    strong = [
        link
        for link in links
        if len(link.reviews) >= 2
        and link.share >= UNNAMED_SHARE
        and (link.lift or 0) >= UNNAMED_LIFT
        and link.similarity >= UNNAMED_SIMILARITY
    ]
    usages, attributes, kept = {link.usage for link in links if link.repeats}, set(), []
    best: dict[str, float] = {}
    for link in sorted(strong, key=strength, reverse=True):
        close_to_best = strength(link) >= best.setdefault(link.usage, strength(link)) / 3
        if close_to_best and link.usage not in usages and link.attribute not in attributes:
            usages.add(link.usage)
            attributes.add(link.attribute)
            kept.append(link)
    return kept
