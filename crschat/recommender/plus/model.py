"""What a trained `upsrec-plus` consists of, and the names under which it is stored."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crschat.recommender.networks import network_in, stored_as
from crschat.recommender.policy import Weights

_NETWORKS = {"prior": "prior", "refiner": "refiner", "q": "q", "q_for_one": "one.q"}
_ARRAYS = ("fans", "items", "attributes", "spectrum", "neighbours", "closeness")
_OPTIONAL = ("factors", "popularity", "kinship")
_PACKED = ("spectrum", "closeness", "factors")
"""Stored as a byte a number, with a unit for each row."""


@dataclass(frozen=True)
class PlusModel:
    """Its arrays have a row for each item, or each attribute. They hold no user's history."""

    fans: np.ndarray
    items: np.ndarray
    attributes: np.ndarray
    """Directions in the space of the user embedding, as `items` are."""
    spectrum: np.ndarray
    """Directions among the leading singular vectors of the graph of likes."""
    neighbours: np.ndarray
    closeness: np.ndarray
    """Of each neighbour, the nearest first."""
    factors: np.ndarray | None = None
    """From alternating least squares: the columns of each of `prior.FACTORINGS` in turn."""
    popularity: np.ndarray | None = None
    """The log of how much better known each item is than its fans show."""
    kinship: np.ndarray | None = None
    """The share of `prior.KINSHIP` that is added, if not all of it."""
    prior: Weights = field(default_factory=dict)
    refiner: Weights = field(default_factory=dict)
    q: Weights = field(default_factory=dict)
    """With the `dials` and `aims` of each pace, for known users and for strangers."""
    q_for_one: Weights = field(default_factory=dict)

    @classmethod
    def of(cls, weights: Weights) -> "PlusModel":
        parts: dict[str, Any] = {name: weights[name] for name in _ARRAYS}
        parts |= {name: weights.get(name) for name in _OPTIONAL}
        parts |= {name: network_in(weights, stored) for name, stored in _NETWORKS.items()}
        for name in _PACKED:
            if (units := weights.get(f"{name}.units")) is not None:
                codes = parts[name].astype(np.float32)
                parts[name] = codes * abs(codes) * units
        return cls(**parts)

    @property
    def weights(self) -> Weights:
        arrays = {name: getattr(self, name) for name in (*_ARRAYS, *_OPTIONAL)}
        weights = {name: values for name, values in arrays.items() if values is not None}
        for name in filter(weights.__contains__, _PACKED):
            # Square roots, so that a row's small numbers keep their precision too.
            values = weights[name].astype(np.float32)
            units = weights[f"{name}.units"] = abs(values).max(1, keepdims=True) / 127**2 + 1e-20
            weights[name] = (
                np.copysign(np.sqrt(abs(values) / units), values).round().astype(np.int8)
            )
        for name, stored in _NETWORKS.items():
            weights |= stored_as(stored, getattr(self, name))
        return weights
