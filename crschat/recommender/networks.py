"""Small networks: their first weights, and their forward passes.

A pass runs on torch tensors in training and on NumPy arrays in play. Playing thus never waits for
torch to load, and runs the very code that was trained.
"""

from collections.abc import Mapping
from itertools import pairwise
from math import inf
from types import ModuleType
from typing import Any

import numpy as np

from crschat.recommender.policy import Weights

Array = Any
Network = Mapping[str, Array]
STANDARDISING = ("mean", "scale")
"""A feed-forward network's parameters that are set from examples, and not learned."""


def network_in(weights: Weights, name: str) -> Weights:
    """The arrays that are stored as `name.*`."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): v for key, v in weights.items() if key.startswith(prefix)}


def stored_as(name: str, network: Network) -> Weights:
    return {f"{name}.{key}": values for key, values in network.items()}


def new_linear(rng: np.random.Generator, name: str, inputs: int, outputs: int) -> Weights:
    weight = rng.uniform(-1, 1, (inputs, outputs)) / inputs**0.5
    return stored_as(name, {"weight": weight, "bias": np.zeros(outputs)})


def linear(network: Network, name: str, inputs: Array) -> Array:
    outputs = inputs @ network[f"{name}.weight"]
    outputs += network[f"{name}.bias"]
    return outputs


def new_feed_forward(rng: np.random.Generator, examples: np.ndarray, *sizes: int) -> Weights:
    """Layers of the given sizes, for inputs that are spread like `examples`."""
    spread = examples.std(0, dtype=float)
    # An input that never varied in training is ignored, rather than blown up when it does.
    layers = {"mean": examples.mean(0, dtype=float), "scale": (spread > 1e-6) / spread.clip(1e-6)}
    for depth, shape in enumerate(pairwise((examples.shape[1], *sizes))):
        layers |= new_linear(rng, str(depth), *shape)
    return layers


def feed_forward(network: Network, inputs: Array) -> Array:
    """Standardise the inputs, then apply the layers 0, 1... with ReLU between."""
    values = (inputs - network["mean"]) * network["scale"]
    depth = 0
    while f"{depth + 1}.weight" in network:
        values = linear(network, str(depth), values).clip(0, inf)
        depth += 1
    return linear(network, str(depth), values)


def new_refiner(rng: np.random.Generator, size: int, of_start: float) -> Weights:
    """It starts out deaf to what is said, and gives the first embedding times `of_start`."""
    query, key = rng.uniform(-1, 1, (2, size, size)) / size**0.5
    same = np.eye(size)
    update = {"weight": np.vstack([0 * same, of_start * same]), "bias": np.zeros(size)}
    attention = {"query": query, "key": key, "value": same}
    return attention | new_linear(rng, "attend", size, size) | stored_as("update", update)


def refine(xp: ModuleType, network: Network, start: Array, said: Array, used: Array) -> Array:
    """UpsRec's refiner (section 3.3): fuse what a person said into their first embedding.

    `start` is [batch, d], `said` is [batch, preferences, d], and `used` is one for a preference
    and zero for padding. `xp` is numpy or torch.
    """
    query, key, value = (said @ network[part] for part in ("query", "key", "value"))
    affinity = query @ key.swapaxes(-1, -2) / said.shape[-1] ** 0.5
    in_context = masked_softmax(xp, affinity, used[:, None, :]) @ value
    relevance = (xp.tanh(linear(network, "attend", said)) * start[:, None, :]).sum(-1)
    summary = (masked_softmax(xp, relevance, used)[..., None] * in_context).sum(1)
    return linear(network, "update", xp.concatenate([summary, start], -1))


def masked_softmax(xp: ModuleType, logits: Array, used: Array) -> Array:
    logits = logits - 1e4 * (1 - used)
    odds = xp.exp(logits - xp.amax(logits, -1)[..., None])
    return odds / odds.sum(-1)[..., None]
