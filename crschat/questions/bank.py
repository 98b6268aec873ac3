"""A question bank: JSON Lines, one question a line, sorted so that it diffs well."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args

from crschat.errors import MALFORMED, CrschatError
from crschat.files import file_size, replacing

FORMAT = 1
LONGEST_LINE = 100_000
LARGEST = 2**30
"""In bytes: over two million questions."""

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


_FIELDS = tuple(field.name for field in fields(Question))
_REQUIRED = ("text", "category", "usage")
_TYPES: dict[str, tuple[type, ...]] = {
    "attribute": (str, NoneType),
    "named": (bool,),
    "support": (int,),
    "edited": (bool,),
    "lift": (int, float, NoneType),
    "similarity": (int, float, NoneType),
    "wordings": (list,),
    "evidence": (list,),
}
_SURROGATE = re.compile("[\ud800-\udfff]")


def stream_bank(path: Path) -> Iterator[Question]:
    try:
        if file_size(path) > LARGEST:
            raise CrschatError(f"{path} is over {LARGEST:,} bytes, too big for a question bank.")
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
                if line.strip():
                    yield from_line(line, f"{path}, line {number}")
    except OSError as error:
        raise CrschatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise CrschatError(f"{path} is not a question bank: it is not UTF-8 text.") from error


def read_bank(path: Path) -> list[Question]:
    return list(stream_bank(path))


def read_askable(path: Path | None) -> list[Question]:
    """The questions that a chat may ask, best supported first; none without a bank."""
    questions = stream_bank(path) if path else ()
    return sorted((q for q in questions if q.askable), key=lambda q: -q.support)


def write_bank(path: Path, questions: Iterable[Question]) -> None:
    write_in_order(path, sorted(questions, key=lambda q: q.key))


def write_in_order(path: Path, questions: Iterable[Question]) -> int:
    """Write questions that come sorted by key, one at a time. Returns how many there were."""
    count = 0
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for question in questions:
            file.write(to_line(question))
            count += 1
    return count


def to_line(question: Question) -> str:
    return json.dumps(vars(question) | {"format": FORMAT}, ensure_ascii=False) + "\n"


def from_line(line: str, place: str = "A question") -> Question:
    if len(line) > LONGEST_LINE:
        raise CrschatError(f"{place}: over {LONGEST_LINE:,} characters; mend or delete the line.")
    try:
        row = json.loads(line)
        found = row.get("format", FORMAT)
    except MALFORMED as error:
        raise CrschatError(f"{place}: not a question bank's line; mend or delete it.") from error
    if found != FORMAT:
        raise CrschatError(
            f"{place}: bank format {found!r:.20}, but this crschat reads {FORMAT}; upgrade it."
        )
    values = {name: row.get(name) for name in _FIELDS if name in row or name in _REQUIRED}
    for name, value in values.items():
        if type(value) not in _TYPES.get(name, (str,)) or not _is_sound(name, value):
            raise CrschatError(f"{place}: {name!r} is missing or damaged; mend or delete the line.")
        if isinstance(value, list):
            values[name] = tuple(value)
    return Question(**values)


def _is_sound(name: str, value: Any) -> bool:
    if name == "status":
        return value in get_args(Status)
    if isinstance(value, list):
        return all(isinstance(part, str) and _is_sound(name, part) for part in value)
    if isinstance(value, str):
        return value != "" and not _SURROGATE.search(value)
    return value is None or (0 if name == "support" else -1e15) <= value < 1e15
