import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat import CrschatError
from crschat.catalog.purposes import Reviewed
from crschat.questions.bank import (
    LINK_WORTH,
    BankFiles,
    Question,
    carry_over,
    read_bank,
    reviews_by_purpose,
    write_bank,
)
from crschat.questions.curation import Curation

JAZZ = Question("Do you want jazz for dinner?", "some music", "dinner", "jazz", support=3)
FOLK = Question("Do you want folk for camping?", "some music", "camping", "folk", support=9)

words = st.text(min_size=1, max_size=20)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.builds(Question, words, words, words, st.none() | words), max_size=5))
def test_any_text_survives_the_file(tmp_path_factory, questions):
    path = tmp_path_factory.mktemp("bank") / "bank.jsonl"
    write_bank(path, questions)
    assert read_bank(path) == sorted(questions, key=lambda q: q.key)


def test_a_bank_of_format_1_gives_purposes_by_its_links_that_are_not_banned():
    others = [replace(JAZZ, usage="x", status="banned"), replace(JAZZ, usage="y", attribute=None)]
    assert reviews_by_purpose([JAZZ, FOLK, *others]) == {
        JAZZ.usage: (Reviewed(attributes={"jazz": JAZZ.support + LINK_WORTH}),),
        "camping": (Reviewed(attributes={"folk": 9 + LINK_WORTH}),),
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3"),
        ({"support": "many"}, "'support'"),
        ({"status": "liked"}, "'status'"),
        ({"text": None}, "'text'"),
        ({"evidence": [1]}, "'evidence'"),
        ({"support": 10**400}, "'support'"),
        (
            {"reviewed": [{"items": {"a": -1}, "attributes": {}, "count": 1}]},
            "'reviewed'",
        ),
        ({"wordings": ["\ud800"]}, "'wordings'"),
    ],
)
def test_a_damaged_line_is_named(tmp_path, change, message):
    row = {"text": "A?", "category": "c", "usage": "u"}
    (tmp_path / "bank.jsonl").write_text(f"{json.dumps(row)}\n{json.dumps(row | change)}\n")
    with pytest.raises(CrschatError, match=f"line 2: .*{message}"):
        read_bank(tmp_path / "bank.jsonl")


def test_a_rebuild_updates_the_evidence_and_keeps_the_decision():
    edited = replace(JAZZ, text="Jazz with dinner?", edited=True, status="approved")
    kept = carry_over(edited, replace(JAZZ, support=7), lapsed=True)
    assert kept == replace(edited, support=7)


def test_a_question_without_evidence_goes_unless_it_was_curated():
    banned = replace(FOLK, status="banned")
    assert [carry_over(q, None, lapsed=True) for q in (JAZZ, banned)] == [None, banned]


def test_a_decision_does_not_overwrite_what_a_build_wrote_meanwhile(tmp_path):
    path = tmp_path / "bank.jsonl"
    write_bank(path, [JAZZ])
    curation = Curation(BankFiles(path))
    write_bank(path, [replace(JAZZ, support=8), FOLK])
    curation.decide(0, "banned")
    assert read_bank(path) == [FOLK, replace(JAZZ, support=8, status="banned")]
