"""`crschat update`: new, changed and withdrawn items, and new likes, without training again."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.attributes import Overrides, clean, read_overrides
from crschat.catalog.catalog import SAME_AS, YEAR, Catalog, Dataset, Facts, ones, resized
from crschat.catalog.kinds import KINDS, load_kind
from crschat.catalog.raw import FileOptions, Likes, RawData, RawItems, Report
from crschat.catalog.raw.facts import band_names
from crschat.catalog.raw.items import read_items
from crschat.catalog.raw.likes import read_likes
from crschat.catalog.sources import movielens, plain
from crschat.catalog.sources.plain import Folder
from crschat.catalog.vocabulary import respeller
from crschat.domain import Domain, load_domain, save_domain
from crschat.errors import CrschatError
from crschat.files import check_writable
from crschat.progress import Progress, silent
from crschat.recommender.plus.model import PlusModel, extended
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.registry import DEFAULT_POLICY
from crschat.storage import is_shipped
from crschat.training import OVERRIDES

_CROWD_TAGGED = ("HetRec", "MovieLens", "SCPR")
"""Origins whose attributes no file of items holds."""


def update(
    name: str,
    path: Path,
    interactions: Path | None = None,
    tags: Sequence[Path] = (),
    partial: bool | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Report:
    """A `partial` file lists only some items. If that is not told, it must list most of them."""
    domain, report = load_domain(name), Report(progress)
    if is_shipped(domain.folder):
        raise CrschatError(f"{domain.name} ships with crschat: update a copy of {domain.folder}.")
    old, flags = domain.bare_catalog, _flags_of(domain.manifest.command)
    options, crowd = _options(flags, tags), domain.manifest.origin.startswith(_CROWD_TAGGED)
    listed = read_items(path, options, report, bands=not crowd, may_be_empty=True)
    if domain.manifest.origin.startswith("MovieLens"):
        movielens.tidy_titles(listed)
    withdrawn = _withdrawn(old, listed, partial)
    items = _merged_items(old, listed, keeps_attributes=crowd)
    new = Likes.none(items)
    if interactions:
        new = read_likes([interactions], items, options, report, regulars=domain.users)
    data, fans = _with_likes(domain, new, report)
    raw = RawData(items, new, "", _kind(old, flags), report)
    cleaned = clean(raw, _overrides(domain, flags))
    bands = {band for name in items.banded for band in band_names(name)}
    catalog = _in_order_of(old, cleaned.catalog, bands, keeps_hidden=crowd)
    data = replace(data, catalog=_with_withdrawn(old, catalog, withdrawn), kin=cleaned.kin)
    altered = _altered(old, data.catalog, bands)
    _list_changes(old, data.catalog, altered, report)
    if not dry_run:
        # What people liked tells more of an item's place than its changed attributes do.
        are_known = bool(domain.users) or not domain.manifest.counts["likes"]
        unliked = altered[data.likes.sum(0)[altered] == 0] if are_known else altered[:0]
        placing = np.concatenate([unliked, np.arange(len(old.ids), len(catalog.ids))])
        _save(domain, data, placing, fans, report)
    return report


def _flags_of(command: str) -> dict[str, list[str]]:
    """The values of each flag in the command that trained a domain."""
    flags: dict[str, list[str]] = {}
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise CrschatError("The domain's training command is damaged: train it again.") from error
    for flag, value in pairwise([*words, ""]):
        if flag.startswith("--"):
            flags.setdefault(flag[2:].replace("-", "_"), []).append(value)
    return flags


def _options(flags: dict[str, list[str]], named_tags: Sequence[Path]) -> FileOptions:
    """Files are read as they were for training."""
    tags = named_tags or [Path(path) for path in flags.get("tags", ())]
    folder = Path(flags.get("data", [""])[0])
    if not tags and folder.is_absolute() and folder.is_dir():
        tags = plain.tables_of_tags(Folder(folder))
    if not (named_tags or all(path.is_absolute() and path.is_file() for path in tags)):
        raise CrschatError("This domain was trained with tables of tags: name them with --tags.")
    return replace(
        FileOptions.among({flag: values[0] for flag, values in flags.items()}),
        attribute_columns=tuple(flags.get("attribute_column", ())),
        min_rating=float(flags["min_rating"][0]) if "min_rating" in flags else None,
        keep_unavailable="keep_unavailable" in flags,
        tags=tuple(tags),
    )


def _overrides(domain: Domain, flags: dict[str, list[str]]) -> Overrides | None:
    paths = [*map(Path, flags.get("overrides", ())), domain.folder / OVERRIDES]
    return next((read_overrides(path) for path in paths if path.is_file()), None)


def _kind(catalog: Catalog, flags: dict[str, list[str]]) -> str:
    """As given, or else the one whose wording the domain has."""
    own = catalog.wording

    def likeness(kind: str) -> int:
        usual = load_kind(kind).wording([])
        return sum(getattr(usual, key) == getattr(own, key) for key in ("item", "question", "link"))

    return flags["kind"][0] if "kind" in flags else max(KINDS, key=likeness)


def _withdrawn(old: Catalog, listed: RawItems, partial: bool | None) -> set[str]:
    gone = {old.ids[item] for item in old.withdrawn} | {*listed.left_out} & {*old.ids}
    missing, offered = {*old.ids} - {*listed.ids} - gone, len(old.ids) - len(old.withdrawn)
    if partial is None and 2 * len(missing) > offered:
        raise CrschatError(
            f"{listed.file} lacks {len(missing):,} of the {offered:,} items on offer: "
            "pass --partial to keep them, or --complete to withdraw them."
        )
    gone = (gone if partial else gone | missing) - {*listed.ids}
    if not listed.ids and len(gone) == len(old.ids):
        raise CrschatError(f"{listed.file} leaves no item on offer, so nothing was changed.")
    return gone


def _with_likes(domain: Domain, new: Likes, report: Report) -> tuple[Dataset, np.ndarray]:
    """The domain's histories with the new laid over them, and the change in each item's fans."""
    users = dict(domain.users)
    rows = np.array([users.setdefault(user, len(users)) for user in new.users], np.intp)
    report.count("Users added", (len(users) - len(domain.users)) * bool(domain.users))
    shape = (len(users), new.liked.shape[1])
    pairs = (csr_array(matrix).tocoo() for matrix in (new.liked, new.rated_low))
    liked, low = (ones(rows[m.row], m.col, shape) for m in pairs)
    before, low_before = (resized(m, shape) for m in (domain.likes, domain.rated_low))
    likes = csr_array(before + liked > low * 2, dtype=np.float32)
    low = csr_array(low_before + low > liked * 2, dtype=np.float32)
    fans = likes.sum(0) - before.sum(0)
    if not domain.users and domain.manifest.counts["likes"]:  # they may be counted already
        fans[: len(domain.bare_catalog.ids)] = 0
    return Dataset(domain.bare_catalog, list(users), likes, rated_low=low), fans


def _altered(old: Catalog, catalog: Catalog, bands: set[str]) -> np.ndarray:
    """The earlier items whose attributes differ, other than by a band's moving."""
    moved = (catalog.has != resized(old.has, catalog.has.shape))[: len(old.ids)]
    return np.flatnonzero(moved @ np.array([name not in bands for name in catalog.attributes]))


