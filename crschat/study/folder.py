"""A study's folder: opening it, and erasing someone from it."""

from contextlib import closing
from pathlib import Path

from crschat.errors import CrschatError
from crschat.study.flow import Study, load_activity
from crschat.study.settings import CONFIG, read_config
from crschat.study.store import Store

REPORT = "report.html"


def database(folder: Path, pilot: bool = False) -> Path:
    return folder / ("pilot.sqlite" if pilot else "study.sqlite")


def results(folder: Path, pilot: bool = False) -> Path:
    """Where reports and exports go by default."""
    return folder / ("pilot-results" if pilot else "results")


def open_study(folder: Path, preview: bool = False) -> Study:
    config = read_config(folder)
    activity = load_activity(config, folder)
    return Study(config, activity, Store(None if preview else database(folder)))


def open_store(folder: Path, pilot: bool = False) -> Store:
    path = database(folder, pilot)
    if path.is_file() and not path.stat().st_size:  # opening would make it a new study's
        raise CrschatError(f"{path} is empty; restore it from a backup.")
    if path.exists():
        return Store(path)
    if not (folder / CONFIG).is_file():
        raise CrschatError(f"No study in {folder}: `crschat study init {folder}` makes one.")
    cure = f"`crschat study pilot {folder}` simulates some"
    if not pilot and database(folder, pilot=True).is_file():
        cure = "add --pilot for the simulated ones"
    raise CrschatError(f"{folder} has no {'simulated ' * pilot}participants yet; {cure}.")


def forget(folder: Path, name: str, derived: list[str]) -> list[Path]:
    """Erase a participant. Returns the files among `derived` that were removed with them."""
    stale = [path for file in derived if (path := results(folder) / file).is_file()]
    with closing(open_store(folder)) as store:
        with store.transaction():
            if person := store.by_any_id(name):
                for path in stale:
                    path.unlink()
                store.erase(person)
        # Also when nobody is found, so that running it again finishes an interrupted erasure.
        store.scrub()
    if person is None:
        raise CrschatError(f"No participant {name!r:.80} in {folder}: give their ID or pseudonym.")
    return stale
