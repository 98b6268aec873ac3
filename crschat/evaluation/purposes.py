"""The `purposes` protocol: a held-out review is a person who has its usage and wants its items."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crschat.catalog.catalog import Catalog, Dataset, ones, ones_by_row
from crschat.catalog.fit import estimate
from crschat.catalog.purposes import Labels, Purposes
from crschat.catalog.tables import open_table, roles
from crschat.catalog.tables.cells import list_of, text_of
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.turns import Phrasebook, QuestionTurn, Style
from crschat.domain import Domain, space_of
from crschat.errors import CrschatError
from crschat.evaluation import cache
from crschat.evaluation.cache import trained_policy
from crschat.evaluation.people import FOLDS, Plan, Played, fold_of, ndcg
from crschat.language.english import content_words
from crschat.progress import Progress, track
from crschat.questions.bank import BankFiles
from crschat.questions.build import Options, build_bank
from crschat.questions.embedding import Embedder
from crschat.questions.purposes import (
    Mention,
    by_purpose,
    choose_purposes,
    counted,
    person_of,
    read_mentions,
)
from crschat.questions.reviews import labels_of, review_columns
from crschat.questions.store import open_store
from crschat.recommender.policy import Policy
from crschat.recommender.registry import DEFAULT_POLICY, load_policy
from crschat.recommender.simulation import Seeker

NOTHING, ANOTHER, STATED = "nothing said", "someone else's purpose", "purpose stated"
FEWEST_HOLDERS = 3
"""Of a word in titles, for it to be an attribute."""


@dataclass(frozen=True)
class _Person:
    key: str
    purpose: str
    named: list[str]
    targets: list[int]
    wanted: int
    """With the items that the catalogue lacks."""


def play_purposes(reviews: Path, domain: Domain | None, plan: Plan, progress: Progress) -> Played:
    """Without a domain, the catalogue is that of the reviewed items. A domain's bank plays no part,
    as it may have been built from these very reviews."""
    catalog, sold = (domain.catalog, None) if domain else _reviewed_items(reviews)
    mentions = _mentions(reviews, catalog, progress)
    if domain:
        policy, labels = domain.policy(), domain.labels
    else:
        assert sold is not None
        policy, labels = _policy(catalog, sold, mentions, plan.seed, progress), Labels()
    space, embed, played = space_of(policy), Embedder(progress), Played(_contrasts(plan.questions))
    known = Purposes(labels.names, aliases=dict(labels.aliases))
    rng = np.random.default_rng(plan.seed)
    for fold in range(FOLDS):
        held_out = [m for m in mentions if fold_of(person_of(m), plan.seed) == fold]
        seen = [m for m in mentions if fold_of(person_of(m), plan.seed) != fold]
        support = Counter({m.usage: 0 for m in held_out})
        support.update(m.usage for m in seen)
        chosen = choose_purposes(support, known, embed)
        stated = {p: counted(catalog, alike) for p, alike in by_purpose(seen, chosen).items()}
        purposes = estimate(catalog, space, labels, stated, without=plan.without)
        knowing = load_policy(DEFAULT_POLICY, replace(catalog, purposes=purposes), policy.weights)
        words = Phrasebook(knowing.catalog)
        people = list(_people(catalog, by_purpose(held_out, chosen), purposes, plan.named, rng))
        people = [people[at] for at in rng.permutation(len(people))]
        people = people[: plan.sample and -(-plan.sample // FOLDS)]
        for person in track(people, f"Playing fold {fold + 1} of {FOLDS}", progress):
            others = [other.purpose for other in people if other.purpose != person.purpose]
            another = str(rng.choice(others)) if others else None
            scores = dict(_scores(knowing, words, person, another, plan.questions))
            played.add(person.key, person.purpose, scores)
    if not played.people:
        raise CrschatError(f"Too few reviews in {reviews} state a usage and name an item.")
    return played


def _contrasts(questions: int) -> list[tuple[str, str]]:
    pairs = [(STATED, NOTHING), (STATED, ANOTHER)]
    for expert in (True, False) if questions else ():
        pairs.append((_asked(questions, "usage", expert), _asked(questions, "plain", expert)))
    return pairs


def _scores(
    policy: Policy, words: Phrasebook, person: _Person, another: str | None, questions: int
) -> Iterator[tuple[str, float]]:
    def after(asked: int, purpose: str | None, wording: Style, expert: bool = True) -> float:
        purposes = [purpose] if purpose else []
        chat = Conversation(policy, words, likes=person.named, purposes=purposes, wording=wording)
        seeker = Seeker(policy.catalog, person.purpose, person.targets, expert)
        for _ in range(asked):
            if chat.can_ask and isinstance(turn := chat.ask(), QuestionTurn):
                chat.answer(seeker.reply(turn.attribute, turn.purposes))
        return ndcg(chat.outlook.top(), person.targets, person.wanted)

    yield NOTHING, after(0, None, "usage")
    yield ANOTHER, after(0, another, "usage")
    yield STATED, after(0, person.purpose, "usage")
    if questions:
        styles: tuple[Style, ...] = ("plain", "usage")
        for expert in (True, False):
            for style in styles:
                yield _asked(questions, style, expert), after(questions, None, style, expert)
        yield f"{STATED}, then {questions} questions", after(questions, person.purpose, "usage")


def _asked(questions: int, style: Style, expert: bool) -> str:
    return f"{questions} {style} questions" + ", skipping niche attributes" * (not expert)


def _people(
    catalog: Catalog,
    stated: dict[str, list[Mention]],
    purposes: Purposes,
    named: int,
    rng: np.random.Generator,
) -> Iterator[_Person]:
    for purpose, mentions in stated.items():
        for mention in mentions:
            if purpose in purposes.names and len(mention.items) > named:
                items = rng.permutation(mention.items).tolist()
                wanted = len(items) - named + mention.unknown_items
                ids = [catalog.ids[item] for item in items[:named]]
                yield _Person(person_of(mention), purpose, ids, items[named:], wanted)


def _mentions(reviews: Path, catalog: Catalog, progress: Progress) -> list[Mention]:
    bank = cache.place("usages", "reviews", cache.fingerprint(str(reviews.resolve())))
    build_bank([reviews], BankFiles(bank), Options(), progress)
    with open_store(bank) as store:
        return list(read_mentions(store, catalog))


def _reviewed_items(reviews: Path) -> tuple[Catalog, Counter[str]]:
    """The items, with their labels and the words of their titles, and each one's reviews."""
    sold: Counter[str] = Counter()
    names: dict[str, str] = {}
    traits: dict[str, set[str]] = {}
    with open_table(reviews, review_columns() | {"title": roles.NAME}) as table:
        for _, record in table:
            for item in list_of(record["item"]):
                sold[item] += 1
                if item not in names:
                    title = text_of(record["title"])
                    names[item] = title or item
                    labels = [*labels_of(record["labels"]), *list_of(record["category"])]
                    traits[item] = {*map(str.lower, labels), *content_words(title)}
    holders = Counter(trait for own in traits.values() for trait in own)
    attributes = sorted(t for t, count in holders.items() if FEWEST_HOLDERS <= count < len(names))
    if not attributes:
        raise CrschatError(
            f"{reviews} gives its items no titles, categories or attributes: give --domain."
        )
    index = {name: at for at, name in enumerate(attributes)}
    has = ones_by_row(
        [[index[t] for t in own if t in index] for own in traits.values()], len(index)
    )
    return Catalog(list(names), list(names.values()), attributes, has), sold


def _policy(
    catalog: Catalog, sold: Counter[str], mentions: Sequence[Mention], seed: int, progress: Progress
) -> Policy:
    """It learns what is popular from the reviews that state no usage, and so are never tested."""
    counts = np.array([sold[item] for item in catalog.ids])
    for mention in {mention.review: mention for mention in mentions}.values():
        counts[list(mention.items)] -= 1
    items = np.repeat(np.arange(len(counts)), counts.clip(min=0))
    users = np.arange(len(items))
    data = Dataset(catalog, list(map(str, users)), ones(users, items, (len(items), len(counts))))
    return trained_policy(DEFAULT_POLICY, data, seed, progress)
