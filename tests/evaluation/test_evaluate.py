import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import crschat
from crschat.catalog.sources import read_folder
from crschat.cli.app import app, main
from crschat.domain import save_domain
from crschat.evaluation.protocols import Experiment, cases_for, play, split_off_test
from crschat.recommender import registry
from crschat.recommender.registry import train_policy


def run(*arguments):
    command = [sys.executable, "-m", "crschat", "evaluate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def folder(scenes, tmp_path):
    items = map(scenes.catalog.item, range(180))
    rows = [f"{item.id},{item.name},{'|'.join(item.attributes)}" for item in items]
    (tmp_path / "items.csv").write_text("\n".join(["item,name,attributes", *rows]))
    rows = [f"u{user},i{item}" for user, item in zip(*scenes.likes.nonzero(), strict=True)]
    (tmp_path / "interactions.csv").write_text("\n".join(["user,item", *rows]))
    return tmp_path


def test_the_command_trains_once_and_measures_every_protocol(folder):
    def means(metric, *arguments):
        done = run("--data", folder, "--json", *arguments)
        assert done.returncode == 0, done.stderr
        found = [result["metrics"][metric] for result in json.loads(done.stdout)["results"]]
        assert all(m["low"] <= m["mean"] <= m["high"] for m in found)
        return [m["mean"] for m in found], done.stderr

    (multi,), log = means("NDCG@10")
    assert "Learning" in log
    again = run("--data", folder, "--report", folder / "new" / "report.html")
    assert "Learning" not in again.stderr and "Playing" not in again.stderr
    assert f"{multi:.3f}" in again.stdout
    assert f"{multi:.3f}" in (folder / "new" / "report.html").read_text("utf-8")

    (found,), log = means("SR@15", "--protocol", "single")
    assert found > 0.9 and "Learning" not in log
    budget = "NDCG@10", "--protocol", "budget", "--questions", 5
    (truthful, unasked, paging, _), log = means(
        *budget, "--questions", 0, "--policy", "upsrec-plus", "--policy", "paging"
    )
    assert paging == unasked and "Learning" not in log
    assert truthful > max(unasked, *means(*budget, "--noise", 0.5)[0]) + 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--split official", "no official split"),
        ("--policy best", "No policy 'best'"),
        ("--policy splitter --policy broken", "Cannot load the policy broken"),
        ("--report items.csv", "give --report FILE.html"),
        ("--report folder.html", "give --report FILE.html"),
        ("--report items.csv/report.html", "Cannot write in items.csv"),
        (f"--report {'long' * 100}.html", "too long"),
        ("--ray nonsense", "--ray "),
    ],
)
def test_bad_usage_is_one_line_before_any_training(
    folder, home, toys, arguments, cause, monkeypatch, capsys
):
    registry._plugins()["broken"] = "toys.absent:Policy"
    (folder / "folder.html").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["crschat", "evaluate", "--data", ".", *arguments.split()])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert not home.exists()


def test_the_json_is_clean_of_repeats_and_of_what_a_plug_in_prints(folder, toys):
    options = "--json --sample 5" + " --policy mute --seed 1 --pace quick" * 2
    done = CliRunner().invoke(app, ["evaluate", "--data", str(folder), *options.split()])
    (result,) = json.loads(done.stdout)["results"]
    assert (result["policy"], result["pace"], result["conversations"]) == ("mute", "quick", 5)
    assert "Counting fans" in done.stderr


def test_a_data_set_that_train_downloaded_is_found_by_its_name(folder, home, toys):
    downloaded = home / "downloads" / "ml-100k"
    downloaded.mkdir(parents=True)
    for table in list(folder.glob("*.csv")):
        table.rename(downloaded / table.name)
    options = "--data ml-100k --policy mute --sample 5 --json"
    done = CliRunner().invoke(app, ["evaluate", *options.split()])
    assert json.loads(done.stdout)["results"][0]["conversations"] == 5


@pytest.mark.parametrize("named", [None, 0, 2])
def test_what_is_measured_is_what_the_api_plays(scenes, tmp_path, named):
    training, test = split_off_test(scenes, "random", 0)
    policy = train_policy("upsrec-plus", training)
    save_domain(tmp_path / "scenes", training, {"upsrec-plus": policy}, "made up")
    domain, catalog = crschat.load_domain(tmp_path / "scenes"), scenes.catalog
    for case in cases_for(training, test, Experiment(sample=25, named=named), 0):
        likes = [catalog.item(item) for item in case.evidence.likes]
        chat = domain.start(likes, scenes.users[case.person] if named is None else None)
        chat.prefer(catalog.attributes[case.evidence.answers[0].attribute])
        played = {"NDCG@10": 0, "AT": 15}
        for number in range(1, 15):
            turn = chat.next()
            if turn.kind == "question":
                chat.answer(case.user.answer(catalog.attribute_index[turn.attribute]).reply)
            elif ndcg := case.user.ndcg(np.array([catalog.item_index[i.id] for i in turn.items])):
                played = {"NDCG@10": ndcg, "AT": number}
                break
            else:
                chat.reject()
        assert played.items() <= play(policy, case, Experiment()).items()


@pytest.mark.parametrize("split", ["random", "official"])
def test_no_test_pair_reaches_training(real_data, split):
    data = read_folder(real_data / "scpr" / "lastfm", as_published=True)
    training, test = split_off_test(data, split, 0)
    assert (training.likes * test).nnz == 0
    assert training.likes.nnz + test.nnz == 76_693
    tuning, validation = split_off_test(data, split, 0, validation=True)
    assert (tuning.likes * validation).nnz == 0
    assert (tuning.likes + validation != training.likes).nnz == 0


def test_the_default_policy_holds_its_quality_on_lastfm(real_data):
    data = read_folder(real_data / "scpr" / "lastfm", as_published=True)
    training, test = split_off_test(data, "random", 7)
    policy, setting = train_policy("upsrec-plus", training, 7), Experiment(protocol="budget")
    scores = [play(policy, case, setting) for case in cases_for(training, test, setting, 7)]
    assert np.mean([score["NDCG@10"] for score in scores]) > 0.38


def test_upsrec_holds_its_quality_on_lastfm(real_data):
    data = read_folder(real_data / "scpr" / "lastfm", as_published=True)
    training, test = split_off_test(data, "random", 7)
    policy = train_policy("upsrec", training, 7)
    scores = [
        play(policy, case, Experiment()) for case in cases_for(training, test, Experiment(), 7)
    ]
    assert np.mean([score["NDCG@10"] for score in scores]) > 0.23
    assert np.mean([score["AT"] for score in scores]) < 7
