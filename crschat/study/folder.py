"""A study's folder: writing a new one, where things are in it, and opening it."""

import json
import secrets
import time
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path
from string import Template

from crschat.domain import load_domain
from crschat.errors import CrschatError
from crschat.files import write_text
from crschat.storage import installed_domains
from crschat.study.activities import Activity
from crschat.study.activities.collection import Collecting
from crschat.study.activities.conditions import Conditions
from crschat.study.activities.conversation import Conversations
from crschat.study.activities.rating import Ratings
from crschat.study.config import CONFIG, Config, StudyKind, read_config
from crschat.study.flow import Study
from crschat.study.store import StudyStore

REPORT = "report.html"
_TABLES = ("conversations", "ratings", "training", "written", "questionnaires", "events")
RESULTS = [REPORT, *(f"{name}.csv" for name in (*_TABLES, "participants"))]
RESULTS += ["events.jsonl", "participants.jsonl", "dialogues.json"]


SAMPLES = {"rating": "questions.csv", "collection": "sentences.csv"}
SITUATIONS = {
    "studying": "You have an exam next week, and will spend this evening over your notes.",
    "a party": "A dozen friends are coming over on Saturday night to celebrate.",
}
"""They avoid the purpose's name, or a question about it could be answered by matching words."""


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
        with closing(StudyStore(database(folder))) as store, store.transaction(write=False):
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
    store = StudyStore(None if preview else database(folder))
    try:
        return Study(config, activity, store, clock, accept_change=accept_change)
    except CrschatError:
        store.close()
        raise


def open_store(folder: Path, pilot: bool = False) -> StudyStore:
    path = database(folder, pilot)
    if path.is_file() and not path.stat().st_size:  # opening would make it a new study's
        raise CrschatError(f"{path} is empty; restore it from a backup.")
    if path.exists():
        _shut_others_out(folder)
        return StudyStore(path)
    if not (folder / CONFIG).is_file():
        raise CrschatError(f"No study in {folder}: `crschat study init {folder}` makes one.")
    cure = f"`crschat study pilot {folder}` simulates some"
    if not pilot and database(folder, pilot=True).is_file():
        cure = "add --pilot for the simulated ones"
    raise CrschatError(f"{folder} has no {'simulated ' * pilot}participants yet; {cure}.")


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


def create(folder: Path, kind: StudyKind, domain: str) -> list[Path]:
    starters = files("crschat.study") / "starters"
    common, own = ((starters / f"{name}.toml").read_text("utf-8") for name in ("common", kind))
    head, tail = own.split("# COMMON\n")
    text = Template(head + common + tail).substitute(
        code=secrets.token_hex(4).upper(),
        exit_code=f"{secrets.randbelow(10**6):06}",
        **(_about(domain) if kind == "conversation" else {}),
    )
    contents = {folder / CONFIG: text}
    if sample := SAMPLES.get(kind):
        contents[folder / sample] = (starters / sample).read_text("utf-8")
    if (folder / CONFIG).exists():
        raise CrschatError(f"{folder / CONFIG} already exists: edit it, or choose another folder.")
    # The researcher's own materials may be there already.
    fresh = [path for path in contents if not path.exists()]
    for path in fresh:
        write_text(path, contents[path])
    return fresh


def _about(name: str) -> dict[str, str]:
    """The parts of a conversation study that depend on its domain, as TOML."""
    domain = load_domain(name)
    words, purposes = domain.catalog.wording, domain.catalog.purposes
    known = [each for each in SITUATIONS if each in purposes.names]
    purpose = next(iter(known + purposes.commonest(1)), None)
    if known:
        situation = f"{SITUATIONS[known[0]]} Find {words.category} to suit that."
    elif purpose:
        situation = f"You want {words.category} for {purpose}. Find something new that suits it."
    else:
        situation = "Some friends are coming over this weekend. Find something to enjoy with them."
    texts = {
        "domain": name if name in installed_domains() else str(domain.folder),
        "situation": situation,
        "own": f"Think of a real occasion in the next few weeks for which you will want "
        f"{words.category}. Find something new that suits it.",
        "knowledge": f"How well can you tell genres and styles of {words.items} apart by name?",
    }
    line = (
        f"purpose = {_quoted(purpose)}   # that of the pilot's simulated participants\n"
        if purpose
        else ""
    )
    return {key: _quoted(text) for key, text in texts.items()} | {"purpose": line}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
