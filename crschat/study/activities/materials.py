"""The files of questions to rate and of sentences to write questions for."""

import unicodedata
from collections import Counter
from pathlib import Path

from crschat.catalog.cells import text_of
from crschat.catalog.tables import Columns, open_table
from crschat.errors import CrschatError
from crschat.locations import expanded
from crschat.questions.training.rows import as_typed
from crschat.study.pages import MAX_TEXT
from crschat.study.settings import CONFIG

MAX_ROWS = 50_000


def read_rows(folder: Path, name: str, key: str, columns: Columns) -> list[dict[str, str]]:
    """Distinct rows as text. A broken line is refused: it would silently leave the study."""
    path = folder / expanded(name)
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    try:
        with open_table(path, columns) as table:
            for line, record in table:
                row = {role: as_typed(text_of(cell)) for role, cell in record.items()}
                rows[tuple(row.values())] = row
                if any(len(text) > MAX_TEXT for text in row.values()):
                    table.broken.add(line, f"a cell has over {MAX_TEXT} characters")
                if len(rows) > MAX_ROWS:
                    raise CrschatError(f"{path} has over {MAX_ROWS:,} rows: use a sample.")
            if table.broken.count:
                raise CrschatError(f"Mend or remove these lines of {path}: {table.broken}.")
    except CrschatError as error:
        raise CrschatError(f"{folder / CONFIG}: {key}: {error}") from error
    return list(rows.values())


def spelling(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def unify_spelling(rows: list[dict[str, str]], column: str) -> None:
    """Give "NSQG", "nsqg" and "nsqg." the commonest of their spellings."""
    usual: dict[str, str] = {}
    for text, _ in Counter(row[column] for row in rows).most_common():
        usual.setdefault(spelling(text), text)
    for row in rows:
        row[column] = usual[spelling(row[column])]
