"""`crschat train`, `crschat update` and `crschat domains`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crschat.cli import show_progress
from crschat.language.english import printable

if TYPE_CHECKING:
    from crschat.storage import InstalledDomain

app = typer.Typer()

EXAMPLES_SHOWN = 5


def _option(panel: str, metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def _column(text: str, *names: str) -> Any:
    return _option("Columns, where the usual names are not found", "NAME", text, *names)


@app.command()
def train(
    name: Annotated[str, typer.Argument(help="What to call the domain.")],
    items: Annotated[
        Path | None, _option("Data", "FILE", "Items: an id, a name and attributes.")
    ] = None,
    interactions: Annotated[
        Path | None, _option("Data", "FILE", "Who had which item, and any rating.")
    ] = None,
    data: Annotated[
        str | None,
        _option(
            "Data",
            "DIR",
            "A HetRec Last.fm, SCPR, MovieLens, RecBole, Amazon or Yelp folder, "
            "or a set to download, such as ml-1m.",
        ),
    ] = None,
    min_rating: Annotated[
        float | None, _option("Data", "X", "The lowest rating that is a like; else 3.5 of 5.")
    ] = None,
    overrides: Annotated[
        Path | None, _option("Data", "FILE", "Cleaning rules; else the domain's overrides.csv.")
    ] = None,
    purposes: Annotated[
        list[Path] | None,
        _option("Data", "FILE", "How items and attributes fit purposes; repeatable."),
    ] = None,
    tags: Annotated[
        list[Path] | None, _option("Data", "FILE", "Items' tags, or the tags' names; repeatable.")
    ] = None,
    link: Annotated[
        str | None, _option("Data", "URL", "Each item's page: https://shop.test/{id}.")
    ] = None,
    keep_unavailable: Annotated[
        bool, _option("Data", "", "Keep hidden and sold-out products.", "--keep-unavailable")
    ] = False,
    link_column: Annotated[str | None, _column("Each item's page, in the items.")] = None,
    user_column: Annotated[str | None, _column("The user, in the interactions.")] = None,
    item_column: Annotated[str | None, _column("The item, in the interactions.")] = None,
    rating_column: Annotated[
        str | None, _column("The rating, in the interactions, or none.")
    ] = None,
    id_column: Annotated[str | None, _column("The id, in the items.")] = None,
    name_column: Annotated[str | None, _column("The name, in the items.")] = None,
    attribute_columns: Annotated[
        list[str] | None, _column("Attributes, in the items; repeatable.", "--attribute-column")
    ] = None,
    attribute_separator: Annotated[
        str | None, _option("Data", "TEXT", "What separates the attributes in a cell.")
    ] = None,
    kind: Annotated[
        str | None,
        _option("Wording", "KIND", "general, music, films, places, books, games or products."),
    ] = None,
    noun: Annotated[
        str | None, _option("Wording", "ONE/MANY", "What an item is called: wine/wines.")
    ] = None,
    question: Annotated[
        str | None, _option("Wording", "TEXT", 'The plain question: "Do you fancy {}?"')
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the domain as this folder.")
    ] = None,
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy", metavar="P", help="A policy to train besides upsrec-plus; repeatable."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="N")] = 0,
    histories: Annotated[
        bool, typer.Option(help="Keep who liked what, for --user. Leave it out to share a domain.")
    ] = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List all that would be merged or dropped, and stop.")
    ] = False,
) -> None:
    """Build a domain from your own catalogue or a public data set."""
    flags = dict(locals())
    from crschat import training

    request = training.TrainingRequest.of(flags)
    with show_progress() as progress:
        prepared = training.prepare(request, progress)
    typer.echo("\n".join(prepared.describe(None if dry_run else EXAMPLES_SHOWN)))
    if not dry_run:
        with show_progress() as progress:
            closing = training.train(prepared, progress)
        typer.echo("\n".join(closing))


@app.command()
def update(
    name: Annotated[str, typer.Argument(help="The domain's name or folder.")],
    items: Annotated[Path, typer.Option(metavar="FILE", help="The items as they are now.")],
    interactions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="New interactions, or all of them.")
    ] = None,
    tags: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Tables of tags; else those that it was trained with."),
    ] = None,
    partial: Annotated[
        bool | None,
        typer.Option("--partial/--complete", help="Keep, or withdraw, whatever FILE lacks."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List all that would change, and stop.")
    ] = False,
) -> None:
    """Add, change and withdraw a domain's items, without training it again."""
    from crschat import updating

    with show_progress() as progress:
        report = updating.update(name, items, interactions, tags or (), partial, dry_run, progress)
    typer.echo("\n".join(report.lines(None if dry_run else EXAMPLES_SHOWN)))
    typer.echo("Nothing was saved." if dry_run else "Saved.")


@app.command()
def domains(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
) -> None:
    """List the installed domains, with their size and origin."""
    from dataclasses import asdict

    from crschat.storage import installed

    found = installed()
    typer.echo(json.dumps([asdict(entry) for entry in found]) if as_json else domains_table(found))


def domains_table(entries: list["InstalledDomain"]) -> str:
    if not entries:
        return "No domain is installed: make one with `crschat train`."
    rows = [["name", "items", "attributes", "users", "size", "questions", "policies", "origin"]]
    rows += [
        [
            printable(entry.name),
            *(f"{entry.counts[what]:,}" for what in ("items", "attributes", "users")),
            f"{entry.bytes / 1e6:.1f} MB",
            "usage" if entry.bank else "plain",
            printable(", ".join(entry.policies)),
            f"{'shipped' if entry.shipped else 'yours'}: {printable(entry.origin)}",
        ]
        for entry in entries
        if not entry.problem
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + [printable(f"{e.name}: {e.problem}") for e in entries if e.problem])
