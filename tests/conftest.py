import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog, Dataset

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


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


@pytest.fixture(scope="session")
def scenes():
    """A made-up data set: each user likes items of one of six scenes, each with its own tags."""
    rng = np.random.default_rng(0)
    scene = np.arange(180) % 6
    has = np.hstack([scene[:, None] == np.arange(6), rng.random((180, 14)) < 0.25])
    likes = rng.random((120, 180)) < np.where(np.arange(120)[:, None] % 6 == scene, 0.4, 0.005)
    catalog = Catalog(
        [f"i{item}" for item in range(180)],
        [f"Band {item}" for item in range(180)],
        [f"scene {number}" for number in range(6)] + [f"trait {number}" for number in range(14)],
        csr_array(has, dtype=np.float32),
        unspoken=frozenset({"trait 0"}),
    )
    return Dataset(catalog, [f"u{user}" for user in range(120)], csr_array(likes, dtype=np.float32))


@pytest.fixture
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def overprinted():
    """The labels of a page's figures that overlap, leave their figure, or are too small to read."""
    script = """figures => figures.flatMap(figure => {
        const frame = figure.getBoundingClientRect();
        const labels = [...figure.querySelectorAll("text")].map(
            label => [label.textContent, label.getBoundingClientRect()]);
        const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
            && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
        const inside = box => box.left >= frame.left - 1 && box.right <= frame.right + 1
            && box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
        return labels.filter(([, box]) => box.height < 9 || !inside(box)
            || labels.some(([, other]) => other !== box && meet(box, other))).map(([text]) => text);
    })"""
    return lambda page: page.locator("figure svg").evaluate_all(script)
