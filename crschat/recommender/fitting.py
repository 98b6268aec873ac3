"""Creating and optimising the parameters that `networks` runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.optim.adamw import adamw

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


class Adam:
    """AdamW through torch's function, as its class takes over a second to import a compiler."""

    def __init__(self, tensors: list[torch.Tensor], decay: float = 0) -> None:
        self._tensors, self._decay = tensors, decay
        self._means = [torch.zeros_like(tensor) for tensor in tensors]
        self._squares = [torch.zeros_like(tensor) for tensor in tensors]
        self._steps = [torch.zeros(()) for _ in tensors]

    @torch.no_grad()
    def step(self, gradients: Sequence[torch.Tensor], rate: float) -> None:
        settings: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "lr": rate}
        adamw(
            self._tensors,
            [gradient.contiguous() for gradient in gradients],
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            weight_decay=self._decay,
            **settings,
        )


@contextmanager
def _one_thread() -> Iterator[None]:
    """The tensors are small. On a busy machine, threads that wait for each other cost tenfold."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@_one_thread()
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
    optimiser = Adam(free, decay)
    for step in track(range(steps), stage, progress):
        gradients = torch.autograd.grad(loss(), free, materialize_grads=True)
        optimiser.step(gradients, rate * (1 - step / steps))
    return {name: tensor.detach().numpy().copy() for name, tensor in parameters.items()}


@_one_thread()
def fit_tables(
    loss: Callable[[Lookup], torch.Tensor],
    tables: Tensors,
    rates: Sequence[float],
    progress: Progress,
) -> None:
    """Take a step at each rate. Gradients are worked out only for the rows that were looked up."""
    values = {name: table.detach() for name, table in tables.items()}
    gradients = {name: torch.zeros_like(table) for name, table in values.items()}
    optimiser = Adam(list(values.values()))
    used: list[tuple[str, torch.Tensor, torch.Tensor]] = []

    def vectors(table: str, rows: np.ndarray) -> torch.Tensor:
        places = torch.from_numpy(rows.ravel()).long()
        found = values[table].index_select(0, places).requires_grad_()
        used.append((table, places, found))
        return found.view(*rows.shape, -1)

    for rate in track(rates, "Learning embeddings", progress):
        loss(vectors).backward()
        for table, places, found in used:
            if found.grad is not None:
                gradients[table].index_add_(0, places, found.grad)
        optimiser.step(list(gradients.values()), rate)
        used.clear()
        for gradient in gradients.values():
            gradient.zero_()
