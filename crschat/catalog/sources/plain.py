"""A file of items and, if there is one, a file of interactions."""

import re
from dataclasses import replace
from pathlib import Path

from crschat.catalog.raw import FileOptions, RawData, RawItems, Report
from crschat.catalog.raw.items import read_items
from crschat.catalog.raw.likes import read_likes
from crschat.catalog.tables.roles import name_key
from crschat.errors import CrschatError
from crschat.progress import Progress

_TABLE = r"\.(?:csv|tsv|txt|jsonl?|ndjson|parquet|xlsx)"
_ITEMS = rf"(?:items?|catalog(?:ue)?|products|books|games|films|movies|artists|places){_TABLE}"
_INTERACTIONS = rf"(?:interactions?|ratings|likes|purchases|orders|plays){_TABLE}"
_TAGS = rf"(?:\w+[_-])?(?:tags|genres|keywords){_TABLE}"
_KIND_OF_NOUN = {
    "movie": "films",
    "film": "films",
    "business": "places",
    "restaurant": "places",
    "place": "places",
    "book": "books",
    "isbn": "books",
    "game": "games",
    "artist": "music",
    "product": "products",
    "asin": "products",
}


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


def read(folder: Folder, options: FileOptions, progress: Progress) -> RawData | None:
    if not (items := folder.one(_ITEMS)):
        return None
    interactions = folder.one(_INTERACTIONS)
    options = replace(options, tags=options.tags or tables_of_tags(folder))
    raw = read_files(items, interactions, options, progress)
    read = (items, interactions, *options.tags)
    others = (file.name for file in folder.all(f".+{_TABLE}") if file not in read)
    raw.report.add("Files not read (name others with --items and --interactions)", others)
    return raw


def tables_of_tags(folder: Folder) -> tuple[Path, ...]:
    return tuple(folder.all(_TAGS)) if folder.one(_ITEMS) else ()


def read_files(
    items_file: Path, interactions: Path | None, options: FileOptions, progress: Progress
) -> RawData:
    report = Report()
    items = read_items(items_file, options, report, progress, bands=True)
    users, likes, low = read_likes(
        [interactions] if interactions else [], items, options, report, progress
    )
    origin = " and ".join(path.name for path in (items_file, interactions) if path)
    return RawData(
        items, users, likes, origin, guess_kind(items_file, items), report, rated_low=low
    )


def guess_kind(path: Path, items: RawItems) -> str:
    """From the id column ("movieId"), the file's name ("books.csv") or Yelp's main category."""
    if sum("Restaurants" in found for found in items.attributes) > len(items.ids) / 5:
        return "places"
    for name in (items.id_column, path.name.partition(".")[0]):
        noun = re.sub(r"^parent|(?:(?<=ss)es|(?<!s)s|id|13)$", "", name_key(name))
        if noun in _KIND_OF_NOUN:
            return _KIND_OF_NOUN[noun]
    return "products" if any(name_key(key).endswith("sku") for key in items.keys) else "general"
