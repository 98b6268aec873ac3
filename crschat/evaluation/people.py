"""The two protocols that play what real people wrote, in five folds.

Under `purposes`, a held-out review is a person who has its usage and wants its items. Under
`requests`, CPCD's conversations about playlists and ReDial's about films are typed into the chat.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zlib import crc32

import numpy as np

from crschat.catalog.catalog import Catalog, Dataset, ones, ones_by_row
from crschat.catalog.purpose_fit import estimate
from crschat.catalog.purposes import Labels, Purposes, Space
from crschat.catalog.tables import open_table, roles
from crschat.catalog.tables.cells import list_of, text_of
from crschat.catalog.tables.roles import Column
from crschat.dialogue.chat import Chat
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.turns import Phrasebook, QuestionTurn, Style
from crschat.domain import Domain, load_domain, space_of
from crschat.errors import MALFORMED, CrschatError
from crschat.evaluation.runs import fingerprint, place, trained_policy
from crschat.language.english import content_words, fold
from crschat.progress import Progress, track
from crschat.questions.bank import BankFiles
from crschat.questions.build import Options, build_bank
from crschat.questions.embedding import Embedder
from crschat.questions.purposes import (
    Mention,
    Usages,
    by_purpose,
    choose_purposes,
    counted,
    person_of,
    read_mentions,
)
from crschat.questions.reviews import labels_of, review_columns
from crschat.questions.store import open_store
from crschat.recommender.policy import DISCOUNTS, Policy
from crschat.recommender.registry import DEFAULT_POLICY, load_policy
from crschat.recommender.simulation import Seeker
from crschat.reporting import Document, Section, estimates_section, statistics, tests_section
from crschat.reporting.statistics import Contrast, Finding, Measure, corrected

FOLDS = 5
FEWEST_FOR_A_ROW = 5

NOTHING, ANOTHER, STATED = "nothing said", "someone else's purpose", "purpose stated"
FEWEST_HOLDERS = 3
"""Of a word in titles, for it to be an attribute."""

FIRST, SO_FAR = "the first request", "all that was said so far"
_COLUMNS = {
    "id": Column(("id",), required=True),
    **{name: Column((name,)) for name in ("turns", "messages", "films")},
}


@dataclass(frozen=True)
class Plan:
    """The options of `crschat evaluate` that these protocols take."""

    questions: int = 5
    named: int = 0
    sample: int | None = None
    seed: int = 0
    without: tuple[str, ...] = ()
    """Sources of the fit to leave out."""


def fold_of(person: str, seed: int) -> int:
    return crc32(f"{seed} fold {person}".encode()) % FOLDS


def ndcg(shown: np.ndarray, targets: Collection[int], wanted: int) -> float:
    """`wanted` counts the targets that the catalogue lacks too."""
    hits = np.isin(shown, list(targets))
    return float(DISCOUNTS[: len(hits)] @ hits / DISCOUNTS[:wanted].sum())


class Played:
    """A person with several needs counts once, with their mean."""

    def __init__(
        self, pairs: Sequence[tuple[str, str]], metric: str = "NDCG@10", units: str = "people"
    ) -> None:
        """`pairs` are the conditions to compare; the first pair is also given by purpose."""
        self.pairs, self.metric, self.units = pairs, metric, units
        self._rows: list[tuple[str, str | None, Mapping[str, float]]] = []

    def add(self, person: str, purpose: str | None, scores: Mapping[str, float]) -> None:
        self._rows.append((person, purpose, scores))

    @property
    def people(self) -> int:
        return len({person for person, _, _ in self._rows})

    def measure(self) -> Measure:
        scores = [(c, person, s) for person, _, each in self._rows for c, s in each.items()]
        means = statistics.means([condition for condition, _, _ in scores], scores)
        return Measure(self.metric, means, bounds=(0, 1), digits=3)

    def findings(self) -> list[Finding]:
        measure, contrasts = self.measure(), []
        for first, second in self.pairs:
            samples = measure.samples[first], measure.samples[second]
            if test := statistics.compare(*samples, measure.level, paired=True):
                contrasts.append(Contrast(measure, first, second, test))
        return corrected(contrasts)

    def by_purpose(self) -> dict[str, tuple[int, list[float]]]:
        """For the purposes that enough people have: how many do, and their mean scores."""
        conditions = self.pairs[0]
        rows: dict[str, list[list[float]]] = defaultdict(list)
        for _, purpose, scores in self._rows:
            if purpose and all(condition in scores for condition in conditions):
                rows[purpose].append([scores[condition] for condition in conditions])
        common = sorted(rows, key=lambda purpose: -len(rows[purpose]))
        return {
            purpose: (len(rows[purpose]), np.mean(rows[purpose], 0).tolist())
            for purpose in common
            if len(rows[purpose]) >= FEWEST_FOR_A_ROW
        }

    def report(self, title: str) -> Document:
        text = f"{self.people:,} {self.units}."
        sections = [estimates_section("Scores", text, [self.measure()], "Condition")]
        if findings := self.findings():
            sections.append(tests_section(findings))
        rows = [
            (purpose, count, *(f"{score:.3f}" for score in scores))
            for purpose, (count, scores) in self.by_purpose().items()
        ]
        if rows:
            sections.append(Section("By purpose", "", ("Purpose", "n", *self.pairs[0]), rows))
        return Document(title, "", [], sections, findings)

    def as_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            self.units: self.people,
            "results": {name: each.mean for name, each in self.measure().estimates().items()},
            "comparisons": [
                {
                    "first": finding.contrast.first,
                    "second": finding.contrast.second,
                    "difference": finding.contrast.test.difference.mean,
                    "p": finding.contrast.test.p,
                    "adjusted_p": finding.adjusted_p,
                    "significant": finding.significant,
                }
                for finding in self.findings()
            ],
            "purposes": {
                purpose: {"n": count} | dict(zip(self.pairs[0], scores, strict=True))
                for purpose, (count, scores) in self.by_purpose().items()
            },
        }


def _knowing(
    policy: Policy,
    catalog: Catalog,
    space: Space,
    labels: Labels,
    stated: Mapping[str, list[Mention]],
    plan: Plan,
) -> tuple[Policy, Phrasebook]:
    """The policy, with a fit to purposes that knows of no mentions but these."""
    reviews = {purpose: counted(catalog, alike) for purpose, alike in stated.items()}
    purposes = estimate(catalog, space, labels, reviews, without=plan.without)
    catalog = replace(catalog, purposes=purposes)
    return load_policy(DEFAULT_POLICY, catalog, policy.weights), Phrasebook(catalog)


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
    for part in range(FOLDS):
        held_out = [m for m in mentions if fold_of(person_of(m), plan.seed) == part]
        seen = [m for m in mentions if fold_of(person_of(m), plan.seed) != part]
        usages = Usages(catalog, seen)
        usages.support.update({m.usage: 0 for m in held_out})
        chosen = choose_purposes(usages, known, embed)
        knowing, words = _knowing(policy, catalog, space, labels, by_purpose(seen, chosen), plan)
        purposes = knowing.catalog.purposes
        people = list(_people(catalog, by_purpose(held_out, chosen), purposes, plan.named, rng))
        people = [people[at] for at in rng.permutation(len(people))]
        people = people[: plan.sample and -(-plan.sample // FOLDS)]
        for person in track(people, f"Playing fold {part + 1} of {FOLDS}", progress):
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
    bank = place("usages", "reviews", fingerprint(str(reviews.resolve())))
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


@dataclass(frozen=True)
class Moment:
    """The person has said something, and some items are about to be liked or recommended."""

    said: list[str]
    """Since the last moment."""
    wanted: list[str]
    """Names that the conversation has not come to yet."""


@dataclass(frozen=True)
class Request:
    id: str
    moments: list[Moment]
    is_playlist: bool


def play_requests(path: Path, domain: Domain | None, plan: Plan, progress: Progress) -> Played:
    """The fit to purposes is estimated from the other folds' playlists, and not from the bank."""
    requests = list(read_requests(path))
    playlists = requests[0].is_playlist
    domain = domain or load_domain("lastfm" if playlists else "movies")
    chosen = np.random.default_rng(plan.seed).permutation(len(requests))[: plan.sample]
    tested = [requests[at] for at in sorted(chosen)]
    pairs = [(FIRST, NOTHING), (SO_FAR, NOTHING)]
    played = Played(pairs) if playlists else Played(pairs[1:], "Recall@10", "recommendations")

    def knowing(stated: Mapping[str, list[Mention]]) -> tuple[Policy, Phrasebook]:
        return _knowing(domain.policy(), domain.catalog, domain.space, domain.labels, stated, plan)

    policy, words = knowing({}) if playlists else (domain.policy(), domain.words)
    reading = track(requests if playlists else [], "Reading the requests", progress)
    stated = {request.id: _requested(Chat(policy, words), request) for request in reading}
    for part in range(FOLDS):
        if playlists:
            seen: dict[str, list[Mention]] = defaultdict(list)
            for mention in chain(*stated.values()):
                if fold_of(mention.review, plan.seed) != part:
                    seen[mention.usage].append(mention)
            policy, words = knowing(seen)
        held_out = [request for request in tested if fold_of(request.id, plan.seed) == part]
        for request in track(held_out, f"Playing fold {part + 1} of {FOLDS}", progress):
            purpose = next((mention.usage for mention in stated.get(request.id, ())), None)
            for person, scores in _replay(Chat(policy, words), request):
                played.add(person, purpose, scores)
    return played


