"""Rebuild the shipped `lastfm` domain from HetRec, CPCD and the tables in labels/lastfm.

python scripts/build_lastfm.py DATA [--out DIR] [--held-out]

With --held-out the domain learns nothing from CPCD's playlists or from HetRec's usage tags, so that
it can be measured on them.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, vstack

from crschat import training
from crschat.catalog.catalog import ALSO_CALLED, FAME, SAME_AS, START, YEAR, Catalog, Dataset, Facts
from crschat.catalog.kinds import load_kind
from crschat.catalog.purpose_fit import read_labels
from crschat.catalog.purposes import Labels
from crschat.catalog.raw import FileOptions
from crschat.catalog.sources import gather
from crschat.cli import show_progress
from crschat.evaluation.people import read_playlists
from crschat.language.english import fold
from crschat.storage import MODELS

LABELS = Path(__file__).parent.parent / "labels" / "lastfm"
HETREC = "hetrec2011-lastfm-2k"
ORIGIN = "HetRec 2011 Last.fm, CPCD and model-labelled artists"
POINTS_THAT_TRIPLE_FAME = 12
FEWEST_WITH_A_TAG = 5
TAGGED_FIT = 1.0


def read_rows(name: str) -> list[dict[str, str]]:
    with (LABELS / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def ones(cells: list[tuple[int, int]], shape: tuple[int, int]) -> csr_array:
    rows, columns = np.array(sorted(set(cells)), int).reshape(-1, 2).T
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def moods() -> list[tuple[str, str]]:
    """Few listeners tagged moods, and none after 2011, so the fits to purposes supply them."""
    fits = [row for row in read_rows("purposes.csv") if row["item"]]
    return [
        (mood["tag"], row["item"])
        for mood in read_rows("moods.csv")
        for row in fits
        if row["purpose"] == mood["purpose"] and float(row["fit"]) >= float(mood["least fit"])
    ]


def with_artists(data: Dataset, rows: list[dict[str, str]]) -> Dataset:
    """New artists follow the old ones, whose ids and tags stay."""
    old = data.catalog
    names = dict(zip(old.ids, old.names, strict=True))
    names |= {row["id"]: row["name"] for row in rows if row["id"] not in names}
    index, size = {item: at for at, item in enumerate(names)}, len(names)
    # An act's other names hand it their likes and tags.
    main = list(range(size))
    for row in rows:
        main[index[row["id"]]] = index[row["same as"] or row["id"]]

    holders: dict[str, set[int]] = {
        name: {main[item] for item in old.items_with(at)} for at, name in enumerate(old.attributes)
    }
    labelled = {index[row["id"]]: row["tags"].split("|") for row in rows if row["tags"]}
    beside: dict[str, list[str]] = defaultdict(list)
    for own in labelled.values():
        for tag in own:
            beside[tag] += own
    for tag, items in holders.items():
        # Listeners tag for fun, too: a tag that never goes with an artist's genre is a prank.
        if beside[tag].count(tag) >= FEWEST_WITH_A_TAG:
            genres = set(beside[tag])
            items -= {
                item for item in items if item in labelled and labelled[item][0] not in genres
            }
    for item, own in labelled.items():
        for tag in own:
            holders.setdefault(tag, set()).add(item)
    by_id_or_name = {name: index[item] for item, name in reversed(names.items())} | index
    for tag, item in moods():
        holders[tag].add(main[by_id_or_name[item]])
    tags = [t for t in holders if t in old.attributes or len(holders[t]) >= FEWEST_WITH_A_TAG]
    has = ones([(i, at) for at, tag in enumerate(tags) for i in holders[tag]], (size, len(tags)))
    aliases = {alias: name for alias, name in old.aliases.items() if alias not in tags}
    wording = replace(old.wording, phrases=load_kind("music").wording(tags).phrases)

    texts = {column: [""] * size for column in ("country", START, SAME_AS, ALSO_CALLED)}
    numbers = {column: np.full(size, np.nan) for column in (YEAR, FAME)}
    for row in rows:
        item = index[row["id"]]
        for column, values in texts.items():
            values[item] = row[column]
        numbers[YEAR][item] = float(row[YEAR] or "nan")
        numbers[FAME][item] = round(3 ** (float(row[FAME] or "nan") / POINTS_THAT_TRIPLE_FAME), 1)
    catalog = Catalog(
        list(names), list(names.values()), tags, has, old.unspoken, aliases, wording,
        facts=Facts(texts, numbers),
    )  # fmt: skip
    users, items = data.likes.nonzero()
    likes = ones([(u, main[i]) for u, i in zip(users, items, strict=True)], (len(data.users), size))
    pairs = [(index[r["id"]], index[kin]) for r in rows for kin in r["similar"].split("|") if kin]
    return Dataset(catalog, data.users, likes, kin=ones(pairs, (size, size)))


def with_playlists(data: Dataset, path: Path) -> Dataset:
    catalog = data.catalog
    fame = np.nan_to_num(catalog.facts.numbers[FAME])
    by_name = {fold(catalog.names[item]): catalog.main(item) for item in np.argsort(fame)}
    playlists = dict(read_playlists(path))
    cells = [
        (row, by_name[name])
        for row, artists in enumerate(playlists.values())
        for name in map(fold, artists)
        if name in by_name
    ]
    likes = vstack([data.likes, ones(cells, (len(playlists), len(fame)))], "csr")
    return replace(data, users=[*data.users, *playlists], likes=likes)


def usage_tags(data: Path, catalog: Catalog) -> dict[tuple[str, str], set[int]]:
    """The artists that each listener tagged with each purpose."""
    meant = {row["tag"]: row["purpose"] for row in read_rows("usage-tags.csv")}
    raw, tagged = gather(data / HETREC, FileOptions()), defaultdict(set)
    for user, item, tag in raw.taggings:
        if tag in meant:
            tagged[user, meant[tag]].add(catalog.main(catalog.item_index[raw.items.ids[item]]))
    return tagged


def with_usage_tags(labels: Labels, data: Path, catalog: Catalog) -> Labels:
    items = {purpose: dict(fits) for purpose, fits in labels.items.items()}
    for (_, purpose), artists in usage_tags(data, catalog).items():
        for artist in (catalog.ids[item] for item in sorted(artists)):
            fit = items[purpose].get(artist, 0)
            items[purpose][artist] = max(fit, TAGGED_FIT) if fit >= 0 else fit
    return replace(labels, items=items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=MODELS / "lastfm")
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    policies = () if arguments.held_out else ("upsrec",)
    request = training.TrainingRequest(
        "lastfm",
        str(arguments.data / HETREC),
        out=arguments.out,
        policies=policies,
        histories=False,
    )
    with show_progress() as progress:
        prepared = training.prepare(request, progress)
        data = with_artists(prepared.data, read_rows("artists.csv"))
        labels = read_labels([LABELS / "purposes.csv"], data.catalog, prepared.report)
        if not arguments.held_out:
            data = with_playlists(data, arguments.data / "requests" / "cpcd.jsonl.gz")
            labels = with_usage_tags(labels, arguments.data, data.catalog)
        prepared = replace(prepared, data=data, labels=labels, origin=ORIGIN)
        lines = training.train(prepared, progress)
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
