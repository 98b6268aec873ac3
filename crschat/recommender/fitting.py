"""Gradient descent. Arrays go in and come out, and torch is loaded only when it is needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from crschat.progress import Progress, silent, track
from crschat.recommender.networks import STANDARDISING, Array, Network
from crschat.recommender.policy import Weights

Lookup = Callable[[str, np.ndarray], Array]
"""The vectors in some rows of a named table."""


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
    with _adam(free, decay) as update:
        for step in track(range(steps), stage, progress):
            gradients = grad(loss(network, step), free, materialize_grads=True)
            update([gradient.contiguous() for gradient in gradients], rate * (1 - step / steps))
    return arrays(network)


def fit_tables(
    loss: Callable[[Lookup], Array], start: Weights, steps: int, rate: float, progress: Progress
) -> Weights:
    """The same for tables of vectors, of which a batch looks up a few rows."""
    tables = {name: tensor(values) for name, values in start.items()}
    gradients = {name: table * 0 for name, table in tables.items()}
    used: list[tuple[str, Array, Array]] = []

    def vectors(table: str, rows: np.ndarray) -> Array:
        places = tensor(rows.ravel()).long()
        used.append((table, places, found := tables[table].index_select(0, places)))
        return found.requires_grad_().view(*rows.shape, -1)

    with _adam(list(tables.values()), 0) as update:
        for step in track(range(steps), "Learning embeddings", progress):
            loss(vectors).backward()
            for table, places, found in used:
                gradients[table].index_add_(0, places, found.grad)
            update(list(gradients.values()), rate * min(2 - 2 * step / steps, 1))
            used.clear()
            for gradient in gradients.values():
                gradient.zero_()
    return arrays(tables)


@contextmanager
def _adam(tensors: list[Array], decay: float) -> Iterator[Callable[[list[Array], float], None]]:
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
