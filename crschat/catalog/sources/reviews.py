"""Amazon (2014, 2018, 2023), Yelp and Steam downloads: a file of items beside files of reviews."""

import html
from dataclasses import replace

from crschat.catalog.raw import FileOptions, RawData, Report
from crschat.catalog.raw.items import COLUMNS, read_items
from crschat.catalog.raw.likes import read_likes
from crschat.catalog.sources.plain import Folder
from crschat.catalog.tables import roles
from crschat.catalog.tables.cells import text_of
from crschat.progress import Progress

_JSON = r"\.jsonl?"
_SOURCES = (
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


def read(folder: Folder, options: FileOptions, progress: Progress) -> RawData | None:
    for origin, kind, item_file, review_files, attributes in _SOURCES:
        if not (path := folder.one(item_file)):
            continue
        report = Report()
        columns = COLUMNS | {"attributes": replace(roles.ATTRIBUTES, names=attributes)}
        separator = "," if origin == "Yelp" else "|"
        items = read_items(
            path, options, report, progress, columns, separator=separator, published=True
        )
        items.names = [text_of(html.unescape(name)) for name in items.names]
        items.attributes = [[text_of(html.unescape(a)) for a in row] for row in items.attributes]
        reviews = folder.all(review_files) or folder.all(r".+\.csv")
        if origin == "Steam":  # only some of its reviews have a user_id
            options = replace(options, user_column=options.user_column or "username")
        users, likes, low = read_likes(reviews, items, options, report, progress)
        return RawData(items, users, likes, f"{origin} ({path.name})", kind, report, rated_low=low)
    return None
