"""A person's own export from Spotify, Last.fm or Letterboxd, as items to start from."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crschat.catalog.catalog import Catalog
from crschat.catalog.tables import Table, open_table
from crschat.catalog.tables.cells import number_of, text_of
from crschat.catalog.tables.formats import Headerless, Unreadable, check_expansion
from crschat.catalog.tables.roles import Column
from crschat.dialogue.cards import written
from crschat.dialogue.state import Rating
from crschat.errors import CrschatError
from crschat.language.english import counted, listed, shortened
from crschat.language.names import YEAR_IN_NAME, key, title

MOST = {"like": 50, "dislike": 20}
"""The rest only count as known: more would blur a taste, not sharpen it."""
HABIT = 3
"""So many plays make an artist known. A saved track counts as much."""
SHORTEST_PLAY = 30_000
"""In milliseconds, as Spotify counts a stream."""
LIKED, UNMOVED, DISLIKED = 4, 3, 2
"""Stars out of five. A heart is a like too, unless the rating is UNMOVED or lower."""
MAX_UNPACKED = 2_000_000_000

_ARTIST = ("artist", "artist name", "master_metadata_album_artist_name", "artists")
_COLUMNS = {
    "artist": Column(_ARTIST),
    "artist ids": Column(("artist uri",)),
    "tracks": Column(("items", "track")),
    "played for": Column(("ms played",)),
    "played at": Column(("uts", "utc time", "date", "time", "timestamp", "ts", "end time")),
    "plays": Column(("play count", "plays", "scrobbles")),
    "film": Column(("name", "title")),
    "year": Column(("year",)),
    "letterboxd": Column(("letterboxd uri",)),
    "rating": Column(("rating", "my rating", "your rating", "stars")),
}
_SCROBBLES = Headerless(",", ("artist", "album", "track", "date"))
_SCROBBLED = re.compile(r"\d\d? \w{3} \d{4},? \d\d:\d\d")
_PARTS = re.compile(
    r"(?:[^/]+/)?(?:(?:ratings|watched|likes/films)\.csv"
    r"|(?:YourLibrary|Playlist\d+|StreamingHistory(?:_music_)?\d+|Streaming_History_Audio.*"
    r"|endsong_\d+)\.json)"
)
"""The files of a whole export that are read."""


@dataclass(frozen=True)
class Library:
    """Items are ids, and likes come best first."""

    likes: list[str] = field(default_factory=list)
    dislikes: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The names that the catalogue lacks."""
    report: str = ""

    @property
    def ratings(self) -> dict[str, Rating]:
        kinds: dict[Rating, list[str]]
        kinds = {"like": self.likes, "dislike": self.dislikes, "known": self.known}
        return {item: rating for rating, items in kinds.items() for item in items}


def read_library(path: Path, catalog: Catalog) -> Library:
    """Read one exported file, or a whole export as a zip or a folder."""
    record = _Record()
    with _files(path) as parts:
        for part in parts:
            record.read(part, alone=part == path)
    find = _Names(catalog)
    plays: Counter[int] = Counter()
    missing = []
    for name, count in record.plays.most_common():
        if (item := find.artist(name)) is None:
            missing.append(name)
        else:
            plays[item] += count
    enough = min(HABIT, max(record.plays.values(), default=0))
    rated: dict[int, Rating] = {i: "like" for i, count in plays.most_common() if count >= enough}
    latest_first = [*record.stars][::-1]
    for film in sorted(latest_first, key=record.strength, reverse=True):
        if (item := find.film(*film)) is None:
            missing.append(f"{film[0]} ({film[1]})" if film[1] else film[0])
        else:
            rated.setdefault(item, record.verdict(film))
    if not (rated or missing):
        raise CrschatError(f"{path} names nothing that you played, saved or watched.")
    if not rated:
        raise CrschatError(
            f"{path} has none of this domain's {catalog.wording.items} to start from "
            f"({counted(len(missing), 'name')} not found, such as {shortened(missing[0])}): "
            "check --domain."
        )
    ids = {item: catalog.ids[item] for item in rated}
    likes, dislikes = ([ids[i] for i in rated if rated[i] == r][:n] for r, n in MOST.items())
    known = [item for item in ids.values() if item not in (*likes, *dislikes)]
    counts = [counted(len(likes), "like"), counted(len(dislikes), "dislike") * bool(dislikes)]
    counts += [f"{len(known):,} more that you know"] * bool(known)
    report = f"From {path.name}: {listed(filter(None, counts))}."
    if missing:
        total, examples = len(record.plays) + len(record.stars), map(shortened, missing[:2])
        report += f" I did not find {len(missing):,} of its {total:,} names: {', '.join(examples)}"
        report += "…" if len(missing) > 2 else "."
    if record.broken:
        report += f" {counted(record.broken, 'row')} could not be read."
    return Library(likes, dislikes, known, missing, report)


