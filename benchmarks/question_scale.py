"""Time and peak memory of build-questions on many distinct reviews.

python benchmarks/question_scale.py DATA [--reviews N] [--model M]

Half are instrument reviews and half restaurant reviews. Each pass over those files gets another
category and closing sentence, so no review repeats and no generated question can be reused.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_reviews(data: Path, count: int, path: Path) -> None:
    with path.open("w", encoding="utf-8") as out:
        for name, kind in (("instruments", "pedal"), ("restaurants", "restaurant")):
            with gzip.open(data / "reviews" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
                rows = [json.loads(line) for line in lines]
            for number in range(count // 2):
                copy, at = divmod(number, len(rows))
                text = rows[at].get("text") or rows[at].get("reviewText") or ""
                review = {
                    "text": f"{text}\nOrder {number}.",
                    "category": f"a class {copy} {kind}",
                    "rating": rows[at].get("rating") or rows[at].get("overall"),
                }
                out.write(json.dumps(review) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reviews", type=int, default=100_000)
    parser.add_argument("--model", default="nsqg")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_reviews(arguments.data, arguments.reviews, Path(scratch, "reviews.jsonl"))
        command = ["build-questions", "reviews.jsonl", "--model", arguments.model]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "crschat", *command], cwd=scratch, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{time.perf_counter() - start:.0f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
