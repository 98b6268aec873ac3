"""Small networks: how they are stored, their first weights and passes, and gradient descent.

A pass runs on torch tensors in training and on NumPy arrays in play. Playing thus never waits for
torch to load, and runs the very code that was trained.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from itertools import pairwise
from math import inf
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np

from crschat.progress import Progress, silent, track
from crschat.recommender.policy import Weights

Array = Any
Network = Mapping[str, Array]
STANDARDISING = ("mean", "scale")
"""A feed-forward network's parameters that are set from examples, and not learned."""


@dataclass(frozen=True)
class Stored:
    """A policy's weights as typed fields. Each is an array, or a network stored as `name.*`."""

    STORED_AS: ClassVar[Mapping[str, str]] = {}
    """For the fields that are not stored under their own names."""

    @classmethod
    def of(cls, weights: Weights) -> Self:
        names = {each.name: cls.STORED_AS.get(each.name, each.name) for each in fields(cls)}
        rest = dict(weights)
        parts: dict[str, Any] = {n: rest.pop(key) for n, key in names.items() if key in weights}
        networks = {name: network_in(rest, key) for name, key in names.items()}
        return cls(**{name: network for name, network in networks.items() if network} | parts)

    @property
    def weights(self) -> Weights:
        weights: Weights = {}
        for name, part in vars(self).items():
            if part is not None:
                key = self.STORED_AS.get(name, name)
                weights |= stored_as(key, part) if isinstance(part, dict) else {key: part}
        return weights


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


def tensor(values: np.ndarray) -> Array:
    import torch

    return torch.tensor(values, dtype=torch.float32 if values.dtype.kind == "f" else None)


def stack(samples: Sequence[tuple[np.ndarray, ...]]) -> list[Array]:
    """One tensor for each part of the samples."""
    return [tensor(np.stack(part)) for part in zip(*samples, strict=True)]


def arrays(network: Network) -> Weights:
    return {name: values.detach().numpy() for name, values in network.items()}


def ranking_loss(wish: Array, better: Array, worse: Array) -> Array:
    """Bayesian personalized ranking's: minus the log of the chance that each pair is in order."""
    from torch.nn.functional import softplus

    return softplus((wish * (worse - better)).sum(-1))


def squares(*tensors: Array) -> Array:
    return sum(part.square().sum() for part in tensors)


def minimise(
    loss: Callable[[Network, int], Array],
    start: Weights,
    steps: int,
    rate: float,
    decay: float,
    stage: str = "",
    progress: Progress = silent,
) -> Weights:
    """Run AdamW at a rate that falls to zero. `loss` gets the step's number, and draws a batch."""
    from torch.autograd import grad

    network = {name: tensor(values) for name, values in start.items()}
    free = [values.requires_grad_() for n, values in network.items() if n not in STANDARDISING]
    with adam(free, decay) as update:
        for step in track(range(steps), stage, progress):
            gradients = grad(loss(network, step), free, materialize_grads=True)
            update([gradient.contiguous() for gradient in gradients], rate * (1 - step / steps))
    return arrays(network)


@contextmanager
def adam(tensors: list[Array], decay: float) -> Iterator[Callable[[list[Array], float], None]]:
    """Gives a function that takes one step, from gradients and a rate."""
    import torch
    from torch.optim.adamw import adamw  # the class AdamW takes a second to import a compiler

    means, variances = ([torch.zeros_like(part) for part in tensors] for _ in range(2))
    counts = [torch.zeros(()) for _ in tensors]
    usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": decay}
    usual |= {"fused": True, "amsgrad": False, "maximize": False}

    def update(gradients: list[Array], rate: float) -> None:
        with torch.no_grad():
            adamw(tensors, gradients, means, variances, [], counts, lr=rate, **usual)

    # The tensors are small. On a busy machine, threads that wait for each other cost tenfold.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield update
    finally:
        torch.set_num_threads(threads)
