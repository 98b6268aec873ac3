"""Crowd-written questions, in the layout of Kostric, Balog and Radlinski's files."""

from dataclasses import dataclass
from pathlib import Path

from crschat.catalog.tables import open_table
from crschat.catalog.tables.cells import as_typed, is_missing, text_of
from crschat.catalog.tables.roles import Column
from crschat.errors import CrschatError
from crschat.questions.subjects import noun_phrase

QUESTIONS = ("question1", "question2", "question3", "paraphrase1", "paraphrase2")


@dataclass(frozen=True)
class Row:
    id: str
    category: str
    text: str
    """A sentence or a review; empty where the file may not carry it."""
    questions: tuple[str, ...]
    """Empty for N/A."""
    usage: str = ""
    """Where it is known, T5 learns to write only this, and not a whole question."""
    group: str = ""
    """The corpus, department or kind of thing by which it can be left out of training."""


def read_rows(path: Path, need_text: bool = True) -> list[Row]:
    columns = {
        "id": Column(("id",)),
        "category": Column(("category",), required=True),
        "text": Column(("sentence", "text", "review", "reviewText"), required=need_text),
    } | {name: Column((name,), required=name == QUESTIONS[0]) for name in QUESTIONS}
    rows = []
    with open_table(path, columns) as table:
        for line, record in table:
            text = as_typed(text_of(record["text"]))
            if need_text and not text:
                table.broken.add(line, "no sentence")
            # The published scores are of raw strings, stray spaces included.
            written = (record[name] for name in QUESTIONS)
            questions = tuple(
                as_typed(str(q)) for q in written if not is_missing(text_of(q).strip("[]"))
            )
            category = noun_phrase(as_typed(text_of(record["category"])))
            rows.append(Row(text_of(record["id"]) or str(line), category, text, questions))
        if table.broken.count or not rows:
            raise CrschatError(f"Cannot use {path}: {table.broken or 'it has no rows'}.")
    return rows
