"""A catalogue as a newer file of items has it. Items and attributes keep their positions."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog
from crschat.catalog.facts import SAME_AS, YEAR, Facts
from crschat.catalog.measures import band_names
from crschat.catalog.raw import Items, ones
from crschat.catalog.spelling import respeller


def merged(old: Catalog, new: Items, keeps_attributes: bool) -> Items:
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


def in_order_of(old: Catalog, cleaned: Catalog, bands: set[str], keeps_hidden: bool) -> Catalog:
    """An attribute that no item has any more stays, unspoken, as banks and profiles may name it."""
    attributes = list(dict.fromkeys([*old.attributes, *cleaned.attributes]))
    index = {name: position for position, name in enumerate(attributes)}
    pairs, places = cleaned.has.tocoo(), np.array([index[name] for name in cleaned.attributes])
    has = ones(pairs.row, places[pairs.col], (len(cleaned.ids), len(attributes)))
    unspoken = cleaned.unspoken | {*attributes} - {*cleaned.attributes}
    if keeps_hidden:
        unspoken = (unspoken - {*old.attributes}) | old.unspoken
    aliases = {a: name for a, name in (old.aliases | cleaned.aliases).items() if a not in index}
    phrases = {n: p for n, p in cleaned.wording.phrases.items() if n not in old.attribute_index}
    phrases |= old.wording.phrases | {
        n: p for n, p in cleaned.wording.phrases.items() if n in bands
    }
    wording = replace(old.wording, phrases=phrases)
    changes = replace(cleaned, attributes=attributes, has=has, unspoken=frozenset(unspoken))
    return replace(changes, aliases=aliases, wording=wording)


def with_withdrawn(old: Catalog, catalog: Catalog, withdrawn: set[str]) -> Catalog:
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


def resized(matrix: csr_array, shape: tuple[int, int]) -> csr_array:
    pairs = matrix.tocoo()
    return ones(pairs.row, pairs.col, shape)


def _has_decades(catalog: Catalog) -> bool:
    years = catalog.facts.numbers[YEAR]
    decades = (f"{decade:.0f}0s" for decade in {*(years[~np.isnan(years)] // 10)})
    return all(decade in catalog.attribute_index for decade in decades)
