"""Time and peak memory of build-questions on many distinct reviews.

python benchmarks/question_scale.py DATA [--reviews N] [--new-usages] [build-questions' options]

Half are instrument reviews and half restaurant reviews. Each pass over those files gets another
category and closing sentence, so no review repeats and no generated question can be reused.
With --new-usages every twentieth review also states a usage made of random words, so that the
distinct usages grow in step with the reviews, which is faster than real ones do.
"""

import argparse
import gzip
import hashlib
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from spellchecker import SpellChecker


def made_up_usages() -> Iterator[str]:
    counts = SpellChecker().word_frequency.dictionary
    words = [word for word, _ in counts.most_common(20_000) if word.isalpha() and len(word) > 5]
    verbs, nouns = ([word for word in words if word.endswith(end)] for end in ("ing", "s"))
    rng = random.Random(0)
    while True:
        yield f" It is great for {rng.choice(verbs)} {rng.choice(nouns)}."


def write_reviews(data: Path, count: int, new_usages: bool, path: Path) -> None:
    usages = made_up_usages()
    with path.open("w", encoding="utf-8") as out:
        for name, kind in (("instruments", "pedal"), ("restaurants", "restaurant")):
            with gzip.open(data / "reviews" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
                rows = [json.loads(line) for line in lines]
            for number in range(count // 2):
                copy, at = divmod(number, len(rows))
                text = rows[at].get("text") or rows[at].get("reviewText") or ""
                usage = next(usages) if new_usages and number % 20 == 0 else ""
                review = {
                    "text": f"{text}\nOrder {number}.{usage}",
                    "category": f"a class {copy} {kind}",
                    "rating": rows[at].get("rating") or rows[at].get("overall"),
                }
                out.write(json.dumps(review) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reviews", type=int, default=100_000)
    parser.add_argument("--new-usages", action="store_true")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        reviews = Path(scratch, "reviews.jsonl")
        write_reviews(arguments.data, arguments.reviews, arguments.new_usages, reviews)
        command = [sys.executable, "-m", "crschat", "build-questions", reviews.name, *options]
        start = time.perf_counter()
        subprocess.run(command, cwd=scratch, check=True)
        seconds = time.perf_counter() - start
        bank = hashlib.sha256(Path(scratch, "questions.jsonl").read_bytes()).hexdigest()[:12]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{seconds:.0f} s, {used.ru_utime + used.ru_stime:.0f} core-seconds, "
        f"peak {used.ru_maxrss / 1024:.0f} MB, bank {bank}"
    )


if __name__ == "__main__":
    main()
