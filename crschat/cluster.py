"""Mapping a function over tasks: in this process, on this machine's cores, or with Ray Data."""

import logging
import os
import pickle
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from crschat.errors import CrschatError

T = TypeVar("T")
R = TypeVar("R")

WINDOW_BYTES = 64 * 2**20
"""Tasks go out about so many bytes at a time, so the driver never holds a whole input."""
PATIENCE_SECONDS = 3
_HTTP2_GREETING, _HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"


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
            gpus = int(ray.cluster_resources().get("GPU", 0)) if gpu else 0
            how = _placed(ray.put((_version(), work)), gpus)
            for window in _windows(tasks):
                data = ray.data.from_items(window, override_num_blocks=len(window))
                data.context.execution_options.preserve_order = ordered
                for batch in data.map(**how).iter_batches(batch_size=None, prefetch_batches=0):
                    for result in map(pickle.loads, batch["result"]):
                        if isinstance(result, CrschatError):
                            raise result
                        yield result
        except ray.exceptions.RayError as error:
            causes = re.findall(r"^\w+Error: .*", str(error), re.MULTILINE)
            cause = (causes or str(error).splitlines() or [repr(error)])[-1].rstrip(".")
            raise CrschatError(f"The Ray cluster could not do the work: {cause}.") from error


def _placed(work: Any, gpus: int) -> dict[str, Any]:
    """The arguments of `Dataset.map`."""
    import ray.data

    if not gpus:
        return {"fn": _Worker(work).run, "num_cpus": 1}
    # Ray ends a plain task's process to free its GPU; an actor keeps its model loaded.
    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=gpus)
    card = {"num_gpus": 1, "num_cpus": 0}
    return {"fn": _Worker, "fn_constructor_args": [work], "compute": pool, **card}


class _Worker:
    def __init__(self, work: Any) -> None:
        self._work = work

    def run(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            result = _fetch(self._work)(pickle.loads(row["task"]))
        except CrschatError as error:
            result = error
        return {"result": pickle.dumps(result)}

    __call__ = run


@lru_cache(maxsize=1)
def _fetch(reference: Any) -> Any:
    import ray

    theirs, work = ray.get(reference)
    if theirs != (ours := _version()):
        raise CrschatError(f"A worker has crschat {ours}: install {theirs} on every node.")
    return work


def _version() -> str:
    from importlib.metadata import version

    return version("crschat")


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
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")  # Else a wrong port takes minutes.
    import ray.data

    try:
        with _without_stderr():
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise CrschatError(f"Cannot join {address}: {_refusal(error)}.") from error
    try:
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        ray.data.DataContext.get_current().enable_progress_bars = False
        if not ray.cluster_resources().get("CPU"):
            raise CrschatError(f"The Ray cluster at {address} has no CPUs: start a worker node.")
        with redirect_stdout(sys.stderr):  # Ray prints its news, such as of a lost node.
            yield _RayCluster()
    finally:
        ray.shutdown()


def _refusal(error: Exception) -> str:
    if type(error).__name__ == "AuthenticationError":
        return "it wants the cluster's token, in RAY_AUTH_TOKEN or ~/.ray/auth_token"
    if "Version mismatch" in str(error.__cause__ or error):
        return "it runs another version of Ray or Python"
    return "give the address that `ray start --head` printed, on a machine that is one of its nodes"


def _knock(address: str) -> None:
    """Also keeps out "local", for which Ray would start a cluster of its own."""
    try:
        place = urlsplit(f"//{address}")
        if not place.hostname or not place.port or place.netloc != address:
            raise ValueError(address)
        with socket.create_connection((place.hostname, place.port), PATIENCE_SECONDS) as head:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                head.sendall(_HTTP2_GREETING)
                with head.makefile("rb") as answer:
                    if answer.read(4)[3:] != _HTTP2_SETTINGS:
                        raise OSError("something else does")
    except ValueError as error:
        raise CrschatError(f"--ray takes the head node's HOST:PORT, not {address!r}.") from error
    except OSError as error:
        raise CrschatError(
            f"No Ray cluster answers at {address} ({error.strerror or error}): "
            "give the address that `ray start --head` printed."
        ) from error


@contextmanager
def _without_stderr() -> Iterator[None]:
    """Ray's C++ logs there, past Python, until it has joined a cluster."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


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


class Cores(Cluster):
    """As many processes as OMP_NUM_THREADS allows. `work` is pickled with each task."""

    def map(
        self, work: Callable[[T], R], tasks: Iterable[T], *, ordered: bool = True, gpu: bool = False
    ) -> Iterator[R]:
        if len(tasks := list(tasks)) < 2 or (count := cores()) == 1:
            return map(work, tasks)
        from joblib import Parallel, delayed

        pool = Parallel(count, return_as="generator", batch_size=1, max_nbytes=None)
        results: Iterator[R] = pool(map(delayed(work), tasks))
        return results


def cores() -> int:
    """A worker gets a limit of one from joblib or Ray, and so starts no workers of its own."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(limit), 1)
    from joblib import cpu_count

    return int(cpu_count())
