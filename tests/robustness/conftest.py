import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from crschat.domain import save_domain
from crschat.recommender.registry import train_policy

MOST_MEGABYTES = 700
_PROGRESS = re.compile(r"(?!crschat: ).*: \d+(/\d+)?|Warning: .*")


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    megabytes: int
    changed: set[str]
    """The files that were there before, and are gone or different."""
    added: set[str]

    def refusal(self):
        """The message, having checked that it is a proper refusal."""
        lines = [line for line in self.err.splitlines() if not _PROGRESS.fullmatch(line)]
        assert (self.status, len(lines)) == (2, 1), self.err[-2000:]
        assert lines[0].startswith("crschat: ") and lines[0].isprintable()
        assert len(lines[0]) < 1600
        assert self.megabytes < MOST_MEGABYTES
        assert not self.changed
        assert not [name for name in self.added if name.endswith(".part")]
        return lines[0]


def contents(folder):
    def digest(path):
        small = path.stat().st_size < 10**7
        return hashlib.sha1(path.read_bytes()).digest() if small else path.stat().st_mtime_ns

    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(folder)): digest(path) for path in files}


@pytest.fixture(scope="session")
def sandbox():
    if sys.platform != "linux":
        pytest.skip("the caps are set in Linux's way")
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("sandbox.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    ) as server:

        def run(folder, command, **conditions):
            arguments = shlex.split(command) if isinstance(command, str) else command
            request = {"folder": str(folder), "arguments": arguments, **conditions}
            before = contents(folder)
            print(json.dumps(request), file=server.stdin, flush=True)
            ending = json.loads(server.stdout.readline())
            after = contents(folder)
            changed = {name for name in before if after.get(name) != before[name]}
            return Outcome(**ending, changed=changed, added=after.keys() - before.keys())

        yield run


@pytest.fixture
def crschat(sandbox, tmp_path):
    """Runs a command in `tmp_path`, whose `home` is the data folder."""

    def run(command, typed=None, **conditions):
        if typed is not None:
            (tmp_path / "typed").write_bytes(typed.encode() if isinstance(typed, str) else typed)
            conditions["stdin"] = "typed"
        return sandbox(tmp_path, command, **conditions)

    return run


@pytest.fixture(scope="session")
def stored(sandbox, scenes, tmp_path_factory):
    """A folder with one of each thing that crschat stores, all made by crschat."""
    folder = tmp_path_factory.mktemp("stored")
    few = replace(scenes, users=scenes.users[:3], likes=scenes.likes[:3])
    policies = {"mf": train_policy("mf", few)}  # the quickest to train
    save_domain(folder / "home/domains/bands", few, policies, "made up")
    (folder / "typed").write_text("like 1\nno\n")
    for command in (
        "play --domain bands --policy mf --profile ana",
        "study init study --kind rating",
        "study init writing --kind collection",
        "study pilot study --participants 5",
    ):
        outcome = sandbox(folder, command, stdin="typed")
        assert outcome.status == 0, outcome.err
    (folder / "study/pilot.sqlite").rename(folder / "study/study.sqlite")
    return folder


@pytest.fixture
def saved(stored, tmp_path):
    """A copy of `stored`, as the folder that commands run in."""
    return shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
