"""Estimating how well each item fits each purpose.

An item's own reviews count most. Where they are few, its chance of being wanted for a purpose is
shrunk toward a log-linear blend of weaker sources: a purposes file, the item's attributes, and its
place in the embedding space. The blend's weights are fitted on held-out reviews.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from crschat.catalog.catalog import Catalog
from crschat.catalog.purposes import BARRED, PARTS, ByPurpose, Labels, Purposes, Reviewed, Space
from crschat.catalog.raw import Report
from crschat.catalog.tables import read_rules
from crschat.catalog.tables.cells import list_of, number_of
from crschat.catalog.tables.roles import Column
from crschat.catalog.vocabulary import spelling_key
from crschat.errors import CrschatError


class Source(NamedTuple):
    weight: float
    """What it has where no review names an item."""
    values: Callable[["_Known", "_Counts"], np.ndarray]


APPEAL = {
    "prior": Source(0, lambda known, _: known.stardom),
    "reviewed for anything": Source(0, lambda _, seen: np.log1p(seen.items.sum(0))),
    "labelled for anything": Source(0, lambda known, _: np.log1p(known.praise.sum(0))),
}
"""What makes an item wanted for any purpose. Each gives a value for each item."""
FIT = {
    "labelled good": Source(1.5, lambda known, _: known.filled.clip(0, 1)),
    "labelled very good": Source(2.2, lambda known, _: (known.labels - 1).clip(min=0)),
    "labelled bad": Source(4.0, lambda known, _: known.filled.clip(-1, 0)),
    "labelled as a niche": Source(1.5, lambda known, _: -np.outer(known.niche(), known.stardom)),
    "attributes labelled good": Source(0.8, lambda known, _: known.over_items(known.good)),
    "attributes labelled bad": Source(1.5, lambda known, _: known.over_items(known.bad)),
    "attributes reviewed": Source(0.5, lambda known, seen: known.over_items(known.lifts(seen))),
    "direction of reviews": Source(0.5, lambda known, seen: known.along(seen.items)),
    "direction of labels": Source(0.5, lambda known, _: known.along(known.praise)),
}
"""What makes it fit one purpose. Each gives purposes x items."""
WRONG = 5.0
"""What an item's own fit of -2 takes off besides."""
SHRINKAGE = 20.0
"""How many reviews the weaker sources are worth, before that is fitted. More trusts them more."""
STEADINESS = 4.0
"""How firmly the weights are held to their defaults, in units of log-likelihood."""
LEAST = 0.5
"""No weight falls below this share of its default: the reviews cover only what is popular."""
MOST_ITEMS_IN_FITTING = 6000
STEADYING_REVIEWS = 3

MOST_PURPOSES = 500
LONGEST_NAME = 80

_FILE = {
    "purpose": Column(("purpose",), required=True),
    "item": Column(("item", "item_id")),
    "attribute": Column(("attribute", "tag")),
    "fit": Column(("fit",), required=True),
    "group": Column(("group", "groups")),
    "alias": Column(("alias", "aliases")),
}


class _Counts(NamedTuple):
    """Reviews that state a purpose."""

    items: np.ndarray
    """Purposes x items."""
    attributes: np.ndarray
    """Purposes x attributes, of those that name no item."""


