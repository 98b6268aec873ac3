"""A table of items beside tables of interactions: a user's own, RecBole, Amazon, Yelp and Steam."""

import html
import re
from dataclasses import replace
from pathlib import Path

from crschat.catalog.raw import FileOptions, RawData, RawItems, Report
from crschat.catalog.raw.items import read_items
from crschat.catalog.raw.likes import read_likes
from crschat.catalog.tables import open_table, roles
from crschat.catalog.tables.cells import text_of
from crschat.catalog.tables.roles import name_key
from crschat.errors import CrschatError

_TABLE = r"\.(?:csv|tsv|txt|jsonl?|ndjson|parquet|xlsx)"
_ITEMS = rf"(?:items?|catalog(?:ue)?|products|books|games|films|movies|artists|places){_TABLE}"
_INTERACTIONS = rf"(?:interactions?|ratings|likes|purchases|orders|plays){_TABLE}"
_TAGS = rf"(?:\w+[_-])?(?:tags|genres|keywords){_TABLE}"
_JSON = r"\.jsonl?"
_REVIEW_SETS = (
    # origin, kind, the file of items, the files of reviews, the attribute columns
    ("Yelp", "places", rf".*business{_JSON}", rf".*review{_JSON}", ("categories",)),
    ("Steam", "games", rf"steam_games{_JSON}", rf"steam_reviews{_JSON}", ("genres", "tags")),
    (
        "Amazon",
        "products",
        rf"meta_.+{_JSON}",
        rf"(?!meta_).+{_JSON}",
        ("categories", "category", "main_category", "main_cat"),
    ),
)
_NOUNS = {
    "films": ("movie", "film"),
    "places": ("business", "restaurant", "place"),
    "books": ("book", "isbn"),
    "games": ("game",),
    "music": ("artist",),
    "products": ("product", "asin"),
}


class Folder:
    """A data set's files, found by name."""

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


def read(folder: Folder, options: FileOptions, report: Report) -> RawData | None:
    if not (items := folder.one(_ITEMS)):
        return None
    interactions = folder.one(_INTERACTIONS)
    options = options.or_else(tags=tables_of_tags(folder))
    raw = read_files(items, interactions, options, report)
    read = (items, interactions, *options.tags)
    others = (file.name for file in folder.all(f".+{_TABLE}") if file not in read)
    report.add("Files not read (name others with --items and --interactions)", others)
    return raw


def tables_of_tags(folder: Folder) -> tuple[Path, ...]:
    return tuple(folder.all(_TAGS)) if folder.one(_ITEMS) else ()


def read_files(path: Path, pairs: Path | None, options: FileOptions, report: Report) -> RawData:
    """A file of items and, if there is one, a file of interactions."""
    items = read_items(path, options, report, bands=True)
    likes = read_likes([pairs] if pairs else [], items, options, report)
    origin = " and ".join(file.name for file in (path, pairs) if file)
    return RawData(items, likes, origin, _guess_kind(path, items), report)


def read_review_set(folder: Folder, options: FileOptions, report: Report) -> RawData | None:
    """Amazon (2014, 2018, 2023), Yelp or Steam."""
    for origin, kind, item_file, review_files, columns in _REVIEW_SETS:
        if not (path := folder.one(item_file)):
            continue
        options = options.or_else(attribute_separator="," if origin == "Yelp" else "|")
        if origin == "Steam":  # only some of its reviews have a user_id
            options = options.or_else(user_column="username")
        usual = replace(roles.ATTRIBUTES, names=columns)
        items = read_items(path, options, report, usual=usual, published=True)
        items.names = [text_of(html.unescape(name)) for name in items.names]
        items.attributes = [[text_of(html.unescape(a)) for a in row] for row in items.attributes]
        reviews = folder.all(review_files) or folder.all(r".+\.csv")
        likes = read_likes(reviews, items, options, report)
        return RawData(items, likes, f"{origin} ({path.name})", kind, report)
    return None


def read_recbole(folder: Folder, options: FileOptions, report: Report) -> RawData | None:
    if not (interactions := folder.all(r".+\.inter")):
        return None
    if not (path := folder.one(r".+\.item")):
        raise CrschatError(
            f"{folder.path} has no .item file, which holds the attributes to ask about."
        )
    options = _recbole_options(path, options)
    items = read_items(path, options, report)
    likes = read_likes(interactions, items, options, report)
    kind = "films" if path.name.lower().startswith("ml-") else _guess_kind(path, items)
    return RawData(items, likes, f"RecBole {path.name}", kind, report)


def _recbole_options(path: Path, options: FileOptions) -> FileOptions:
    """A sequence called `type` holds genres, as in ml-10m and ml-20m. Sequences are split at
    spaces, but for the sets that kept their source's commas."""
    usual = replace(roles.ATTRIBUTES, names=(*roles.ATTRIBUTES.names, "type"))
    with open_table(path, {"attributes": usual.named(*options.attribute_columns)}) as table:
        found = table.mapping["attributes"]
        genres = tuple(name for name in found if name.lower() != "type:token" or len(found) == 1)
        options = options.or_else(attribute_columns=genres)
        table.choose("attributes", usual.named(*options.attribute_columns))
        cells = [cell for _, record in table for cell in record["attributes"] if cell]
    punctuated = sum(any(mark in cell for mark in ",|;") for cell in cells)
    is_sequence = any(name.endswith("_seq") for name in table.mapping["attributes"])
    is_spaced = is_sequence and punctuated < 0.1 * len(cells)
    return options.or_else(attribute_separator=" " if is_spaced else None)


def _guess_kind(path: Path, items: RawItems) -> str:
    """From the id column ("movieId"), the file's name ("books.csv") or Yelp's main category."""
    if sum("Restaurants" in found for found in items.attributes) > len(items.ids) / 5:
        return "places"
    for name in (items.id_column, path.name.partition(".")[0]):
        noun = re.sub(r"^parent|(?:(?<=ss)es|(?<!s)s|id|13)$", "", name_key(name))
        if kind := next((kind for kind in _NOUNS if noun in _NOUNS[kind]), None):
            return kind
    return "products" if any(name_key(key).endswith("sku") for key in items.keys) else "general"
