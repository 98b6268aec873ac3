"""A study's folder: where things are in it, and opening it."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from crschat.errors import CrschatError
from crschat.files import replacing
from crschat.study.activities.base import Activity
from crschat.study.activities.collection import Collecting
from crschat.study.activities.conditions import Conditions
from crschat.study.activities.conversation import Conversations
from crschat.study.activities.rating import Ratings
from crschat.study.config import Config
from crschat.study.flow import Study
from crschat.study.settings import CONFIG, read_config
from crschat.study.store import Store

REPORT = "report.html"
_TABLES = ("conversations", "ratings", "training", "written", "questionnaires", "events")
RESULTS = [REPORT, *(f"{name}.csv" for name in (*_TABLES, "participants"))]
RESULTS += ["events.jsonl", "participants.jsonl", "dialogues.json"]


def database(folder: Path, pilot: bool = False) -> Path:
    return folder / ("pilot.sqlite" if pilot else "study.sqlite")


def results(folder: Path, pilot: bool = False) -> Path:
    """Where reports and exports go by default."""
    return folder / ("pilot-results" if pilot else "results")


def load_activity(config: Config, folder: Path, keep: bool = False) -> Activity:
    """A study that has begun uses its copies of domains. With `keep`, missing ones are made."""
    if config.rating:
        return Ratings(config.rating, folder)
    if config.collection:
        return Collecting(config.collection, folder)
    kept = None
    if database(folder).exists():
        with closing(Store(database(folder))) as store, store.transaction(write=False):
            kept = store.setup("domains") if store.enrolled() else None
    return Conversations(config, Conditions(config, folder, kept or {}, keep))


def open_study(
    folder: Path,
    preview: bool = False,
    accept_change: bool = False,
    clock: Callable[[], float] = time.time,
) -> Study:
    config = read_config(folder)
    activity = load_activity(config, folder, keep=not preview)
    _shut_others_out(folder)
    store = Store(None if preview else database(folder))
    try:
        return Study(config, activity, store, clock, accept_change=accept_change)
    except CrschatError:
        store.close()
        raise


def open_store(folder: Path, pilot: bool = False) -> Store:
    path = database(folder, pilot)
    if path.is_file() and not path.stat().st_size:  # opening would make it a new study's
        raise CrschatError(f"{path} is empty; restore it from a backup.")
    if path.exists():
        _shut_others_out(folder)
        return Store(path)
    if not (folder / CONFIG).is_file():
        raise CrschatError(f"No study in {folder}: `crschat study init {folder}` makes one.")
    cure = f"`crschat study pilot {folder}` simulates some"
    if not pilot and database(folder, pilot=True).is_file():
        cure = "add --pilot for the simulated ones"
    raise CrschatError(f"{folder} has no {'simulated ' * pilot}participants yet; {cure}.")


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, at any moment."""
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def remove_results(folder: Path, pilot: bool = False) -> list[Path]:
    """Remove the report and exports that lie in their default place, and say which."""
    paths = [path for file in RESULTS if (path := results(folder, pilot) / file).is_file()]
    for path in paths:
        try:
            path.unlink()
        except OSError as error:
            raise CrschatError(f"Cannot remove {path}: {error.strerror}.") from error
    return paths


def _shut_others_out(folder: Path) -> None:
    """A restored backup or an older export may be open to all. One shared with a group stays so."""
    stored = folder.glob(f"{database(folder).name}*")
    for path in (*stored, *(results(folder) / file for file in RESULTS)):
        with suppress(OSError):
            if (mode := path.stat().st_mode) & 0o007:
                path.chmod(mode & 0o700)
