"""`crschat evaluate`."""

import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer

from crschat.cli import show_progress
from crschat.errors import CrschatError
from crschat.files import check_writable, write_text

T = TypeVar("T")
app = typer.Typer()


class PaceOption(StrEnum):  # Typer cannot repeat a Literal
    quick = "quick"
    balanced = "balanced"
    thorough = "thorough"


@app.command()
def evaluate(
    data: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="A data set's folder or name, as for `train`; or a file of reviews or requests.",
        ),
    ],
    protocol: Annotated[
        Literal["multi", "single", "budget", "purposes", "requests"],
        typer.Option(
            help="Until any target is found; until one is; a fixed number of questions; "
            "the needs in held-out reviews; or real conversations."
        ),
    ] = "multi",
    domain: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR", help="For purposes and requests: what to choose from."),
    ] = None,
    split: Annotated[
        Literal["random", "official"], typer.Option(help="How test items are chosen.")
    ] = "random",
    validation: Annotated[
        bool, typer.Option("--validation", help="For tuning: leave the test items unseen.")
    ] = False,
    policy: Annotated[
        list[str] | None,
        typer.Option(help="Repeat to test the first against others.", show_default="upsrec-plus"),
    ] = None,
    pace: Annotated[
        list[PaceOption] | None,
        typer.Option(help="For multi and single; repeatable.", show_default="balanced"),
    ] = None,
    questions: Annotated[
        list[int] | None,
        typer.Option(min=0, max=100, help="For budget; repeatable.", show_default="5"),
    ] = None,
    attributes: Annotated[
        int | None, typer.Option(min=1, help="Keep only this many, the commonest.")
    ] = None,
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
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write tables and figures as HTML.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each chart as PDF and SVG.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT.")
    ] = None,
) -> None:
    """Train policies and measure them against simulated users, or on what real people wanted."""
    if report:
        _check_report(report)
    if figures:
        check_writable(figures)
    if protocol in ("purposes", "requests"):
        simulating = (policy, pace, attributes, noise, hide_history, validation, ray)
        if any(simulating) or split != "random" or len(seed or []) > 1 or len(questions or []) > 1:
            raise CrschatError(
                f"--protocol {protocol} takes only --domain, --named, --sample, --json, --report, "
                "--figures, and one --questions and --seed."
            )
        from crschat.domain import load_domain
        from crschat.evaluation.people import Plan, play_purposes, play_requests

        plan = Plan((questions or [5])[0], named or 0, sample, (seed or [0])[0])
        play = play_purposes if protocol == "purposes" else play_requests
        with show_progress() as progress:
            played = play(data, None if domain is None else load_domain(domain), plan, progress)
        numbers = {"protocol": protocol} | played.as_json()
        document = played.report(f"{protocol.capitalize()} in {data.name}")
    elif domain:
        raise CrschatError("--domain goes with --protocol purposes or requests.")
    else:
        from crschat.catalog.sources import find_data, read_folder
        from crschat.cluster import connect
        from crschat.evaluation.protocols import Experiment
        from crschat.evaluation.report import build_report
        from crschat.evaluation.results import evaluate
        from crschat.recommender.policy import PACES
        from crschat.recommender.registry import DEFAULT_POLICY, check_policy

        experiment = Experiment(
            policies=_once(map(check_policy, policy or [DEFAULT_POLICY])),
            protocol=protocol,
            paces=_once(PACES[PACES.index(each)] for each in pace or [PaceOption.balanced]),
            questions=_once(questions or [5]),
            split=split,
            validation=validation,
            attributes=attributes,
            noise=noise,
            named=named,
            hide_history=hide_history,
            sample=sample,
            seeds=_once(seed or [0]),
        )
        # What a plug-in prints must not end up in the JSON.
        with redirect_stdout(sys.stderr), connect(ray) as cluster, show_progress() as progress:
            dataset = read_folder(find_data(data, progress), progress, as_published=True)
            results = evaluate(dataset, experiment, progress, cluster)
        numbers = results.as_json()
        document = build_report(results, data.resolve().name, with_figures=bool(report or figures))

    from crschat.reporting import print_summary

    if as_json:
        print(json.dumps(numbers))
    else:
        print_summary(document)
    if report or figures:
        from crschat.reporting.page import to_html, write_figures

        if report:
            write_text(report, to_html(document))
            print(f"Wrote {report}", file=sys.stderr)
        for path in write_figures(document, figures) if figures else ():
            print(f"Wrote {path}", file=sys.stderr)


def _once(values: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


def _check_report(path: Path) -> None:
    """Find out now, not after hours of work."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise CrschatError(f"The report is a web page: give --report FILE.html, not {path}.")
    check_writable(path.parent)
