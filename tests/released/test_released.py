"""What users stored with a released crschat opens whole. write.py made these files."""

import csv
import json
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from crschat import load_domain
from crschat.cli.app import main
from crschat.dialogue.profiles import Profile
from crschat.dialogue.session import Session
from crschat.study.flow import open_study
from crschat.study.pages import SUBMIT, PageReply
from crschat.study.reception import Reception

HERE = Path(__file__).parent
BEDTIME = "Do you want a bedtime tea without caffeine?"


@pytest.fixture(autouse=True, params=["0.1.0"])
def stored(request, tmp_path, monkeypatch):
    shutil.copytree(HERE / request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def crschat(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["crschat", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert not stop.value.code, err
        return out

    return run


@pytest.mark.parametrize("policy", ["upsrec-plus", "upsrec"])
def test_a_domain_keeps_its_items_users_and_policies(policy):
    teas = load_domain("teas")
    assert (len(teas.catalog.ids), len(teas.catalog.attributes), teas.likes.nnz) == (12, 14, 11)
    assert set(teas.catalog.item(6).attributes) == {"black tea", "spicy", "strong"}
    assert (teas.catalog.names[6], teas.catalog.wording.category) == ("Masala Chai", "a tea")
    chat = teas.start(user="cho", policy=policy)
    assert len({item.id for item in chat.top(12)} - {"09", "10", "12"}) == len(chat.top(12)) == 9
    for _ in range(3):
        chat.say("no")
    assert chat.depth == 3


def test_a_domain_still_follows_a_wish():
    chat = load_domain("teas").start()
    chat.prefer("floral")
    assert {item.id for item in chat.top(3)} == {"04", "08", "09"}


def test_a_bank_keeps_its_decisions_and_its_evidence(crschat):
    assert [question.text for question in load_domain("teas").questions] == [BEDTIME]
    assert "banned\t2\therbal tea" in crschat("questions", "--domain", "teas")
    dropped = crschat("questions", "--domain", "teas", "--dropped")
    assert "reviews.csv:5" in dropped and "great for waking up in the morning" in dropped


def test_a_bank_can_be_added_to(crschat):
    more = HERE.parent / "cases/stored/more-reviews.csv"
    crschat("build-questions", more, "--domain", "teas", "--model", "tqg")
    listed = crschat("questions", "--domain", "teas")
    assert BEDTIME in listed and "banned" in listed
    assert "waking up in the morning" in load_domain("teas").purposes  # from the earlier reviews


@pytest.mark.parametrize(
    ("domain", "likes", "dislike", "answers"),
    [
        ("teas", {"Misty Sencha", "Garden Mint"}, "Masala Chai", {"caffeine-free": "yes"}),
        ("lastfm", {"Radiohead", "Miles Davis"}, "Britney Spears", {"swing": "no"}),
        ("movies", {"Toy Story (1995)", "Fargo (1996)"}, "Titanic (1997)", {"1970s": "no"}),
    ],
)
def test_a_profile_keeps_its_ratings_and_resumes(domain, likes, dislike, answers):
    with Session(load_domain(domain).start, domain, profile=Profile("ana")) as session:
        chat = session.chat
        assert {item.name for item in chat.likes} == likes
        assert [chat.catalog.names[item] for item in chat.state.evidence.dislikes] == [dislike]
        assert answers.items() <= chat.answers.items()
        assert session.checkpoint() == ""
    assert Profile("ana").describe().startswith("5 chats, 6 likes, 3 dislikes")


@pytest.mark.parametrize("study", ["teas-study", "lastfm-study"])
def test_a_study_exports_and_reports(crschat, study):
    for form in ("csv", "jsonl", "dialoguekit"):
        crschat("study", "export", study, "--format", form, "--identified")
    results = Path(study, "results")
    with (results / "participants.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 3
    exported = "".join(path.read_text("utf-8") for path in results.iterdir())
    assert {"teas-study": "Misty Sencha", "lastfm-study": "Radiohead"}[study] in exported
    assert all(json.dumps(person) in exported for person in ("ana", "ben", "cho"))
    crschat("study", "report", study)
    assert "Finding something you like" in (results / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("person", "kind"), [("ben", "question"), ("cho", "recommendation")])
def test_a_participant_goes_on_from_the_same_page(person, kind):
    study = open_study(Path("teas-study"))
    with closing(study.store):
        desk = Reception(study)
        visitor = desk.hand_over(person)
        assert desk.show(visitor).page.kind == kind
        for _ in range(60):
            page, turn = desk.show(visitor)
            values = {field.name: "2" for field in page.fields if field.required and field.options}
            desk.reply(
                visitor, turn, PageReply(action="yes" if page.buttons else SUBMIT, values=values)
            )
        assert desk.show(visitor).page.kind == "done"
