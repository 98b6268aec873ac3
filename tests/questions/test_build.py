"""From review files to a bank, with the real models."""

import json
import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from crschat import CrschatError, load_domain
from crschat.progress import silent
from crschat.questions import build, sources, usages
from crschat.questions.bank import BankFiles, Question, read_bank, write_bank
from crschat.questions.build import Options, build_bank
from crschat.questions.curation import Curation
from crschat.questions.embedding import Embedder
from crschat.questions.generators.template import TemplateGenerator
from crschat.questions.store import Found, Outcome, dropped, evidence_for, open_store, store_of
from crschat.questions.usages import merge

TEMPLATE = Options(model="tqg")


def test_the_command_needs_only_the_file(crschat, tent_reviews, tmp_path):
    done = crschat("build-questions", tent_reviews)
    assert "Writing questions" in done.stderr
    assert done.stdout.split()[:4] == ["11", "reviews", "10", "candidates"]
    bank = {q.usage: q for q in read_bank(tmp_path / "questions.jsonl")}
    supports = {usage: q.support for usage, q in bank.items()}
    assert supports == {"winter camping": 3, "music festivals": 3, "backpacking": 1, "kayaking": 1}
    assert re.fullmatch(r"Are you looking for a tent .*for kayaking\?", bank["kayaking"].text)

    listed = crschat("questions", "questions.jsonl", "--dropped").stdout.splitlines()
    reasons = {line.split("\t")[1]: line.split("\t")[0] for line in listed}
    assert reasons == {
        "reviews.jsonl:8": "negated",
        "reviews.jsonl:9": "low rating",
        "reviews.jsonl:10": "N/A",
    }


@pytest.mark.parametrize("leaders", [100, 9])
def test_paraphrases_merge_and_different_usages_do_not(tmp_path, monkeypatch, leaders):
    monkeypatch.setattr(usages, "MOST_LEADERS", leaders)
    monkeypatch.setattr(usages, "_BLOCK", 2)
    alike = [("working out", "a workout"), ("road trips", "a road trip"), ("kids", "children")]
    unlike = [("winter camping", "summer camping"), ("lunch", "dinner"), ("guitar", "bass")]
    with open_store(tmp_path / "bank.jsonl", building=True) as store:
        source = store.source("reviews.csv", "", "tqg", "")
        store.add_candidates(
            source.id, 1, 0, [Found(1, "", "", ((), ()), "", "", "", "", "", False)]
        )
        store.replace_outcomes(Outcome(1, None, usage) for pair in alike + unlike for usage in pair)
        merge(store, set(), Embedder(), silent)
        merged = {each.usage: each.merged for each in store.statements()}
    assert [(a, b) for a, b in alike + unlike if merged[a] == merged[b]] == alike


def test_evidence_in_the_earlier_format_is_read_and_built_on(tent_reviews, write_reviews, tmp_path):
    bank = tmp_path / "bank.jsonl"
    build_bank([tent_reviews], BankFiles(bank), TEMPLATE)
    with closing(sqlite3.connect(store_of(bank))) as db:
        db.executescript("ALTER TABLE written DROP confidence; PRAGMA user_version = 2")
    assert evidence_for(bank, read_bank(bank)[0].evidence)
    assert build_bank([write_reviews(["Great for rowing."])], BankFiles(bank), TEMPLATE).built == 1


def test_a_repeated_review_counts_once(write_reviews, tmp_path):
    reviews = write_reviews(["Great for hiking."] * 3 + ["Light. Great for hiking."])
    build_bank([reviews], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE)
    [question] = read_bank(tmp_path / "bank.jsonl")
    assert question.support == 2
    assert question.text == "Are you looking for something that is great for hiking?"
    [source] = evidence_for(tmp_path / "bank.jsonl", question.evidence)
    assert source.sentence == "Great for hiking."


def test_building_again_changes_nothing(tent_reviews, tmp_path):
    bank = tmp_path / "bank.jsonl"
    build_bank([tent_reviews], BankFiles(bank), TEMPLATE)
    first = bank.read_text()
    build_bank([tent_reviews, tent_reviews], BankFiles(bank), TEMPLATE)
    assert bank.read_text() == first


def test_decisions_survive_a_rebuild_in_which_a_paraphrase_is_commoner(write_reviews, tmp_path):
    bank = tmp_path / "bank.jsonl"
    texts = ["Great for working out.", "Great for sailing.", "Great for knitting."]
    build_bank([write_reviews(texts)], BankFiles(bank), TEMPLATE)
    curation = Curation(BankFiles(bank))
    curation.decide(curation.search("working")[0], "banned")
    curation.reword(curation.search("sail")[0], "Off to sea?")

    more = ["Great for a workout.", "Perfect for a workout.", "Great for sailing."]
    build_bank([write_reviews(more)], BankFiles(bank), TEMPLATE)
    assert [(q.usage, q.status, q.support) for q in read_bank(bank)] == [
        ("sailing", "new", 1),
        ("working out", "banned", 2),
    ]
    assert read_bank(bank)[0].text == "Off to sea?"


