"""What `study.toml` may say, and reading it with messages that name the key at fault."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from crschat.catalog.tables.formats import Unreadable, decoded
from crschat.errors import CrschatError
from crschat.files import read_bytes
from crschat.recommender.policy import MAX_TURNS, Pace
from crschat.recommender.registry import DEFAULT_POLICY
from crschat.study import KindName

FORMAT = 1
AGREEMENT = ["Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree"]

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Url = Annotated[str, StringConstraints(pattern=r"^https?://\S+$")]

CONFIG = "study.toml"
MAX_BYTES = 1_000_000
# tomllib takes time and memory by the square of a key's parts.
_DEEP_KEY = re.compile(r"^[ \t\[]*+(?:[\w\"'-]++[ \t]*+\.[ \t]*+){100}", re.MULTILINE)


class KeyProblem(ValueError):
    """A fault that only shows between keys. `key` is relative to the table being checked."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Consent(TomlTable):
    text: Text


class Completion(TomlTable):
    code: Name
    text: Text = "Thank you for taking part."
    url: Url | None = None
    return_url: Url | None = None
    """For those who decline or find no place."""


class Participants(TomlTable):
    ask_id: bool = True
    wanted: int | None = Field(default=None, ge=1)
    max_at_once: int = Field(default=50, ge=1, le=10_000)
    idle_minutes: float = Field(default=10, gt=0)
    dropout_minutes: float = Field(default=45, gt=0)
    exit_code: str = ""


class Attention(TomlTable):
    allowed_failures: int = Field(default=0, ge=0)


class ConversationRules(TomlTable):
    design: Literal["within", "between"] = "within"
    max_turns: int = Field(default=MAX_TURNS, ge=2, le=100)
    ask_likes: bool = True
    typing: bool = True
    rate_list: bool = False


class Condition(TomlTable):
    name: Name
    domain: Text = "lastfm"
    policy: Name = DEFAULT_POLICY
    wording: Literal["usage", "plain"] = "usage"
    pace: Pace = "balanced"


class StudyTask(TomlTable):
    name: Name
    text: Text
    own: bool = False
    """The participant describes a situation of their own. The recommender is not told it."""
    purpose: Text | None = None
    """That of the pilot's simulated participants."""


class RatingRules(TomlTable):
    files: list[Text] = Field(min_length=1)
    method: Literal["pointwise", "pairwise"] = "pointwise"
    raters: int = Field(default=3, ge=1)
    per_participant: int = Field(default=10, ge=1, le=500)


class CollectionRules(TomlTable):
    file: Text
    per_participant: int = Field(default=10, ge=1, le=500)
    borderline: Literal["reject", "approve"] = "reject"


class QuestionnaireItem(TomlTable):
    name: Name
    text: Text
    type: Literal["scale", "choice", "text"] = "scale"
    options: list[Text] = Field(default=AGREEMENT, min_length=2, max_length=30)
    score: Name | None = None
    reverse: bool = False
    expect: Text | None = None
    optional: bool = False
    split: bool = False
    """The report also compares the conditions among those who answer low, and high."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_distinct("options", self.options)
        if self.type == "choice" and "options" not in self.model_fields_set:
            raise KeyProblem("options", "a choice needs a list of options")
        for key in ("score", "reverse", "split"):
            if getattr(self, key) and self.type != "scale":
                raise KeyProblem(key, 'only an item of type "scale" is scored')
        if self.expect and self.type != "text" and self.expect not in self.options:
            raise KeyProblem("expect", f"must be one of the options: {', '.join(self.options)}")
        if self.expect and (self.score or self.split):
            raise KeyProblem(
                "score" if self.score else "split",
                "an attention check cannot count towards a score",
            )
        return self

    @property
    def scored_as(self) -> str | None:
        """A scale item that joins no score is a score of its own."""
        return (self.score or self.name) if self.type == "scale" and not self.expect else None


class Questionnaire(TomlTable):
    name: Name
    title: Text = "A few questions"
    text: str = ""
    when: Literal["before", "after-each", "end"] = "end"
    validated: bool = False
    items: list[QuestionnaireItem] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_distinct("items.name", (item.name for item in self.items))
        if self.when == "after-each" and any(item.split for item in self.items):
            raise KeyProblem("items.split", 'is for a questionnaire "before" or at the "end"')
        for score, items in self.scores.items():
            if len({len(item.options) for item in items}) > 1:
                raise KeyProblem("items.options", f"the items of {score!r} need equally many")
        return self

    @property
    def by_field(self) -> dict[str, QuestionnaireItem]:
        """Fields go by position, as an item's name may give away that it is an attention check."""
        return {f"q{number}": item for number, item in enumerate(self.items, 1)}

    @property
    def scores(self) -> dict[str, list[QuestionnaireItem]]:
        scores: dict[str, list[QuestionnaireItem]] = {}
        for item in self.items:
            if item.scored_as:
                scores.setdefault(item.scored_as, []).append(item)
        return scores


