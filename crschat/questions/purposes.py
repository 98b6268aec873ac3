"""From merged usages to a domain's purposes, and to the questions that ask about them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Protocol
from zlib import crc32

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.catalog.purposes import PARTS, Purposes, Reviewed
from crschat.language.english import is_plural, stems
from crschat.questions.attributes import AttributeFinder, attribute_phrase
from crschat.questions.bank import EVIDENCE_KEPT, Question
from crschat.questions.embedding import Embedder
from crschat.questions.filters import Reason
from crschat.questions.generators.naming import Namer
from crschat.questions.phrasing import FRAMES
from crschat.questions.reviews import Subject
from crschat.questions.store import Store
from crschat.questions.subjects import ANYTHING, listing

MOST_PURPOSES = 80
"""That one build adds. More could not be told apart in a few questions."""
ENOUGH_REVIEWS = 5
"""For a purpose. With under a hundred reviews that state any, one is enough."""
SAME_PURPOSE, NARROWER_PURPOSE = 0.72, 0.55
"""How close a usage must be to a purpose to count for it, and one that has all its words."""
PAIRS_PER_PURPOSE = 12
MOST_ITEMS_KEPT = 600
MOST_ALIASES = 30


class Host(Protocol):
    """The domain that a bank is built for."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def banned(self) -> set[str]: ...

    def estimate_purposes(self, questions: Sequence[Question]) -> Purposes: ...


@dataclass(frozen=True)
class Mention:
    """One review's statement of one usage."""

    usage: str
    review: str
    """A hash of its text, as is `sentence`."""
    sentence: str
    items: tuple[int, ...]
    attributes: Mapping[int, float]
    """What it is about, if it names no item of the catalogue."""
    unknown_items: int = 0
    category: str = ""


def read_mentions(store: Store, catalog: Catalog) -> Iterator[Mention]:
    finder = AttributeFinder(catalog)
    for usage, review, sentence, context, category, about in store.mentions():
        subject = Subject("", *about)
        items = tuple(finder.items(subject))
        weights = {} if items else finder.weights(subject, context)
        unknown = max(len(subject.items) - len(items), 0) if len(items) > 1 else 0
        yield Mention(usage, review, sentence, items, weights, unknown, category)


