"""Creating and optimising the parameters that `networks` runs."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch.nn.functional import embedding

from crschat.progress import Progress, silent, track
from crschat.recommender.policy import Weights

Tensors = dict[str, torch.Tensor]
Lookup = Callable[[str, np.ndarray], torch.Tensor]
"""The vectors in some rows of a named table."""


def trainable(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, requires_grad=True)


def stack(samples: Sequence[tuple[np.ndarray, ...]]) -> list[torch.Tensor]:
    """One tensor for each part of the samples."""
    return [torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True)]


def new_matrix(rng: np.random.Generator, inputs: int, outputs: int) -> torch.Tensor:
    return trainable(rng.uniform(-1, 1, (inputs, outputs)) / inputs**0.5)


def new_linear(rng: np.random.Generator, name: str, inputs: int, outputs: int) -> Tensors:
    return {
        f"{name}.weight": new_matrix(rng, inputs, outputs),
        f"{name}.bias": trainable(np.zeros(outputs)),
    }


def new_feed_forward(
    rng: np.random.Generator, name: str, examples: np.ndarray, *sizes: int
) -> Tensors:
    """Layers of the given sizes, for inputs that are spread like `examples`."""
    spread = examples.std(0, dtype=np.float64)
    # An input that never varied in training is ignored, rather than blown up when it does.
    scale = (spread > 1e-6) / np.maximum(spread, 1e-6)
    layers = {
        f"{name}.mean": torch.tensor(examples.mean(0, dtype=np.float64), dtype=torch.float32),
        f"{name}.scale": torch.tensor(scale, dtype=torch.float32),
    }
    for depth, shape in enumerate(pairwise((examples.shape[1], *sizes))):
        layers |= new_linear(rng, f"{name}.{depth}", *shape)
    return layers


def new_refiner(rng: np.random.Generator, size: int) -> Tensors:
    return (
        {f"refiner.{part}": new_matrix(rng, size, size) for part in ("query", "key", "value")}
        | new_linear(rng, "refiner.attend", size, size)
        | new_linear(rng, "refiner.update", 2 * size, size)
    )


def minimise(
    loss: Callable[[], torch.Tensor],
    parameters: Tensors,
    steps: int,
    rate: float,
    decay: float,
    stage: str = "",
    progress: Progress = silent,
) -> Weights:
    """Run AdamW on a loss that draws its own batch, with a learning rate that falls to zero."""
    free = [tensor for tensor in parameters.values() if tensor.requires_grad]
    optimiser = torch.optim.AdamW(free, rate, weight_decay=decay, fused=True)
    for step in track(range(steps), stage, progress):
        optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    return {name: tensor.detach().numpy().copy() for name, tensor in parameters.items()}


def fit_tables(
    loss: Callable[[Lookup], torch.Tensor],
    tables: Tensors,
    rates: Sequence[float],
    progress: Progress,
) -> None:
    """Take a step at each rate. Sparse updates keep its cost apart from the size of the tables."""
    optimiser = torch.optim.SparseAdam(list(tables.values()))

    def vectors(table: str, rows: np.ndarray) -> torch.Tensor:
        return embedding(torch.from_numpy(rows), tables[table], sparse=True)

    for rate in track(rates, "Learning embeddings", progress):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss(vectors).backward()
        optimiser.step()
