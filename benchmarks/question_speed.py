"""The shipped generation path against plain transformers, on the same weights and sentences.

python benchmarks/question_speed.py DATA [--split NAME] [--weights DIR]

Both engines write the same short outputs, and the same code sets the question around them.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from crschat.questions.generators import Pair, load_generator
from crschat.questions.generators.base import Finetuned, find_weights, prompt
from crschat.questions.generators.hub import find_model, load_merged
from crschat.questions.generators.t5 import LONGEST_OUTPUT, as_question
from crschat.questions.generators.template import fill_template
from crschat.questions.training import evaluation
from crschat.questions.training.evaluation import read_split

Writer = Callable[[list[Pair]], list[str | None]]


def plain_transformers(weights: Finetuned) -> Writer:
    source = find_model(weights.base)
    model = load_merged(AutoModelForSeq2SeqLM, source, weights.folder).eval()
    tokenizer = AutoTokenizer.from_pretrained(source)

    def write(pairs: list[Pair]) -> list[str | None]:
        texts = []
        for start in range(0, len(pairs), 32):
            prompts = [prompt(*pair) for pair in pairs[start : start + 32]]
            inputs = tokenizer(prompts, padding=True, return_tensors="pt")
            outputs = model.generate(**inputs, max_new_tokens=LONGEST_OUTPUT)
            texts += tokenizer.batch_decode(outputs, skip_special_tokens=True)
        return [as_question(pair, text) for pair, text in zip(pairs, texts, strict=True)]

    return write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test", help="its rows are used for BLEU-4")
    parser.add_argument("--weights", type=Path)
    arguments = parser.parse_args()

    rows = [row for row in read_split(arguments.data, arguments.split) if row.text]
    random.Random(0).shuffle(rows)
    pairs = [(row.category, row.text) for row in rows]
    scored = [at for at, row in enumerate(rows) if len(row.questions) == 5]
    writers = {
        "transformers": plain_transformers(find_weights("nsqg", arguments.weights)),
        "crschat": load_generator("nsqg", arguments.weights).generate,
    }
    rates = {}
    for name, write in writers.items():
        write(pairs[:4])
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            written = write(pairs)
            seconds.append(time.perf_counter() - start)
        rates[name] = len(pairs) / statistics.median(seconds)
        questions = [written[at] or fill_template(*pairs[at]) or "" for at in scored]
        measures = evaluation.text_measures(questions, [rows[at].questions for at in scored])
        bleu = measures[evaluation.BLEU](np.arange(len(scored)))
        print(f"{name:13}{rates[name]:7.1f} sentences/s   BLEU-4 {bleu:.3f}", flush=True)
    print(f"{rates['crschat'] / rates['transformers']:.1f} times as fast on {len(pairs)} sentences")


if __name__ == "__main__":
    main()