def estimate(
    catalog: Catalog,
    space: Space,
    labels: Labels,
    reviews: Mapping[str, Sequence[Reviewed]],
    aliases: Mapping[str, str] | None = None,
    without: Sequence[str] = (),
) -> Purposes:
    """`without` names sources to leave out, which shows what they are worth."""
    names = list(dict.fromkeys([*labels.names, *reviews]))
    if not names:
        return Purposes()
    known = _Known(catalog, space, labels, names, without)
    parts = [known.counts(reviews, part) for part in range(PARTS)]
    seen = _Counts(*(np.sum(counts, 0) for counts in zip(*parts, strict=True)))
    total = seen.items
    stated = np.array([sum(part.count for part in reviews.get(name, ())) for name in names])
    # Where a review lists many items, as a playlist does, being on one says little.
    listing = total.sum() > 2 * stated.sum()
    *weights, discount, shrinkage = _fitted_weights(known, seen, parts, listing)

    appeal, blend = np.zeros(len(catalog.ids), np.float32), np.zeros(total.shape, np.float32)
    for weight, values in zip(weights, known.sources(seen), strict=True):
        summed = appeal if values.ndim == 1 else blend
        summed += weight * values
    usual, weaker = softmax(known.prior + appeal), softmax(known.prior + appeal + blend, 1)
    chances = (total - discount).clip(min=0) + np.exp(shrinkage) * weaker
    fit = np.log(chances / chances.sum(1, keepdims=True) / usual + 1e-5, dtype=np.float32)
    # Reviews seldom show what is plainly wrong for a purpose, so this weight cannot be fitted.
    fit -= WRONG * (-known.labels - 1).clip(min=0)
    for name, needed in labels.only.items():
        holders = catalog.holders[[catalog.attribute_index[attribute] for attribute in needed]]
        fit[names.index(name), holders.sum(0) == 0] = BARRED - 1
    pulls = dict(zip([*APPEAL, *FIT], weights, strict=True))
    directions = pulls["direction of reviews"] * known.direction(total)
    directions += pulls["direction of labels"] * known.direction(known.praise)
    groups = {g: tuple(map(names.index, members)) for g, members in labels.groups.items()}
    # People review some purposes far more than they have them, so the shares are evened out.
    shares = np.sqrt(stated + STEADYING_REVIEWS)
    groups = groups or _kindred_groups(names, fit, usual, shares)
    every_alias = {**(aliases or {}), **labels.aliases}
    binding = sorted({attribute for needed in labels.only.values() for attribute in needed})
    return Purposes(names, fit, shares, groups, every_alias, appeal, directions, binding)


