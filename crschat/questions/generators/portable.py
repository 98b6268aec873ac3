"""A generator that takes its model along to a cluster's workers."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from crschat.errors import CrschatError
from crschat.files import scratch_folder
from crschat.progress import silent
from crschat.questions.candidates import CandidateSentence, digest
from crschat.questions.generators import Draft, Generator, Pair, load_generator
from crschat.questions.generators.base import find_weights
from crschat.questions.generators.engine import CACHE_VARIABLE, cache_folder, converted
from crschat.questions.generators.hub import FOLDER_VARIABLE, find_model
from crschat.questions.generators.t5 import SentenceGenerator

_WEIGHTS = "weights"


class PortableGenerator(Generator):
    """Pickles with the very files that the driver runs, so a worker needs no hub and no disk of
    the driver's. Each node unpacks them once, into its own cache."""

    def __init__(self, generator: Generator, folder: Path | None) -> None:
        self.name, self.fingerprint = generator.name, generator.fingerprint
        # As arrays, which Ray shares among a node's workers instead of copying them.
        self._files = {
            f"{name}/{file.name}": np.fromfile(file, np.uint8)
            for name, source in _folders(generator, folder).items()
            for file in sorted(source.iterdir())
            if file.is_file()
        }
        self._loaded: Generator | None = None

    def candidates(self, review: str) -> list[CandidateSentence]:
        return self._generator().candidates(review)

    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        return self._generator().write(pairs)

    def sample(self, pairs: Sequence[Pair], seed: int) -> list[str | None]:
        return self._generator().sample(pairs, seed)

    def _generator(self) -> Generator:
        if self._loaded is None:
            folder = _node_cache() / f"sent-{digest(f'{self.fingerprint} {list(self._files)}')}"
            if self._files and not folder.is_dir():
                self._unpack(folder)
            # Ray gives each job worker processes of its own.
            os.environ[CACHE_VARIABLE] = os.environ[FOLDER_VARIABLE] = str(folder)
            self._loaded = load_generator(self.name, folder / _WEIGHTS)
        return self._loaded

    def _unpack(self, folder: Path) -> None:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with scratch_folder(folder.parent) as scratch:
                draft = Path(scratch, "draft")
                for name, content in self._files.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    (draft / name).write_bytes(content.data)
                draft.rename(folder)
        except OSError as error:
            if not folder.is_dir():  # Otherwise another worker got there first.
                raise CrschatError(
                    f"A worker cannot write {folder.parent}: {error.strerror}; "
                    f"start its node with {CACHE_VARIABLE} set to another folder."
                ) from error


def _folders(generator: Generator, folder: Path | None) -> dict[str, Path]:
    """What the generator reads, under the names by which it will look for them."""
    if not generator.fingerprint:
        return {}
    weights = find_weights(generator.name, folder)
    if isinstance(generator, SentenceGenerator):
        model = converted(weights.base, weights, silent)
        return {_WEIGHTS: weights.folder, model.name: model}
    return {_WEIGHTS: weights.folder, Path(weights.base).name: find_model(weights.base)}


_node_cache = cache(cache_folder)  # From before the variable is pointed at what was sent.
