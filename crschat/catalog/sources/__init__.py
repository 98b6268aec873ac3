"""Data sets as they are published, recognised by their files."""

from pathlib import Path

from crschat.catalog.attributes import clean
from crschat.catalog.catalog import Dataset
from crschat.catalog.raw import FileOptions, RawData
from crschat.catalog.sources import hetrec, movielens, plain, recbole, reviews, scpr
from crschat.catalog.sources.folder import Folder
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

_READERS = (hetrec.read, scpr.read, movielens.read, recbole.read, reviews.read, plain.read)


def read_folder(folder: Path, progress: Progress = silent, as_published: bool = False) -> Dataset:
    """A cleaned data set. With `as_published`, a benchmark keeps every item and attribute."""
    if as_published and (benchmark := scpr.as_published(Folder(folder))):
        return benchmark
    return clean(gather(folder, FileOptions(), progress))


def gather(path: Path, options: FileOptions, progress: Progress = silent) -> RawData:
    folder = Folder(path)
    for read in _READERS:
        if raw := read(folder, options, progress):
            return raw
    if len(folder.subfolders) == 1:  # as unzipping often leaves it
        return gather(folder.subfolders[0], options, progress)
    inside = ", ".join(entry.name for entry in [*folder.files, *folder.subfolders][:8])
    raise CrschatError(
        f"{path} is not HetRec Last.fm, SCPR, MovieLens, RecBole, Amazon or Yelp data "
        f"(it holds {inside or 'nothing'}): name the files with --items and --interactions."
    )
