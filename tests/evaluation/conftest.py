import importlib
import sys
from pathlib import Path
from shutil import copytree

import pytest

from crschat.evaluation import runs
from crschat.recommender import registry


@pytest.fixture
def toys(tmp_path, monkeypatch):
    """A copy of the package `toys`, plugged in, whose policies train in no time."""
    folder = copytree(Path(__file__).with_name("toys"), tmp_path / "plugins" / "toys")
    monkeypatch.syspath_prepend(folder.parent)
    names = {"splitter": "toys.splitter:Splitter", "mute": "toys.mute:Mute"}
    names |= {f"rote-{n}": "toys.rote:Rote" for n in range(8)}
    monkeypatch.setattr(registry, "_plugins", lambda: names)
    runs._of_files.cache_clear()
    yield importlib.import_module("toys.base")
    for name in [name for name in sys.modules if name.partition(".")[0] == "toys"]:
        del sys.modules[name]
