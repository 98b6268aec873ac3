"""A made-up catalogue with a small, exact policy, so that most tests need no trained weights."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array

import crschat
import crschat.storage
from crschat.catalog.catalog import Catalog, Facts, Wording
from crschat.catalog.kinds import load_kind
from crschat.catalog.purposes import Purposes
from crschat.dialogue.chat import Chat
from crschat.dialogue.profiles import Profile
from crschat.dialogue.session import Session
from crschat.dialogue.turns import Phrasebook
from crschat.questions.bank import Question
from crschat.recommender.policy import Candidate, Outlook

BANDS = {
    "Glass Harbour": "rock indie",
    "Iron Orchard": "metal rock heavy",
    "Mila Sørensen": "jazz piano calm",
    "Neon Tram": "electronic dance",
    "The Paper Kites Club": "indie folk calm",
    "[unknown]": "rock secret",
    "Velvet Abacus": "jazz dance",
    "Yellow Noise": "electronic calm secret",
    "東京夜曲楽団": "jazz piano",
    "להקת הירח": "folk calm",
    "[/b] 🎸 \x1b[31mRed": "rock heavy",
    "=SUM(1)": "electronic indie",
    "No Worries": "rock dance",
    "3": "metal heavy",
}
KINDS = ["jazz piano", "jazz calm", "metal heavy", "rock indie", "electronic dance", "folk calm"]
for number, first in enumerate(["Amber", "Brass", "Cedar", "Dusty", "Ember", "Frost"]):
    for place, second in enumerate(["Foxes", "Lanterns", "Quartet", "Signal", "Tide"]):
        BANDS[f"{first} {second}"] = KINDS[(number + place) % len(KINDS)]
SUITING = {"studying": "calm piano", "a dinner party": "jazz piano", "working out": "metal dance"}
ALIASES = {"revising": "studying"}
QUESTIONS = [
    Question(text, "some music", usage, attribute)
    for text, usage, attribute in [
        ("Do you want music for studying?", "studying", None),
        ("Are you after some jazz for a dinner party?", "a dinner party", "jazz"),
        ("Are you after some piano for a dinner party?", "a dinner party", "piano"),
        ("Are you after some metal for working out?", "working out", "metal"),
        ("Are you after something secret for studying?", "studying", "secret"),
        ("Are you after some polka for a wedding?", "a wedding", "polka"),
    ]
]


class Tally(Outlook):
    """Counts agreeing attributes, and asks about the one that splits the best items most evenly."""

    def __init__(self, catalog, evidence):
        self._catalog, self._evidence = catalog, evidence
        self._has = catalog.has.toarray().astype(float)
        self.embedding = self._has[[*evidence.likes, *evidence.history]].sum(0)
        self.embedding -= self._has[list(evidence.dislikes)].sum(0)
        for answer in evidence.answers:
            self.embedding[answer.attribute] += {"yes": 2, "no": -2, "skip": 0}[answer.reply]
        for topic in evidence.affirmed:
            self.embedding += catalog.suiting(topic) > 3
        self.scores = self._has @ self.embedding - np.arange(len(self._has)) / 128
        self.scores[evidence.ruled_out] = -np.inf

    def questions(self):
        shares = self._has[self.top(20)].mean(0).tolist()
        answered = {answer.attribute for answer in self._evidence.answers}
        found = [Candidate(a, round(p * (1 - p), 6), p) for a, p in enumerate(shares)]
        return sorted((c for c in found if c.attribute not in answered), key=lambda c: -c.gain)

    def prefers_asking(self, pace):
        return len(self._evidence.turns) % 4 < {"quick": 0, "balanced": 3, "thorough": 4}[pace]


class TallyPolicy:
    knows_purposes = True

    def __init__(self, catalog):
        self.catalog, self.weights, self.calls = catalog, {}, 0
        self.attribute_vectors = np.eye(len(catalog.attributes))

    def consider(self, evidence):
        self.calls += 1
        return Tally(self.catalog, evidence)


@pytest.fixture(scope="session")
def words():
    attributes = sorted({tag for tags in BANDS.values() for tag in tags.split()})
    has = [[tag in tags.split() for tag in attributes] for tags in BANDS.values()]
    wording = Wording(
        "band",
        "bands",
        "some music",
        "Are you in the mood for {}?",
        "https://example.org/listen/{}",
        {"calm": "something calm", "heavy": "something heavy"},
    )
    fit = [
        [len({*tags.split()} & {*good.split()}) for tags in BANDS.values()]
        for good in SUITING.values()
    ]
    catalog = Catalog(
        [str(number) for number in range(1, len(BANDS) + 1)],
        list(BANDS),
        attributes,
        csr_array(np.array(has, dtype=np.float32)),
        frozenset({"secret"}),
        {"electronica": "electronic"},
        wording,
        Purposes(
            list(SUITING), np.array(fit, np.float32) - 0.5, np.array([3.0, 2, 1]), {}, ALIASES
        ),
    )
    return Phrasebook(catalog, QUESTIONS)


@pytest.fixture
def start(words):
    return partial(Chat, TallyPolicy(words.catalog), words)


@pytest.fixture
def start_with(words):
    """The same bands, with the words of a kind and some facts."""

    def start(kind, texts, numbers, **changes):
        wording = load_kind(kind).wording(words.catalog.attributes)
        catalog = replace(words.catalog, wording=wording, facts=Facts(texts, numbers), **changes)
        return partial(Chat, TallyPolicy(catalog), Phrasebook(catalog, QUESTIONS))

    return start


@pytest.fixture
def music(start_with):
    """Each band is less famous than the one before it. The third has no track to start with."""
    places = np.arange(len(BANDS))
    tracks = [f"Song {place}" * bool(place != 2) for place in places]
    texts = {"country": ["Norway"] * len(BANDS), "start with": tracks}
    return start_with("music", texts, {"year": 1970.0 + places * 7 % 44, "fame": 99.0 - places})


@pytest.fixture(autouse=True)
def opened(monkeypatch):
    """The addresses that a stand-in for the browser was given."""
    addresses = []
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setattr("webbrowser.open", lambda address: not addresses.append(address))
    return addresses


@pytest.fixture
def chat(start):
    return start()


@pytest.fixture
def sit(start):
    """Opens sessions, and closes them after the test."""
    sessions = []

    def open_session(profile=None, likes=(), start=start, library=None):
        sessions.append(Session(start, "bands", likes, profile and Profile(profile), library))
        return sessions[-1]

    yield open_session
    for session in sessions:
        session.close()


@pytest.fixture(scope="session")
def lastfm():
    return crschat.load_domain(crschat.storage.MODELS / "lastfm")
