"""The commands that train and score question generators."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from crschat.cli import show_progress
from crschat.errors import CrschatError

app = typer.Typer()

ModelOption = Annotated[str, Option(help="The generator: nsqg, nrqg, tqg or tqg-cls.")]
WeightsFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A generator written by train-questions --out.")
]
DataFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A folder with usage-questions/ and reviews/.")
]


@app.command("train-questions")
def train_questions(
    files: Annotated[
        list[Path] | None,
        Argument(help="CSV: category, sentence, question1..3, paraphrase1..2; none means N/A."),
    ] = None,
    data: DataFolder = None,
    model: ModelOption = "nsqg",
    base: Annotated[
        str | None, Option(metavar="NAME|DIR", help="Any T5; a RoBERTa for tqg-cls.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: your data folder, used from then on.")
    ] = None,
    epochs: Annotated[int, Option(min=1, max=1000)] = 3,
    share: Annotated[float, Option(min=0, max=1, help="Train on this share of the rows.")] = 1.0,
    questions: Annotated[int, Option(min=1, max=5, help="Use so many questions a row.")] = 5,
    without: Annotated[
        list[str] | None, Option(metavar="GROUP", help="Leave out these examples of --data.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Fine-tune a question generator."""
    from crschat.questions.generators.weights import user_folder
    from crschat.questions.training.train import Recipe, gather_rows, train_generator

    folder = out or user_folder(model)
    with show_progress() as progress:
        rows = gather_rows(files or [], data, model, without or [], progress)
        recipe = Recipe(model, base, epochs, share, questions, seed)
        used = train_generator(rows, recipe, folder, progress)
    print(f"Trained {model} on {used:,} rows into {folder}")
    if out:
        print(f"Use it with: --model {model} --weights {folder}")
    else:
        print(f"It now stands in for the shipped {model}; delete the folder to go back.")


@app.command("evaluate-questions")
def evaluate_questions(
    file: Annotated[
        Path | None, Argument(help="CSV of sentences and questions, as for train-questions.")
    ] = None,
    data: DataFolder = None,
    split: Annotated[str, Option(help="Of --data: test, development or reviews.")] = "test",
    model: Annotated[list[str] | None, Option(help="Repeat for several. Default: all.")] = None,
    weights: WeightsFolder = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score generators against people's questions: N/A accuracy, BLEU-4, ROUGE-L and METEOR."""
    from crschat.questions.generators import check_name, load_generator
    from crschat.questions.training import evaluation
    from crschat.questions.training.rows import read_rows

    names = list(dict.fromkeys(model or [*evaluation.BASELINES, "nsqg", "nrqg"]))
    for name in names:
        check_name(name)
    if weights and len(set(names) - {"tqg"}) != 1:
        raise CrschatError("--weights needs one --model to say whose they are.")
    with show_progress() as progress:
        if file and not data:
            rows = read_rows(file)
        elif data and not file:
            rows = evaluation.read_split(data, split, progress)
        else:
            raise CrschatError("Give either a CSV file of sentences and questions, or --data DIR.")
        generators = (load_generator(name, weights, progress) for name in names)
        results = evaluation.evaluate(generators, rows, progress)
    print(json.dumps(evaluation.as_json(results)) if as_json else evaluation.format_table(results))
