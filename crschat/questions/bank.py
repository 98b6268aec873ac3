"""A question bank: JSON Lines, one question a line, sorted so that it diffs well."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

from crschat.errors import CrschatError
from crschat.files import write_text

FORMAT = 1

Status = Literal["new", "approved", "banned"]


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    usage: str
    """What the thing is for: "a dinner party". Paraphrases share one spelling across a bank."""
    attribute: str | None = None
    named: bool = True
    """Whether the text names the attribute. If not, the usage alone points to it."""
    support: int = 1
    """Distinct reviews behind the question."""
    model: str = "nsqg"
    status: Status = "new"
    edited: bool = False
    """A curator wrote `text`, so a rebuild leaves it alone."""
    lift: float | None = None
    """How much commoner the attribute is in reviews with this usage than in others; None where
    the link rests on kindred attributes instead."""
    similarity: float | None = None
    """The cosine between the embeddings of the usage and the attribute."""
    wordings: tuple[str, ...] = ()
    """Other ways to ask the same thing."""
    evidence: tuple[str, ...] = ()
    """Hashes of some of the source sentences."""

    @property
    def askable(self) -> bool:
        return self.attribute is not None and self.status != "banned"

    @property
    def curated(self) -> bool:
        return self.status != "new" or self.edited

    @property
    def key(self) -> tuple[str, str, str, bool]:
        """What makes it the same question after a rebuild or an edit."""
        return (self.attribute or "", self.category, self.usage, self.named)


_TEXT, _NUMBER, _NONE = (str,), (int, float), (type(None),)
_TYPES: dict[str, tuple[type, ...]] = {
    "attribute": _TEXT + _NONE,
    "named": (bool,),
    "support": (int,),
    "edited": (bool,),
    "lift": _NUMBER + _NONE,
    "similarity": _NUMBER + _NONE,
    "wordings": (list,),
    "evidence": (list,),
}


def read_bank(path: Path) -> list[Question]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise CrschatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise CrschatError(f"{path} is not a question bank: it is not UTF-8 text.") from error
    return [
        _parse(line, f"{path}, line {number}")
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]


def read_askable(path: Path | None) -> list[Question]:
    """The questions that a chat may ask, best supported first; none without a bank."""
    questions = read_bank(path) if path else []
    return sorted((q for q in questions if q.askable), key=lambda q: -q.support)


def write_bank(path: Path, questions: Iterable[Question]) -> None:
    rows = (asdict(q) | {"format": FORMAT} for q in sorted(questions, key=lambda q: q.key))
    write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def _parse(line: str, place: str) -> Question:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise CrschatError(f"{place}: not a question bank's line; mend or delete it.")
    if row.get("format", FORMAT) != FORMAT:
        raise CrschatError(
            f"{place}: bank format {row['format']}, but this crschat reads {FORMAT}; upgrade it."
        )
    names = [f.name for f in fields(Question) if f.name in row or f.name in _REQUIRED]
    for name in names:
        if not _is_sound(name, row.get(name)):
            raise CrschatError(f"{place}: {name!r} is missing or damaged; mend or delete the line.")
    values: dict[str, Any] = {
        name: tuple(row[name]) if isinstance(row[name], list) else row[name] for name in names
    }
    return Question(**values)


_REQUIRED = ("text", "category", "usage")


def _is_sound(name: str, value: object) -> bool:
    if name == "status":
        return value in get_args(Status)
    if isinstance(value, list) and not all(isinstance(part, str) for part in value):
        return False
    return isinstance(value, _TYPES.get(name, _TEXT)) and value != ""
