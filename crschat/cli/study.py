"""`crschat study`: live user studies."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from crschat.errors import CrschatError
from crschat.files import write_text
from crschat.study import KINDS, KindName

app = typer.Typer(help="Run a user study, from consent to the results.", no_args_is_help=True)

StudyFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
Preview = Annotated[bool, typer.Option("--preview", help="Try the study; keep nothing.")]
AcceptChange = Annotated[
    bool,
    typer.Option("--accept-change", help="Go on although participants would see something else."),
]
Pilot = Annotated[bool, typer.Option("--pilot", help="Use the simulated participants.")]


@app.command()
def init(
    folder: StudyFolder,
    kind: Annotated[
        KindName, typer.Option("--kind", metavar="KIND", help=f"One of {', '.join(KINDS)}.")
    ] = "conversation",
    domain: Annotated[str, typer.Option(help="What the conversations are about.")] = "lastfm",
) -> None:
    """Write a commented study.toml that runs as it is."""
    from crschat.study.folder import create

    _wrote(create(folder, kind, domain))
    _log(f"Next: `crschat study pilot {folder}`, or `crschat study serve {folder} --preview`.")


@app.command()
def pilot(
    folder: StudyFolder,
    participants: Annotated[int, typer.Option(min=1, max=10_000, help="How many consent.")] = 60,
    effect: Annotated[
        float,
        typer.Option(
            min=-10, max=10, help="Scale points to add for the first condition or system."
        ),
    ] = 0,
    seed: int = 0,
) -> None:
    """Simulate participants, apart from the real data, and show their report."""
    from crschat.cli import show_progress
    from crschat.study.folder import load_activity
    from crschat.study.pilot import save, simulate

    activity = load_activity(folder)
    _warn(*activity.warnings)
    with show_progress() as progress:
        store = simulate(activity, participants, effect, seed, progress)
    save(store, folder)
    report(folder, pilot=True)


@app.command()
def size(
    folder: StudyFolder,
    effect: Annotated[
        float, typer.Option(min=0.01, max=10, help="The difference, in standard deviations.")
    ] = 0.5,
    power: Annotated[
        float, typer.Option(min=0.5, max=0.999, help="The chance of finding it.")
    ] = 0.8,
) -> None:
    """Say how many participants it takes to find a difference between conditions."""
    from crschat.study.config import read_config
    from crschat.study.kinds.conversation_results import advise_on_size

    print(advise_on_size(read_config(folder), effect, power))


@app.command()
def run(
    folder: StudyFolder,
    participant: Annotated[
        str | None, typer.Option(metavar="ID", help="Begin, or resume, as this participant.")
    ] = None,
    preview: Preview = False,
    accept_change: AcceptChange = False,
) -> None:
    """Run the study in this terminal, in a lab."""
    from crschat.study.flow import open_study
    from crschat.study.reception import Reception, Visitor, new_key
    from crschat.study.terminal import Lab
    from crschat.tui.terminal import run_in_terminal

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise CrschatError("`study run` needs a terminal; `study serve` runs it in a browser.")
    study = open_study(folder, preview, accept_change)
    _warn(*study.activity.warnings, study.objection * bool(participant))
    with closing(study.store):
        if study.objection and not participant:
            raise CrschatError(study.objection)
        reception = Reception(study, capped=False)
        visitor = reception.hand_over(participant) if participant else Visitor(new_key())
        lab = Lab(reception, visitor, "" if preview else study.config.participants.exit_code)
        run_in_terminal(lab)
        if not preview and (unfinished := reception.unfinished(lab.visitor)):
            _log(f"To resume: crschat study run {folder} --participant {unfinished}")
    raise typer.Exit(lab.return_code or 0)


@app.command()
def serve(
    folder: StudyFolder,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    preview: Preview = False,
    accept_change: AcceptChange = False,
) -> None:
    """Serve the study to browsers, at one link for everyone."""
    from crschat.study import web
    from crschat.study.flow import open_study
    from crschat.study.reception import Reception

    def announce(address: str) -> None:
        print(address, flush=True)
        query = "&".join(f"{name}={{{{%{name}%}}}}" for name in web.LINK_FIELDS)
        _log(f"Serving {study.title!r}. Ctrl+C stops it.")
        _log(f"For Prolific, end the public link with ?{query}")

    study = open_study(folder, preview, accept_change)
    _warn(*study.activity.warnings, study.objection)
    with closing(study.store):
        web.serve(Reception(study), host, port, announce)


@app.command()
def report(
    folder: StudyFolder,
    out: Annotated[
        Path | None, typer.Option(help="The HTML file; by default in DIR/results.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each chart as PDF and SVG.")
    ] = None,
    pilot: Pilot = False,
) -> None:
    """Print a summary, and write the full report as one HTML page."""
    from crschat.reporting import print_summary
    from crschat.reporting.page import to_html, write_figures
    from crschat.study.folder import REPORT, results
    from crschat.study.results import build_report, read_folder

    path = out or results(folder, pilot) / REPORT
    if path.suffix.lower() not in (".html", ".htm"):
        raise CrschatError(f"The report is a web page: end --out {path} with .html.")
    built = build_report(read_folder(folder, pilot))
    write_text(path, to_html(built), private=True)
    print_summary(built)
    _wrote([path, *(write_figures(built, figures) if figures else ())])


@app.command()
def export(
    folder: StudyFolder,
    form: Annotated[Literal["csv", "jsonl", "dialoguekit"], typer.Option("--format")] = "csv",
    out: Annotated[
        Path | None,
        typer.Option(help="A folder (by default DIR/results), or a file for the main table alone."),
    ] = None,
    identified: Annotated[
        bool, typer.Option("--identified", help="Add participants' own IDs, e.g. to pay them.")
    ] = False,
    pilot: Pilot = False,
) -> None:
    """Write the data under pseudonyms."""
    from crschat.study.folder import results
    from crschat.study.results import export as write
    from crschat.study.results import read_folder

    _wrote(write(read_folder(folder, pilot), form, out or results(folder, pilot), identified))


@app.command()
def forget(
    folder: StudyFolder,
    participant: Annotated[str, typer.Argument(metavar="ID", help="Their ID or pseudonym.")],
) -> None:
    """Erase a participant for good, with the reports and exports in DIR/results."""
    from crschat.study import privacy

    done = privacy.forget(folder, participant)
    for path in done.removed:
        print(f"Removed {path}")
    print(done)
    print("Erased. Backups, and reports or exports that you wrote elsewhere, are yours to erase.")


def _warn(*warnings: str) -> None:
    for warning in filter(None, warnings):
        _log(f"Warning: {warning}")


def _wrote(paths: list[Path]) -> None:
    for path in paths:
        print(f"Wrote {path}")


def _log(line: str) -> None:
    print(line, file=sys.stderr)
