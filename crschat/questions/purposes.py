"""From merged usages to a domain's purposes, and to the questions that ask about them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from typing import Protocol
from zlib import crc32

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.catalog.purposes import PARTS, Labels, Purposes, Reviewed
from crschat.catalog.vocabulary import spelling_key
from crschat.language.english import is_plural, stems, with_article
from crschat.questions.bank import EVIDENCE_KEPT, Question
from crschat.questions.candidates import is_negated
from crschat.questions.embedding import Critic, Embedder
from crschat.questions.filters import Reason
from crschat.questions.phrasing import FRAMES
from crschat.questions.reviews import Subject, item_key
from crschat.questions.store import Store
from crschat.questions.subjects import ANYTHING, noun_phrase, spoken

MOST_PURPOSES = 80
"""That one build adds. More could not be told apart in a few questions."""
ENOUGH_REVIEWS = 5
"""For a purpose. With under a hundred reviews that state any, one is enough."""
SAME_PURPOSE, NARROWER_PURPOSE = 0.72, 0.55
"""How close a usage must be to a purpose to count for it, and one that has all its words."""
STANDING_OUT = 3.5
"""In standard errors. A usage that is like a commoner one is a purpose only if it stands out."""
PAIRS_PER_PURPOSE = 12
LEAST_BACKING, LEAST_BACKING_SHARE = 3, 0.15
"""The reviews for a purpose that must be about an attribute, for the two to be paired.
Where it has few, a third of them will do."""
SENSIBLE_PAIR = 0.3
"""The least chance, by the critic, that an attribute is worth offering for a purpose."""
MOST_ITEMS_KEPT = 600
MOST_ALIASES = 30


class Host(Protocol):
    """The domain that a bank is built for."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def banned(self) -> set[str]: ...

    @property
    def labels(self) -> Labels: ...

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


class Usages:
    """How many reviews state each usage, and how many of those are about each attribute."""

    def __init__(self, catalog: Catalog, mentions: Iterable[Mention]) -> None:
        self.support: Counter[str] = Counter()
        self._about: dict[str, Counter[str]] = defaultdict(Counter)
        for mention in mentions:
            self.support[mention.usage] += 1
            self._about[mention.usage].update(_attributes(catalog, mention))

    def stands_out(self, usage: str, beside: str) -> bool:
        """Whether its reviews are about other things, as those for "a birthday cake" are about
        bakeries and those for "a birthday" are not."""
        own, other = self.support[usage], self.support[beside]
        for name, count in self._about[usage].items():
            usual = (count + self._about[beside][name] + 1) / (own + other + 2)
            lead = count / own - self._about[beside][name] / other
            if lead > STANDING_OUT * (usual * (1 - usual) * (1 / own + 1 / other)) ** 0.5:
                return True
        return False


