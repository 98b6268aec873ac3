"""The purposes file: how well items and attributes fit purposes, from -2 to 2."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from crschat.catalog.catalog import Catalog
from crschat.catalog.cells import list_of, number_of, text_of
from crschat.catalog.fit import Labels
from crschat.catalog.report import Report
from crschat.catalog.spelling import spelling_key
from crschat.catalog.tables import Column, open_table
from crschat.errors import CrschatError

MOST_PURPOSES = 500
LONGEST_NAME = 80

_COLUMNS = {
    "purpose": Column(("purpose",), required=True),
    "item": Column(("item", "item_id")),
    "attribute": Column(("attribute", "tag")),
    "fit": Column(("fit",), required=True),
    "group": Column(("group", "groups")),
    "alias": Column(("alias", "aliases")),
}

Fits = defaultdict[str, defaultdict[str, list[float]]]


def read_labels(paths: Sequence[Path], catalog: Catalog, report: Report) -> Labels:
    """Several fits of one pair are averaged. What the catalogue lacks is reported."""
    reader = _Reader(catalog)
    for path in paths:
        with open_table(path, _COLUMNS) as table:
            for line, record in table:
                if fault := reader.take({role: text_of(cell) for role, cell in record.items()}):
                    table.broken.add(line, fault)
        if table.broken.count:
            raise CrschatError(f"{path}, {table.broken}.")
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
        self._item_fits: Fits = defaultdict(lambda: defaultdict(list))
        self._attribute_fits: Fits = defaultdict(lambda: defaultdict(list))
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
            fits, found = self._attribute_fits, [self._attributes.get(spelling_key(attribute))]
        elif item in self._catalog.item_index:
            fits, found = self._item_fits, [item]
        else:
            fits, found = self._item_fits, [*self._items_by_name.get(item.casefold(), [None])]
        for key in found:
            if key is None:
                self.unknown[item or attribute] = None
            else:
                fits[purpose][key].append(fit)
        return None

    def labels(self) -> Labels:
        items, attributes = (
            {p: {key: round(fmean(fits), 2) for key, fits in row.items()} for p, row in t.items()}
            for t in (self._item_fits, self._attribute_fits)
        )
        known = {*items, *attributes, *self._only}
        groups = {g: [p for p in members if p in known] for g, members in self._groups.items()}
        groups = {
            g: members for g, members in groups.items() if len(members) > 1 and g not in known
        }
        aliases = {alias: purpose for alias, purpose in self._aliases.items() if purpose in known}
        return Labels(items, attributes, groups, aliases, dict(self._only))
