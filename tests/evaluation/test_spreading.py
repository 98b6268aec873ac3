import pickle
from dataclasses import replace

import pytest

from crschat.cluster import Cluster
from crschat.errors import CrschatError
from crschat.evaluation import runs
from crschat.evaluation.protocols import Experiment
from crschat.evaluation.results import evaluate
from crschat.recommender import registry

EXPERIMENT = Experiment(
    ("splitter", "mute"), paces=("quick", "thorough"), noise=0.2, sample=30, seeds=(0, 1)
)


class Backwards(Cluster):
    """Sends all by pickle as a cluster does, and finishes the last task first."""

    remote = True

    def __init__(self):
        self.sizes = []

    def map(self, work, tasks):
        work, tasks = pickle.loads(pickle.dumps((work, list(tasks))))
        self.sizes.append(len(tasks))
        return map(work, reversed(tasks))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(runs, "CHUNK", 10)


def contents(home):
    files = (path for path in home.rglob("[!.]*") if path.is_file())
    return {path.relative_to(home): path.read_bytes() for path in files}


def test_spread_work_is_stored_as_local_work_is(scenes, toys, home, monkeypatch):
    monkeypatch.setitem(registry._BORROWERS, "mute", "splitter")
    cluster = Backwards()
    spread = evaluate(scenes, EXPERIMENT, cluster=cluster).as_json()
    assert cluster.sizes == [2, 2 * 2 * 3]
    monkeypatch.setenv("CRSCHAT_HOME", str(alone := home.with_name("alone")))
    assert evaluate(scenes, EXPERIMENT).as_json() == spread
    assert contents(alone) == contents(home)


def test_only_what_is_missing_is_sent(scenes, toys):
    evaluate(scenes, replace(EXPERIMENT, seeds=(0,), paces=("quick",)))
    evaluate(scenes, replace(EXPERIMENT, seeds=(1,), policies=("mute",)))
    cluster = Backwards()
    evaluate(scenes, EXPERIMENT, cluster=cluster)
    evaluate(scenes, EXPERIMENT, cluster=cluster)
    assert cluster.sizes == [1, 3 * 3]


def test_a_worker_with_other_code_is_refused(scenes, toys, monkeypatch):
    evaluate(scenes, replace(EXPERIMENT, sample=1))

    class Outdated(Backwards):
        def map(self, work, tasks):
            monkeypatch.setattr(runs, "of_code", lambda policy: "older")
            return super().map(work, tasks)

    with pytest.raises(CrschatError, match="A worker has other code for mute"):
        evaluate(scenes, EXPERIMENT, cluster=Outdated())
