"""HetRec 2011 Last.fm: an artist is liked by those who played or tagged them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from crschat.catalog.catalog import ones
from crschat.catalog.raw import FileOptions, Likes, RawData, RawItems, Report
from crschat.catalog.sources.plain import Folder
from crschat.catalog.tables.roles import Column
from crschat.catalog.vocabulary import spelling_key
from crschat.errors import CrschatError

MIN_SIGNAL = 9
"""Three for each listener and one for each tag. Below this, hardly anything leads to an artist."""

_NOT_AN_ARTIST = re.compile(
    r"www\.|https?:|\.(?:com|net|org)\b|^#+$|Ã[©¡³]|"
    r"^\W?(?:unknown|various|va|none|ost|soundtrack|original soundtrack|artist|no artist|"
    r"(?:unknown|various|varios) artist(?:s|as)?|artista (?:desconhecido|desconocido|sconosciuto)|"
    r"неизвестн?\w+(?: исполнитель)?)\W?$",
    re.IGNORECASE,
)
_INSULT = re.compile(r"shit|crap|overrated|sucks|\bhate|boring|awful|worst|garbage|rubbish|lixo")


def read(folder: Folder, options: FileOptions, report: Report) -> RawData | None:
    if not folder.one(r"user_artists\.dat"):
        return None
    options.refuse("HetRec")

    def rows(name: str, *columns: str) -> Iterator[tuple[str, ...]]:
        return report.rows(folder.needed(name), {c: Column((c,), required=True) for c in columns})

    names = {row[0]: row[1] for row in rows("artists.dat", "id", "name")}
    tags = {tag: text.lower() for tag, text in rows("tags.dat", "tagID", "tagValue")}
    plays = list(rows("user_artists.dat", "userID", "artistID"))
    tagged = list(rows("user_taggedartists.dat", "userID", "artistID", "tagID"))
    nameless = {row[1] for row in plays + tagged} - names.keys()
    report.add("Artists dropped, as they have no name", sorted(nameless))
    same = _real_artists(names, Counter(artist for _, artist in plays), report)

    taggings = [(u, same[a], tags[t]) for u, a, t in tagged if a in same and tags.get(t)]
    scorned = {(user, artist) for user, artist, tag in taggings if _INSULT.search(tag)}
    liked = {(user, artist) for user, artist, _ in taggings} - scorned
    liked |= {(user, same[artist]) for user, artist in plays if artist in same}

    listeners, labels = Counter(artist for _, artist in liked), defaultdict(set)
    for _, artist, tag in taggings:
        labels[artist].add(tag)
    items = RawItems()
    for artist, name in names.items():
        if 3 * listeners[artist] + len(labels[artist]) >= MIN_SIGNAL:
            items.add(artist, name, [])
        elif same.get(artist) == artist:
            report.add("Artists dropped, as they have hardly a listener or tag", [name])

    if not items.ids:
        raise CrschatError(f"No artist in {folder.path} has listeners: is a file cut short?")

    index = items.index()
    pairs = sorted((user, index[artist]) for user, artist in liked if artist in index)
    users = {user: row for row, user in enumerate(dict.fromkeys(user for user, _ in pairs))}
    likes = ones([users[u] for u, _ in pairs], [i for _, i in pairs], (len(users), len(index)))
    kept = [(user, index[artist], tag) for user, artist, tag in taggings if artist in index]
    return RawData(items, Likes(list(users), likes), "HetRec 2011 Last.fm", "music", report, kept)


def _real_artists(names: dict[str, str], plays: Counter[str], report: Report) -> dict[str, str]:
    """Each real artist's id -> the id of the most played spelling of their name."""
    by_spelling: dict[tuple[str, ...], str] = {}
    same = {}
    for artist in sorted(names, key=lambda artist: -plays[artist]):
        name = names[artist]
        if not name or _NOT_AN_ARTIST.search(name):
            report.add("Artists dropped, as the name is a placeholder or an advert", [name])
            continue
        same[artist] = by_spelling.setdefault(_artist_key(name), artist)
        if same[artist] != artist:
            report.add("Artists merged", [f"{name} → {names[same[artist]]}"])
    return same


def _artist_key(name: str) -> tuple[str, ...]:
    """Short names are spelled oddly on purpose: Act is not A.C.T, nor ColdWorld Cold World."""
    key = spelling_key(name)
    return (key, spelling_key(name.split()[0])) if len(key) > 6 else (name,)
