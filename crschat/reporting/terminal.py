"""A report's short sections, in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from crschat.language.text import printable
from crschat.reporting.sections import Cell, Document

PIPE_WIDTH = 140


def print_summary(report: Document) -> None:
    console = Console() if Console().is_terminal else Console(width=PIPE_WIDTH)
    console.print(_text(report.title, "bold"))
    if report.warning:
        console.print(_text(report.warning, "bold yellow"))
    for section in report.sections:
        if not section.long:
            console.print(Text("\n") + _text(section.title, "bold"))
            if section.text:
                console.print(_text(section.text, "dim"))
            columns = (
                Column(_text(name), overflow="fold", no_wrap="CI]" in name)
                for name in section.header
            )
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
            for row in section.rows:
                table.add_row(*(_text(c, "bold" * (isinstance(c, Cell) and c.bold)) for c in row))
            console.print(table)
    console.print()
    for line in (*report.summary, *[report.warning] * bool(report.warning)):
        console.print(_text(line, "bold"))


def _text(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style)
