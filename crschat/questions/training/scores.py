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
Measure = Callable[[np.ndarray], float]
"""A model's score on the rows at these positions, which may repeat."""


@dataclass(frozen=True)
class Score:
    value: float
    low: float
    high: float
    resampled: np.ndarray
    """The same resamples are drawn for every model, which pairs them."""


def bootstrap(measure: Measure, rows: int) -> Score:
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


def mean_of(values: np.ndarray) -> Measure:
    return lambda rows: float(values[rows].mean())


def text_measures(
    questions: Sequence[str], references: References, meteor: Any = None
) -> dict[str, Measure]:
    try:
        from pycocoevalcap.bleu.bleu_scorer import BleuScorer
        from pycocoevalcap.rouge.rouge import Rouge
    except ImportError as error:
        raise CrschatError("Scoring needs pycocoevalcap: pip install pycocoevalcap.") from error

    pairs = list(zip(questions, map(list, references), strict=True))
    counts = [BleuScorer(question, refs, n=4).ctest[0] for question, refs in pairs]

    def bleu(rows: np.ndarray) -> float:
        scorer = BleuScorer(n=4)
        scorer.ctest = [counts[row] for row in rows]
        return float(scorer.compute_score(option="closest")[0][3])

    rouge = np.array([Rouge().calc_score([question], refs) for question, refs in pairs])
    measures = {BLEU: bleu, ROUGE: mean_of(rouge)}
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


def _meteor(meteor: Any, pairs: list[tuple[str, list[str]]]) -> Measure:
    """As `Meteor.compute_score`, but aligning each row once instead of once a resample."""
    aligned = [meteor._stat(_one_line(q), [_one_line(ref) for ref in refs]) for q, refs in pairs]
    process = meteor.meteor_p

    def measure(rows: np.ndarray) -> float:
        process.stdin.write(
            " ||| ".join(["EVAL", *(aligned[row] for row in rows)]).encode() + b"\n"
        )
        process.stdin.flush()
        *_, overall = (process.stdout.readline() for _ in range(len(rows) + 1))
        return float(overall)

    return measure


def _one_line(text: str) -> str:
    return " ".join(text.replace("|||", " ").split())