class _Known:
    """What the sources are made from, as arrays with a row for each purpose."""

    def __init__(
        self,
        catalog: Catalog,
        space: Space,
        labels: Labels,
        names: list[str],
        without: Sequence[str],
    ) -> None:
        self._catalog, self._names, self._without = catalog, names, without
        self.prior = log_softmax(space.prior).astype(np.float32)
        self._usual = np.exp(self.prior)
        # Only the head is reshaped: lifting the long tail would bring up oddities.
        self.stardom: np.ndarray = (self.prior + np.log(len(self.prior))).clip(min=0)
        self._vectors = space.vectors - self._usual @ space.vectors
        self._spread = np.sqrt(np.diff(catalog.has.indptr) + 1, dtype=np.float32)
        self.labels: np.ndarray = self._by_item(labels.items)
        self.praise: np.ndarray = self.labels.clip(min=0) ** 2
        self.filled: np.ndarray = self._with_the_unlabelled_filled_in()
        self.good: np.ndarray = self._by_attribute(labels.attributes).clip(min=0)
        self.bad: np.ndarray = self._by_attribute(labels.attributes).clip(max=0)

    def sources(self, seen: _Counts) -> Iterator[np.ndarray]:
        for name, source in (APPEAL | FIT).items():
            yield source.values(self, seen).astype(np.float32) * (name not in self._without)

    def counts(self, reviews: Mapping[str, Sequence[Reviewed]], part: int) -> _Counts:
        own = {name: parts[part] for name, parts in reviews.items() if part < len(parts)}
        items = self._by_item({name: said.items for name, said in own.items()})
        return _Counts(items, self._by_attribute({n: said.attributes for n, said in own.items()}))

    def direction(self, counts: np.ndarray) -> np.ndarray:
        """Where each purpose's items lie in the embedding space, compared with all purposes'."""
        sizes = counts.sum(1, keepdims=True)
        sums = counts @ self._vectors
        usual = sums.sum(0) / (sizes.sum() + 10 * STEADYING_REVIEWS)
        return np.asarray(4 * (sums - sizes * usual) / (sizes + 10 * STEADYING_REVIEWS))

    def along(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray(self.direction(counts) @ self._vectors.T)

    def niche(self) -> np.ndarray:
        """Where few stars are staples, as for yoga, being a star says little."""
        staples = (self.labels - 1).clip(min=0) @ self._usual
        return np.asarray((1 - staples / max(np.median(staples), 1e-9)).clip(min=0) * (staples > 0))

    def lifts(self, counts: _Counts) -> np.ndarray:
        """The log of how much commoner each attribute is in a purpose's reviews than in all."""
        seen = counts.attributes + counts.items @ self._catalog.has
        stocked = self._catalog.holders @ self._usual
        usual = seen.sum(0) + 10 * STEADYING_REVIEWS * stocked
        expected = seen.sum(1, keepdims=True) * usual / max(usual.sum(), 1e-9)
        return np.asarray(np.log((seen + STEADYING_REVIEWS) / (expected + STEADYING_REVIEWS)))

    def over_items(self, by_attribute: np.ndarray) -> np.ndarray:
        return np.asarray((self._catalog.has @ by_attribute.T).T / self._spread)

    def _with_the_unlabelled_filled_in(self) -> np.ndarray:
        """An item without any label takes after the labelled ones that share its attributes."""
        labelled, holders = self.labels.any(0), self._catalog.holders
        means = (holders @ self.labels.clip(-1, 1).T).T / (holders @ labelled + STEADYING_REVIEWS)
        counts = np.diff(self._catalog.has.indptr).clip(min=1)
        return np.where(labelled, self.labels, (self._catalog.has @ means.T).T / counts)

    def _by_item(self, table: ByPurpose) -> np.ndarray:
        return self._dense(table, self._catalog.item_index, len(self._catalog.ids))

    def _by_attribute(self, table: ByPurpose) -> np.ndarray:
        return self._dense(table, self._catalog.attribute_index, len(self._catalog.attributes))

    def _dense(self, table: ByPurpose, index: Mapping[str, int], size: int) -> np.ndarray:
        values = np.zeros((len(self._names), size), np.float32)
        for row, name in zip(values, self._names, strict=True):
            for key, value in table.get(name, {}).items():
                if key in index:
                    row[index[key]] += value
        return values


def _fitted_weights(
    known: _Known, total: _Counts, parts: list[_Counts], listing: bool
) -> list[float]:
    """What makes held-out reviews likeliest: the sources' weights, how much is taken off an item's
    count of reviews (one may be a fluke), and the log of the shrinkage."""
    from scipy.optimize import minimize  # slow to load, and many domains have no purposes

    worth = np.clip(len(known.prior) / 5, 1, SHRINKAGE)  # among few items, one review says more
    defaults = np.array([*(s.weight for s in (APPEAL | FIT).values()), listing, np.log(worth)])
    items, stands_for = _sample_items(total.items.sum(0) > 0)
    offset, folds = known.prior[items] + np.log(stands_for, dtype=np.float32), []
    for held_out in parts:
        if len(rows := np.flatnonzero(held_out.items.any(1))):
            rest = _Counts(total.items - held_out.items, total.attributes - held_out.attributes)
            cells, shape = np.ix_(rows, items), rest.items.shape
            values = [np.broadcast_to(source, shape)[cells] for source in known.sources(rest)]
            folds.append(
                (np.stack(values), rest.items[rows][:, items], held_out.items[rows][:, items])
            )
    reviewed = max(total.items.sum(), 1)

    def misfit(weights: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = STEADINESS * (weights - defaults)
        loss, shrinkage = gradient @ (weights - defaults) / 2, np.exp(weights[-1])
        for values, seen, wanted in folds:
            blend = softmax(offset + np.tensordot(weights[:-2].astype(np.float32), values, 1), 1)
            own = (seen - weights[-2]).clip(min=0)
            mass, size = own + shrinkage * blend + 1e-30, own.sum(1) + shrinkage
            loss += wanted.sum(1) @ np.log(size) - (wanted * np.log(mass)).sum()
            explained = wanted * shrinkage * blend / mass
            surprise = explained - blend * explained.sum(1, keepdims=True)
            gradient[:-2] -= np.tensordot(values, surprise.astype(np.float32), 2)
            gradient[-2] += ((seen > 0) * (wanted / mass - (wanted.sum(1) / size)[:, None])).sum()
            gradient[-1] += wanted.sum(1) @ (shrinkage / size) - explained.sum()
        # Unscaled, the first step is so long that the search can give up where it began.
        return loss / reviewed, gradient / reviewed

    floors = [(LEAST * source.weight, None) for source in FIT.values()]
    bounds = [*[(-1, 3)] * len(APPEAL), *floors, (1, 1) if listing else (0, 0.9), (0, 12)]
    return list(minimize(misfit, defaults, jac=True, bounds=bounds, tol=1e-7).x)


def _sample_items(reviewed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reviewed items and some others, with how many items each stands for."""
    others = np.flatnonzero(~reviewed)
    step = len(others) // MOST_ITEMS_IN_FITTING + 1
    items = np.concatenate([np.flatnonzero(reviewed), others[::step]])
    return items, np.where(reviewed[items], 1, step)


def _kindred_groups(
    names: list[str], fit: np.ndarray, usual: np.ndarray, shares: np.ndarray
) -> dict[str, tuple[int, ...]]:
    """Each purpose with the two that the same items fit. The name lists them, so that nobody has to
    guess where a group ends."""
    centred = (fit - (fit @ usual)[:, None]) * np.sqrt(usual)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    groups = {}
    for likeness in centred @ centred.T if len(names) > 4 else ():
        nearest = [at for at in np.argsort(-likeness)[:3].tolist() if likeness[at] > 0.2]
        *most, last = members = sorted(nearest, key=lambda at: (-shares[at], at)) or [0]
        if most:
            groups[f"{', '.join(names[at] for at in most)} or {names[last]}"] = tuple(members)
    return groups


def read_labels(paths: Sequence[Path], catalog: Catalog, report: Report) -> Labels:
    """Purposes files. Several fits of one pair are averaged, and what is unknown is reported."""
    reader = _Reader(catalog)
    for path in paths:
        read_rules(path, _FILE, reader.take)
    labels = reader.labels()
    if paths and not labels.names:
        raise CrschatError(f"{paths[0]} gives a fit for no item or attribute of the catalogue.")
    report.add("Unknown items and attributes in the purposes file", reader.unknown)
    return labels


class _Reader:
    def __init__(self, catalog: Catalog) -> None:
        self.unknown: dict[str, None] = {}
        self._catalog = catalog
        self._items_by_name: dict[str, list[str]] = defaultdict(list)
        for item, name in zip(catalog.ids, catalog.names, strict=True):
            self._items_by_name[name.casefold()].append(item)
        self._attributes = {
            spelling_key(name): catalog.attributes[at]
            for name, at in catalog.attribute_index.items()
        }
        self._spellings: dict[str, str] = {}
        self._fits: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        """By "item" or "attribute", the purpose, and the item's id or the attribute."""
        self._groups: dict[str, dict[str, None]] = defaultdict(dict)
        self._aliases: dict[str, str] = {}
        self._only: dict[str, list[str]] = defaultdict(list)

    def take(self, row: dict[str, str]) -> str | None:
        """Returns what is wrong with the row, if anything is."""
        if not 0 < len(row["purpose"]) <= LONGEST_NAME:
            return f"give a purpose of up to {LONGEST_NAME} characters"
        purpose = self._spellings.setdefault(row["purpose"].casefold(), row["purpose"])
        if len(self._spellings) > MOST_PURPOSES:
            return f"there are over {MOST_PURPOSES} purposes"
        for group in list_of(row["group"]):
            self._groups[group][purpose] = None
        self._aliases |= dict.fromkeys(list_of(row["alias"]), purpose)
        item, attribute, fit = row["item"], row["attribute"], number_of(row["fit"])
        if (row["group"] or row["alias"]) and not (item or attribute or row["fit"]):
            return None
        if bool(item) == bool(attribute):
            return "give either an item or an attribute"
        if attribute and row["fit"].casefold() == "only":
            # To pass over an unknown name would offer everything.
            if not (needed := self._attributes.get(spelling_key(attribute))):
                return f"no item has the attribute {attribute!r:.40}"
            self._only[purpose].append(needed)
            return None
        if fit is None or not -2 <= fit <= 2:
            return f"the fit must be from -2 to 2, not {row['fit']!r:.20}"
        if attribute:
            found = [name] if (name := self._attributes.get(spelling_key(attribute))) else []
        else:
            is_id = item in self._catalog.item_index
            found = [item] if is_id else self._items_by_name[item.casefold()]
        if not found:
            self.unknown[item or attribute] = None
        for key in found:
            self._fits["item" if item else "attribute", purpose, key].append(fit)
        return None

    def labels(self) -> Labels:
        means: dict[str, dict[str, dict[str, float]]] = {"item": {}, "attribute": {}}
        for (what, purpose, key), fits in self._fits.items():
            means[what].setdefault(purpose, {})[key] = round(fmean(fits), 2)
        items, attributes = means.values()
        known = {*items, *attributes, *self._only}
        groups = {g: [p for p in members if p in known] for g, members in self._groups.items()}
        groups = {g: kept for g, kept in groups.items() if len(kept) > 1 and g not in known}
        aliases = {alias: purpose for alias, purpose in self._aliases.items() if purpose in known}
        return Labels(items, attributes, groups, aliases, dict(self._only))