def read_requests(path: Path) -> Iterator[Request]:
    found = False
    with open_table(path, _COLUMNS) as table:
        for line, record in table:
            try:
                moments = _playlist(record["turns"]) if record["turns"] else _films(record)
                request = Request(str(record["id"]), list(moments), bool(record["turns"]))
            except MALFORMED as error:
                raise CrschatError(
                    f"{path}, line {line}: not a conversation of CPCD or ReDial."
                ) from error
            if request.moments:
                found = True
                yield request
    if not found:
        raise CrschatError(f"{path} holds no conversation in which anything is liked.")


def read_playlists(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each of CPCD's conversations, with all the artists liked in it."""
    with open_table(path, _COLUMNS) as table:
        for _, record in table:
            yield str(record["id"]), [a for artists in _liked(record["turns"]) for a in artists]


def _liked(turns: list[dict[str, Any]]) -> list[list[str]]:
    return [[artist for track in turn["liked"] for artist in track["artists"]] for turn in turns]


def _playlist(turns: list[dict[str, Any]]) -> Iterator[Moment]:
    """What is wanted is every artist liked from now on whom nobody has named or liked yet."""
    liked, heard, said = _liked(turns), "", []
    for at, turn in enumerate(turns):
        said.append(turn["user"])
        heard += f" {fold(turn['user'])} "
        later = dict.fromkeys(artist for artists in liked[at:] for artist in artists)
        if wanted := [artist for artist in later if f" {fold(artist)} " not in heard]:
            yield Moment(said, wanted)
            said = []
        heard += "".join(f" {fold(artist)} " for artist in liked[at])


def _films(record: dict[str, Any]) -> Iterator[Moment]:
    """What is wanted is each film that the recommender brings up first."""
    titles = {key: " ".join(unquote(title or "").split()) for key, title in record["films"].items()}
    mentioned: set[str] = set()
    said = []
    for message in record["messages"]:
        films = [key for key in re.findall(r"@(\d+)", message["text"]) if titles.get(key)]
        if message["role"] == "seeker":
            said.append(re.sub(r"@(\d+)", lambda at: titles.get(at[1], ""), message["text"]))
        else:
            for film in dict.fromkeys(film for film in films if film not in mentioned):
                yield Moment(said, [titles[film]])
                said = []
        mentioned.update(films)


def _replay(chat: Chat, request: Request) -> Iterator[tuple[str, dict[str, float]]]:
    unasked = chat.outlook.top()
    for number, moment in enumerate(request.moments):
        for text in moment.said:
            chat.say(text)
            if chat.state.over:  # the person went on talking
                chat.undo()
        targets, lists = _items(chat, moment.wanted), (unasked, chat.outlook.top())
        if request.is_playlist:
            before, now = (ndcg(shown, targets, len(moment.wanted)) for shown in lists)
            first = {NOTHING: before, FIRST: now} if number == 0 else {}
            yield request.id, first | {SO_FAR: now}
        else:
            before, now = (float(np.isin(targets, shown).any()) for shown in lists)
            yield f"{request.id} {number}", {NOTHING: before, SO_FAR: now}


def _items(chat: Chat, names: list[str]) -> list[int]:
    return list({item for name in names if (item := chat.find.names.exact(name)) is not None})


def _requested(chat: Chat, request: Request) -> list[Mention]:
    first = request.moments[0]
    chat.say(" ".join(first.said))
    items = tuple(_items(chat, first.wanted))
    purposes = [p for p in chat.state.evidence.affirmed if p in chat.catalog.purposes.names]
    return [Mention(purpose, request.id, "", items, {}) for purpose in purposes]
