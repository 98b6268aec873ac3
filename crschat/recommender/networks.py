"""The networks' forward passes, on torch tensors in training and on NumPy arrays in play.

Playing thus never waits for torch to load, and runs the very code that was trained.
"""

from collections.abc import Mapping
from math import inf
from types import ModuleType
from typing import Any

Array = Any
Parameters = Mapping[str, Array]


def feed_forward(weights: Parameters, name: str, inputs: Array) -> Array:
    """Standardise the inputs, then apply the layers `name.0`, `name.1`... with ReLU between."""
    values = (inputs - weights[f"{name}.mean"]) * weights[f"{name}.scale"]
    depth = 0
    while f"{name}.{depth + 1}.weight" in weights:
        values = linear(weights, f"{name}.{depth}", values).clip(0, inf)
        depth += 1
    return linear(weights, f"{name}.{depth}", values)


def refine(xp: ModuleType, weights: Parameters, start: Array, said: Array, used: Array) -> Array:
    """UpsRec's refiner (section 3.3): fuse what a person said into their first embedding.

    `start` is [batch, d], `said` is [batch, preferences, d], and `used` is one for a preference
    and zero for padding. `xp` is numpy or torch.
    """
    query, key, value = (said @ weights[f"refiner.{part}"] for part in ("query", "key", "value"))
    affinity = query @ key.swapaxes(-1, -2) / said.shape[-1] ** 0.5
    in_context = masked_softmax(xp, affinity, used[:, None, :]) @ value
    relevance = (xp.tanh(linear(weights, "refiner.attend", said)) * start[:, None, :]).sum(-1)
    summary = (masked_softmax(xp, relevance, used)[..., None] * in_context).sum(1)
    return linear(weights, "refiner.update", xp.concatenate([summary, start], -1))


def linear(weights: Parameters, name: str, inputs: Array) -> Array:
    outputs = inputs @ weights[f"{name}.weight"]
    outputs += weights[f"{name}.bias"]
    return outputs


def masked_softmax(xp: ModuleType, logits: Array, used: Array) -> Array:
    logits = logits - 1e4 * (1 - used)
    odds = xp.exp(logits - xp.amax(logits, -1)[..., None])
    return odds / odds.sum(-1)[..., None]
