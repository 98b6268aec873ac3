"""The commands. Those that take long show their progress on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crschat.language.english import printable
from crschat.progress import Progress

LOG_EVERY_SECONDS = 10


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Bars in a terminal, and an occasional line in a log."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
    )
    tasks: dict[str, progress.TaskID] = {}
    logged: dict[str, float] = {}

    def report(stage: str, done: int, total: int | None) -> None:
        stage = printable(stage)
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done, total=total)
        if bars.disable and time.monotonic() >= logged.get(stage, 0):
            logged[stage] = time.monotonic() + LOG_EVERY_SECONDS
            with suppress(OSError):  # hours of work should outlive their log
                print(f"{stage}: {done}" + (f"/{total}" if total else ""), file=sys.stderr)

    with bars:
        yield report