OWNERS = {
    "conditions": "conversation",
    "tasks": "conversation",
    "rating": "rating",
    "collection": "collection",
}
"""The keys that one kind of study needs, and that no other may have."""


class Config(TomlTable):
    format: Literal[1] = 1
    kind: KindName = "conversation"
    title: Text
    consent: Consent
    completion: Completion
    participants: Participants = Participants()
    attention: Attention = Attention()
    conversation: ConversationRules = ConversationRules()
    conditions: list[Condition] = Field(default=[], max_length=12)
    tasks: list[StudyTask] = Field(default=[], max_length=24)
    rating: RatingRules | None = None
    collection: CollectionRules | None = None
    questionnaires: list[Questionnaire] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, kind in OWNERS.items():
            if kind == self.kind and not getattr(self, key):
                raise KeyProblem(key, f"is missing; a {kind} study needs it")
            if kind != self.kind and getattr(self, key):
                raise KeyProblem(key, f'belongs to kind = "{kind}", and this is "{self.kind}"')
        for key in ("conditions", "tasks", "questionnaires"):
            _check_distinct(f"{key}.name", (entry.name for entry in getattr(self, key)))
        if self.kind != "conversation" and self.asked("after-each"):
            raise KeyProblem("questionnaires.when", '"after-each" is for conversation studies')
        return self

    def asked(self, when: str) -> list[Questionnaire]:
        return [entry for entry in self.questionnaires if entry.when == when]

    def questionnaire(self, name: str) -> Questionnaire:
        return next(entry for entry in self.questionnaires if entry.name == name)


def _check_distinct(key: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise KeyProblem(key, f"{name!r} is used twice")


def read_config(folder: Path) -> Config:
    path = folder / CONFIG
    if not path.is_file():
        raise CrschatError(f"No {CONFIG} in {folder}: `crschat study init {folder}` writes one.")
    try:
        text = "".join(decoded([read_bytes(path, MAX_BYTES)]))
        if _DEEP_KEY.search(text):
            raise RecursionError
        raw = tomllib.loads(text)
    except RecursionError as error:
        raise CrschatError(f"Cannot read {path}: it is nested too deeply.") from error
    except OSError as error:
        raise CrschatError(f"Cannot read {path}: {error.strerror}.") from error
    except Unreadable as error:
        raise CrschatError(f"Cannot read {path}: {error}.") from error
    except ValueError as error:
        raise CrschatError(f"{path} is not valid TOML: {error}.") from error
    if isinstance(raw.get("format"), int) and raw["format"] > FORMAT:
        raise CrschatError(f"{path}: format: it is for a newer crschat; upgrade to use it.")
    try:
        return Config.model_validate(raw)
    except ValidationError as error:
        # A misspelt key also makes the right one go missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise CrschatError(f"{path}: {_explain(first)}") from error


def _explain(error: ErrorDetails) -> str:
    place = error["loc"]
    keys = [part for part in place if isinstance(part, str)]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        keys.append(cause.key)
        problem = f"{cause}."
    elif error["type"] == "missing":
        problem = "is missing."
    elif error["type"] == "extra_forbidden":
        problem = f"is not a known key{_suggestion(keys[-1])}"
    elif error["type"] == "model_type":
        problem = f"should be a table, written [{'.'.join(keys)}]."
    else:
        problem = f"{error['msg'].removeprefix('Input ')}; found {error['input']!r:.60}."
    entries = [f"{place[at - 1]} #{n + 1}" for at, n in enumerate(place) if isinstance(n, int)]
    which = f" ({', '.join(entries)})" if entries else ""
    return f"{'.'.join(keys):.200}{which}: {problem}"


def _suggestion(key: str) -> str:
    known = {name for table in TomlTable.__subclasses__() for name in table.model_fields}
    if key in known:
        return " here; is it under the wrong heading?"
    near = difflib.get_close_matches(key[:100].lower(), known, 1)
    return f"; did you mean {near[0]}?" if near else "."
