"""The wheel, installed apart from the checkout and run in another folder with no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from crschat.questions.bank import read_bank

ROOT = Path(__file__).parent.parent
OFFLINE_PLAY = """
import sys

def refuse(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), "play used the network"
    assert event != "import" or arguments[0] != "torch", "play imported torch"

sys.addaudithook(refuse)
import crschat.cli.app
assert "installed" in crschat.cli.app.__file__
crschat.cli.app.main()
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", folder, ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder


def play(installed, folder, typed, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", OFFLINE_PLAY, "play", "--json", *arguments],
        input=typed,
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(installed)},
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_lastfm_asks_from_its_bank_and_follows_the_answers(installed, tmp_path):
    turns = play(
        installed, tmp_path, "yes\njust show me\n", "--domain", "lastfm", "--for", "a party"
    )
    questions = [turn for turn in turns if turn["kind"] == "question"]
    bank = read_bank(ROOT / "question_bank" / "lastfm.jsonl")
    assert {question["text"] for question in questions} & {question.text for question in bank}
    items = next(turn for turn in turns if turn["kind"] == "recommendation")["items"]
    assert sum(questions[0]["attribute"] in item["attributes"] for item in items) >= 7


@pytest.mark.parametrize("domain", ["lastfm", "movies"])
@pytest.mark.parametrize("policy", ["upsrec-plus", "upsrec"])
def test_every_shipped_policy_plays(installed, tmp_path, domain, policy):
    turns = play(installed, tmp_path, "yes\njust show me\n", "--domain", domain, "--policy", policy)
    assert any(len(turn.get("items", [])) == 10 for turn in turns)


def test_the_wheel_holds_every_data_file(installed):
    for source, target in (
        ("crschat", ""),
        ("models", "models"),
        ("question_bank", "question_bank"),
    ):
        for path in (ROOT / source).rglob("*.*"):
            if "__pycache__" not in path.parts:
                assert (installed / "crschat" / target / path.relative_to(ROOT / source)).is_file()
