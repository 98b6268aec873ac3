"""Arrays kept on disk between runs. One that is missing or damaged is simply made again."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import safetensors.numpy
from filelock import FileLock, Timeout

from crschat.domain import weight_bytes
from crschat.errors import CrschatError
from crschat.files import replacing
from crschat.locations import home
from crschat.recommender.policy import Weights

CHECKSUM_BYTES = 32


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
    with replacing(path) as draft:
        draft.write_bytes(_checksum(content) + content)
    return safetensors.numpy.load(content)


@contextmanager
def locked(path: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """Keep other processes from making the same file. This fails at once on a read-only home."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                waiting()
                stack.enter_context(lock)
        except OSError as error:
            raise CrschatError(
                f"Cannot write in {path.parent}: {error.strerror or error}. "
                "Set CRSCHAT_HOME to a folder that has room and can be written."
            ) from error
        yield


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
