"""Weights and records kept on disk between runs, under a hash of the code and data behind them.

One that is missing or damaged is simply made again.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout

from crschat.catalog.catalog import Dataset
from crschat.domain import weight_bytes
from crschat.errors import CrschatError
from crschat.files import write_bytes
from crschat.progress import Progress
from crschat.recommender.policy import Policy, Weights
from crschat.recommender.registry import load_policy, module_of, train_policy, weights_owner
from crschat.recommender.simulation import Case
from crschat.storage import home

CHECKSUM_BYTES = 32
PLAYING = ("crschat.recommender", "crschat.catalog.catalog", "crschat.evaluation.records")
"""The code that every result depends on."""


def trained_policy(name: str, data: Dataset, seed: int, progress: Progress) -> Policy:
    owner = weights_owner(name)
    path = weights_path(owner, of_data(data), seed)
    if (weights := read(path)) is None:
        with locked(path, owner, progress):
            if (weights := read(path)) is None:
                weights = write(path, train_weights(owner, data, seed, progress))
    return load_policy(name, data.catalog, weights)


def train_weights(owner: str, data: Dataset, seed: int, progress: Progress) -> Weights:
    def labelled(stage: str, done: int, total: int | None) -> None:
        progress(f"{owner}, seed {seed}: {stage}", done, total)

    return train_policy(owner, data, seed, labelled).weights


def weights_path(owner: str, data_fingerprint: str, seed: int) -> Path:
    key = fingerprint(owner, of_code(owner), data_fingerprint, seed)
    return place("weights", owner, key)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def of_data(data: Dataset) -> str:
    catalog = data.catalog
    arrays = [part for m in (data.likes, catalog.has) for part in (m.indptr, m.indices)]
    hashes = [hashlib.sha256(array.astype(np.int64)).digest() for array in arrays]
    names = data.users, catalog.ids, catalog.names, catalog.attributes, sorted(catalog.unspoken)
    return fingerprint(hashes, names)


def of_cases(cases: Sequence[Case]) -> str:
    users = [(sorted(c.user.targets), c.user.seed, float(c.user.noise)) for c in cases]
    return fingerprint(users, [(case.person, case.evidence) for case in cases])


def of_code(policy: str) -> str:
    """Of crschat's recommender and, for a plug-in, of the whole package that it lives in."""
    package = module_of(policy).partition(".")[0]
    return fingerprint([_of_files(name) for name in sorted({*PLAYING, package} - {"crschat"})])


@cache
def _of_files(module: str) -> str:
    spec = find_spec(module)
    folders = map(Path, spec.submodule_search_locations or ()) if spec else ()
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    if spec and spec.origin and spec.has_location and not files:
        files = [Path(spec.origin)]
    return fingerprint([file.read_bytes() for file in files])


def place(kind: str, policy: str, key: str) -> Path:
    label = re.sub(r"[^\w-]+", "_", policy, flags=re.ASCII)[:60]
    return home() / "cache" / "evaluate" / kind / f"{label}-{key}"


def read(path: Path) -> Weights | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, arrays = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    return safetensors.numpy.load(arrays) if checksum == _checksum(arrays) else None


def write(path: Path, arrays: Weights) -> Weights:
    """Returns the arrays as a later run will read them."""
    content = weight_bytes(arrays)
    write_bytes(path, _checksum(content) + content)
    return safetensors.numpy.load(content)


@contextmanager
def locked(path: Path, owner: str, progress: Progress) -> Iterator[None]:
    """Keep others from training the same weights. This fails at once on a read-only home."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                progress(f"Waiting for another run to train {owner}", 0, None)
                stack.enter_context(lock)
        except OSError as error:
            raise CrschatError(
                f"Cannot write in {path.parent}: {error.strerror or error}. "
                "Set CRSCHAT_HOME to a folder that has room and can be written."
            ) from error
        yield


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