def _list_changes(old: Catalog, catalog: Catalog, altered: np.ndarray, report: Report) -> None:
    count, names = len(old.ids), catalog.names
    changed = np.array(names[:count], object) != np.array(old.names, object)
    changed[altered] = True
    for name, values in catalog.facts.numbers.items():
        changed |= ~np.isclose(values[:count], old.facts.number(name, count), 0, 0, equal_nan=True)
    gone, gone_before = {*catalog.withdrawn}, {*old.withdrawn}
    changes = {
        "added": range(count, len(names)),
        "changed": np.flatnonzero(changed).tolist(),
        "withdrawn": sorted(gone - gone_before),
        "on offer again": sorted(gone_before - gone),
    }
    for what, items in changes.items():
        report.add(f"Items {what}", (names[item] for item in items))
    report.add("New attributes", catalog.attributes[len(old.attributes) :])
    report.note(f"Items on offer: {len(names) - len(gone):,}")


def _save(
    domain: Domain, data: Dataset, placing: np.ndarray, fans: np.ndarray, report: Report
) -> None:
    check_writable(domain.folder)
    manifest, old, catalog = domain.manifest, domain.bare_catalog, data.catalog
    model = extended(PlusModel.of(domain.weights(DEFAULT_POLICY)), data, placing, fans)
    # Other policies have a row for each item, attribute and user, and no way to add one.
    fits = old.has.shape == catalog.has.shape and len(data.users) == len(domain.users)
    saved = save_domain(
        domain.folder,
        data,
        {DEFAULT_POLICY: UpsRecPlus(catalog, model.weights)},
        manifest.origin,
        "users" in manifest.parts,
        manifest.command,
        domain.labels,
        revises=manifest if fits else replace(manifest, policies={}),
    )
    Domain(domain.folder).store_purposes(domain.folder)
    lost = (name for name in manifest.policies if name not in saved.policies)
    report.add("Policies removed, as only `crschat train --policy` fits them to new data", lost)


