import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test out of the real data folder."""
    monkeypatch.setenv("CRSCHAT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that CRSCHAT_TEST_DATA names."""
    folder = os.environ.get("CRSCHAT_TEST_DATA")
    if not folder:
        pytest.skip("set CRSCHAT_TEST_DATA to run the tests on real data")
    return Path(folder).resolve()
