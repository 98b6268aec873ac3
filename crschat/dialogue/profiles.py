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
from pathlib import Path

from filelock import FileLock, Timeout

from crschat import files, locations
from crschat.dialogue.state import RATINGS, Event, Rating
from crschat.dialogue.text import counted
from crschat.errors import MALFORMED, CrschatError

FORMAT = 1
MAX_BYTES = 50_000_000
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
    offered: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """To tell when an id has come to mean another item."""

    @property
    def day(self) -> date:
        return date.fromtimestamp(self.saved)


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
        facts += [f"last on {visit.day} in {visit.domain}" for visit in visits[-1:]]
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
        damaged = CrschatError(f"{path} is damaged: delete that file to use {self.name!r} again.")
        try:
            fields = json.loads(files.read_bytes(path, MAX_BYTES))
            if fields.pop("format") > FORMAT:
                raise CrschatError(f"{path} was saved by a newer crschat: upgrade to use it.")
            visit, blank = Visit(**fields), Visit("")
            sound = all(type(v) is type(getattr(blank, key)) for key, v in fields.items())
            if not sound or not {*visit.ratings.values()} <= {*RATINGS, None}:
                raise damaged
            if not {*visit.likes, *visit.ratings, *visit.offered} <= visit.names.keys():
                raise damaged
            if not all(isinstance(name, str) for name in visit.names.values()) or not visit.day:
                raise damaged
        except OSError as error:
            raise CrschatError(f"Cannot read {path}: {error.strerror}.") from error
        except MALFORMED as error:
            raise damaged from error
        return visit


def remembered(visits: Iterable[Visit]) -> dict[tuple[str, str], Rating]:
    """The latest rating by id and name. What was offered and not rated counts as known."""
    memory: dict[tuple[str, str], Rating] = {}
    for visit in visits:
        for item in visit.offered:
            memory.setdefault((item, visit.names[item]), "known")
        for item, rating in visit.ratings.items():
            memory[item, visit.names[item]] = rating or "known"
    return memory


def profiles() -> list[Profile]:
    names = sorted(folder.name for folder in _root().glob("*/"))
    return [Profile(name) for name in names if _NAME.fullmatch(name)]


def _root() -> Path:
    return locations.home() / "profiles"
