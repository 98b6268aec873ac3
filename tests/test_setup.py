"""Setting up, and folders that cannot be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crschat import CrschatError
from crschat.files import check_writable

# Only the installing of crschat's own dependencies is left out: it takes minutes.
SET_UP = "import run; run.pip = lambda *_, **__: True; run.set_up({!r})"


@pytest.mark.skipif(os.name == "nt", reason="Windows copies the interpreter")
def test_the_environment_links_its_interpreter_and_can_set_itself_up_again(tmp_path):
    for name in ("run.py", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[1] / name, tmp_path)
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to("a-python-that-was-uninstalled")
    subprocess.run([sys.executable, "-c", SET_UP.format(".")], cwd=tmp_path, check=True)
    assert python.is_symlink() and python.with_name("pip").exists()
    subprocess.run([python, "-c", SET_UP.format(".[dev]")], cwd=tmp_path, check=True)
    assert (tmp_path / ".venv/installed.[dev]").exists()


def test_a_folder_that_denies_writing_is_tried_only_once(tmp_path, monkeypatch):
    """As on Windows, where os.access says yes and `tempfile` takes a denial for a name in use."""
    tries = []

    def denied(path, *_, **__):
        tries.append(path)
        assert len(tries) == 1
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch, pytest.raises(CrschatError, match="Access is denied"):
        patch.setattr(os, "mkdir", denied)
        patch.setattr("tempfile._os", None)
        check_writable(tmp_path / "new")
