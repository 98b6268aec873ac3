"""The `crschat` command."""

import os

import typer

from crschat.cli import evaluate, play, questions, study, train
from crschat.cli.ending import ending_plainly

app = typer.Typer(
    help="Find what you will like by answering questions about what you want it for.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (play, questions, train, evaluate):
    app.add_typer(module.app)
app.add_typer(study.app, name="study")


def main() -> None:
    # A turn's arrays are small: more threads only wait on each other when the machine is busy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with ending_plainly():
        raise SystemExit(app(prog_name="crschat", standalone_mode=False))
