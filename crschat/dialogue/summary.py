"""What a conversation came to, and the files that it can be saved as."""

import csv
import io
import json
import re
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from crschat import files
from crschat.dialogue import reports, taste
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.planning import known_purpose
from crschat.errors import CrschatError
from crschat.language.text import printable
from crschat.recommender.policy import LIST_SIZE, Reply

Status = Literal["chosen", "liked", "suggested"]
HEADINGS: dict[Status, str] = {"chosen": "Your choice", "liked": "You liked", "suggested": "To try"}
NOTHING_LEFT = "You have seen all that there is to offer."


@dataclass(frozen=True)
class Entry:
    status: Status
    id: str
    name: str
    attributes: list[str]
    link: str | None


@dataclass(frozen=True)
class Summary:
    title: str
    items: list[Entry]
    answers: dict[str, Reply]
    purposes: dict[str, Reply]

    @property
    def said(self) -> dict[str, Reply]:
        return {f"for {topic}": reply for topic, reply in self.purposes.items()} | self.answers

    def sections(self) -> dict[str, list[Entry]]:
        parts = {h: [e for e in self.items if e.status == s] for s, h in HEADINGS.items()}
        return {heading: entries for heading, entries in parts.items() if entries}


def summarise(chat: Conversation) -> Summary:
    state, catalog = chat.state, chat.catalog
    statuses: dict[int, Status] = {} if state.accepted is None else {state.accepted: "chosen"}
    for item in state.evidence.likes:
        if item not in chat.opening.likes:
            statuses.setdefault(item, "liked")
    unrated = [item for item in reports.shown(chat) if state.rating(item) is None]
    for item in [*dict.fromkeys(unrated + chat.outlook.top().tolist())][:LIST_SIZE]:
        statuses[item] = "suggested"
    entries = [
        Entry(
            status,
            catalog.ids[item],
            catalog.names[item],
            taste.describe(chat, item),
            catalog.link(item),
        )
        for item, status in statuses.items()
    ]
    spoken = {name: reply for name, reply in chat.answers.items() if name not in catalog.unspoken}
    purpose = known_purpose(state.evidence, catalog)
    title = f"Your {catalog.wording.items}" + f" for {purpose}" * bool(purpose)
    return Summary(title, entries, spoken, chat.purposes)


def as_text(summary: Summary) -> str:
    lines = []
    for heading, entries in summary.sections().items():
        lines += [f"{heading}:", *(f"- {e.name} {e.link or ''}".rstrip() for e in entries)]
    return "\n".join(lines) or NOTHING_LEFT


def as_markdown(summary: Summary) -> str:
    lines = [f"# {_escaped(summary.title)}"]
    for heading, entries in summary.sections().items():
        lines += ["", f"## {heading}", ""]
        for entry in entries:
            name, about = _escaped(entry.name), _escaped(", ".join(entry.attributes))
            name = f"[{name}](<{entry.link}>)" if entry.link else name
            lines.append(f"- {name}" + (f": {about}" if about else ""))
    if summary.said:
        lines += ["", "## Your answers", ""]
        lines += [f"- {_escaped(name)}: {reply}" for name, reply in summary.said.items()]
    return "\n".join(lines) + "\n"


def as_csv(summary: Summary) -> str:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["status", "item", "name", "attributes", "link"])
    for e in summary.items:
        cells = map(printable, [e.status, e.id, e.name, "|".join(e.attributes), e.link or ""])
        # A spreadsheet would run "+44" or "=1+1" as a formula.
        writer.writerow(f"'{c}" if c.lstrip().startswith(tuple("=+-@")) else c for c in cells)
    # Without the byte order mark, Excel garbles accents.
    return "\ufeff" + table.getvalue()


def as_json(summary: Summary) -> str:
    return json.dumps(asdict(summary), ensure_ascii=False, indent=2) + "\n"


FORMATS = {"md": as_markdown, "csv": as_csv, "json": as_json}


def save(summary: Summary, target: str = "md") -> Path:
    """Write to a file, or given only a format to the working folder. Nothing is overwritten."""
    kind = {"markdown": "md", "": "md"}.get(target.lower(), target.lower())
    path = Path(f"crschat-list.{kind}" if kind in FORMATS else target)
    render = FORMATS.get(path.suffix.lower().removeprefix("."))
    if render is None:
        raise CrschatError("Save as md, csv or json, or to a file whose name ends in one of those.")
    try:
        path = path.expanduser().absolute()
        numbered = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
        free = next(candidate for candidate in numbered if not candidate.exists())
        files.write_text(free, render(summary))
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", "that is not a file's name")
        raise CrschatError(f"Cannot save there: {cause}.") from error
    return free


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|~&!+-]|(?<=\d)[.)])", r"\\\1", printable(text))
