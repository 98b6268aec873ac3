"""The usage-question paper's measures and significance tests, by pycocoevalcap."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

from crschat.errors import CrschatError

RESAMPLES = 1000
ACCURACY, BLEU, ROUGE, METEOR = MEASURES = ("N/A accuracy", "BLEU-4", "ROUGE-L", "METEOR")

References = Sequence[Sequence[str]]
Scorer = Callable[[np.ndarray], float]
"""A model's score on the rows at these positions, which may repeat."""


@dataclass(frozen=True)
class Score:
    value: float
    low: float
    high: float
    resampled: np.ndarray
    """The same resamples are drawn for every model, which pairs them."""


def bootstrap(measure: Scorer, rows: int) -> Score:
    draws = np.random.default_rng(0).integers(rows, size=(RESAMPLES, rows))
    resampled = np.array([measure(draw) for draw in draws])
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Score(measure(np.arange(rows)), float(low), float(high), resampled)


def paired_bootstrap(model: Score, baseline: Score) -> float:
    """Koehn's test: the share of resamples on which the model fails to beat the baseline."""
    return float((np.sum(model.resampled <= baseline.resampled) + 1) / (RESAMPLES + 1))


def mcnemar(model: np.ndarray, baseline: np.ndarray) -> float:
    """The exact two-sided test, on the rows that only one of the two got right."""
    wins, losses = int(np.sum(model & ~baseline)), int(np.sum(~model & baseline))
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def mean_of(values: np.ndarray) -> Scorer:
    return lambda rows: float(values[rows].mean())


def text_measures(
    questions: Sequence[str], references: References, meteor: Any = None
) -> dict[str, Scorer]:
    try:
        from pycocoevalcap.bleu.bleu_scorer import BleuScorer
        from pycocoevalcap.rouge.rouge import Rouge
    except ImportError as error:
        raise CrschatError("Scoring needs pycocoevalcap: pip install pycocoevalcap.") from error

    pairs = list(zip(questions, map(list, references), strict=True))
    rouge = np.array([Rouge().calc_score([question], refs) for question, refs in pairs])
    measures = {BLEU: _bleu(BleuScorer, pairs), ROUGE: mean_of(rouge)}
    if meteor:
        measures[METEOR] = _meteor(meteor, pairs)
    return measures


def start_meteor() -> Any:
    """METEOR 1.5 is a Java program; None without Java."""
    if not shutil.which("java"):
        return None
    try:
        from pycocoevalcap.meteor.meteor import Meteor
    except ImportError:
        return None
    return Meteor()


def _bleu(scorer_class: Any, pairs: list[tuple[str, list[str]]]) -> Scorer:
    """Counts each row once; a resample is scored as one long row, with the sum of their counts."""

    def count(question: str, references: list[str]) -> list[int]:
        row = scorer_class(question, references, n=4).ctest[0]
        closest = min(sorted(row["reflen"]), key=lambda length: abs(length - row["testlen"]))
        return [row["testlen"], closest, *row["guess"], *row["correct"]]

    counts = np.array([count(*pair) for pair in pairs])

    def measure(rows: np.ndarray) -> float:
        length, closest, *grams = counts[rows].sum(0).tolist()
        scorer = scorer_class(n=4)
        scorer.ctest = [
            {"testlen": length, "reflen": [closest], "guess": grams[:4], "correct": grams[4:]}
        ]
        return float(scorer.compute_score(option="closest")[0][3])

    return measure


def _meteor(meteor: Any, pairs: list[tuple[str, list[str]]]) -> Scorer:
    """Aligns each row once, and scores the sum of a resample's statistics."""
    lines = [meteor._stat(_one_line(q), [_one_line(ref) for ref in refs]) for q, refs in pairs]
    # Two lengths come first; last come the chunks and the matched words on either side.
    statistics = np.array([line.split() for line in lines], dtype=float)
    chunks = statistics[:, -3]
    # METEOR counts no chunk for a row that matches whole and in order.
    chunks[(chunks == 1) & (statistics[:, :2] == statistics[:, -2:]).all(1)] = 0
    process = meteor.meteor_p

    def measure(rows: np.ndarray) -> float:
        process.stdin.write(f"EVAL ||| {' '.join(map(str, statistics[rows].sum(0)))}\n".encode())
        process.stdin.flush()
        process.stdout.readline()  # The score of the one row, before that of the whole.
        return float(process.stdout.readline())

    return measure


def _one_line(text: str) -> str:
    return " ".join(text.replace("|||", " ").split())
