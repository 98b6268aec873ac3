"""A data set's folder: its files by name, and the download of the public sets."""

import hashlib
import http.client
import re
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

from crschat.errors import CrschatError
from crschat.files import scratch_folder
from crschat.locations import expanded, home
from crschat.progress import Progress, silent

_TIMEOUT_SECONDS = 30


class Folder:
    def __init__(self, path: Path) -> None:
        try:
            # Systems and Excel leave files such as ._a.csv, __MACOSX and ~$a.xlsx behind.
            entries = sorted(p for p in path.iterdir() if not p.name.startswith((".", "~$", "__")))
        except NotADirectoryError as error:
            raise CrschatError(f"{path} is not a folder: unpack it, or use --items.") from error
        except OSError as error:
            raise CrschatError(f"Cannot read the folder {path}: {error.strerror}.") from error
        self.path = path
        self.name = path.resolve().name
        # A pipe or a dead link counts, so that it is refused and not passed over.
        self.files = [entry for entry in entries if not entry.is_dir()]
        self.subfolders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]

    def all(self, pattern: str) -> list[Path]:
        """The files whose names match, in any case. A gzipped copy yields to the unpacked file."""
        name = re.compile(rf"(?:{pattern})(?:\.gz)?", re.IGNORECASE)
        found = [file for file in self.files if name.fullmatch(file.name)]
        return [f for f in found if not (f.suffix == ".gz" and f.with_suffix("") in found)]

    def one(self, pattern: str) -> Path | None:
        found = self.all(pattern)
        if len(found) > 1:
            raise CrschatError(
                f"{self.path} has both {found[0].name} and {found[1].name}: "
                "move one, or name the files with --items and --interactions."
            )
        return found[0] if found else None

    def needed(self, name: str) -> Path:
        return self.one(re.escape(name)) or self.path / name


@dataclass(frozen=True)
class Archive:
    url: str
    size: int
    sha256: str


_GROUPLENS = "https://files.grouplens.org/datasets"
# The MovieLens checksums are those that TensorFlow Datasets lists.
ARCHIVES = {
    "hetrec2011-lastfm-2k": Archive(
        f"{_GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip",
        2_589_075,
        "6738f48195667ff03caaab4d32ca9a3133d8cc026b7c3cdaf6ce1010e913c59c",
    ),
    "ml-latest-small": Archive(
        f"{_GROUPLENS}/movielens/ml-latest-small.zip",
        978_202,
        "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
    ),
    "ml-100k": Archive(
        f"{_GROUPLENS}/movielens/ml-100k.zip",
        4_924_029,
        "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    ),
    "ml-1m": Archive(
        f"{_GROUPLENS}/movielens/ml-1m.zip",
        5_917_549,
        "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    ),
    "ml-20m": Archive(
        f"{_GROUPLENS}/movielens/ml-20m.zip",
        198_702_078,
        "96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3",
    ),
    "ml-25m": Archive(
        f"{_GROUPLENS}/movielens/ml-25m.zip",
        261_978_986,
        "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    ),
}


def find_data(folder_or_name: str | Path, progress: Progress = silent) -> Path:
    """A folder that exists, or else the data set of that name, downloaded once."""
    folder, name = expanded(folder_or_name), str(folder_or_name)
    if folder.exists():
        return folder
    if name not in ARCHIVES:
        raise CrschatError(f"No folder {folder}: give one, or one of {', '.join(ARCHIVES)}.")
    cached = home() / "downloads" / name
    if not cached.is_dir():
        _fetch(name, cached, progress)
    return cached


def _fetch(name: str, target: Path, progress: Progress) -> None:
    archive = ARCHIVES[name]
    cure = "download and unpack it yourself, and give its folder to --data"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent) as scratch:
            packed, unpacked = Path(scratch, "archive.zip"), Path(scratch, name)
            if _download(archive, packed, f"Downloading {name} (kB)", progress) != archive.sha256:
                raise CrschatError(
                    f"{archive.url} does not match its checksum: try again, or {cure}."
                )
            with zipfile.ZipFile(packed) as contents:
                contents.extractall(unpacked)
            unpacked.rename(target)
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", None) or error
        raise CrschatError(f"Cannot download {archive.url} ({cause}): {cure}.") from error


def _download(archive: Archive, path: Path, stage: str, progress: Progress) -> str:
    digest = hashlib.sha256()
    with (
        urllib.request.urlopen(archive.url, timeout=_TIMEOUT_SECONDS) as response,
        path.open("wb") as file,
    ):
        while file.tell() <= archive.size and (block := response.read(1 << 16)):
            file.write(block)
            digest.update(block)
            progress(stage, file.tell() // 1000, archive.size // 1000)
    return digest.hexdigest()
