"""What a conversation came to, and the files that it can be saved as."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from crschat import files
from crschat.catalog.kinds import outlets
from crschat.dialogue.cards import Card, card, describe, written
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.turns import known_purpose
from crschat.errors import CrschatError
from crschat.language.english import printable
from crschat.recommender.policy import LIST_SIZE, Reply

Mark = Literal["chosen", "liked", "suggested"]
HEADINGS: dict[Mark, str] = {"chosen": "Your choice", "liked": "You liked", "suggested": "To try"}
NOTHING_LEFT = "You have seen all that there is to offer."


@dataclass(frozen=True)
class SummaryItem(Card):
    status: Mark
    id: str
    name: str
    attributes: list[str]


@dataclass(frozen=True)
class ChatSummary:
    title: str
    items: list[SummaryItem]
    answers: dict[str, Reply]
    purposes: dict[str, Reply]

    @property
    def said(self) -> dict[str, Reply]:
        return {f"for {topic}": reply for topic, reply in self.purposes.items()} | self.answers

    def sections(self) -> dict[str, list[SummaryItem]]:
        parts = {h: [e for e in self.items if e.status == s] for s, h in HEADINGS.items()}
        return {heading: entries for heading, entries in parts.items() if entries}


def summarise(chat: Conversation) -> ChatSummary:
    state, catalog = chat.state, chat.catalog
    statuses: dict[int, Mark] = {} if state.accepted is None else {state.accepted: "chosen"}
    statuses |= {i: "liked" for i, r in chat.rated.items() if r == "like" and i not in statuses}
    unrated = [item for item in chat.shown if item not in state.ratings]
    for item in [*dict.fromkeys(unrated + chat.outlook.top().tolist())][:LIST_SIZE]:
        statuses[item] = "suggested"
    entries = [
        SummaryItem(
            **vars(card(chat, item)),
            status=status,
            id=catalog.ids[item],
            name=catalog.names[item],
            attributes=describe(chat, item),
        )
        for item, status in statuses.items()
    ]
    spoken = {name: reply for name, reply in chat.answers.items() if name not in catalog.unspoken}
    purpose = known_purpose(state.evidence, catalog)
    title = f"Your {catalog.wording.items}" + f" for {purpose}" * bool(purpose)
    return ChatSummary(title, entries, spoken, chat.purposes)


def as_text(summary: ChatSummary) -> str:
    lines = []
    for heading, entries in summary.sections().items():
        lines.append(f"{heading}:")
        for entry in entries:
            lines.append(printable(f"- {entry.name} {entry.link or ''}").rstrip())
            lines += [printable(f"  {_about(entry)}")] if _about(entry) else []
    return "\n".join(lines) or NOTHING_LEFT


def as_markdown(summary: ChatSummary) -> str:
    lines = [f"# {_escaped(summary.title)}"]
    for heading, entries in summary.sections().items():
        lines += ["", f"## {heading}", ""]
        for entry in entries:
            name, about = _escaped(entry.name), _escaped(_about(entry))
            name = f"[{name}](<{entry.link}>)" if entry.link else name
            lines.append(f"- {name}" + (f": {about}" if about else ""))
    if summary.said:
        lines += ["", "## Your answers", ""]
        lines += [f"- {_escaped(name)}: {reply}" for name, reply in summary.said.items()]
    return "\n".join(lines) + "\n"


def as_csv(summary: ChatSummary) -> str:
    header = ["status", "item", "name", "attributes", "link", "facts", "reason", "start_with"]
    rows = (
        [e.status, e.id, e.name, "|".join(e.attributes), e.link, e.facts, e.reason, e.start_with]
        for e in summary.items
    )
    # Without the byte order mark, Excel garbles accents.
    return "\ufeff" + _table([header, *rows])


def as_json(summary: ChatSummary) -> str:
    return json.dumps(asdict(summary), ensure_ascii=False, indent=2) + "\n"


FORMATS = {"md": as_markdown, "csv": as_csv, "json": as_json}


def save(chat: Conversation, target: str = "md") -> str:
    """Write to a file, and say so. A bare format also writes the file for the kind's importers."""
    summary, importer = summarise(chat), outlets(chat.catalog.wording).importer
    kind = {"markdown": "md", "": "md"}.get(target.lower(), target.lower())
    if importer and kind == importer["name"]:
        return _save_for_importers(chat, summary) or "I know too little of these to write that."
    path = Path(f"crschat-list.{kind}" if kind in FORMATS else target)
    render = FORMATS.get(path.suffix.lower().removeprefix("."))
    if render is None:
        raise CrschatError("Save as md, csv or json, or to a file whose name ends in one of those.")
    told = f"Saved to {_write(path, render(summary))}"
    if importer and kind in FORMATS:
        try:
            told += f"\n{_save_for_importers(chat, summary)}"
        except CrschatError as error:
            told += f"\n{error}"
    return told.rstrip("\n")


def _save_for_importers(chat: Conversation, summary: ChatSummary) -> str:
    catalog, importer = chat.catalog, outlets(chat.catalog.wording).importer
    columns = importer["columns"]
    known = (written(catalog, catalog.item_index[entry.id]) for entry in summary.items)
    # Importers do not agree on how to escape a double quote.
    rows = [[own.get(fact, "").replace('"', "'") for fact in columns.values()] for own in known]
    if not (whole := [row for row in rows if row[0]]):
        return ""
    path = _write(Path(f"crschat-{importer['name']}.csv"), _table([columns, *whole]), reuse=True)
    some = f"{len(whole)} of the {len(rows)} {catalog.wording.items} " * (len(whole) < len(rows))
    return f"Saved {some}for {importer['takers']} to {path}"


def _write(path: Path, text: str, reuse: bool = False) -> Path:
    """Nothing is overwritten. With `reuse`, a file that holds this very text will do."""
    try:
        path, content = path.expanduser().absolute(), text.encode(errors="backslashreplace")
        numbered = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
        while (free := next(numbered)).exists():
            if reuse and free.stat().st_size == len(content) and free.read_bytes() == content:
                return free
        files.write_text(free, text)
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", "that is not a file's name")
        raise CrschatError(f"Cannot save there: {cause}.") from error
    return free


def _table(rows: Iterable[Iterable[str | None]]) -> str:
    table = io.StringIO()
    for row in rows:
        cells = (printable(cell or "") for cell in row)
        # A spreadsheet would run "+44" or "=1+1" as a formula.
        texts = (f"'{c}" if c.lstrip().startswith(tuple("=+-@")) else c for c in cells)
        csv.writer(table).writerow(texts)
    return table.getvalue()


def _about(entry: SummaryItem) -> str:
    return ". ".join(filter(None, (entry.facts, entry.advice)))


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|~&!+-]|(?<=\d)[.)])", r"\\\1", printable(text))
