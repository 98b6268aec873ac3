"""`crschat evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crschat.cli.progress import show_progress

if TYPE_CHECKING:
    from crschat.evaluation.experiment import Result

app = typer.Typer()


@app.command()
def evaluate(
    data: Annotated[Path, typer.Option(metavar="DIR", help="A data folder, as for `train`.")],
    protocol: Annotated[
        Literal["multi", "single", "budget"],
        typer.Option(
            help="Until any target is found; until one is; or a fixed number of questions."
        ),
    ] = "multi",
    split: Annotated[
        Literal["random", "official"], typer.Option(help="How test items are chosen.")
    ] = "random",
    policy: Annotated[
        list[str] | None, typer.Option(help="Repeat to compare.", show_default="upsrec-plus")
    ] = None,
    pace: Annotated[
        Literal["quick", "balanced", "thorough"], typer.Option(help="For multi and single.")
    ] = "balanced",
    questions: Annotated[int, typer.Option(min=0, max=100, help="For budget.")] = 5,
    noise: Annotated[float, typer.Option(min=0, max=1, help="The share of wrong answers.")] = 0,
    named: Annotated[
        int | None, typer.Option(min=0, help="Meet users as strangers who name this many items.")
    ] = None,
    hide_history: Annotated[
        bool, typer.Option("--hide-history", help="With --named: never list their other items.")
    ] = False,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Play only this many conversations a seed.")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(min=0, help="Repeat to average.", show_default="0")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Train policies and measure them against simulated users."""
    from crschat.catalog.sources import read_folder
    from crschat.evaluation import experiment
    from crschat.evaluation.protocols import Setting
    from crschat.recommender.registry import DEFAULT_POLICY, check_policy

    policies = [check_policy(name) for name in policy or [DEFAULT_POLICY]]
    setting = Setting(protocol, pace, questions, noise, named, sample, hide_history)
    seeds = seed or [0]
    with show_progress() as progress:
        dataset = read_folder(data, progress, as_published=True)
        results = experiment.evaluate(dataset, policies, setting, split, seeds, progress)
    if as_json:
        described = asdict(setting) | {"split": split, "seeds": seeds}
        print(json.dumps(described | {"results": [asdict(result) for result in results]}))
    else:
        parts = [
            protocol,
            f"{split} split",
            f"{questions} questions" if protocol == "budget" else pace,
            f"{noise:.0%} wrong answers" if noise else "",
            f"strangers naming {named}" if named is not None else "",
            "history hidden" if hide_history else "",
            f"seed {', '.join(map(str, seeds))}",
        ]
        _print_table("; ".join(filter(None, parts)), results)


def _print_table(title: str, results: list["Result"]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    caption = f"{results[0].conversations:,} conversations; 95% bootstrap intervals over users"
    table = Table("policy", *results[0].metrics, title=title, caption=caption, box=box.SIMPLE_HEAD)
    for result in results:
        cells = []
        for name, value in result.metrics.items():
            digits = ".2f" if name == "AT" else ".3f"
            cells.append(f"{value.mean:{digits}}\n[dim]{value.low:{digits}}–{value.high:{digits}}")
        table.add_row(result.policy, *cells)
    Console().print(table)
