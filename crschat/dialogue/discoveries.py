"""Keeping the last places of a list for lesser-known items, in a domain that states fame."""

from collections.abc import Sequence

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.catalog.facts import FAME
from crschat.recommender.policy import LIST_SIZE, Evidence, Outlook, best

PLACES = 2
WELL_KNOWN = 0.15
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
    said = [answer for answer in evidence.answers if answer.reply != "skip"]

    def agreed(item: int) -> set[int]:
        own = set(catalog.attributes_of(item).tolist())
        return {a.attribute for a in said if (a.attribute in own) == (a.reply == "yes")}

    pool = best(outlook.scores, REACH)
    spare = pool[lesser[pool]].tolist()
    for place in range(LIST_SIZE - 1, LIST_SIZE - 1 - PLACES, -1):
        if lesser[items].sum() < PLACES and not lesser[items[place]]:
            names, needed = {catalog.names[item] for item in items}, agreed(items[place])
            fitting = (i for i in spare if catalog.names[i] not in names and agreed(i) >= needed)
            items[place] = next(fitting, items[place])
    items[-PLACES:] = sorted(items[-PLACES:], key=lambda item: -outlook.scores[item])
    return items
