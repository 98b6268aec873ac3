import os
import subprocess
import sys
from pathlib import Path

import pytest

from crschat import training
from crschat.catalog.attributes import clean, read_overrides
from crschat.catalog.catalog import row
from crschat.catalog.raw import FileOptions, Report
from crschat.catalog.sources.plain import read_files

ITEMS = "item,name,attributes\n007,Bond,spy\n7,Seven,crime|dark\n8,Eight,crime\n"


@pytest.fixture
def write(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def trained_shop(tmp_path_factory):
    shop, out = Path(__file__).parents[1] / "cases" / "shop", tmp_path_factory.mktemp("domains")
    files = {"items": shop / "items.csv", "interactions": shop / "ratings.csv"}
    training.train(
        training.prepare(training.TrainingRequest("shop", out=out, kind="products", **files))
    )
    return out


class Built:
    """A cleaned data set, in plain values."""

    def __init__(self, raw, overrides=None):
        self.data = clean(raw, overrides)
        self.catalog = catalog = self.data.catalog
        self.report = "\n".join(raw.report.lines())
        items = [catalog.item(position) for position in range(len(catalog.ids))]
        self.names = {item.id: item.name for item in items}
        self.shown = {item.id: set(item.attributes) for item in items}
        self.likes = {
            (user, catalog.ids[item])
            for position, user in enumerate(self.data.users)
            for item in row(self.data.likes, position)
        }


@pytest.fixture
def built():
    return Built


@pytest.fixture
def build(write):
    def build(items=ITEMS, interactions=None, rules=None, **options):
        pairs = interactions and write("pairs.csv", interactions)
        raw = read_files(write("items.csv", items), pairs, FileOptions(**options), Report())
        overrides = rules and read_overrides(write("rules.csv", f"attribute,action,value\n{rules}"))
        return Built(raw, overrides)

    return build


@pytest.fixture
def crschat(tmp_path):
    def run(*arguments, typed="", env=(), **options):
        return subprocess.run(
            [sys.executable, "-m", "crschat", *map(str, arguments)],
            input=typed,
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env=os.environ | dict(env),
            **options,
        )

    return run
