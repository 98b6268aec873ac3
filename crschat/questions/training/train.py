"""Training a generator into a folder of its own."""

import json
import random
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from crschat.errors import CrschatError
from crschat.files import check_writable, replacing, write_text
from crschat.progress import Progress, silent
from crschat.questions.generators import check_name
from crschat.questions.generators.base import (
    ADAPTER,
    ADAPTER_CONFIG,
    FORMAT,
    MANIFEST,
    NAMING,
    SCREENS,
    fingerprint_of,
)
from crschat.questions.generators.hub import find_model
from crschat.questions.training.examples import (
    Judged,
    background_rows,
    is_held_out,
    judged_pairs,
    review_rows,
    sentence_rows,
)
from crschat.questions.training.rows import Row, read_rows
from crschat.storage import expanded

BASES = {
    "nsqg": "google/flan-t5-small",
    "nrqg": "google/flan-t5-small",
    "tqg-cls": "FacebookAI/roberta-base",
}


@dataclass(frozen=True)
class Recipe:
    model: str = "nsqg"
    base: str | None = None
    epochs: int = 3
    share: float = 1.0
    """Of the rows, to see what less data costs."""
    questions: int = 5
    """The most to learn from for each row."""
    seed: int = 0


@dataclass
class Examples:
    rows: list[Row]
    background: list[Row] = field(default_factory=list)
    """Sentences at large, from which the cues learn to tell those of `rows`."""
    pairs: list[Judged] = field(default_factory=list)
    """For the critic."""


def gather_examples(
    files: Sequence[Path],
    data: Path | None,
    model: str,
    without: Sequence[str] = (),
    progress: Progress = silent,
) -> Examples:
    """`without` names the groups of the built examples to leave out."""
    check_trainable(model)
    if not files and not data:
        raise CrschatError("Give CSV files of sentences and questions, or --data DIR, or both.")
    if without and not data:
        raise CrschatError("--without leaves out examples of --data, so it needs that too.")
    examples = Examples([row for path in files for row in read_rows(path)])
    if data:
        built = sentence_rows(data, progress, naming=model == "nsqg")
        if model == "nrqg":
            # A sentence is also a short review, and there are too few whole ones to learn from.
            built = review_rows(data, progress) + built[::4]
        groups = sorted({row.group for row in built})
        if unknown := set(without).difference(groups):
            raise CrschatError(f"No group {min(unknown)!r}: give one of {', '.join(groups)}.")
        kept = (row for row in built if not is_held_out(row) and row.group not in without)
        examples.rows += [replace(row, questions=row.questions[:1]) for row in kept]
        if model == "nsqg":
            background = background_rows(data, progress)
            examples.background = [row for row in background if row.group not in without]
            examples.pairs = [pair for pair in judged_pairs() if pair.group not in without]
    return examples


def train_generator(
    examples: Examples, recipe: Recipe, folder: Path, progress: Progress = silent
) -> int:
    """Returns the number of rows that it learned from."""
    check_trainable(recipe.model)
    if folder.exists() and not (folder / MANIFEST).exists() and not _is_empty(folder):
        raise CrschatError(f"{folder} holds something else: give --out a new or empty folder.")
    check_writable(folder)
    base = recipe.base or BASES[recipe.model]
    if (local := expanded(base)).is_dir():
        base = str(local.resolve())
    find_model(base)
    chosen = rows = examples.rows
    if recipe.share < 1:
        chosen = random.Random(recipe.seed).sample(chosen, round(len(rows) * recipe.share))
    chosen = [replace(row, questions=row.questions[: recipe.questions]) for row in chosen]
    if not any(row.questions for row in chosen):
        raise CrschatError("No row has a question, so there is nothing to learn.")

    from crschat.questions.training.finetune import Settings, finetune
    from crschat.questions.training.networks import train_critic, train_cues

    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(base, recipe.epochs, recipe.seed)
        finetune(chosen, recipe.model == "tqg-cls", settings, Path(scratch), progress)
        if examples.pairs:
            train_cues(rows, examples.background, Path(scratch), progress)
            train_critic(examples.pairs, Path(scratch), progress)
        for name in (ADAPTER_CONFIG, ADAPTER, *SCREENS):
            if Path(scratch, name).exists():
                with replacing(folder / name) as draft:
                    draft.write_bytes(Path(scratch, name).read_bytes())
            else:
                (folder / name).unlink(missing_ok=True)
    manifest = {"format": FORMAT, **asdict(recipe), "base": base, "rows": len(chosen)}
    manifest["names_subjects"] = any(row.category == NAMING for row in chosen)
    manifest["fingerprint"] = fingerprint_of(folder)
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
    return len(chosen)


def check_trainable(model: str) -> None:
    check_name(model)
    if model not in BASES:
        raise CrschatError(f"{model} is a template, with nothing to train.")


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.iterdir())
