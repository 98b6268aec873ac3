"""A real two-node Ray cluster, whose nodes have no model and none of the driver's files."""

import os
import shutil
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from itertools import product

import pytest

from crschat import CrschatError, storage
from crschat.cluster import connect
from crschat.evaluation.protocols import Experiment
from crschat.evaluation.results import evaluate
from crschat.progress import silent
from crschat.questions import build, sources
from crschat.questions.bank import BankFiles
from crschat.questions.build import Options, build_bank
from crschat.questions.store import dropped

local_cluster = pytest.importorskip("benchmarks.local_cluster", reason="needs Ray").local_cluster

USAGES = ["winter camping", "music festivals", "hiking or kayaking", "a road trip", "doing the job"]
FRAMES = ["It is great for {}.", "We found it ideal for {}!", "Not good for {}.", "Nice for {}."]


@pytest.fixture(scope="module")
def nodes():
    with local_cluster(nodes=2) as started:
        yield started


@pytest.fixture(scope="module")
def cluster(nodes):
    with connect(nodes.address) as joined:
        assert sys.stdout is sys.stderr, "Ray's notices would land among the results"
        yield joined


@pytest.fixture
def case(write_reviews, tmp_path, monkeypatch, cluster):
    """Builds with the user's own weights, in several tasks a stage, and returns all it wrote."""
    reviews = write_reviews(
        {"text": frame.format(usage), "category": kind, "rating": 1 + at % 7 * 4 // 6}
        for at, (kind, usage, frame) in enumerate(product(["Tents", "Bags"], USAGES, FRAMES))
    )
    monkeypatch.setattr(sources, "REVIEWS_PER_COMMIT", 8)
    monkeypatch.setattr(build, "SENTENCES_PER_COMMIT", 2)
    monkeypatch.setattr(build, "CANDIDATES_PER_TASK", 15)
    # Joining starts new worker processes, so these tests join once.
    monkeypatch.setattr(build, "connect", lambda ray: nullcontext(cluster) if ray else connect(ray))
    options = Options(weights=tmp_path / "weights", samples=1)

    def run(name, ray=None, watch=silent):
        def progress(stage, done, total):
            if stage.startswith("Reading"):  # So that no worker can be reading the driver's copy.
                shutil.rmtree(options.weights, ignore_errors=True)
            watch(stage, done, total)

        shutil.copytree(storage.MODELS / "nsqg", options.weights, dirs_exist_ok=True)
        bank = tmp_path / name
        summary = build_bank([reviews], BankFiles(bank), replace(options, ray=ray), progress)
        assert summary.built >= 4
        return bank.read_text(), list(dropped(bank))

    return run


def test_the_bank_is_the_same_and_a_stopped_build_goes_on(case, nodes):
    alone, totals = case("alone.jsonl"), []

    def watch(stage, done, total):
        if stage == "Writing questions" and not done:
            totals.append(total)
        if stage == "Writing questions" and done == 4 and len(totals) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        case("spread.jsonl", nodes.address, watch)
    assert case("spread.jsonl", nodes.address, watch) == alone
    assert totals[1] == totals[0] - 4


def test_an_evaluation_is_the_same(cluster, scenes, tmp_path, monkeypatch):
    experiment, seen = Experiment(("maxent",), sample=20, seeds=(0, 1)), set()
    spread = evaluate(scenes, experiment, lambda stage, *_: seen.add(stage), cluster)
    assert seen == {"Training", "Playing"}
    monkeypatch.setenv("CRSCHAT_HOME", str(tmp_path / "alone"))
    assert evaluate(scenes, experiment).as_json() == spread.as_json()


def test_a_failure_on_a_worker_is_one_line(cluster):
    def refuse(task):
        raise CrschatError(f"No {task}.")

    with pytest.raises(CrschatError, match=r"^No 7\.$"):
        list(cluster.map(refuse, [7]))
    with pytest.raises(CrschatError, match=r"^[^\n]*ZeroDivisionError: division by zero\.$"):
        list(cluster.map(lambda task: 1 / task, [0]))


def test_a_worker_with_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("crschat.cluster._version", lambda: "0.0.1")
    with pytest.raises(CrschatError, match=r"install 0\.0\.1 on every node"):
        list(cluster.map(len, ["a"]))


def test_tasks_are_taken_a_window_at_a_time(cluster, monkeypatch):
    monkeypatch.setattr("crschat.cluster.WINDOW_BYTES", 2000)
    tasks = iter(["a" * 1000, "b" * 1001, "c" * 1002])
    results = cluster.map(len, tasks, ordered=True)
    assert (next(results), tasks.__length_hint__(), list(results)) == (1000, 1, [1001, 1002])


def test_the_bank_is_the_same_when_a_node_dies_with_a_task_in_hand(
    case, nodes, tmp_path, monkeypatch
):
    alone, victim, write = case("alone.jsonl"), nodes.nodes[1], build._generate
    disk, busy = str(victim.disk), tmp_path / "busy"

    def hang_on_the_victim(generator, pairs):
        if os.environ["CRSCHAT_HOME"] == disk:
            busy.touch()
            time.sleep(600)
        while not busy.exists():
            time.sleep(0.05)
        return write(generator, pairs)

    def kill(stage, done, total):
        if stage == "Writing questions" and done and victim.processes():
            victim.kill()

    monkeypatch.setattr(build, "_generate", hang_on_the_victim)
    assert case("spread.jsonl", nodes.address, kill) == alone
    assert busy.exists()


def test_a_gpu_worker_gets_a_card_and_keeps_its_process(cluster, nodes):
    """The card is only declared: this shows where work is placed, not that CUDA runs."""
    nodes.add_node(cpus=0, gpus=1)
    seen = cluster.map(lambda _: (os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]), "abc", gpu=True)
    [(_, card)] = set(seen)
    assert card == "0"
