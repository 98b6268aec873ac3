"""The layout of the SCPR paper's benchmarks, with their fixed split."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog, Dataset, ones_by_row
from crschat.catalog.kinds import load_kind
from crschat.catalog.raw import FileOptions, Likes, RawData, RawItems, Report
from crschat.catalog.sources.plain import Folder
from crschat.catalog.tables.cells import label_of
from crschat.errors import MALFORMED, CrschatError
from crschat.files import read_bytes

MAX_BYTES = 500_000_000
"""Of each file, as it is read whole."""
MAX_ATTRIBUTES = 1_000_000

_PAIRS = "UI_Interaction_data"
_NAMELESS = "None"


def read(folder: Folder, options: FileOptions, report: Report) -> RawData | None:
    if not (published := as_published(folder)):
        return None
    options.refuse("SCPR")
    catalog, items, kept = published.catalog, RawItems(), []
    for position, name in enumerate(catalog.names):
        item = catalog.item(position)
        if name == _NAMELESS:
            report.add("Items dropped, as they have no name", [item.id])
        else:
            kept.append(position)
            items.add(item.id, name, list(item.attributes))
    parts = (published.likes, *(published.official_split or ()))
    liked, train, valid, test = (csr_array(part[:, kept]).sorted_indices() for part in parts)
    likes = Likes(published.users, liked, official_split=(train, valid, test))
    kind = "music" if catalog.names != catalog.ids else "general"
    by_crowd = len(catalog.attributes) > 1000  # the short lists were picked by the authors
    return RawData(items, likes, f"SCPR {folder.name}", kind, report, crowd_tagged=by_crowd)


def as_published(folder: Folder) -> Dataset | None:
    """Positions are the published ids, and every attribute can be asked."""
    root = folder.path
    if not (root / _PAIRS).is_dir():
        return None
    with _json(root / "Graph_generate_data" / "item_dict.json") as items:
        features = [items[str(item)]["feature_index"] for item in range(len(items))]
        has = ones_by_row(features, 1 + max(max(row, default=0) for row in features))
        if has.shape[1] > MAX_ATTRIBUTES:
            raise ValueError("an attribute's number is too high")
    ids = [str(item) for item in range(len(features))]
    names = _names(root / "ID_map_info" / "item_reverse_map.json", len(ids))
    attributes = _names(root / "ID_map_info" / "tag_reverse_map.json", has.shape[1])

    parts = {}
    for part in ("train", "valid", "test"):
        with _json(root / _PAIRS / f"review_dict_{part}.json") as pairs:
            parts[part] = {int(user): [int(i) for i in liked] for user, liked in pairs.items()}
            if not all(0 <= i < len(ids) for liked in parts[part].values() for i in liked):
                raise ValueError("an unknown item")
    users = sorted(set().union(*parts.values()))
    train, valid, test = (
        ones_by_row([part.get(user, []) for user in users], len(ids)) for part in parts.values()
    )
    catalog = Catalog(ids, names, attributes, has, wording=load_kind("music").wording(()))
    likes = train.maximum(valid).maximum(test)
    return Dataset(catalog, [str(user) for user in users], likes, (train, valid, test))


def _names(path: Path, count: int) -> list[str]:
    """Some copies of the layout have no maps; numbers stand in for the names there."""
    if not path.exists():
        return [str(number) for number in range(count)]
    with _json(path) as names:
        return [label_of(names[str(number)]["real_name"][0]) for number in range(count)]


@contextmanager
def _json(path: Path) -> Iterator[Any]:
    try:
        yield json.loads(read_bytes(path, MAX_BYTES))
    except OSError as error:
        raise CrschatError(f"Cannot read {path}: {error.strerror}.") from error
    except MALFORMED as error:
        raise CrschatError(f"{path} is damaged, or not in the SCPR layout.") from error
