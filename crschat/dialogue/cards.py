"""What is shown of an item besides its name: facts, a reason, where to begin, and a link.

A reason states only what holds of the item. `reports` reruns the policy for the full story.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np

from crschat.catalog.catalog import ALSO_CALLED, FAME, LINK, SAME_AS, START, YEAR, Catalog
from crschat.catalog.kinds import outlets
from crschat.catalog.purposes import SUITS
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.turns import known_purpose
from crschat.language.english import fold, listed, shortened
from crschat.language.names import YEAR_IN_NAME, key, title

FEWEST_FOR_POPULAR = 30
CLOSE = 0.5
"""The cosine from which an item is said to be close to a liked one."""
NEIGHBOURS = 50
"""It is said to go with a liked item if it is among so many that share the most fans with it."""
BORNE_OUT = 0.5
"""The cosine between what an item suits and what a mood's items suit, needed to show it."""
_UNSHOWN = (FAME, LINK, SAME_AS, ALSO_CALLED, START)


@dataclass(frozen=True)
class Card:
    facts: str
    """One line: "hip-hop, rap · Canada · known since 2006"."""
    reason: str
    """It may be empty for an item that the person has liked."""
    start_with: str | None
    link: str | None

    @property
    def start(self) -> str:
        return f"Start with “{self.start_with}”." if self.start_with else ""

    @property
    def advice(self) -> str:
        return f"{self.reason} {self.start}".strip()


def card(chat: Conversation, item: int) -> Card:
    start = chat.catalog.facts.of(item).get(START)
    where = link(chat.catalog, item, chat.service)
    return Card(_facts(chat, item), _reason(chat, item), str(start) if start else None, where)


def written(catalog: Catalog, item: int) -> dict[str, str]:
    """An item's facts as text, with its title and the year that its name may carry."""
    name, known = catalog.names[item], catalog.facts.of(item)
    texts = {fact: v if isinstance(v, str) else f"{v:.12g}" for fact, v in known.items()}
    dated = YEAR_IN_NAME.search(name)
    return texts | ({YEAR: dated[1]} if dated else {}) | {"title": title(name)}


def link(catalog: Catalog, item: int, service: str | None = None) -> str | None:
    """The item's own page, or else a search on the service, or else the domain's search."""
    known = written(catalog, item)
    if (own := catalog.link(item)) and own == known.get(LINK):
        return own
    search = outlets(catalog.wording).services.get(service or "", catalog.wording.link)
    year = known[YEAR] if YEAR_IN_NAME.search(catalog.names[item]) else ""
    exact = f"{known['title']} {known.get(START, year)}".strip()
    for blank, text in (("{}", known["title"]), ("{exact}", exact)):
        search = search and search.replace(blank, quote(text, safe="", errors="replace"))
    return search


def services(catalog: Catalog) -> list[str]:
    """Where its items can be opened."""
    return list(outlets(catalog.wording).services)


def service_named(catalog: Catalog, text: str) -> str | None:
    """The service of that name, or whose name begins with that word."""
    found = (s for s in services(catalog) if key(text) in (key(s), key(s.split()[0])))
    return next(found, None)


def _facts(chat: Conversation, item: int) -> str:
    catalog, phrases = chat.catalog, outlets(chat.catalog.wording).facts
    known = written(catalog, item)
    for fact in (*_UNSHOWN, "title", *[YEAR] * bool(YEAR_IN_NAME.search(catalog.names[item]))):
        known.pop(fact, None)
    parts = [phrase.replace("{}", known[fact]) for fact, phrase in phrases.items() if fact in known]
    parts += [f"{fact} {shortened(text)}" for fact, text in known.items() if fact not in phrases]
    said = f" {fold(' '.join(parts))} "
    tags = [tag for tag in describe(chat, item, 8) if f" {fold(tag)} " not in said]
    return " · ".join(filter(None, [", ".join(tags[:3]), *parts]))


def _reason(chat: Conversation, item: int) -> str:
    catalog, evidence = chat.catalog, chat.state.evidence
    parts = []
    purpose = known_purpose(evidence, catalog)
    if purpose and chat.words.fit_to(purpose)[item] > SUITS:
        parts.append(f"suits {purpose}")
    own = catalog.attributes_of(item)
    wished = [a for a in evidence.replied("yes") if a in own and catalog.askable[a]]
    if wished:
        parts.append(f"you asked for {listed(catalog.attributes[a] for a in wished[-2:])}")
    parts += filter(None, [_kinship(chat, item)])
    if chat.words.lesser_known[item]:
        parts.append("lesser known")
    elif not parts and item not in evidence.likes:
        # Among a handful of items, a high rank rests on simulated likes.
        popular = FEWEST_FOR_POPULAR <= len(catalog.ids) > 10 * chat.find.names.rank[item]
        parts.append(
            "a popular choice" if popular and chat.words.knows_fame else "the next best match"
        )
    sentence = "; ".join(parts)
    return sentence and f"{sentence[0].upper()}{sentence[1:]}."


def _kinship(chat: Conversation, item: int) -> str | None:
    """To the nearest liked item: in the policy's space, or by attributes if it has none."""
    evidence, catalog = chat.state.evidence, chat.catalog
    liked = [like for like in (*evidence.likes, *evidence.history) if like != item]
    if not liked:
        return None
    space = chat.policy.weights.get("items")
    placed = space is not None and space.ndim == 2 and len(space) == len(catalog.ids)
    rows = [item, *liked]
    vectors = space[rows] if space is not None and placed else catalog.has[rows].toarray()
    nearness = cosines(vectors[1:].astype(np.float32), vectors[0].astype(np.float32))
    if nearness.max() >= CLOSE:
        return f"close to {title(catalog.names[liked[nearness.argmax()]])}"
    if "neighbours" in (weights := chat.policy.weights) and "closeness" in weights:
        near, closeness = (
            weights[name][liked, :NEIGHBOURS] for name in ("neighbours", "closeness")
        )
        places, likes = np.nonzero(((near == item) & (closeness > 0)).T)
        if len(places):
            return f"goes with {title(catalog.names[liked[likes[0]]])}"
    return None


def describe(chat: Conversation, item: int, count: int = 4) -> list[str]:
    """An item's attributes: those wished for, then those that are most like the rest of them."""
    catalog, own = chat.catalog, chat.catalog.attributes_of(item)
    wished = chat.state.evidence.replied("yes")
    spoken = np.setdiff1d(own[catalog.askable[own]], _lesser_moods(chat, item, wished))
    vectors = chat.policy.attribute_vectors[spoken]
    typical = spoken[np.argsort(-cosines(vectors, vectors.sum(0)).round(6), kind="stable")]
    return [catalog.attributes[a] for a in sorted(typical, key=lambda a: a not in wished)[:count]]


def _lesser_moods(chat: Conversation, item: int, wished: Sequence[int]) -> list[int]:
    """An artist may have sad songs and happy ones, but to call them both says nothing.

    One mood is told: that which was wished for, or else the one that the item bears out best.
    """
    suits = chat.words.suited_by_mood
    moods = [a for a in chat.catalog.attributes_of(item).tolist() if a in suits]
    if not moods or {*moods} & {*wished}:
        return [mood for mood in moods if mood not in wished]
    support = cosines(np.array([suits[mood] for mood in moods]), chat.words.suited_by([item]))
    told = moods[support.argmax()] if support.max() >= BORNE_OUT else None
    return [mood for mood in moods if mood != told]


def cosines(vectors: np.ndarray, vector: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(vector)
    return np.asarray(vectors @ vector / np.maximum(lengths, 1e-9))
