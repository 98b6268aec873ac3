"""Draw the questions of a bank that are to be judged, as TSV.

python benchmarks/question_sample.py BANK [--items FILE] [--seed N] [--unseen]

A question is left out if the sentence that gave its wording has a training label, unless --unseen
says that the generator was trained without these reviews. Do not publish the sentences.
"""

import argparse
import random
import tempfile
from functools import cache
from pathlib import Path

from crschat.catalog.tables import open_table
from crschat.questions.bank import read_bank
from crschat.questions.reviews import Items, read_reviews, review_columns
from crschat.questions.store import evidence_for, open_store
from crschat.questions.training.examples import read_labels


@cache
def listings(reviews: Path, items: Path | None) -> dict[int, str]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_store(Path(scratch, "bank"), building=True) as store,
        open_table(reviews, review_columns()) as table,
    ):
        found = read_reviews(table, Items(store, items) if items else None)
        return {review.line: review.subject.listing for review in found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank", type=Path)
    parser.add_argument("--items", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unseen", action="store_true")
    arguments = parser.parse_args()

    labelled = {} if arguments.unseen else read_labels()
    pool = [q for q in read_bank(arguments.bank) if q.evidence[0] not in labelled]
    drawn = random.Random(arguments.seed).sample(pool, min(100, len(pool)))
    print("number", "title", "source sentence", "question", sep="\t")
    for number, question in enumerate(drawn, 1):
        [quote] = evidence_for(arguments.bank, question.evidence[:1])
        title = listings(Path(quote.path), arguments.items)[quote.line].strip(" |")
        print(number, title, quote.sentence, question.text, sep="\t")


if __name__ == "__main__":
    main()