Film = tuple[str, str]
"""A title and a year."""


@dataclass
class _Record:
    """What the files say, by name."""

    plays: Counter[str] = field(default_factory=Counter)
    stars: dict[Film, float | None] = field(default_factory=dict)
    hearts: set[Film] = field(default_factory=set)
    broken: int = 0

    def read(self, path: Path, alone: bool) -> None:
        if not alone and path.stat().st_size < 10:  # a year without a play is "[]"
            return
        with open_table(path, {}) as table:
            bare = len(table.header) == 4 and _SCROBBLED.fullmatch(table.header[3])
        with open_table(path, _COLUMNS, layout=_SCROBBLES if bare else None) as table:
            if {"letterboxd", "film"} <= table.mapping.keys():
                return self._films(table)
            if "rating" in table.mapping or not table.mapping.keys() & {"artist", "tracks"}:
                if not alone:
                    return None
                found = shortened(", ".join(table.header), 80)
                raise CrschatError(
                    f"{path} is not an export from Spotify, Last.fm or Letterboxd "
                    f"(its columns: {found}): give the file as you downloaded it."
                )
            return self._listens(table)

    def verdict(self, film: Film) -> Rating:
        stars, loved = self.stars[film], film in self.hearts
        if stars is None:
            return "like" if loved else "known"
        if stars >= LIKED or (loved and stars > UNMOVED):
            return "like"
        return "dislike" if stars <= DISLIKED and not loved else "known"

    def strength(self, film: Film) -> float:
        return abs((self.stars[film] or LIKED) - UNMOVED) + (film in self.hearts) / 2

    def _films(self, table: Table) -> None:
        # Likes, the watchlist and what was watched have the same columns.
        name = table.path.stem.casefold()
        if "rating" not in table.mapping and not name.startswith(("films", "watched")):
            raise CrschatError(
                f"{table.path} does not say what you liked: "
                "give Letterboxd's whole zip, its ratings.csv or its likes/films.csv."
            )
        for line, row in table:
            film = (text_of(row["film"]), text_of(number_of(row["year"])))
            stars = number_of(row["rating"])
            if text_of(row["rating"]) and not 0 < (stars or 0) <= 5:
                raise CrschatError(f"{table.path}, line {line}: a rating must be 0.5 to 5 stars.")
            if film[0]:
                self.stars[film] = stars or self.stars.get(film)
                self.hearts |= {film} if name.startswith("films") else set()
        self.broken += table.broken.count

    def _listens(self, table: Table) -> None:
        for _, row in table:
            if (length := number_of(row["played for"])) is not None and length < SHORTEST_PLAY:
                continue
            is_play = length is not None or "played at" in table.mapping
            for track in (row, *_nested(row["tracks"])):
                count = number_of(track.get("plays"))
                usual = 1 if is_play or "date" in track else HABIT
                for name in _credited(track):
                    self.plays[name] += usual if count is None else int(count)
        self.plays = +self.plays
        self.broken += table.broken.count