@pytest.mark.parametrize("stage", ["Reading", "Writing"])
def test_an_interrupted_build_resumes_without_redoing_work(
    write_reviews, tmp_path, monkeypatch, stage
):
    usages = ["hiking", "sailing", "knitting", "painting", "cooking", "skiing", "fishing"]
    reviews = write_reviews(f"Great for {usage}." for usage in usages)
    monkeypatch.setattr(sources, "REVIEWS_PER_COMMIT", 2)
    monkeypatch.setattr(build, "SENTENCES_PER_COMMIT", 2)
    work = []

    def counted(real):
        def method(self, given):
            work.extend([given] if isinstance(given, str) else given)
            return real(self, given)

        return method

    for name in ("candidates", "write"):
        monkeypatch.setattr(TemplateGenerator, name, counted(getattr(TemplateGenerator, name)))

    def interrupt(name, done, total):
        if name.startswith(stage) and done >= 4:
            raise KeyboardInterrupt

    bank = tmp_path / "bank.jsonl"
    with pytest.raises(KeyboardInterrupt):
        build_bank([reviews], BankFiles(bank), TEMPLATE, interrupt)
    assert not bank.exists()
    summary = build_bank([reviews], BankFiles(bank), TEMPLATE)
    assert (summary.reviews, [q.usage for q in read_bank(bank)]) == (7, sorted(usages))
    assert len(work) == len(set(work)) == 14


def test_the_output_never_replaces_another_kind_of_file(tent_reviews):
    before = tent_reviews.read_text()
    with pytest.raises(CrschatError, match="line 1"):
        build_bank([tent_reviews], BankFiles(tent_reviews), TEMPLATE)
    assert tent_reviews.read_text() == before


def test_two_builds_of_one_bank_do_not_run_at_once(tent_reviews, tmp_path):
    bank = tmp_path / "bank.jsonl"
    with open_store(bank, building=True), pytest.raises(CrschatError, match="is running"):
        build_bank([tent_reviews], BankFiles(bank), TEMPLATE)


def test_a_repeated_passing_mention_is_still_one(write_reviews, tmp_path):
    aside = "My cousin came over last week and said that he had been saving it for fishing someday."
    summary = build_bank([write_reviews([aside] * 2)], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE)
    assert (summary.built, summary.dropped) == (0, {"one passing mention": 2})


def test_adding_to_a_bank_ignores_a_file_whose_build_never_ended(write_reviews, tmp_path, scenes):
    def interrupt(stage, done, total):
        if stage.startswith("Reading"):
            raise KeyboardInterrupt

    domain = SimpleNamespace(catalog=scenes.catalog)
    files, linked = BankFiles(tmp_path / "bank.jsonl"), Options(model="tqg", domain=domain)
    build_bank([write_reviews(["Great for rowing."], "first.jsonl")], files, linked)
    with pytest.raises(KeyboardInterrupt):
        build_bank([write_reviews(["Great for sailing."], "wrong.jsonl")], files, linked, interrupt)
    build_bank([write_reviews(["Great for hiking."])], files, linked)
    assert [usage for _, usage, _ in dropped(files.target)] == ["rowing", "hiking"]


def test_questions_that_a_curator_wrote_under_one_key_all_stay(write_reviews, tmp_path):
    own = [Question(text, "something", "hiking", status="approved") for text in ("Hike?", "Walk?")]
    write_bank(bank := tmp_path / "bank.jsonl", own)
    build_bank([write_reviews(["Great for hiking."])], BankFiles(bank), TEMPLATE)
    assert [q.text for q in read_bank(bank)] == ["Hike?", "Walk?"]


def test_a_scale_that_drops_most_reviews_is_pointed_out(write_reviews, tmp_path):
    reviews = write_reviews({"text": "Great for hiking.", "label": label} for label in (1, 2))
    [note] = build_bank([reviews], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE).notes
    assert "rates from 1 to 2, and the bar is 3: --min-rating" in note


def test_building_for_a_domain_is_all_that_play_needs(crschat, tent_reviews, tmp_path):
    kinds = ["insulated"] * 2 + ["pop-up"] * 2 + ["insulated", "pop-up", "canvas", "canvas"] * 7
    items = [f"t{n},Tent {n},{kind}|green" for n, kind in enumerate(kinds, 1)]
    (tmp_path / "items.csv").write_text("\n".join(["item,name,attributes", *items]))
    likes = [f"u{u},t{(u + 4 * step) % 32 + 1}" for u in range(40) for step in range(6)]
    (tmp_path / "likes.csv").write_text("\n".join(["user,item", *likes]))
    files = ["--interactions", "likes.csv", "--items", "items.csv"]
    trained = crschat("train", "tents", *files, "--policy", "upsrec-plus")
    assert trained.returncode == 0, trained.stderr

    built = crschat("build-questions", tent_reviews, "--domain", "tents")
    assert built.returncode == 0, built.stderr
    assert re.search("purposes: .*winter camping", built.stdout)
    domain = load_domain("tents")
    assert {"winter camping", "music festivals"} <= {*domain.purposes}
    assert not {"mountaineering", "sailing"} & {*domain.purposes}
    pairs = {(q.attribute, q.usage): q.text for q in domain.questions}
    assert "an insulated tent" in pairs["insulated", "winter camping"]
    assert ("pop-up", "music festivals") in pairs
    assert ("pop-up", "winter camping") not in pairs
    for purpose, reviewed in [("winter camping", {"t1", "t2"}), ("music festivals", {"t3", "t4"})]:
        assert {item.id for item in domain.start(purposes=[purpose]).top(2)} == reviewed

    played = crschat("play", "--domain", "tents", "--json", stdin="ask\nno\nask\nno\nask\n")
    asked = {json.loads(line).get("text") for line in played.stdout.splitlines()}
    assert asked & {q.text for q in domain.questions}
