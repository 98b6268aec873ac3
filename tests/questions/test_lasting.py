"""What outlives new reviews and retraining, and what never leaves its maker's hands."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from crschat import CrschatError, load_domain, storage, training
from crschat.dialogue.profiles import Profile
from crschat.dialogue.session import Session
from crschat.questions.bank import BankFiles, read_bank
from crschat.questions.build import Options, build_bank
from crschat.questions.curation import Curation
from crschat.questions.store import dropped, evidence_for

TESTS = Path(__file__).parents[1]
FILES, STORED = TESTS / "cases/files", TESTS / "cases/stored"
REVIEWS, MORE = FILES / "reviews.csv", STORED / "more-reviews.csv"
TEMPLATE = Options(model="tqg")


@pytest.fixture(scope="module")
def train():
    """Real training, but each catalogue's policy is trained only once."""
    policies, real = {}, training.train_policy

    def cached(name, data, *more):
        key = (name, *data.catalog.ids, *data.catalog.attributes)
        return policies.get(key) or policies.setdefault(key, real(name, data, *more))

    def train(items=FILES / "teas.csv", name="teas", **flags):
        flags = {"interactions": FILES / "ratings.csv", "noun": "tea"} | flags
        training.train(training.prepare(training.TrainingRequest(name, items=items, **flags)))
        return load_domain(name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "train_policy", cached)
        yield train


def build(*reviews):
    domain = load_domain("teas")
    build_bank(reviews, BankFiles.to_build(None, domain.folder), replace(TEMPLATE, domain=domain))
    return load_domain("teas")


def curation():
    return Curation(BankFiles.to_curate(None, "teas"))


