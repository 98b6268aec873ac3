"""MovieLens in its three layouts: CSV, `::` (1M, 10M) and 100K."""

import re
from pathlib import Path

from crschat.catalog.raw import FileOptions, RawData, RawItems, Report
from crschat.catalog.raw.items import read_items
from crschat.catalog.raw.likes import read_likes
from crschat.catalog.sources.plain import Folder
from crschat.catalog.tables import roles
from crschat.catalog.tables.formats import Headerless
from crschat.catalog.tables.roles import Column

_RATINGS = ("user", "item", "rating", "timestamp")
_GENRES_100K = tuple(
    """unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy
    Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western""".split()  # noqa: SIM905
)
_LAYOUTS = {
    "movies.dat": Headerless("::", ("item", "title", "genres")),
    "ratings.dat": Headerless("::", _RATINGS),
    "tags.dat": Headerless("::", ("user", "item", "tag", "timestamp")),
    "u.item": Headerless("|", ("item", "title", "released", "video", "url", *_GENRES_100K)),
    "u.data": Headerless("\t", _RATINGS),
}
_TAGS = {"user": roles.USER, "item": roles.ITEM, "tag": Column(("tag",), required=True)}
_ARTICLE_LAST = re.compile(r"^([^(]+?), (The|An?|Les?|La|L'|El|Il|Die|Der|Das|Los|Las)(?= \(|$)")
_YEAR = re.compile(r"\(((?:18|19|20)\d)\d\)$")


def read(folder: Folder, options: FileOptions, report: Report) -> RawData | None:
    movies = folder.one(r"movies?\.(?:csv|dat)|u\.item")
    ratings = folder.one(r"ratings?\.(?:csv|dat)|u\.data")
    if not movies or not ratings:
        return None
    if movies.name.startswith("u."):
        options = options.or_else(attribute_columns=_GENRES_100K)
    items = read_items(movies, options, report, _layout(movies))
    tidy_titles(items)
    likes = read_likes([ratings], items, options, report, _layout(ratings))
    tags, index = folder.one(r"tags?\.(?:csv|dat)"), items.index()
    rows = report.rows(tags, _TAGS, _layout(tags)) if tags else ()
    taggings = [(user, index[i], tag.lower()) for user, i, tag in rows if tag and i in index]
    return RawData(items, likes, f"MovieLens ({folder.name})", "films", report, taggings)


def tidy_titles(items: RawItems) -> None:
    """Turn "Matrix, The (1999)" into "The Matrix (1999)", with its decade as an attribute."""
    for position, title in enumerate(items.names):
        items.names[position] = _ARTICLE_LAST.sub(r"\2 \1", title).replace("L' ", "L'")
        if year := _YEAR.search(title):
            items.attributes[position].append(f"{year[1]}0s")


def _layout(path: Path) -> Headerless | None:
    return _LAYOUTS.get(path.name.lower().removesuffix(".gz"))
