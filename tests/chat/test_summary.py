import csv
import json

import pytest
from markdown_it import MarkdownIt


@pytest.fixture
def session(sit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = sit()
    session.chat.rate("=SUM(1)", "like")
    for line in ("rock", "show me", "not 1", "take 2"):
        session.say(line)
    return session


def test_json_holds_the_choice_the_likes_and_ten_to_try(session, tmp_path):
    assert session.say("save as JSON") == f"Saved to {tmp_path / 'crschat-list.json'}"
    saved = json.loads((tmp_path / "crschat-list.json").read_text())
    assert [item["status"] for item in saved["items"]] == ["chosen", "liked", *["suggested"] * 10]
    assert saved["items"][1]["link"] == "https://example.org/listen/%3DSUM%281%29"
    assert saved["answers"] == {"rock": "yes"}
    disliked = session.chat.catalog.ids[session.chat.state.evidence.dislikes[0]]
    assert disliked not in [item["id"] for item in saved["items"]]


def test_names_stay_text_in_a_spreadsheet(session, tmp_path):
    session.say("save my list.csv")
    with (tmp_path / "my list.csv").open(encoding="utf-8-sig", newline="") as file:
        names = [row["name"] for row in csv.DictReader(file)]
    assert "'=SUM(1)" in names and "[/b] 🎸 \ufffd[31mRed" in names


def test_names_stay_text_in_markdown(session, tmp_path):
    session.say("save")
    page = MarkdownIt().render((tmp_path / "crschat-list.md").read_text())
    assert '<a href="https://example.org/listen/%5Bunknown%5D">[unknown]</a>' in page


def test_saving_never_overwrites(session, tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    assert session.say("save notes.md").endswith("notes-2.md")
    assert (tmp_path / "notes.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("save pdf", "Save as md, csv or json"),
        ("save notes.md/x.md", "Cannot"),
        ("save ~nobody7/x.md", "Cannot"),
    ],
)
def test_a_bad_target_is_named(session, tmp_path, line, message):
    (tmp_path / "notes.md").write_text("mine")
    assert message in session.say(line)
