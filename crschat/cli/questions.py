"""The commands that build and curate a bank of questions, and train and score its generators."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from crschat.cli import show_progress
from crschat.errors import CrschatError
from crschat.language.english import printable

app = typer.Typer()

ModelOption = Annotated[str, Option(help="The generator: nsqg, nrqg, tqg or tqg-cls.")]
WeightsFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A generator written by train-questions --out.")
]
DataFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A folder with usage-questions/ and reviews/.")
]


@app.command("build-questions")
def build_questions(
    reviews: Annotated[
        list[Path], Argument(help="JSON Lines, JSON, CSV, TSV or Parquet, gzipped or not.")
    ],
    items: Annotated[
        Path | None, Option(metavar="FILE", help="Gives the items' categories and attributes.")
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="NAME|DIR", help="Find its purposes and add to its bank.")
    ] = None,
    category: Annotated[
        str | None, Option(help='What all the reviews are about: "tent", "some jazz".')
    ] = None,
    model: ModelOption = "nsqg",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The bank. Default: the domain's, or else here.")
    ] = None,
    text_column: Annotated[str | None, Option(help="The column with the review's text.")] = None,
    min_rating: Annotated[
        float | None, Option(help="Skip reviews rated lower. Default: the middle of the scale.")
    ] = None,
    samples: Annotated[
        int, Option(min=0, max=100, help="Sample so many times for further wordings.")
    ] = 0,
    weights: WeightsFolder = None,
    ray: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Work on this running Ray cluster.")
    ] = None,
) -> None:
    """Turn reviews into a bank of questions about what things are for."""
    from crschat.domain import load_domain
    from crschat.questions.bank import BankFiles
    from crschat.questions.build import Options, build_bank

    linked = None if domain is None else load_domain(domain)
    files = BankFiles.to_build(out, linked.folder if linked else None)
    options = Options(
        items=items,
        category=category,
        text_column=text_column,
        min_rating=min_rating,
        model=model,
        weights=weights,
        domain=linked,
        samples=samples,
        ray=ray,
    )
    try:
        with show_progress() as progress:
            summary = build_bank(reviews, files, options, progress)
            if linked and not out:
                load_domain(linked.folder).store_purposes()
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on from here.", file=sys.stderr)
        raise typer.Exit(130) from None
    for note in summary.notes:
        print(printable(note), file=sys.stderr)
    print(summary)


@app.command("questions")
def questions(
    file: Annotated[Path | None, Argument(help="A bank written by build-questions.")] = None,
    domain: Annotated[
        str | None, Option(metavar="NAME|DIR", help="This domain's bank. Default: lastfm.")
    ] = None,
    dropped: Annotated[
        bool, Option("--dropped", help="List the sentences that gave no question, and why.")
    ] = False,
) -> None:
    """Search a bank, see each question's evidence, and approve, edit or ban it."""
    from crschat.questions.bank import BankFiles
    from crschat.questions.curation import Curation

    files = BankFiles.to_curate(file, domain)
    if dropped:
        from crschat.questions import store

        for reason, usage, source in store.dropped(files.target):
            _print_row(reason, source.place, usage, source.sentence)
    elif sys.stdin.isatty() and sys.stdout.isatty():
        from crschat.tui.bank import BankApp
        from crschat.tui.terminal import run_in_terminal

        run_in_terminal(BankApp(Curation(files)))
    else:
        for q in Curation(files).questions:
            _print_row(q.status, str(q.support), q.attribute or "", q.text)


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
    from crschat.questions.generators.base import user_folder
    from crschat.questions.training.train import Recipe, gather_examples, train_generator

    folder = out or user_folder(model)
    with show_progress() as progress:
        examples = gather_examples(files or [], data, model, without or [], progress)
        recipe = Recipe(model, base, epochs, share, questions, seed)
        used = train_generator(examples, recipe, folder, progress)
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


def _print_row(*cells: str) -> None:
    print("\t".join(map(printable, cells)))
