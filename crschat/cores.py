"""Spreading work over this machine's cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from crschat.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")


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
