"""Data sets as they are published, recognised by their files and downloaded by name."""

import hashlib
import http.client
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

from crschat.catalog.attributes import clean
from crschat.catalog.catalog import Dataset
from crschat.catalog.raw import FileOptions, RawData, Report
from crschat.catalog.sources import hetrec, movielens, plain, scpr
from crschat.catalog.sources.plain import Folder
from crschat.errors import CrschatError
from crschat.files import scratch_folder
from crschat.progress import Progress, silent
from crschat.storage import expanded, home

_TIMEOUT_SECONDS = 30
_READERS = (
    hetrec.read,
    scpr.read,
    movielens.read,
    plain.read_recbole,
    plain.read_review_set,
    plain.read,
)
"""Each returns None for a folder that is not its own."""


def read_folder(folder: Path, progress: Progress = silent, as_published: bool = False) -> Dataset:
    """A cleaned data set. With `as_published`, a benchmark keeps every item and attribute."""
    if as_published and (benchmark := scpr.as_published(Folder(folder))):
        return benchmark
    return clean(gather(folder, FileOptions(), progress))


def gather(path: Path, options: FileOptions, progress: Progress = silent) -> RawData:
    folder = Folder(path)
    for read in _READERS:
        if raw := read(folder, options, Report(progress)):
            return raw
    if len(folder.subfolders) == 1:  # as unzipping often leaves it
        return gather(folder.subfolders[0], options, progress)
    inside = ", ".join(entry.name for entry in [*folder.files, *folder.subfolders][:8])
    raise CrschatError(
        f"{path} is not HetRec Last.fm, SCPR, MovieLens, RecBole, Amazon or Yelp data "
        f"(it holds {inside or 'nothing'}): call its tables items.csv and interactions.csv, "
        "or give them to `train` with --items and --interactions."
    )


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
