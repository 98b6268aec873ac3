"""Scoring generators against people's questions, by the paper's measures and significance tests."""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from crschat.catalog.tables import open_table
from crschat.catalog.tables.roles import Column
from crschat.errors import CrschatError
from crschat.progress import Progress, silent
from crschat.questions.generators import Generator
from crschat.questions.generators.template import fill_template
from crschat.questions.training.examples import is_held_out, review_rows, sentence_rows
from crschat.questions.training.rows import Row, read_rows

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
    process = meteor.meteor_p

    def ask(*fields: str) -> str:
        process.stdin.write(f"{' ||| '.join(map(_one_line, fields))}\n".encode())
        process.stdin.flush()
        return str(process.stdout.readline().decode())

    lines = [ask("SCORE", *references, question) for question, references in pairs]
    # Two lengths come first; last come the chunks and the matched words on either side.
    statistics = np.array([line.split() for line in lines], dtype=float)
    chunks = statistics[:, -3]
    # METEOR counts no chunk for a row that matches whole and in order.
    chunks[(chunks == 1) & (statistics[:, :2] == statistics[:, -2:]).all(1)] = 0

    def measure(rows: np.ndarray) -> float:
        # The score of the one row comes before that of the whole.
        ask("EVAL", " ".join(map(str, statistics[rows].sum(0))))
        return float(process.stdout.readline())

    return measure


def _one_line(text: str) -> str:
    return " ".join(text.replace("|||", " ").split())


BASELINES = ("tqg", "tqg-cls")
SPLITS = ("test", "development", "reviews")


@dataclass(frozen=True)
class Result:
    model: str
    rows: int
    rows_with_references: int
    scores: dict[str, Score]
    right: np.ndarray
    """For each row, whether the model agreed with people on N/A."""

    def p_value(self, baseline: "Result", measure: str) -> float:
        if measure == ACCURACY:
            return mcnemar(self.right, baseline.right)
        return paired_bootstrap(self.scores[measure], baseline.scores[measure])

    def beats(self, baseline: "Result", measure: str) -> bool:
        better = self.scores[measure].value > baseline.scores[measure].value
        return better and self.p_value(baseline, measure) < 0.05


def read_split(data: Path, split: str, progress: Progress = silent) -> list[Row]:
    if split == "test":
        return _test_rows(data / "usage-questions")
    if split == "reviews":
        return [row for row in review_rows(data, progress) if is_held_out(row)]
    if split == "development":
        held_out = (row for row in sentence_rows(data, progress) if is_held_out(row))
        # Only the crowd's questions serve as references, not the one that training aims at.
        return [replace(row, questions=row.questions[1:] or row.questions) for row in held_out]
    raise CrschatError(f"No split {split!r}: give one of {', '.join(SPLITS)}.")


def evaluate(
    generators: Iterable[Generator],
    rows: Sequence[Row],
    progress: Progress = silent,
    with_meteor: bool = True,
) -> list[Result]:
    """Wording is scored on the rows with a full set of references. Where a model says N/A on one
    of those, the template's question stands in, so that every model is scored on the same rows."""
    most = max(len(row.questions) for row in rows)
    if not most:
        raise CrschatError("Every row is N/A, so there is no question to score against.")
    full = [at for at, row in enumerate(rows) if len(row.questions) == most]
    meteor = start_meteor() if with_meteor else None
    results = []
    for generator in generators:
        progress(f"Scoring {generator.name}", 0, 1)
        written = generator.generate([(row.category, row.text) for row in rows])
        right = np.array([bool(q) == bool(r.questions) for q, r in zip(written, rows, strict=True)])
        questions = [written[at] or _stand_in(rows[at]) for at in full]
        measures = text_measures(questions, [rows[at].questions for at in full], meteor)
        found = {ACCURACY: bootstrap(mean_of(right), len(rows))}
        found |= {name: bootstrap(measure, len(full)) for name, measure in measures.items()}
        results.append(Result(generator.name, len(rows), len(full), found, right))
        progress(f"Scoring {generator.name}", 1, 1)
    return results


def format_table(results: Sequence[Result]) -> str:
    baselines = {r.model: r for r in results if r.model in BASELINES}
    measures = list(results[0].scores)

    def cell(result: Result, measure: str) -> str:
        score = result.scores[measure]
        marks = "".join(
            mark
            for mark, name in zip("*+", BASELINES, strict=True)
            if name in baselines and result.beats(baselines[name], measure)
        )
        return f"{score.value:.3f} [{score.low:.3f}, {score.high:.3f}]{marks}".ljust(24)

    lines = ["model".ljust(9) + "".join(measure.ljust(24) for measure in measures)]
    lines += [r.model.ljust(9) + "".join(cell(r, m) for m in measures) for r in results]
    lines += [
        "",
        f"Accuracy on {results[0].rows} rows, wording on {results[0].rows_with_references}; "
        "95% bootstrap intervals.",
        "* beats tqg, + beats tqg-cls (p < 0.05; McNemar for accuracy, else paired bootstrap).",
    ]
    if METEOR not in measures:
        lines.append("METEOR is left out: it needs Java.")
    return "\n".join(line.rstrip() for line in lines)


def as_json(results: Sequence[Result]) -> dict[str, Any]:
    baselines = [r for r in results if r.model in BASELINES]
    return {
        result.model: {
            measure: {
                "value": score.value,
                "interval": [score.low, score.high],
                "p": {b.model: result.p_value(b, measure) for b in baselines if b is not result},
            }
            for measure, score in result.scores.items()
        }
        for result in results
    }


def _stand_in(row: Row) -> str:
    return fill_template(row.category, row.text) or f"Are you looking for {row.category}?"


def _test_rows(folder: Path) -> list[Row]:
    """The sentences are not public, but the authors' template output keeps how each one ends."""
    columns = {name: Column((name,), required=True) for name in ("id", "question")}
    with open_table(folder / "tqg.csv", columns) as table:
        endings = {
            record["id"]: found[1].rstrip(" .?")
            for _, record in table
            if (found := re.search(r"that is great for (.+)", record["question"] or ""))
        }
    return [
        replace(row, text=f"It is great for {endings[row.id]}." if row.id in endings else "")
        for row in read_rows(folder / "test.csv", need_text=False)
    ]
