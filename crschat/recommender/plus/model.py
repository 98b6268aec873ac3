"""What a trained `upsrec-plus` consists of, and the names under which it is stored."""

from dataclasses import dataclass, field

import numpy as np

from crschat.recommender.networks import network_in, stored_as
from crschat.recommender.policy import Weights

_NETWORKS = {"prior": "prior", "refiner": "refiner", "q": "q", "q_for_one": "one.q"}
_ARRAYS = ("fans", "items", "attributes", "spectrum", "neighbours", "closeness")


@dataclass(frozen=True)
class Model:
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
    popularity: np.ndarray | None = None
    """The log of how much better known each item is than its fans show."""
    prior: Weights = field(default_factory=dict)
    refiner: Weights = field(default_factory=dict)
    q: Weights = field(default_factory=dict)
    """With the `dials` and `aims` of each pace, for known users and for strangers."""
    q_for_one: Weights = field(default_factory=dict)

    @classmethod
    def of(cls, weights: Weights) -> "Model":
        networks = {name: network_in(weights, stored) for name, stored in _NETWORKS.items()}
        arrays = {name: weights[name] for name in _ARRAYS}
        return cls(**arrays, popularity=weights.get("popularity"), **networks)  # type: ignore[arg-type]

    @property
    def weights(self) -> Weights:
        weights = {name: getattr(self, name) for name in (*_ARRAYS, "popularity")}
        for name, stored in _NETWORKS.items():
            weights |= stored_as(stored, getattr(self, name))
        return {name: values for name, values in weights.items() if values is not None}
