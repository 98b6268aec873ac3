"""`crschat update`: new, changed and withdrawn items, and new likes, without training again."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog import overrides, revising
from crschat.catalog.catalog import Catalog, Dataset
from crschat.catalog.cleaning import clean
from crschat.catalog.kinds import KINDS, load_kind
from crschat.catalog.measures import band_names
from crschat.catalog.raw import Items, RawData, ones
from crschat.catalog.report import Report
from crschat.catalog.sources import Options, movielens, plain
from crschat.catalog.sources.folder import Folder
from crschat.domain import Domain, load_domain, save_domain
from crschat.errors import CrschatError
from crschat.files import check_writable
from crschat.locations import is_shipped
from crschat.progress import Progress, silent
from crschat.recommender.plus.extending import extended
from crschat.recommender.plus.model import Model
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.registry import DEFAULT_POLICY
from crschat.training import OVERRIDES

_CROWD_TAGGED = ("HetRec", "MovieLens", "SCPR")
"""Origins whose attributes no file of items holds."""


@dataclass(frozen=True)
class Request:
    """The arguments of `crschat update`, under the names of its flags."""

    name: str
    items: Path
    interactions: Path | None = None
    tags: tuple[Path, ...] = ()
    partial: bool | None = None
    """Whether the file lists only some items. If not told, it must list most of them."""
    dry_run: bool = False


def update(request: Request, progress: Progress = silent) -> Report:
    domain, report = load_domain(request.name), Report()
    if is_shipped(domain.folder):
        raise CrschatError(f"{domain.name} ships with crschat: update a copy of {domain.folder}.")
    old, flags = domain.bare_catalog, _flags_of(domain.manifest.command)
    options, crowd = _options(flags, request), domain.manifest.origin.startswith(_CROWD_TAGGED)
    listed = options.read_items(request.items, report, progress, bands=not crowd, may_be_empty=True)
    if domain.manifest.origin.startswith("MovieLens"):
        movielens.tidy_titles(listed)
    withdrawn = _withdrawn(old, listed, request)
    items = revising.merged(old, listed, keeps_attributes=crowd)
    data, fans = _with_likes(domain, items, options, request, report, progress)
    raw = RawData(items, data.users, data.likes, "", _kind(old, flags), report)
    cleaned = clean(raw, _overrides(domain, flags))
    bands = {band for name in items.banded for band in band_names(name)}
    catalog = revising.in_order_of(old, cleaned.catalog, bands, keeps_hidden=crowd)
    data = replace(data, catalog=revising.with_withdrawn(old, catalog, withdrawn), kin=cleaned.kin)
    altered = _altered(old, data.catalog, bands)
    _list_changes(old, data.catalog, altered, report)
    if not request.dry_run:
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


def _options(flags: dict[str, list[str]], request: Request) -> Options:
    """Files are read as they were for training."""
    given: dict[str, Any] = {f.name: flags[f.name][0] for f in fields(Options) if f.name in flags}
    tags: Sequence[Path] = request.tags or [Path(path) for path in flags.get("tags", ())]
    folder = Path(flags.get("data", [""])[0])
    if not tags and folder.is_absolute() and folder.is_dir():
        tags = plain.tables_of_tags(Folder(folder))
    if not (request.tags or all(path.is_absolute() and path.is_file() for path in tags)):
        raise CrschatError("This domain was trained with tables of tags: name them with --tags.")
    return replace(
        Options(**given),
        attribute_columns=tuple(flags.get("attribute_column", ())),
        min_rating=float(given["min_rating"]) if "min_rating" in given else None,
        keep_unavailable="keep_unavailable" in flags,
        tags=tuple(tags),
    )


def _overrides(domain: Domain, flags: dict[str, list[str]]) -> overrides.Overrides | None:
    paths = [*map(Path, flags.get("overrides", ())), domain.folder / OVERRIDES]
    return next((overrides.read_overrides(path) for path in paths if path.is_file()), None)


def _kind(catalog: Catalog, flags: dict[str, list[str]]) -> str:
    """As given, or else the one whose wording the domain has."""
    own = catalog.wording

    def likeness(kind: str) -> int:
        usual = load_kind(kind).wording([])
        return (
            (usual.item == own.item) + (usual.question == own.question) + (usual.link == own.link)
        )

    return flags["kind"][0] if "kind" in flags else max(KINDS, key=likeness)


def _withdrawn(old: Catalog, listed: Items, request: Request) -> set[str]:
    gone = {old.ids[item] for item in old.withdrawn} | {*listed.left_out} & {*old.ids}
    missing, offered = {*old.ids} - {*listed.ids} - gone, len(old.ids) - len(old.withdrawn)
    if request.partial is None and 2 * len(missing) > offered:
        raise CrschatError(
            f"{request.items} lacks {len(missing):,} of the {offered:,} items on offer: "
            "pass --partial to keep them, or --complete to withdraw them."
        )
    gone = (gone if request.partial else gone | missing) - {*listed.ids}
    if not listed.ids and len(gone) == len(old.ids):
        raise CrschatError(f"{request.items} leaves no item on offer, so nothing was changed.")
    return gone


def _with_likes(
    domain: Domain,
    items: Items,
    options: Options,
    request: Request,
    report: Report,
    progress: Progress,
) -> tuple[Dataset, np.ndarray]:
    """The domain's histories with the file's laid over them, and the change in each item's fans."""
    users, width = dict(domain.users), len(items.ids)
    named: list[str] = []
    liked = low = ones([], [], (0, width))
    if request.interactions:
        paths = [request.interactions]
        named, liked, low = options.read_likes(paths, items, report, progress, regulars=users)
    rows = np.array([users.setdefault(user, len(users)) for user in named], np.intp)
    report.count("Users added", (len(users) - len(domain.users)) * bool(domain.users))
    shape = (len(users), width)
    liked, low = (ones(rows[m.row], m.col, shape) for m in (liked.tocoo(), low.tocoo()))
    before, low_before = (revising.resized(m, shape) for m in (domain.likes, domain.rated_low))
    likes = csr_array(before + liked > low * 2, dtype=np.float32)
    low = csr_array(low_before + low > liked * 2, dtype=np.float32)
    fans = likes.sum(0) - before.sum(0)
    if not domain.users and domain.manifest.counts["likes"]:  # they may be counted already
        fans[: len(domain.bare_catalog.ids)] = 0
    return Dataset(domain.bare_catalog, list(users), likes, rated_low=low), fans


def _altered(old: Catalog, catalog: Catalog, bands: set[str]) -> np.ndarray:
    """The earlier items whose attributes differ, other than by a band's moving."""
    moved = (catalog.has != revising.resized(old.has, catalog.has.shape))[: len(old.ids)]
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
    model = extended(Model.of(domain.weights(DEFAULT_POLICY)), data, placing, fans)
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
