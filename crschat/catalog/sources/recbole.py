"""RecBole's atomic files."""

from dataclasses import replace
from pathlib import Path

from crschat.catalog.raw import FileOptions, RawData, Report
from crschat.catalog.raw.items import read_items
from crschat.catalog.raw.likes import read_likes
from crschat.catalog.sources.plain import Folder, guess_kind
from crschat.catalog.tables import open_table, roles
from crschat.errors import CrschatError
from crschat.progress import Progress


def read(folder: Folder, options: FileOptions, progress: Progress) -> RawData | None:
    if not (interactions := folder.all(r".+\.inter")):
        return None
    if not (path := folder.one(r".+\.item")):
        raise CrschatError(
            f"{folder.path} has no .item file, which holds the attributes to ask about."
        )
    report = Report()
    if not options.attribute_columns:
        options = replace(options, attribute_columns=_genre_columns(path))
    items = read_items(path, options, report, progress, separator=_separator(path, options))
    users, likes, low = read_likes(interactions, items, options, report, progress)
    kind = "films" if path.name.lower().startswith("ml-") else guess_kind(path, items)
    return RawData(items, users, likes, f"RecBole {path.name}", kind, report, rated_low=low)


def _genre_columns(path: Path) -> tuple[str, ...]:
    """A sequence called `type` holds genres, as in ml-10m and ml-20m."""
    column = replace(roles.ATTRIBUTES, names=(*roles.ATTRIBUTES.names, "type"))
    with open_table(path, {"attributes": column}) as table:
        found = table.mapping["attributes"]
    return tuple(name for name in found if name.lower() != "type:token" or len(found) == 1)


def _separator(path: Path, options: FileOptions) -> str | None:
    """Sequences are split at spaces, but for the sets that kept their source's commas."""
    column = roles.ATTRIBUTES.named(*options.attribute_columns)
    with open_table(path, {"attributes": column}) as table:
        cells = [cell for _, record in table for cell in record["attributes"] if cell]
    punctuated = sum(any(mark in cell for mark in ",|;") for cell in cells)
    is_sequence = any(name.endswith("_seq") for name in table.mapping["attributes"])
    return " " if is_sequence and punctuated < 0.1 * len(cells) else None
