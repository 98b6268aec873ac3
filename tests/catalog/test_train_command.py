import json
import os
import re
import shlex
from collections import defaultdict
from dataclasses import fields
from inspect import signature
from pathlib import Path

import pytest

from crschat import CrschatError, load_domain, training
from crschat.catalog.raw import FileOptions
from crschat.cli.train import train

PAGE = Path(__file__).parents[2] / "docs" / "your-catalogue.md"
ITEMS = "id,name,tags\n" + "".join(
    f"{n},[b]Thé {n},{'ab'[n % 2]}|{'xyz'[n % 3]}\n" for n in range(20)
)


def test_the_tutorial_runs_as_written(write, crschat, monkeypatch, tmp_path):
    monkeypatch.setenv("CRSCHAT_CACHE", os.environ.get("CRSCHAT_CACHE") or str(tmp_path / "cache"))
    page = PAGE.read_text(encoding="utf-8")
    for name, content in re.findall(r"`(\w+\.csv)`[^`]*```csv\n(.*?)```", page, re.DOTALL):
        write(name, content)
    outputs = defaultdict(list)
    for command in map(shlex.split, re.findall(r"^crschat (.*)", page, re.MULTILINE)):
        result = crschat(*command, typed="y\njust show me\n")
        assert result.returncode == 0, result.stderr
        outputs[command[0]].append(result.stdout)
    [trained], [listed], [updated] = outputs["train"], outputs["domains"], outputs["update"]
    played, *_, asked, for_sleep = outputs["play"]
    assert "Caffeine Free → caffeine-free" in trained
    assert "4 users, 12 items, 11 likes" in trained
    assert "1. " in played and "teas.csv and ratings.csv" in listed
    assert any("asleep" in question.text for question in load_domain("teas").questions)
    assert "a tea that is" in asked and "Suits falling asleep" in for_sleep
    assert "Items on offer: 12" in updated
    chat = load_domain("teas").start(purposes=["falling asleep"])
    assert len(chat.catalog.purposes.names) == 2
    assert {item.id for item in chat.top(3)} == {"09", "10", "12"}
    chat.say("a floral tea")
    assert chat.answers == {"floral": "yes"}


def test_items_alone_are_enough(write, crschat, tmp_path):
    result = crschat("train", "t", "--items", write("i.csv", ITEMS), "--out", "new/shop")
    assert result.returncode == 0, result.stderr
    chat = load_domain(tmp_path / "new" / "shop").start()
    chat.prefer("a")
    chat.prefer("x")
    assert {item.id for item in chat.top(4)} == {"0", "6", "12", "18"}
    assert chat.outlook.scores[[6, 12, 18]] == pytest.approx(chat.outlook.scores[0], abs=1e-3)
    assert "shop" not in [
        entry["name"] for entry in json.loads(crschat("domains", "--json").stdout)
    ]


@pytest.mark.parametrize("column", ["fame", "note"])
def test_without_likes_only_a_stated_fame_makes_an_item_popular(write, crschat, tmp_path, column):
    rows = "".join(f"{n},Thing {n},kind {n % 4},{n * n}\n" for n in range(40))
    items = write("i.csv", f"id,name,tags,{column}\n{rows}")
    assert crschat("train", "t", "--items", items, "--out", "shop").returncode == 0
    chat, stated = load_domain(tmp_path / "shop").start(), column == "fame"
    assert (chat.card(chat.top(1)[0]).reason == "A popular choice.") == stated
    assert ("I do not know the fame" in chat.say("less famous")) != stated


def test_a_dry_run_reports_and_writes_nothing_even_in_an_ascii_terminal(write, crschat, home):
    write("i.csv", ITEMS + "20,Spare,A\n")
    result = crschat(
        "train", "t", "--items", "i.csv", "--dry-run", env={"PYTHONIOENCODING": "ascii"}
    )
    assert "0 users, 21 items, 0 likes, 5 attributes" in result.stdout
    assert "Spellings merged: 1" in result.stdout
    assert not home.exists()


def test_bad_input_is_one_line(crschat):
    result = crschat("train", "t", "--items", "absent.csv")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "../up"}, "cannot name a domain"),
        ({"items": None}, "Give either"),
        ({"data": "folder"}, "Give either"),
        ({"policies": ("best",)}, "No policy"),
        ({"kind": "boats"}, "No kind"),
        ({"question": "Well?"}, "needs one {}"),
    ],
)
def test_bad_usage_is_refused_before_any_work(arguments, message):
    with pytest.raises(CrschatError, match=message):
        training.prepare(
            training.TrainingRequest(**{"name": "t", "items": Path("absent")} | arguments)
        )


def test_an_unwritable_folder_is_refused_before_training(write):
    items = write("i.csv", ITEMS)
    prepared = training.prepare(training.TrainingRequest("t", items=items, out=items / "inside"))
    with pytest.raises(CrschatError, match="Cannot write in"):
        training.train(prepared, lambda *_: pytest.fail("training began"))


def test_wording_flags(write):
    request = training.TrainingRequest(
        "t", items=write("i.csv", ITEMS), noun="ale", question="Fancy {}?"
    )
    wording = training.prepare(request).data.catalog.wording
    assert (wording.items, wording.category, wording.question) == ("ales", "an ale", "Fancy {}?")


def test_every_flag_has_the_field_of_its_name():
    named = {field.name for field in fields(training.TrainingRequest) + fields(FileOptions)}
    assert set(signature(train).parameters) - {"dry_run"} == named - {"options"}
