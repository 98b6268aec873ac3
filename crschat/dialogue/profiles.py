"""What is remembered of a person: a folder with one file for each of their conversations.

A chat writes only its own file, so two at once lose nothing. It holds that file's lock while it
runs; an unfinished file that nobody holds was cut off, and can be resumed.
"""

import json
import re
import shutil
import time
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from datetime import date
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic_core import SchemaValidator
from pydantic_core import core_schema as schema

from crschat import files, storage
from crschat.catalog.catalog import Catalog
from crschat.catalog.vocabulary import spelling_key
from crschat.dialogue.state import RATINGS, Event, Rating
from crschat.errors import MALFORMED, CrschatError
from crschat.language.english import counted

FORMAT = 2
"""Format 1 lacks `rated_at` and `service`."""
MAX_BYTES = 50_000_000
LAST_MOMENT = 1e11
"""In seconds. A later time may have no date."""
_NAME = re.compile(r"\w[\w -]{0,39}")


@dataclass
class Visit:
    """One conversation. Items are ids."""

    domain: str
    saved: float = 0.0
    finished: bool = False
    likes: list[str] = field(default_factory=list)
    """Named before the first event."""
    events: list[Event] = field(default_factory=list)
    ratings: dict[str, Rating | None] = field(default_factory=dict)
    """What this conversation changed."""
    rated_at: dict[str, float] = field(default_factory=dict)
    offered: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """To tell when an id has come to mean another item."""
    service: str = ""
    """Where to open items, if that was chosen in this conversation."""

    def __post_init__(self) -> None:
        if not {*self.likes, *self.ratings, *self.offered} <= self.names.keys():
            raise ValueError("An item has no name.")

    def rate(self, ratings: dict[str, Rating | None], events: list[Event]) -> None:
        """A rating keeps the time at which it was given, however often its chat is saved."""
        fresh, now = given(events[len(self.events) :]), time.time()
        held = {i for i, r in self.ratings.items() if ratings.get(i) == r and fresh.get(i, "") != r}
        self.rated_at = {i: self.rated_at.get(i, self.saved) if i in held else now for i in ratings}
        self.ratings, self.events = ratings, events[:]


_MOMENT = schema.float_schema(ge=0, lt=LAST_MOMENT)
_FIELDS: dict[str, schema.CoreSchema] = {
    **dict.fromkeys(["domain", "service"], storage.TEXT),
    **dict.fromkeys(["likes", "offered"], schema.list_schema(storage.TEXT)),
    "saved": _MOMENT,
    "finished": schema.bool_schema(),
    "events": schema.list_schema(),
    "ratings": schema.dict_schema(values_schema=schema.literal_schema([*RATINGS, None])),
    "rated_at": schema.dict_schema(values_schema=_MOMENT),
    "names": schema.dict_schema(values_schema=storage.TEXT),
}
_STORED = SchemaValidator(storage.record(_FIELDS, total=False, extra_behavior="forbid"))


