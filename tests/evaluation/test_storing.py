import os
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from crschat.errors import CrschatError
from crschat.evaluation import runs
from crschat.evaluation.protocols import Experiment
from crschat.evaluation.results import evaluate
from crschat.evaluation.runs import Training, trained_policy
from crschat.recommender import registry

BOTH = Experiment(("splitter", "mute"))
BUDGET = Experiment(("splitter",), "budget", questions=(4,))


@pytest.fixture
def run(scenes, toys, monkeypatch):
    """Gives the results, and the trainings and turns that they took."""
    monkeypatch.setattr(runs, "CHUNK", 50)

    def run(experiment, progress=lambda *_: None, **changes):
        toys.work.clear()
        runs._of_files.cache_clear()
        evaluation = evaluate(scenes, replace(experiment, **changes), progress)
        return evaluation.as_json()["results"], +toys.work

    return run


def test_a_killed_run_resumes_without_redoing_work(run, toys, monkeypatch, tmp_path):
    def kill(stage, done, total):
        if done == 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(BOTH, kill)
    before = +toys.work
    resumed, after = run(BOTH)
    monkeypatch.setenv("CRSCHAT_HOME", str(tmp_path / "another"))
    assert before["turns"] > 0
    assert run(BOTH) == (resumed, before + after)


def test_only_what_is_new_is_played(run):
    (alone,), _ = run(BOTH, policies=("splitter",))
    both, work = run(BOTH)
    assert both[0] == alone
    assert work["trainings"] == 1
    assert run(BOTH, policies=("mute", "splitter")) == (both[::-1], Counter())
    assert run(BOTH, paces=("quick", "balanced"))[1].keys() == {"turns"}
    assert not run(BOTH, paces=("quick",))[1]


def test_a_smaller_budget_is_read_from_a_larger_one(run):
    small, _ = run(BUDGET, questions=(2,))
    both, work = run(BUDGET, questions=(2, 4))
    assert work == {"turns": 120 * 5}
    assert both[:1] == small
    assert run(BUDGET, questions=(2,)) == (small, Counter())


@pytest.mark.parametrize(
    ("change", "trains"),
    [
        ({"noise": 0.3}, 0),
        ({"named": 2}, 0),
        ({"sample": 30}, 0),
        ({"protocol": "single"}, 0),
        ({"seeds": (1,)}, 1),
        ({"validation": True}, 1),
        ({"attributes": 8}, 1),
    ],
)
def test_no_other_setting_is_served_from_the_cache(run, change, trains):
    first, _ = run(BUDGET)
    second, work = run(BUDGET, **change)
    assert work["trainings"] == trains
    assert first[0]["metrics"] != second[0]["metrics"]


@pytest.mark.parametrize("module", ["mute", "base"])
def test_an_edit_anywhere_in_a_plug_in_retrains_it_and_no_built_in_policy(run, toys, module):
    run(BOTH, sample=5)
    built_in, source = runs.of_code("ear"), Path(toys.__file__).with_stem(module)
    source.write_text(source.read_text() + "\nSETTING = 2\n")
    assert run(BOTH, sample=5)[1]["trainings"] == 2
    assert runs.of_code("ear") == built_in


def test_borrowed_weights_are_trained_once(run, monkeypatch):
    monkeypatch.setitem(registry._BORROWERS, "mute", "splitter")
    assert run(BOTH, policies=("mute", "splitter"), sample=5)[1]["trainings"] == 1


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-9], lambda old: old[:-1] + bytes([old[-1] ^ 1])],
    ids=["empty", "cut off", "one bit"],
)
def test_damaged_files_are_made_again(run, home, damage):
    first = run(BUDGET, sample=60)
    for path in home.glob("cache/evaluate/**/[!.]*"):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    assert run(BUDGET, sample=60) == first


def test_a_home_that_cannot_be_written_is_found_before_training(run, toys, home):
    home.write_text("a file in the way")
    with pytest.raises(CrschatError, match=r"Cannot write in .* Set CRSCHAT_HOME"):
        run(BOTH)
    assert not toys.work


def test_a_full_disk_keeps_what_was_played(run, toys, home, monkeypatch):
    def full(descriptor):
        if toys.work["turns"] > 50 * 5:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(CrschatError, match="No space left"):
        patch.setattr(os, "fsync", full)
        run(BUDGET)
    assert not list(home.rglob("*.part"))
    assert run(BUDGET)[1] == {"turns": 70 * 5}


def test_a_second_run_waits_for_the_weights_that_the_first_is_training(scenes, toys):
    path = Training("mute", scenes, 0).path
    waiting, found = threading.Event(), []
    second = threading.Thread(
        target=lambda: found.append(trained_policy("mute", scenes, 0, lambda *_: waiting.set()))
    )
    with runs.locked(path, "mute", pytest.fail):
        second.start()
        assert waiting.wait(60)
        runs.write(path, {"fans": np.full(180, 7.0)})
    second.join()
    assert found[0].weights["fans"][0] == 7
    assert not toys.work