def _credited(row: dict[str, Any]) -> list[str]:
    """Exportify joins a track's artists with semicolons, or with commas as it does their ids."""
    cell = row["artist"]
    if isinstance(cell, dict):
        cell = cell.get("#text") or cell.get("name")
    text, count = text_of(cell), text_of(row.get("artist ids")).count(",") + 1
    names = re.split(r"(?<!\\),", text)
    names = names if len(names) == count > 1 else text.split(";")
    return [name for part in names if (name := part.replace("\\,", ",").strip())]


def _nested(tracks: Any) -> Iterator[dict[str, Any]]:
    """The tracks of a Spotify playlist, or of a page of Last.fm's JSON."""
    for entry in tracks if isinstance(tracks, list) else ():
        if isinstance(entry, dict) and isinstance(track := entry.get("track", entry), dict):
            yield {"artist": track.get("artistName")} | track


class _Names:
    """Case, accents and punctuation are forgiven. A name that fits two items finds neither."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._items: dict[str, list[tuple[str, int]]] = {}
        for name, item in catalog.namings():
            others = re.findall(r"\((?:a\.k\.a\. )?([^()]+)\)(?= \()", name)
            for form in {title(name), *(title(f"{other} (2000)") for other in others)}:
                self._items.setdefault(key(form), []).append((name, item))

    def artist(self, name: str) -> int | None:
        found = [
            pair for pair in self._items.get(key(name), ()) if not YEAR_IN_NAME.search(pair[0])
        ]
        return _only(item for own, item in found if own == name or name not in dict(found))

    def film(self, name: str, year: str) -> int | None:
        """Sources differ by a year on a film that was first shown at a festival."""
        apart = [
            (abs(int(own) - int(year)), item)
            for _, item in self._items.get(key(name), ())
            if re.fullmatch(r"\d{4} \d{4}", f"{(own := self._year(item))} {year}")
        ]
        nearest = min(min(apart, default=(0, 0))[0], 1)
        return _only(item for years, item in apart if years == nearest)

    def _year(self, item: int) -> str:
        return written(self._catalog, item).get("year", "")


def _only(items: Iterable[int]) -> int | None:
    found = set(items)
    return found.pop() if len(found) == 1 else None


@contextmanager
def _files(path: Path) -> Iterator[list[Path]]:
    try:
        if path.is_dir():
            inside = (part for depth in ("*", "*/*", "*/likes/*") for part in path.glob(depth))
            names = _wanted(path, (part.relative_to(path).as_posix() for part in inside))
            yield [path / name for name in names]
        elif path.suffix.lower() == ".zip" and path.is_file():
            with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
                yield list(_unpacked(archive, _wanted(path, archive.namelist()), Path(folder)))
        else:
            yield [path]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise CrschatError(f"Cannot read {path}: it is damaged, cut short or locked.") from error
    except (Unreadable, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CrschatError(f"Cannot read {path}: {cause}.") from error


def _wanted(path: Path, names: Iterable[str]) -> list[str]:
    found = sorted({n for n in names if _PARTS.fullmatch(n)})
    if found := [n for n in found if not n.startswith(("deleted/", "orphaned/", "lists/"))]:
        return found
    raise CrschatError(f"{path} holds no export from Spotify or Letterboxd: give one of its files.")


def _unpacked(archive: zipfile.ZipFile, names: list[str], folder: Path) -> Iterator[Path]:
    parts = [archive.getinfo(name) for name in names]
    size = sum(part.file_size for part in parts)
    check_expansion(sum(part.compress_size for part in parts), size)
    if size > MAX_UNPACKED:
        raise Unreadable(f"it unpacks to over {MAX_UNPACKED:,} bytes")
    for number, part in enumerate(parts):
        target = folder / str(number) / Path(part.filename).name
        target.parent.mkdir()
        with archive.open(part) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        yield target
