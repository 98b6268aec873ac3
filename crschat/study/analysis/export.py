"""A study's data as CSV, JSON Lines or DialogueKit's JSON."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path

from crschat.errors import CrschatError
from crschat.questions.training.rows import inert
from crschat.study.analysis import dialoguekit, tables
from crschat.study.analysis.data import Data
from crschat.study.analysis.tables import Row
from crschat.study.folder import write_private

OWN_TABLES = {
    "conversation": [tables.conversations],
    "rating": [tables.ratings],
    "collection": [tables.training, tables.written],
}
"""A kind of study's main table comes first."""


def export(data: Data, form: str, out: Path, identified: bool = False) -> list[Path]:
    """Write into the folder `out`, or only the main file if `out` has that file's extension."""
    files = _contents(data, form, identified)
    main = next(iter(files))
    if out.suffix.lower() == Path(main).suffix and not out.is_dir():
        if identified:
            raise CrschatError("IDs go into a file of their own: give --out a folder.")
        files, out = {out.name: files[main]}, out.parent
    for name, text in files.items():
        write_private(out / name, text)
    return [out / name for name in files]


def _contents(data: Data, form: str, identified: bool) -> dict[str, str]:
    people = tables.participants(data, identified)
    if form == "csv":
        chosen = (*OWN_TABLES[data.config.kind], tables.questionnaires, tables.events)
        rows = {table.__name__: table(data) for table in chosen} | {"participants": people}
        # Excel needs the byte order mark to show accents; the training file is for programs.
        return {f"{name}.csv": "\ufeff" * (name != "training") + _csv(rows[name]) for name in rows}
    if form == "jsonl":
        events = (
            who | event.model_dump() | {"time": tables.timestamp(event.at)}
            for who, event in tables.each_event(data)
        )
        return {"events.jsonl": _jsonl(events), "participants.jsonl": _jsonl(people)}
    if data.config.kind != "conversation":
        raise CrschatError(f"A {data.config.kind} study has no dialogues: use csv or jsonl.")
    text = json.dumps(list(dialoguekit.dialogues(data)), ensure_ascii=False, indent=1)
    return {"dialogues.json": text + "\n"} | (
        {"participants.jsonl": _jsonl(people)} if identified else {}
    )


def _jsonl(rows: Iterable[Row]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _csv(rows: Iterable[Row]) -> str:
    listed, text = list(rows), io.StringIO()
    if listed:
        csv.writer(text).writerow(listed[0])
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula after one.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(
        [inert(c) if isinstance(c, str) else c for c in row.values()] for row in listed
    )
    return text.getvalue()