def _merged_items(old: Catalog, new: RawItems, keeps_attributes: bool) -> RawItems:
    """The catalogue's items, as the file has those that it lists, and then the file's others.

    With `keeps_attributes`, the file only adds to an item's attributes, and does not rename it.
    """
    listed, respell = new.index(), respeller(old.attributes, old.aliases)
    ids = [*old.ids, *(item_id for item_id in new.ids if item_id not in old.item_index)]
    rows = np.array([listed.get(item_id, -1) for item_id in ids])
    numbers = {*old.facts.numbers, *new.facts.numbers}
    banded = new.banded | {n for n in numbers if {*band_names(n)} & old.attribute_index.keys()}
    if YEAR in old.facts.numbers and _has_decades(old):
        banded.add(YEAR)
    bands = {band for name in banded for band in band_names(name)}
    items = replace(new, ids=[], names=[], attributes=[], facts=Facts(), banded=banded)
    items.phrases = {respell(name): phrase for name, phrase in new.phrases.items()}
    for at, (item_id, line) in enumerate(zip(ids, rows.tolist(), strict=True)):
        found = [respell(name) for name in new.attributes[line]] if line >= 0 else []
        if at < len(old.ids) and (line < 0 or keeps_attributes):
            own = (old.attributes[attribute] for attribute in old.attributes_of(at))
            items.add(item_id, old.names[at], [*(n for n in own if n not in bands), *found])
        else:
            items.add(item_id, new.names[line], found)
    items.kin = [new.kin[line] if line >= 0 else [] for line in rows] if new.kin else []

    added = len(ids) - len(old.ids)
    for name in sorted(numbers):
        values = np.append(old.facts.number(name, len(old.ids)), np.full(added, np.nan))
        if name in new.facts.numbers:
            values[rows >= 0] = new.facts.numbers[name][rows[rows >= 0]]
        items.facts.numbers[name] = values
    for name in sorted({*old.facts.texts, *new.facts.texts}):
        texts = old.facts.texts.get(name, [""] * len(old.ids)) + [""] * added
        if given := new.facts.texts.get(name):
            texts = [given[r] if r >= 0 else text for r, text in zip(rows, texts, strict=True)]
        items.facts.texts[name] = texts
    return items


def _in_order_of(old: Catalog, cleaned: Catalog, bands: set[str], keeps_hidden: bool) -> Catalog:
    """An attribute that no item has any more stays, unspoken, as banks and profiles may name it."""
    attributes = list(dict.fromkeys([*old.attributes, *cleaned.attributes]))
    index = {name: position for position, name in enumerate(attributes)}
    pairs, places = cleaned.has.tocoo(), np.array([index[name] for name in cleaned.attributes])
    has = ones(pairs.row, places[pairs.col], (len(cleaned.ids), len(attributes)))
    unspoken = cleaned.unspoken | {*attributes} - {*cleaned.attributes}
    if keeps_hidden:
        unspoken = (unspoken - {*old.attributes}) | old.unspoken
    aliases = {a: name for a, name in (old.aliases | cleaned.aliases).items() if a not in index}
    fresh = cleaned.wording.phrases
    phrases = {n: p for n, p in fresh.items() if n not in old.attribute_index}
    phrases |= old.wording.phrases | {n: p for n, p in fresh.items() if n in bands}
    wording = replace(old.wording, phrases=phrases)
    changes = replace(cleaned, attributes=attributes, has=has, unspoken=frozenset(unspoken))
    return replace(changes, aliases=aliases, wording=wording)


def _with_withdrawn(old: Catalog, catalog: Catalog, withdrawn: set[str]) -> Catalog:
    """An item that comes back under a new id and its old name inherits what people said of it."""
    heirs: dict[str, list[str]] = {}
    for at in range(len(old.ids), len(catalog.ids)):
        heirs.setdefault(catalog.names[at], []).append(catalog.ids[at])
    same = catalog.facts.texts.get(SAME_AS, [""] * len(catalog.ids))
    for at in old.withdrawn:
        same[at] *= old.ids[at] in withdrawn
    positions = sorted(catalog.item_index[item_id] for item_id in withdrawn)
    for at in positions:
        if len(found := heirs.get(catalog.names[at], [])) == 1:
            same[at] = found[0]
    if any(same):
        catalog.facts.texts[SAME_AS] = same
    return replace(catalog, withdrawn=tuple(positions))


def _has_decades(catalog: Catalog) -> bool:
    years = catalog.facts.numbers[YEAR]
    decades = (f"{decade:.0f}0s" for decade in {*(years[~np.isnan(years)] // 10)})
    return all(decade in catalog.attribute_index for decade in decades)
