"""A question bank: JSON Lines, one question a line, sorted so that it diffs well."""

import json
import os
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from crschat import storage
from crschat.catalog.catalog import Catalog
from crschat.catalog.purposes import Reviewed
from crschat.catalog.vocabulary import respeller
from crschat.errors import MALFORMED, CrschatError
from crschat.files import file_size, replacing

FORMAT = 2
LONGEST_LINE = 400_000
LARGEST = 2**30
"""In bytes: over two million questions."""

EVIDENCE_KEPT = 5
LINK_WORTH = 20
"""In reviews: a link of format 1 had passed that format's own tests of evidence."""

Status = Literal["new", "approved", "banned"]


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    usage: str
    """What the thing is for: "a dinner party". Paraphrases share one spelling across a bank."""
    attribute: str | None = None
    """What is asked about within the usage; None where the usage itself is."""
    named: bool = True
    """Whether the text names the attribute. Format 1 let a usage alone stand for one."""
    support: int = 1
    """Distinct reviews that state the usage. With none, it comes from a purposes file."""
    model: str = "nsqg"
    status: Status = "new"
    edited: bool = False
    """A curator wrote `text`, so a rebuild leaves it alone."""
    wordings: tuple[str, ...] = ()
    """Other ways to ask the same thing."""
    evidence: tuple[str, ...] = ()
    """Hashes of some of the source sentences."""
    aliases: tuple[str, ...] = ()
    """Other usages that count for this purpose."""
    reviewed: tuple[Reviewed, ...] = field(default=(), hash=False)
    """What the purpose's reviews are about, from which its fit is estimated."""

    @property
    def curated(self) -> bool:
        return self.status != "new" or self.edited

    @property
    def subject(self) -> str:
        """What it offers: an attribute, or else the category."""
        return self.attribute or self.category

    @property
    def key(self) -> tuple[str, str, str, bool]:
        """What makes it the same question after a rebuild or an edit."""
        return (self.attribute or "", self.category, self.usage, self.named)


@dataclass(frozen=True)
class BankFiles:
    """Where a bank is read from, and where its changes go."""

    target: Path
    start: Path | None = None
    """What stands in for the target until that exists: a shipped bank."""

    @property
    def current(self) -> Path | None:
        return self.target if os.path.exists(self.target) else self.start  # noqa: PTH110

    def questions(self) -> Iterator[Question]:
        return stream_bank(self.current) if self.current else iter(())

    @classmethod
    def to_build(cls, out: Path | None, domain: Path | None) -> "BankFiles":
        if domain and not out:
            return cls(storage.bank_to_write(domain), storage.bank_to_read(domain))
        return cls(out or Path(storage.BANK))

    @classmethod
    def to_curate(cls, file: Path | None, domain: str | None) -> "BankFiles":
        if file and domain:
            raise CrschatError("Give a bank file or --domain, not both.")
        if file:
            return cls(file)
        folder = storage.find_domain(domain or "lastfm")
        files = cls.to_build(None, folder)
        if files.current is None:
            raise CrschatError(
                f"{folder.name} has no questions: build some with "
                f"`crschat build-questions REVIEWS --domain {domain or folder.name}`."
            )
        return files


class Meeting(NamedTuple):
    """What a bank has under one key, and what a build made for it."""

    earlier: Sequence[Question]
    fresh: Question | None
    lapsed: bool
    """Whether an earlier build made it, so that this one may replace it."""


# Pydantic's core alone: the whole of it would add a tenth of a second to the start of a chat.
_TEXT = schema.str_schema(strict=True, min_length=1)
_TEXTS = schema.tuple_schema([_TEXT], variadic_item_index=0)
_COUNT = schema.int_schema(strict=True, ge=0, lt=10**15)
_WEIGHT = schema.union_schema([_COUNT, schema.float_schema(strict=True, ge=0, lt=1e15)])
_WEIGHTS = schema.dict_schema(values_schema=_WEIGHT)
_PART = {"items": _WEIGHTS, "attributes": _WEIGHTS, "count": _COUNT}
_REVIEWED = schema.no_info_after_validator_function(
    lambda part: Reviewed(**part), storage.record(_PART, extra_behavior="forbid")
)
_REQUIRED = ("text", "category", "usage")
_FIELDS: dict[str, schema.CoreSchema] = {
    **dict.fromkeys([*_REQUIRED, "model"], _TEXT),
    **dict.fromkeys(["named", "edited"], schema.bool_schema(strict=True)),
    **dict.fromkeys(["wordings", "evidence", "aliases"], _TEXTS),
    "attribute": schema.nullable_schema(_TEXT),
    "support": _COUNT,
    "status": schema.literal_schema(list(get_args(Status))),
    "reviewed": schema.tuple_schema([_REVIEWED], variadic_item_index=0),
}
_LINE = SchemaValidator(
    schema.typed_dict_schema(
        {
            name: schema.typed_dict_field(kind, required=name in _REQUIRED)
            for name, kind in _FIELDS.items()
        }
    )
)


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


