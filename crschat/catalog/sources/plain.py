"""A file of items and, if there is one, a file of interactions."""

import re
from dataclasses import replace
from pathlib import Path

from crschat.catalog.items import read_items
from crschat.catalog.likes import read_likes
from crschat.catalog.raw import FileOptions, RawData, RawItems
from crschat.catalog.report import Report
from crschat.catalog.sources.folder import Folder
from crschat.catalog.tables import name_key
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
