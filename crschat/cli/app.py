"""The `crschat` command. Whatever goes wrong around it, it ends with one line and status 2."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn, TextIO

import typer

from crschat.cli import evaluate, play, questions, study, train
from crschat.errors import CrschatError
from crschat.language.english import printable

app = typer.Typer(
    help="Find what you will like by answering questions about what you want it for.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (play, questions, train, evaluate):
    app.add_typer(module.app)
app.add_typer(study.app, name="study")


LONGEST_MESSAGE = 1500


def main() -> None:
    # A turn's arrays are small: more threads only wait on each other when the machine is busy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with ending_plainly():
        raise SystemExit(app(prog_name="crschat", standalone_mode=False))


@contextmanager
def ending_plainly() -> Iterator[None]:
    _prepare_streams()
    try:
        try:
            yield
        except SystemExit as stop:
            if isinstance(stop.__context__, BrokenPipeError):  # Typer and Rich caught it first
                _fail("")
            sys.stdout.flush()
            raise
    except CrschatError as error:
        _fail(str(error))
    except typer.TyperException as error:
        usage = " ".join(error.format_message().split()).rstrip(".")
        _fail(usage and f"{usage} (see --help).")  # with no arguments, the help is all there is
    except BrokenPipeError:
        _fail("")  # as after `| head`, which wants no complaint
    except OSError as error:
        place = f"Cannot use {error.filename}" if error.filename else "Cannot read or write"
        _fail(f"{place}: {error.strerror or error}.")
    except MemoryError:
        _fail("Out of memory: use a smaller input, or a machine with more.")


def _prepare_streams() -> None:
    """A stream may be closed, or unable to spell an item's name."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper) and stream.errors != "replace":
            stream.reconfigure(errors="replace")


def _fail(message: str) -> NoReturn:
    # Messages quote the user's data, which may be long, or hold line breaks or escape codes.
    if len(message) > LONGEST_MESSAGE:
        message = f"{message[: LONGEST_MESSAGE - 200]} … {message[-197:]}"
    _last_words(sys.stdout, "")
    _last_words(sys.stderr, message and f"crschat: {printable(message)}\n")
    sys.exit(2)


def _last_words(stream: TextIO, text: str) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError:
        # Or Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