def respelled(questions: Iterable[Question], catalog: Catalog) -> Iterator[Question]:
    """With their attributes as the catalogue spells them since it was last trained."""
    respell = respeller(catalog.attributes, catalog.aliases)
    for question in questions:
        if question.attribute and respell(question.attribute) != question.attribute:
            question = replace(question, attribute=respell(question.attribute))
        if any(respell(name) != name for part in question.reviewed for name in part.attributes):
            parts = (
                replace(part, attributes={respell(a): n for a, n in part.attributes.items()})
                for part in question.reviewed
            )
            question = replace(question, reviewed=tuple(parts))
        yield question


def reviews_by_purpose(questions: Sequence[Question]) -> dict[str, tuple[Reviewed, ...]]:
    """What a bank knows of each purpose. Format 1 knew only the attributes linked to a usage."""
    stated = {q.usage: q.reviewed for q in questions if q.reviewed}
    counted = {*stated, *(alias for q in questions for alias in q.aliases)}
    links: dict[str, dict[str, float]] = {}
    for q in questions:
        if q.attribute and q.support and q.status != "banned" and q.usage not in counted:
            links.setdefault(q.usage, {})[q.attribute] = q.support + LINK_WORTH
    return stated | {usage: (Reviewed(attributes=linked),) for usage, linked in links.items()}


def banned_usages(files: BankFiles, purposes: bool = False) -> dict[str, str]:
    """Each wording of a usage of which a curator has banned every question -> that usage.

    With `purposes`, a ban on the question about the usage alone is enough."""
    wordings, allowed = dict[str, str](), set()
    for question in files.questions():
        if question.status == "banned":
            wordings |= dict.fromkeys([*question.aliases, question.usage], question.usage)
        elif not (purposes and question.attribute):
            allowed.add(question.usage)
    return {wording: usage for wording, usage in wordings.items() if usage not in allowed}


def carry_over(earlier: Question | None, fresh: Question | None, lapsed: bool) -> Question | None:
    """What stands under one key after a build. A `lapsed` question is this build's to replace."""
    if earlier is None:
        return fresh
    if fresh is None:
        return None if lapsed and not earlier.curated else earlier
    if not lapsed and earlier.support > fresh.support:
        return earlier  # It rests on other reviews, and on more of them.
    if not earlier.curated:
        return fresh
    wording = replace(fresh, text=earlier.text, wordings=earlier.wordings)
    return replace(wording, status=earlier.status, edited=earlier.edited)


def joined(meetings: Iterable[Meeting], banned: Container[str]) -> Iterator[Question]:
    """The bank after a build. A new question about a `banned` usage is banned too."""
    for old, fresh, lapsed in meetings:
        if fresh and not old and fresh.usage in banned:
            fresh = replace(fresh, status="banned")
        # A hand-edited bank may have several under one key; the first takes the new evidence.
        for earlier in [*old] if old else (None,):
            if kept := carry_over(earlier, fresh, lapsed):
                yield kept
            fresh = None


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
    return json.dumps(vars(question) | {"format": FORMAT}, ensure_ascii=False, default=vars) + "\n"


def from_line(line: str, place: str = "A question") -> Question:
    if len(line) > LONGEST_LINE:
        raise CrschatError(f"{place}: over {LONGEST_LINE:,} characters; mend or delete the line.")
    try:
        row = json.loads(line)
        found = row.get("format", FORMAT)
    except MALFORMED as error:
        raise CrschatError(f"{place}: not a question bank's line; mend or delete it.") from error
    if found not in (1, FORMAT):
        raise CrschatError(
            f"{place}: bank format {found!r:.20}, but this crschat reads {FORMAT}; upgrade it."
        )
    try:
        return Question(**_LINE.validate_python(row))
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise CrschatError(
            f"{place}: {name!r} is missing or damaged; mend or delete the line."
        ) from error
