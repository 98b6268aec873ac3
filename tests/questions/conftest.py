import json
import os
import subprocess
import sys

import pytest

TENTS = [
    ("t1", "This tent is great for winter camping. It arrived on time.", 5),
    ("t2", "Sturdy poles. Perfect for winter camping, and I love the colour.", 5),
    ("t1", "We found it ideal for winter camping!", 4),
    ("t3", "It is great for music festivals.", 5),
    ("t4", "Cheap and perfect for music festivals.", 4),
    ("t3", "Works well for a music festival.", 5),
    ("t4", "Great for backpacking or kayaking.", 5),
    ("t3", "It is not good for mountaineering.", 4),
    ("t2", "It is great for sailing.", 1),
    ("t1", "Great for doing the job.", 5),
    ("t2", "The zip broke.", 3),
]


@pytest.fixture(scope="package", autouse=True)
def model_cache(tmp_path_factory):
    """Models are converted once for all these tests, and never into the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("CRSCHAT_CACHE"):
            patch.setenv("CRSCHAT_CACHE", str(tmp_path_factory.mktemp("models")))
        yield


@pytest.fixture
def write_reviews(tmp_path):
    def write(rows, name="reviews.jsonl"):
        rows = [{"text": row} if isinstance(row, str) else row for row in rows]
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture
def tent_reviews(write_reviews):
    return write_reviews(
        {"item": item, "text": text, "rating": rating, "category": "Tents"}
        for item, text, rating in TENTS
    )


@pytest.fixture
def crschat(tmp_path):
    """Run the real command in a scratch folder."""

    def run(*arguments, stdin="", **variables):
        return subprocess.run(
            [sys.executable, "-m", "crschat", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | variables,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )

    return run
