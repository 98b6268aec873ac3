"""The commands that build and curate a bank of usage questions."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from crschat.cli import generators, show_progress
from crschat.cli.generators import ModelOption, WeightsFolder
from crschat.language.english import printable

app = typer.Typer()
app.add_typer(generators.app)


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


def _print_row(*cells: str) -> None:
    print("\t".join(map(printable, cells)))