class Profile:
    def __init__(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise CrschatError("A profile's name is up to 40 letters, digits, spaces or hyphens.")
        self.name = name.strip().casefold()
        self.folder = _root() / self.name
        self._path: Path | None = None
        self._held = ExitStack()

    def visits(self) -> dict[Path, Visit]:
        """Oldest first."""
        visits = [(path, self._read(path)) for path in self.folder.glob("*.json")]
        return dict(sorted(visits, key=lambda pair: pair[1].saved))

    def begin(self, domain: str, resume: bool = True) -> tuple[Visit, list[Visit]]:
        """This chat's visit, resumed if the last was cut off, and the domain's other visits."""
        self.release()
        others = {path: visit for path, visit in self.visits().items() if visit.domain == domain}
        for path, visit in reversed(others.items()):
            if not resume or visit.finished:
                break
            if self._claim(path):
                del others[path]
                return self._read(path), list(others.values())
        self._path = None
        return Visit(domain), list(others.values())

    def save(self, visit: Visit) -> None:
        while self._path is None:
            self._claim(self.folder / f"{uuid.uuid4().hex}.json")
        visit.saved = time.time()
        files.write_text(self._path, json.dumps({"format": FORMAT} | asdict(visit)))

    def describe(self) -> str:
        try:
            visits = list(self.visits().values())
        except CrschatError as error:
            return str(error)
        ratings = list(remembered(visits).values())
        facts = [counted(len(visits), "chat")]
        facts += [counted(ratings.count(rating), rating) for rating in ("like", "dislike")]
        facts += [f"last on {date.fromtimestamp(v.saved)} in {v.domain}" for v in visits[-1:]]
        return ", ".join(facts)

    def release(self) -> None:
        self._held.close()

    def delete(self) -> None:
        if not self.folder.is_dir():
            raise CrschatError(f"No profile {self.name!r}: `crschat profiles` lists them.")
        with self._held:
            if not all(map(self._claim, self.folder.glob("*.json"))):
                raise CrschatError(f"Profile {self.name!r} is in use: close its chat first.")
        try:
            shutil.rmtree(self.folder)
        except OSError as error:
            raise CrschatError(f"Cannot delete {self.folder}: {error.strerror}.") from error

    def _claim(self, path: Path) -> bool:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)
            self._held.enter_context(lock)
        except Timeout:
            return False
        except OSError as error:
            raise CrschatError(f"Cannot write {self.folder}: {error.strerror}.") from error
        self._path = path
        return True

    def _read(self, path: Path) -> Visit:
        try:
            fields = json.loads(files.read_bytes(path, MAX_BYTES))
            if fields.pop("format") > FORMAT:
                raise CrschatError(f"{path} was saved by a newer crschat: upgrade to use it.")
            return Visit(**_STORED.validate_python(fields, strict=True))
        except OSError as error:
            raise CrschatError(f"Cannot read {path}: {error.strerror}.") from error
        except MALFORMED as error:
            cure = f"delete that file to use {self.name!r} again"
            raise CrschatError(f"{path} is damaged: {cure}.") from error


class Recognizer:
    """Finds a remembered item in a catalogue whose ids or names may have changed since."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __call__(self, item: str, name: str) -> str | None:
        at = self._catalog.item_index.get(item)
        now = None if at is None else self._catalog.names[at]
        if now == name:
            return item
        if namesakes := self._by_name.get(_words(name)):
            return item if item in namesakes else namesakes[0] if len(namesakes) == 1 else None
        return item if now and _is_touched_up(_words(name), _words(now)) else None

    @cached_property
    def _by_name(self) -> dict[tuple[str, ...], list[str]]:
        found: dict[tuple[str, ...], list[str]] = {}
        for item, name in zip(self._catalog.ids, self._catalog.names, strict=True):
            found.setdefault(_words(name), []).append(item)
        return found


def remembered(visits: Iterable[Visit], find: Recognizer | None = None) -> dict[str, Rating]:
    """The latest rating of each item, by its present id. What was only shown has none."""
    memory: dict[str, Rating | None] = {}
    dated = [(v.rated_at.get(item, v.saved), item, v) for v in visits for item in v.ratings]
    for _, item, visit in sorted(dated, key=lambda rated: rated[0]):
        if key := find(item, visit.names[item]) if find else f"{visit.domain} {item}":
            memory[key] = visit.ratings[item]
    return {item: rating for item, rating in memory.items() if rating}


def given(events: Iterable[Event]) -> dict[str, Rating | None]:
    """The last rating that these events state for each item, even if it changed nothing."""
    ratings: dict[str, Rating | None] = {}
    for event in events:
        if event["type"] == "together":
            ratings |= given(event["events"])
        elif event["type"] in ("rate", "accept") and event.get("item"):
            ratings[event["item"]] = event.get("rating", "like")
    return ratings


def profiles() -> list[Profile]:
    names = sorted(folder.name for folder in _root().glob("*/"))
    return [Profile(name) for name in names if _NAME.fullmatch(name)]


def _words(name: str) -> tuple[str, ...]:
    return tuple(sorted(map(spelling_key, re.findall(r"[\w']+", name)))) or (name,)


def _is_touched_up(before: tuple[str, ...], now: tuple[str, ...]) -> bool:
    """Words were added or taken away, or a typo was mended. Another number is another item."""
    gone, added = (" ".join(w for w in a if w not in b) for a, b in ((before, now), (now, before)))
    if not (gone and added):
        return True
    alike = SequenceMatcher(None, gone, added).ratio() >= 0.75
    return alike and re.findall(r"\d+", gone) == re.findall(r"\d+", added)


def _root() -> Path:
    return storage.home() / "profiles"