def choose_purposes(
    usages: Usages, known: Purposes, embed: Embedder, banned: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The purpose that each usage counts for, if any. Known purposes take in what is like them."""
    support = usages.support
    wordings = {**(banned or {})} | known.aliases | {name: name for name in known.names}
    chosen = _nearest(list(support), wordings, embed)
    enough = min(1 + support.total() // 100, ENOUGH_REVIEWS)
    rest = Counter({usage: count for usage, count in support.items() if usage not in chosen})
    new: dict[str, str] = {}
    for usage, count in sorted(rest.most_common(MOST_PURPOSES), key=lambda u: (-u[1], len(u[0]))):
        if count >= enough:
            like = _nearest([usage], new, embed).get(usage)
            if not like or (count >= ENOUGH_REVIEWS and usages.stands_out(usage, like)):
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
    critic: Critic,
    banned: Mapping[str, str] | None = None,
) -> list[Question]:
    """One question for each purpose and each group, and some for its best attributes."""
    catalog = domain.catalog
    usages = Usages(catalog, read_mentions(store, catalog))
    chosen = choose_purposes(usages, catalog.purposes, embed, banned)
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
        mentions, pairs = stated.get(purpose, []), _pairs(fitted, purpose)
        if mentions and purpose not in domain.labels.names:
            pairs = filter(backed_attributes(catalog, mentions).__contains__, pairs)
        best = islice(pairs, PAIRS_PER_PURPOSE)
        offers = {name: _subject(catalog, mentions, name) for name in best}
        if category == ANYTHING and mentions:
            offers = _offers(catalog, mentions, offers, shared)
        chances = critic([(subject, purpose) for subject in offers.values()])
        sensible = compress(offers.items(), chances >= SENSIBLE_PAIR)
        built += [question(purpose, *offer) for offer in sensible]
    return built


def backed_attributes(catalog: Catalog, mentions: Sequence[Mention]) -> set[str]:
    """One much-reviewed pub with a buffet does not make pubs the place for a buffet. So an
    attribute needs enough of the reviews, and of the different things that they are about."""

    def common(among: Collection[Mention]) -> set[str]:
        counts = Counter(name for mention in among for name in _attributes(catalog, mention))
        least = max(min(LEAST_BACKING, len(among) / 3), LEAST_BACKING_SHARE * len(among))
        return {name for name, count in counts.items() if count >= least}

    # Things that the catalogue lacks can be told apart only by their attributes.
    things = {(mention.items, frozenset(mention.attributes)): mention for mention in mentions}
    return common(mentions) & common(things.values())


def _offers(
    catalog: Catalog,
    mentions: Sequence[Mention],
    phrases: Mapping[str, str],
    shared: Mapping[str, set[str]],
) -> dict[str, str]:
    """A shop of many kinds of thing files them under "Vests", but also under "Boys" and "Sale".
    Keeps the attributes that are a quality, or that name what its reviewed items are."""
    usual = _subject(catalog, mentions, None)
    named: dict[str, str] = {}
    for name, phrase in phrases.items():
        kinds = Counter(m.category for m in mentions if name in _attributes(catalog, m))
        is_tag = usual != ANYTHING and name.islower() and not is_plural(name)  # "pop-up"
        if name in catalog.wording.phrases or is_tag:
            if kinds and name not in shared.get(usual, ()):
                named.setdefault(phrase, name)
        elif kind := next((k for k, _ in kinds.most_common() if stems(k) == stems(name)), None):
            named.setdefault(kind, name)
    return {name: subject for subject, name in named.items() if subject != usual}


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


def _pairs(catalog: Catalog, purpose: str) -> Iterator[str]:
    """The attributes that suit the purpose, best first, but not "Christmas music for Christmas"."""
    suiting = catalog.suiting(purpose) * catalog.askable
    strength = suiting**2 / np.diff(catalog.holders.indptr).clip(1)
    ranked = np.argsort(-strength, kind="stable")[: np.count_nonzero(suiting)].tolist()
    names = (catalog.attributes[at] for at in ranked)
    return (name for name in names if not stems(name) & stems(purpose))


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


_TOKEN = re.compile(r"[^\W_]+(?:['&][^\W_]+)*")
_LONGEST_NAME = 3
_QUALITY = re.compile(r"something (\S+)")
_STANDS_ALONE = re.compile(r"(?:an?|the|some|something|somewhere) ")


class AttributeFinder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._attributes = {
            spelling_key(name): at
            for name, at in catalog.attribute_index.items()
            if catalog.askable[at]
        }
        self._empty_words = {*catalog.wording.category.split(), "song", "piece", "style", "feel"}
        self._by_name: dict[str, list[int]] = {}
        for at, name in enumerate(catalog.names):
            self._by_name.setdefault(name.casefold(), []).append(at)

    def weights(self, subject: Subject, text: str) -> dict[int, float]:
        """How far each attribute describes what was reviewed. A review of many items counts once:
        an attribute weighs the share of them that have it."""
        items = self.items(subject)
        counts = Counter(int(a) for item in items for a in self._catalog.attributes_of(item))
        weights = {a: n / len(items) for a, n in counts.items() if self._catalog.askable[a]}
        for label in subject.attributes:
            weights |= dict.fromkeys(self._labelled(label), 1.0)
        # The text is the weakest evidence, so it speaks only where nothing else is definite.
        if len(items) != 1 and not subject.attributes:
            weights |= dict.fromkeys(self._named_in(text), 1.0)
        return weights

    def _labelled(self, label: str) -> list[int]:
        """A label is what it ends in: "soft jazz music" is jazz, "acoustic drums" not acoustic."""
        if (whole := self._attributes.get(spelling_key(label))) is not None:
            return [whole]
        found = []
        for part in re.split(r"/| & |, ", label.lower()):
            words = [word for word in part.split() if word not in self._empty_words]
            if not is_negated(part, len(part)):
                endings = (spelling_key(" ".join(words[at:])) for at in range(len(words)))
                found += [self._attributes[key] for key in endings if key in self._attributes][:1]
        return found

    def _named_in(self, text: str) -> set[int]:
        """The longest names first, so that "hard rock" is not also found as "rock"."""
        tokens, found, start = list(_TOKEN.finditer(text)), set(), 0
        while start < len(tokens):
            for end in range(min(start + _LONGEST_NAME, len(tokens)), start, -1):
                place = tokens[start].start()
                attribute = self._attributes.get(spelling_key(text[place : tokens[end - 1].end()]))
                if attribute is not None:
                    if not is_negated(text, place):
                        found.add(attribute)
                    break
            start = end
        return found

    def items(self, subject: Subject) -> list[int]:
        index = self._catalog.item_index
        found: list[int] = []
        for item in subject.items:
            at = index.get(item, index.get(item_key(item)))
            found += self._by_name.get(item.casefold(), []) if at is None else [at]
        return list(dict.fromkeys(found))


def attribute_phrase(catalog: Catalog, attribute: str, category: str) -> str:
    """The attribute in the place of the category: "some jazz", "a waterproof tent"."""
    worded = catalog.wording.phrases.get(attribute)
    phrase = worded or spoken(attribute)
    article, _, noun = category.partition(" ")
    countable = article in ("a", "an")
    if countable and (quality := _QUALITY.fullmatch(phrase)):
        return with_article(f"{quality[1]} {noun}")
    if _STANDS_ALONE.match(phrase):
        return phrase
    if article == "some":
        bare = is_plural(phrase) or noun in phrase
        if is_plural(category) and not bare and not worded:
            return f"{phrase} {noun}"
        return phrase if bare else f"some {phrase}"
    if worded:
        return phrase
    describes = re.search(r"(?:ing|ed|able|al|ic|ive|weight)$|\d", phrase)
    if category == ANYTHING:
        return (
            with_article(f"{phrase} {catalog.wording.item}") if describes else noun_phrase(phrase)
        )
    if is_plural(phrase) or stems(noun) <= stems(phrase):
        return noun_phrase(phrase)
    return category if stems(phrase) <= stems(noun) else with_article(f"{phrase} {noun}")
