"""Mapping a function over tasks: in this process, or with Ray Data on a cluster."""

import logging
import os
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, TypeVar
from urllib.parse import urlsplit

from crschat.errors import CrschatError

T = TypeVar("T")
R = TypeVar("R")

WINDOW_BYTES = 64 * 2**20
"""Tasks go out about so many bytes at a time, so the driver never holds a whole input."""
PATIENCE_SECONDS = 3


class Cluster:
    """This process alone."""

    remote = False

    def map(
        self,
        work: Callable[[T], R],
        tasks: Iterable[T],
        *,
        ordered: bool = False,
        gpu: bool = False,
    ) -> Iterator[R]:
        """`work(task)` for each task, as they finish unless `ordered`.

        On a cluster `work`, tasks and results are pickled, no file is shared, and a task whose
        worker dies runs again. `work` travels once, so it is the place for what all tasks share.
        With `gpu`, each task gets a GPU if the cluster has any.
        """
        return map(work, tasks)


class _RayCluster(Cluster):
    remote = True

    def map(
        self,
        work: Callable[[T], R],
        tasks: Iterable[T],
        *,
        ordered: bool = False,
        gpu: bool = False,
    ) -> Iterator[R]:
        import ray

        try:
            run = _Task(ray.put(work))
            if gpus := gpu and int(ray.cluster_resources().get("GPU", 0)):
                # Ray ends a plain task's process to free its GPU; an actor keeps its model.
                pool = ray.data.ActorPoolStrategy(min_size=1, max_size=gpus)
                how = {"fn": _Task, "fn_constructor_args": [run.work], "compute": pool}
                how["num_gpus"] = 1
            else:
                how = {"fn": run.__call__, "num_cpus": 1}
            for window in _windows(tasks):
                data = ray.data.from_items(window, override_num_blocks=len(window))
                data.context.execution_options.preserve_order = ordered
                for batch in data.map(**how).iter_batches(batch_size=None, prefetch_batches=0):
                    for result in map(pickle.loads, batch["result"]):
                        if isinstance(result, CrschatError):
                            raise result
                        yield result
        except ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2].rstrip(".")
            raise CrschatError(f"The Ray cluster could not do the work: {cause}.") from error


class _Task:
    """What a worker does with one row."""

    def __init__(self, work: Any) -> None:
        self.work = work

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            result = _fetch(self.work)(pickle.loads(row["task"]))
        except CrschatError as error:
            result = error
        return {"result": pickle.dumps(result)}


@lru_cache(maxsize=1)
def _fetch(reference: Any) -> Any:
    import ray

    return ray.get(reference)


@contextmanager
def connect(address: str | None) -> Iterator[Cluster]:
    """The running Ray cluster whose head is at HOST:PORT; without an address, this process."""
    if address is None:
        yield Cluster()
        return
    if not find_spec("ray"):
        raise CrschatError("--ray needs Ray: install crschat with its [ray] extra.")
    _knock(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    try:
        import ray.data

        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield _RayCluster()
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    try:
        place = urlsplit(f"//{address}")
        if not place.hostname or not place.port or place.netloc != address:
            raise ValueError(address)
        socket.create_connection((place.hostname, place.port), PATIENCE_SECONDS).close()
    except ValueError as error:
        raise CrschatError(f"--ray takes the head node's HOST:PORT, not {address!r}.") from error
    except OSError as error:
        raise CrschatError(
            f"No Ray cluster answers at {address} ({error.strerror or error}): "
            "give the address that `ray start --head` printed."
        ) from error


def _windows(tasks: Iterable[Any]) -> Iterator[list[dict[str, bytes]]]:
    window, size = [], 0
    for task in map(pickle.dumps, tasks):
        window.append({"task": task})
        size += len(task)
        if size >= WINDOW_BYTES:
            yield window
            window, size = [], 0
    if window:
        yield window
