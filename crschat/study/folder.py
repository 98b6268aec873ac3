"""A study's folder: writing a new one, where things are in it, and opening what it holds."""

import secrets
from contextlib import suppress
from pathlib import Path
from string import Template

from crschat.errors import CrschatError
from crschat.files import write_text
from crschat.study import KINDS, STARTERS
from crschat.study.config import CONFIG, read_config
from crschat.study.kinds import Activity, kind_named
from crschat.study.store import StudyStore, database

REPORT = "report.html"
COMMON_RESULTS = {REPORT, "questionnaires.csv", "events.csv", "participants.csv"}
COMMON_RESULTS |= {"events.jsonl", "participants.jsonl", "dialogues.json"}


def create(folder: Path, kind_name: str, domain: str) -> list[Path]:
    kind = kind_named(kind_name)
    head, tail = (STARTERS / f"{kind_name}.toml").read_text("utf-8").split("# COMMON\n")
    text = Template(head + (STARTERS / "common.toml").read_text("utf-8") + tail).substitute(
        code=secrets.token_hex(4).upper(),
        exit_code=f"{secrets.randbelow(10**6):06}",
        **(kind.blanks(domain) if kind.blanks else {}),
    )
    contents = {folder / CONFIG: text}
    if kind.sample:
        contents[folder / kind.sample] = (STARTERS / kind.sample).read_text("utf-8")
    if (folder / CONFIG).exists():
        raise CrschatError(f"{folder / CONFIG} already exists: edit it, or choose another folder.")
    # The researcher's own materials may be there already.
    fresh = [path for path in contents if not path.exists()]
    for path in fresh:
        write_text(path, contents[path])
    return fresh


def results(folder: Path, pilot: bool = False) -> Path:
    """Where reports and exports go by default."""
    return folder / ("pilot-results" if pilot else "results")


def load_activity(folder: Path, keep: bool = False) -> Activity:
    config = read_config(folder)
    return kind_named(config.kind).activity(config, folder, keep)


def open_store(folder: Path, pilot: bool = False) -> StudyStore:
    path = database(folder, pilot)
    if path.is_file() and not path.stat().st_size:  # opening would make it a new study's
        raise CrschatError(f"{path} is empty; restore it from a backup.")
    if path.exists():
        shut_others_out(folder)
        return StudyStore(path)
    if not (folder / CONFIG).is_file():
        raise CrschatError(f"No study in {folder}: `crschat study init {folder}` makes one.")
    cure = f"`crschat study pilot {folder}` simulates some"
    if not pilot and database(folder, pilot=True).is_file():
        cure = "add --pilot for the simulated ones"
    raise CrschatError(f"{folder} has no {'simulated ' * pilot}participants yet; {cure}.")


def remove_results(folder: Path, pilot: bool = False) -> list[Path]:
    """Remove the report and exports that lie in their default place, and say which."""
    paths = [path for path in _result_files(folder, pilot) if path.is_file()]
    for path in paths:
        try:
            path.unlink()
        except OSError as error:
            raise CrschatError(f"Cannot remove {path}: {error.strerror}.") from error
    return paths


def shut_others_out(folder: Path) -> None:
    """A restored backup or an older export may be open to all. One shared with a group stays so."""
    stored = folder.glob(f"{database(folder).name}*")
    for path in (*stored, *_result_files(folder)):
        with suppress(OSError):
            if (mode := path.stat().st_mode) & 0o007:
                path.chmod(mode & 0o700)


def _result_files(folder: Path, pilot: bool = False) -> list[Path]:
    """Those of every kind, as the folder may have held another study before."""
    if not (place := results(folder, pilot)).is_dir():
        return []
    own = {f"{table.__name__}.csv" for kind in KINDS for table in kind_named(kind).tables}
    return [place / name for name in sorted(own | COMMON_RESULTS)]