def content(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("shared_from_the_start", [True, False])
def test_a_folder_for_sharing_holds_no_review_and_no_path(train, shared_from_the_start):
    train(histories=not shared_from_the_start)
    teas = build(REVIEWS, STORED / "private-review.csv")
    if not shared_from_the_start:
        train(histories=False)
    for private in ("5531", "treatment", "lovely cup", str(TESTS), str(storage.home())):
        assert private.encode() not in content(teas.folder)
    assert evidence_for(teas.folder / storage.BANK, teas.questions[0].evidence)
    assert build(MORE).questions[0].support > teas.questions[0].support


def test_a_new_domain_does_not_inherit_evidence_that_was_kept_apart(train):
    train(histories=False)
    shutil.rmtree(build(REVIEWS).folder)
    train(histories=False)
    assert build(MORE).purposes == ["falling asleep"]


def test_a_sentence_taken_out_of_the_reviews_leaves_no_trace(write_reviews, tmp_path):
    bank, kept = BankFiles(tmp_path / "out/bank.jsonl"), ["Great for hiking."]
    private = [f"Great for sailing with Zebedee number {n}." for n in range(200)]
    build_bank([write_reviews(kept + private)], bank, TEMPLATE)
    assert b"Zebedee" in content(bank.target.parent)
    build_bank([write_reviews(kept)], bank, TEMPLATE)
    assert b"Zebedee" not in content(bank.target.parent)


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("noun", ["tea", None])
def test_a_ban_holds(train, home, noun, released):
    if released:
        shutil.copytree(TESTS / "released/0.1.0/home", home)
    else:
        train()
        build(REVIEWS)
    bank = curation()
    banned = {question.usage for question in bank.questions}
    for at in range(len(bank.questions)):
        bank.decide(at, "banned")
    train(noun=noun)
    teas = build(REVIEWS, MORE)
    assert not banned & {*teas.purposes, *(question.usage for question in teas.questions)}


@pytest.mark.parametrize("spelling", [None, "Caffeine Free"])
def test_an_edit_outlives_a_respelled_attribute(train, tmp_path, spelling):
    train()
    build(REVIEWS)
    bank = curation()
    bank.reword(bank.search("caffeine-free asleep")[0], "No caffeine tonight?")
    items = (
        (STORED / "teas-more.csv").read_text().replace("caffeine-free", spelling or "caffeine-free")
    )
    (tmp_path / "teas.csv").write_text(items)
    for teas in (train(tmp_path / "teas.csv"), build(REVIEWS)):
        attribute = teas.catalog.attributes.index("Caffeine Free")
        assert (
            teas.words.question_within(attribute, "falling asleep").text == "No caffeine tonight?"
        )
    assert len({question.key for question in teas.bank}) == len(teas.bank)


def test_a_profile_outlives_retraining_and_never_uses_up_the_catalogue(train):
    with Session(train().start, "teas", profile=Profile("ana")) as session:
        session.chat.rate("Masala Chai", "dislike")
        session.chat.finish()
        session.checkpoint()
    teas = train(STORED / "teas-renamed.csv")
    for _ in range(3):
        with Session(teas.start, "teas", profile=Profile("ana")) as session:
            session.chat.prefer("floral")
            offered = [item.id for item in session.chat.top(12)]
            session.chat.finish()
            session.checkpoint()
        assert {*offered[:3]} == {"04", "08", "09"} and "07" not in offered


@pytest.mark.parametrize("curated", [False, True])
def test_a_domain_that_takes_a_shipped_name_has_its_own_questions_only(train, curated):
    if curated:
        Curation(BankFiles.to_curate(None, "lastfm")).decide(0, "banned")
    stuff = train(STORED / "stuff.csv", "lastfm", interactions=None, noun=None)
    assert (stuff.questions, stuff.purposes) == ([], [])
    shutil.rmtree(stuff.folder)
    assert (load_domain("lastfm").bank == read_bank(storage.BANKS / "lastfm.jsonl")) != curated


def test_a_build_that_finds_nothing_leaves_the_bank_and_its_evidence(write_reviews, tmp_path):
    bank = tmp_path / "bank.jsonl"
    build_bank([write_reviews(["Great for hiking."])], BankFiles(bank), TEMPLATE)
    [question] = read_bank(bank)
    with pytest.raises(CrschatError, match="gave no question"):
        build_bank([write_reviews(["Not good for hiking."])], BankFiles(bank), TEMPLATE)
    assert read_bank(bank) == [question] and evidence_for(bank, question.evidence)
    assert [reason for reason, _, _ in dropped(bank)] == ["negated"]


def test_one_mistyped_rating_changes_nothing(tmp_path):
    for name in ("rev-ok", "rev-typo"):
        summary = build_bank([FILES / f"{name}.csv"], BankFiles(tmp_path / name), TEMPLATE)
    assert read_bank(tmp_path / "rev-typo") == read_bank(tmp_path / "rev-ok") != []
    assert "off the scale of 5 (44)" in summary.notes[0]


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("rating", 3, 2),
        ("rating", 1, 0),
        ("rating", 6, 4),
        ("rating", "70%", "30%"),
        ("rating", "3/5", "4/10"),
        ("label", "neutral", "Not Recommended"),
        ("recommended", "x", ""),
        ("My Rating (1-10)", 5, 4),
    ],
)
def test_reviews_are_rated_as_interactions_are(write_reviews, tmp_path, column, good, bad):
    rated = {"Great for hiking.": good, "Great for sailing.": bad}
    reviews = write_reviews({"text": text, column: rating} for text, rating in rated.items())
    build_bank([reviews], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE)
    assert [question.usage for question in read_bank(tmp_path / "bank.jsonl")] == ["hiking"]


@pytest.mark.parametrize(
    ("file", "message"),
    [("rev-stray.csv", "line 6 is not UTF-8"), ("headerless_reviews.csv", "has no header")],
)
def test_misread_reviews_are_refused(tmp_path, file, message):
    with pytest.raises(CrschatError, match=message) as refusal:
        build_bank([FILES / file], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE)
    assert "running" not in str(refusal.value)
