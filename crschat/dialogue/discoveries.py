"""Keeping the last place of a list for a lesser-known item, in a domain that states fame."""

from collections.abc import Sequence

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.catalog.facts import FAME
from crschat.recommender.policy import LIST_SIZE, Evidence, Outlook, best

ENOUGH = 2
"""A list with so many lesser-known items is left as it is."""
WELL_KNOWN = 0.25
"""The share of the items with a stated fame that are no discovery."""
REACH = 150
"""A discovery is among this many best items."""


def lesser_known(catalog: Catalog) -> np.ndarray:
    """A mask. It leaves out items whose fame is not stated, as little can be said of them."""
    fame = catalog.facts.number(FAME, len(catalog.ids))
    stated = fame[~np.isnan(fame)]
    return np.asarray(fame < (np.quantile(stated, 1 - WELL_KNOWN) if len(stated) else 0))


def with_discoveries(
    items: Sequence[int], catalog: Catalog, lesser: np.ndarray, evidence: Evidence, outlook: Outlook
) -> list[int]:
    """A discovery agrees with every answer that the item which it replaces agrees with."""
    items = list(items)
    if evidence.history or evidence.seeking == "one" or len(items) < LIST_SIZE or not lesser.any():
        return items
    if lesser[items].sum() >= ENOUGH or lesser[items[-1]]:
        return items
    said = [answer for answer in evidence.answers if answer.reply != "skip"]

    def agreed(item: int) -> set[int]:
        own = set(catalog.attributes_of(item).tolist())
        return {a.attribute for a in said if (a.attribute in own) == (a.reply == "yes")}

    pool = best(outlook.scores, REACH)
    names, needed = {catalog.names[item] for item in items}, agreed(items[-1])
    spare = (item for item in pool[lesser[pool]].tolist() if catalog.names[item] not in names)
    return [*items[:-1], next((item for item in spare if agreed(item) >= needed), items[-1])]
