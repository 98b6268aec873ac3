"""Whatever a build is given, it ends in one line and leaves the last bank and its evidence."""

import gzip
import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from crschat import CrschatError
from crschat.questions import bank as bank_format
from crschat.questions.bank import BankFiles, read_bank
from crschat.questions.build import Options, build_bank
from crschat.questions.generators import Draft
from crschat.questions.generators.template import TemplateGenerator
from crschat.questions.store import dropped, store_of
from crschat.questions.subjects import noun_phrase

TEMPLATE = Options(model="tqg")
LINES = "".join(f'{{"item": "i{n}", "text": "Great for rowing {n}."}}\n' for n in range(5000))
BAD = {
    "empty": b"",
    "truncated": gzip.compress(LINES.encode())[:-2000],
    "binary": random.Random(0).randbytes(50_000),
    "nested": b'{"item": "i", "text": ' + b"[" * 100_000 + b"]" * 100_000 + b"}\n",
}
BAD_REVIEWS = {
    "only a header": b"item,text\n",
    "no text": b"item,text\na,\n",
    "long text": json.dumps({"text": "Great for rowing. " * 10_000}).encode(),
    "many tags": json.dumps({"text": "Great for rowing.", "tags": ["tag"] * 10_000}).encode(),
}


@pytest.fixture
def bank(tent_reviews, tmp_path):
    build_bank([tent_reviews], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE)
    return tmp_path / "bank.jsonl"


def kept(bank):
    return bank.read_bytes(), list(dropped(bank))


def test_a_review_file_that_has_gone_bad(bank, tent_reviews):
    before = kept(bank)
    for content in (BAD | BAD_REVIEWS).values():
        tent_reviews.write_bytes(content)
        with pytest.raises(CrschatError, match=tent_reviews.name):
            build_bank([tent_reviews], BankFiles(bank), TEMPLATE)
        assert kept(bank) == before


def test_a_bad_item_file(bank, tent_reviews, tmp_path):
    before, items = kept(bank), tmp_path / "items.jsonl"
    for content in BAD.values():
        items.write_bytes(content)
        with pytest.raises(CrschatError, match=items.name):
            build_bank([tent_reviews], BankFiles(bank), replace(TEMPLATE, items=items))
        assert kept(bank) == before


def test_a_bad_bank(bank, tent_reviews):
    cut = bank.read_bytes()[:-30]
    for content in (cut, BAD["binary"], BAD["nested"], b"[" * 90_000, b"x" * 200_000):
        bank.write_bytes(content)
        with pytest.raises(CrschatError, match=bank.name):
            build_bank([tent_reviews], BankFiles(bank), TEMPLATE)
        assert bank.read_bytes() == content


def test_an_oversized_bank(bank, monkeypatch):
    monkeypatch.setattr(bank_format, "LARGEST", 100)
    with pytest.raises(CrschatError, match="over 100 bytes"):
        read_bank(bank)


@pytest.mark.parametrize(
    ("damage", "cure"),
    [
        (BAD["binary"], "delete it"),
        (8192, "delete it"),
        ("DROP TABLE outcomes", "delete it"),
        ("PRAGMA user_version = 0", "delete it"),
        ("PRAGMA user_version = 99", "upgrade crschat"),
    ],
    ids=["binary", "truncated", "a table short", "foreign", "newer"],
)
def test_bad_evidence(bank, tent_reviews, damage, cure):
    before, path = bank.read_bytes(), store_of(bank)
    if isinstance(damage, str):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(damage)
    else:
        path.write_bytes(path.read_bytes()[:damage] if isinstance(damage, int) else damage)
    with pytest.raises(CrschatError, match=f"{path.name}.*{cure}"):
        build_bank([tent_reviews], BankFiles(bank), TEMPLATE)
    with pytest.raises(CrschatError, match=f"{path.name}.*{cure}"):
        list(dropped(bank))
    assert bank.read_bytes() == before


def test_a_disk_that_fills_up(bank, tmp_path):
    resource = pytest.importorskip("resource")
    before, room = kept(bank), store_of(bank).stat().st_size + 8192
    (tmp_path / "more.jsonl").write_text(LINES)
    command = ["build-questions", "more.jsonl", "--model", "tqg", "--out", bank]
    done = subprocess.run(
        [sys.executable, "-m", "crschat", *command],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "have room" in done.stderr
    assert kept(bank) == before


def test_a_folder_that_cannot_be_written(tent_reviews):
    with pytest.raises(CrschatError, match="Cannot write in"):
        build_bank([tent_reviews], BankFiles(tent_reviews / "bank.jsonl"), TEMPLATE)


def test_a_category_that_is_an_essay_is_not_asked_about():
    assert noun_phrase("The " + "very " * 20 + "best tent") == "something"


def test_a_path_without_a_name_has_no_evidence():
    with pytest.raises(CrschatError, match="not built here"):
        list(dropped(Path("/")))


def test_a_usage_that_is_all_afterthought_is_incomplete(write_reviews, tmp_path, monkeypatch):
    question = "Are you looking for something for (maybe) hiking?"
    monkeypatch.setattr(TemplateGenerator, "write", lambda _, pairs: [Draft(question)] * len(pairs))
    reviews = write_reviews(['"Great for hiking."'])
    summary = build_bank([reviews], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE)
    assert summary.dropped == {"incomplete": 1}


def test_any_jumble_of_words_gives_a_bank_that_can_be_read(write_reviews, tmp_path):
    words = """for for great a an the my we i it and or , ( ) " - . / & 's to while not hiking both
        US İ 5 either kids listening music"""
    rng = random.Random(0)

    def jumble(most):
        return " ".join(rng.choices(words.split(), k=rng.randint(0, most)))

    rows = [
        {"text": f"{jumble(2)} great for {jumble(5)}", "category": jumble(2)} for _ in range(2000)
    ]
    summary = build_bank([write_reviews(rows)], BankFiles(tmp_path / "bank.jsonl"), TEMPLATE)
    assert len(read_bank(tmp_path / "bank.jsonl")) == summary.built > 0
