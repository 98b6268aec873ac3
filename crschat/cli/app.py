"""The `crschat` command."""

import os
import sys

import typer

from crschat.cli import evaluate, play, questions, study, train
from crschat.errors import CrschatError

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
    try:
        app(prog_name="crschat")
    except CrschatError as error:
        # Messages quote the user's data, which may hold line breaks or escape codes.
        line = "".join(char if char.isprintable() else " " for char in str(error))
        print(f"crschat: {line}", file=sys.stderr)
        sys.exit(2)