def choose_purposes(
    support: Counter[str], known: Purposes, embed: Embedder, banned: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The purpose that each usage counts for, if any. Known purposes take in what is like them."""
    wordings = {**(banned or {})} | known.aliases | {name: name for name in known.names}
    chosen = _nearest(list(support), wordings, embed)
    enough = min(1 + support.total() // 100, ENOUGH_REVIEWS)
    rest = Counter({usage: count for usage, count in support.items() if usage not in chosen})
    new: dict[str, str] = {}
    for usage, count in sorted(rest.most_common(MOST_PURPOSES), key=lambda u: (-u[1], len(u[0]))):
        # A usage that few state is a purpose of its own only if it is like no other.
        if count >= ENOUGH_REVIEWS or (count >= enough and not _nearest([usage], new, embed)):
            new[usage] = usage
    return chosen | _nearest(list(rest), new, embed)


def by_purpose(mentions: Iterable[Mention], chosen: Mapping[str, str]) -> dict[str, list[Mention]]:
    """A review counts once for a purpose, and so do several about the same set of items."""
    found: dict[str, dict[str, Mention]] = defaultdict(dict)
    for mention in mentions:
        if mention.usage in chosen:
            found[chosen[mention.usage]].setdefault(person_of(mention), mention)
    return {purpose: list(alike.values()) for purpose, alike in found.items()}


def person_of(mention: Mention) -> str:
    """What keeps one person's mentions together when reviews are held out."""
    return str(sorted(mention.items)) if len(mention.items) > 1 else mention.review


def counted(catalog: Catalog, mentions: Iterable[Mention]) -> tuple[Reviewed, ...]:
    parts: list[list[Mention]] = [[] for _ in range(PARTS)]
    for mention in mentions:
        parts[crc32(person_of(mention).encode()) % PARTS].append(mention)
    return tuple(_reviewed(catalog, part) for part in parts)


def domain_questions(
    store: Store,
    domain: Host,
    model: str,
    embed: Embedder,
    namer: Namer,
    banned: Mapping[str, str] | None = None,
) -> list[Question]:
    """One question for each purpose and each group, and some for its best attributes."""
    catalog = domain.catalog
    support = Counter(mention.usage for mention in read_mentions(store, catalog))
    chosen = choose_purposes(support, catalog.purposes, embed, banned)
    stated = by_purpose(read_mentions(store, catalog), chosen)
    stated = {p: ms for p, ms in stated.items() if any(m.items or m.attributes for m in ms)}
    store.keep_only((usage for usage in chosen if chosen[usage] in stated), Reason.NO_PURPOSE)
    category = catalog.wording.category

    def question(usage: str, attribute: str | None = None, subject: str = "") -> Question:
        frame = FRAMES[crc32(f"{usage} {attribute}".encode()) % len(FRAMES)]
        mentions = stated.get(usage, [])
        subject = subject or _subject(catalog, mentions, attribute)
        return Question(
            replace(frame, usage=usage).about(subject),
            category,
            usage,
            attribute,
            support=len(mentions),
            model=model,
            evidence=tuple(dict.fromkeys(m.sentence for m in mentions))[:EVIDENCE_KEPT],
        )

    questions = {}
    wordings = set(map(stems, [*stated, *catalog.purposes.names]))
    for purpose, mentions in stated.items():
        # "A Christmas party" counts for "a party", but someone who says it means more.
        others = Counter(
            m.usage for m in mentions if not any(words <= stems(m.usage) for words in wordings)
        )
        aliases = tuple(sorted(usage for usage, _ in others.most_common(MOST_ALIASES)))
        reviewed = counted(catalog, mentions)
        questions[purpose] = replace(question(purpose), aliases=aliases, reviewed=reviewed)
    if not questions:
        return []
    purposes = domain.estimate_purposes(list(questions.values()))
    built = [questions.get(topic) or question(topic) for topic in purposes.topics]
    fitted = replace(catalog, purposes=purposes.without(domain.banned))
    shared = _shared_attributes(catalog, chain.from_iterable(stated.values()))
    for purpose in fitted.purposes.names:
        pairs = [catalog.attributes[attribute] for attribute in _pairs(fitted, purpose)]
        offers = dict.fromkeys(pairs, "")
        if category == ANYTHING and purpose in stated:
            offers = _offers(catalog, stated[purpose], pairs, shared, namer)
        built += [question(purpose, *offer) for offer in offers.items()]
    return built


def _offers(
    catalog: Catalog,
    mentions: Sequence[Mention],
    attributes: list[str],
    shared: Mapping[str, set[str]],
    namer: Namer,
) -> dict[str, str]:
    """A shop of many kinds of thing files them under "Vests", but also under "Boys" and "Military".
    Gives a subject for each attribute that these reviews support and that can be asked for."""
    reviewed = {name for mention in mentions for name in _attributes(catalog, mention)}
    usual = _subject(catalog, mentions, None)
    named = namer.subjects(listing("", [name]) for name in attributes)
    offers = {}
    for name in attributes:
        if name in reviewed and name not in shared.get(usual, ()):
            kind = named[listing("", [name])]
            if name in catalog.wording.phrases or (usual != ANYTHING and not is_plural(name)):
                offers[name] = _subject(catalog, mentions, name)
            elif kind != ANYTHING:
                offers[name] = kind
    return offers


def _shared_attributes(catalog: Catalog, mentions: Iterable[Mention]) -> dict[str, set[str]]:
    """What every reviewed item of a subject has, and so goes without saying."""
    shared: dict[str, set[str]] = {}
    for mention in mentions:
        if mention.category != ANYTHING:
            own = _attributes(catalog, mention)
            shared[mention.category] = shared.get(mention.category, own) & own
    return shared


def _attributes(catalog: Catalog, mention: Mention) -> set[str]:
    held = (at for item in mention.items for at in catalog.attributes_of(item))
    return {catalog.attributes[at] for at in chain(held, mention.attributes)}


def _subject(catalog: Catalog, mentions: Sequence[Mention], attribute: str | None) -> str:
    """What a question asks for: the kind of thing that the reviews agree on, or the domain's."""
    [(category, votes)] = Counter(m.category for m in mentions).most_common(1) or [("", -1)]
    if votes < 0.8 * len(mentions) or stems(attribute or "") & stems(category):
        category = catalog.wording.category
    return attribute_phrase(catalog, attribute, category) if attribute else category


def _pairs(catalog: Catalog, purpose: str) -> list[int]:
    """The attributes that suit the purpose best, but not "Christmas music for Christmas"."""
    suiting = catalog.suiting(purpose) * catalog.askable
    strength = suiting**2 / np.diff(catalog.holders.indptr).clip(1)
    ranked = np.argsort(-strength, kind="stable")[: np.count_nonzero(suiting)].tolist()
    apart = (at for at in ranked if not stems(catalog.attributes[at]) & stems(purpose))
    return list(islice(apart, PAIRS_PER_PURPOSE))


def _nearest(usages: list[str], wordings: Mapping[str, str], embed: Embedder) -> dict[str, str]:
    found = {usage: wordings[usage] for usage in usages if usage in wordings}
    texts = list(wordings)
    if usages and texts:
        for usage, closeness in zip(usages, embed(usages) @ embed(texts).T, strict=True):
            for at in np.argsort(-closeness)[:3].tolist():
                narrower = stems(texts[at]) <= stems(usage)
                # "Summer camping" shares a word with "winter camping", and is no kind of it.
                rival = not narrower and stems(texts[at]) & stems(usage)
                if not rival and closeness[at] >= (NARROWER_PURPOSE if narrower else SAME_PURPOSE):
                    found.setdefault(usage, wordings[texts[at]])
    return found


def _reviewed(catalog: Catalog, mentions: Sequence[Mention]) -> Reviewed:
    items = Counter(catalog.ids[item] for mention in mentions for item in mention.items)
    attributes: dict[str, float] = defaultdict(float)
    for mention in mentions:
        for attribute, weight in mention.attributes.items():
            attributes[catalog.attributes[attribute]] += weight
    commonest = sorted(attributes, key=lambda name: (-attributes[name], name))[:MOST_ITEMS_KEPT]
    return Reviewed(
        dict(sorted(items.most_common(MOST_ITEMS_KEPT))),
        {name: round(attributes[name], 2) for name in sorted(commonest)},
        sum(bool(mention.items) for mention in mentions),
    )
