"""The commands that build, curate, train and score usage questions."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from crschat import locations
from crschat.cli.progress import show_progress
from crschat.errors import CrschatError

if TYPE_CHECKING:
    from crschat.questions.build import Summary

app = typer.Typer()

Model = Annotated[str, Option(help="The generator: nsqg, nrqg, tqg or tqg-cls.")]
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
        str | None, Option(metavar="NAME|DIR", help="Link to its attributes and add to its bank.")
    ] = None,
    category: Annotated[
        str | None, Option(help='What all the reviews are about: "tent", "some jazz".')
    ] = None,
    model: Model = "nsqg",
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
) -> None:
    """Turn reviews into a bank of questions about what things are for."""
    from crschat.domain import load_domain
    from crschat.questions.build import Options, build_bank

    catalog, start, bank = None, None, out or Path(locations.BANK)
    if domain is not None:
        loaded = load_domain(domain)
        catalog = loaded.catalog
        if not out:
            start = locations.bank_to_read(loaded.folder)
            bank = locations.bank_to_write(loaded.folder)
    options = Options(
        items, category, text_column, min_rating, model, weights, catalog, start, samples
    )
    try:
        with show_progress() as progress:
            summary = build_bank(reviews, bank, options, progress)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on from here.", file=sys.stderr)
        raise typer.Exit(130) from None
    for note in summary.notes:
        print(_printable(note), file=sys.stderr)
    print(_report(summary, bank, linked=catalog is not None))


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
    from crschat.questions.curation import Curation

    source, target = _bank(file, domain)
    if dropped:
        from crschat.questions import workspace

        for reason, usage, where in workspace.dropped(target):
            cells = (reason, f"{Path(where.path).name}:{where.line}", usage, where.sentence)
            print("\t".join(map(_printable, cells)))
        return
    curation = Curation(source, target)
    if sys.stdin.isatty() and sys.stdout.isatty():
        from crschat.tui.bank.app import BankApp

        BankApp(curation).run()
        return
    for q in curation.questions:
        print("\t".join(map(_printable, (q.status, str(q.support), q.attribute or "", q.text))))


@app.command("train-questions")
def train_questions(
    files: Annotated[
        list[Path] | None,
        Argument(help="CSV: category, sentence, question1..3, paraphrase1..2; none means N/A."),
    ] = None,
    data: DataFolder = None,
    model: Model = "nsqg",
    base: Annotated[
        str | None, Option(metavar="NAME|DIR", help="Any T5; a RoBERTa for tqg-cls.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: your data folder, used from then on.")
    ] = None,
    epochs: Annotated[int, Option(min=1, max=1000)] = 3,
    share: Annotated[float, Option(min=0, max=1, help="Train on this share of the rows.")] = 1.0,
    questions: Annotated[int, Option(min=1, max=5, help="Use so many questions a row.")] = 5,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Fine-tune a question generator."""
    from crschat.questions.generators.weights import user_folder
    from crschat.questions.training.train import Recipe, gather_rows, train_generator

    folder = out or user_folder(model)
    with show_progress() as progress:
        rows = gather_rows(files or [], data, model, progress)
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


def _bank(file: Path | None, domain: str | None) -> tuple[Path, Path]:
    """Where the bank is read from, and where changes go."""
    if file and domain:
        raise CrschatError("Give a bank file or --domain, not both.")
    if file:
        return file, file
    folder = locations.find_domain(domain or "lastfm")
    source = locations.bank_to_read(folder)
    if source is None:
        raise CrschatError(
            f"{folder.name} has no questions: build some with "
            f"`crschat build-questions REVIEWS --domain {domain or folder.name}`."
        )
    return source, locations.bank_to_write(folder)


def _report(summary: "Summary", bank: Path, linked: bool) -> str:
    reasons = Counter(summary.dropped)
    not_applicable = reasons.pop("N/A", 0)
    why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    attributes = len({q.attribute for q in summary.built})
    rows = [
        (summary.reviews, "reviews"),
        (summary.candidates, "candidates"),
        (not_applicable, "N/A"),
        (reasons.total(), f"dropped: {why}" if why else "dropped"),
        (
            len(summary.built),
            f"questions over {attributes:,} attributes" if linked else "questions",
        ),
    ]
    kept = len(summary.bank) - len(summary.built)
    lines = [f"{count:>9,} {label}" for count, label in rows]
    lines.append(f"Wrote {bank}" + (f", keeping {kept:,} earlier questions" if kept else ""))
    lines.append(f"Review it with `crschat questions {bank}`; add --dropped to see what fell out.")
    return "\n".join(lines)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
