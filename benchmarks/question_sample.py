"""Draw the questions of a bank that are to be judged, as TSV.

python benchmarks/question_sample.py BANK [--seed N]

They are drawn from those with a source sentence that no generator was trained on, which is
printed last. Leave that column out of anything that is published.
"""

import argparse
import random
from pathlib import Path

from crschat.questions.bank import read_bank
from crschat.questions.store import evidence_for
from crschat.questions.training.examples import labelled_usages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    labelled = labelled_usages()
    pool = [
        (question, unseen[0])
        for question in read_bank(arguments.bank)
        if (unseen := [h for h in question.evidence if h not in labelled])
    ]
    for question, source in random.Random(arguments.seed).sample(pool, min(100, len(pool))):
        sentences = [found.sentence for found in evidence_for(arguments.bank, (source,))]
        print(question.text, source, *sentences, sep="\t")


if __name__ == "__main__":
    main()
