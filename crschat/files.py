"""Whole files: read within a limit, and written so that a kill or a full disk loses nothing."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crschat.errors import CrschatError


def file_size(path: Path) -> int:
    """Raises OSError for all but a plain file: a pipe or a device may never end."""
    try:
        found = path.stat()
    except ValueError as error:
        raise OSError(errno.EINVAL, "that is not a file's name", str(path)) from error
    if not stat.S_ISREG(found.st_mode):
        raise OSError(errno.EINVAL, "it is a folder or a pipe, not a file", str(path))
    return found.st_size


def read_bytes(path: Path, limit: int) -> bytes:
    """Raises OSError, also for a file of over `limit` bytes."""
    if file_size(path) > limit:
        raise OSError(errno.EFBIG, f"it is over {limit:,} bytes", str(path))
    return path.read_bytes()


def check_writable(folder: Path) -> None:
    """Find out before the work, not after it. The folder need not exist, and is not made."""
    try:
        nearest = next(p for p in (folder.resolve(), *folder.resolve().parents) if p.exists())
        with scratch_folder(nearest) as scratch:
            (scratch / "probe").write_bytes(b"\0")
    except OSError as error:
        raise CrschatError(f"Cannot write in {folder}: {error.strerror}.") from error


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Raises OSError. On Windows, `tempfile` retries for hours where writing is denied."""
    scratch = parent / f".{uuid.uuid4().hex[:12]}.part"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write; it takes the place of `path` only if the block succeeds."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CrschatError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_bytes(path: Path, content: bytes, private: bool = False) -> None:
    """Only its owner can read a `private` file, at any moment."""
    with replacing(path) as draft:
        if private:
            draft.touch(mode=0o600)
        draft.write_bytes(content)


def write_text(path: Path, text: str, private: bool = False) -> None:
    # The text may quote a file's name that is not valid Unicode.
    write_bytes(path, text.encode(errors="backslashreplace"), private)
