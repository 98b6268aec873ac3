"""What every generator offers, and the folder that holds a trained one."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from crschat import storage
from crschat.errors import MALFORMED, CrschatError
from crschat.files import read_bytes
from crschat.progress import Progress
from crschat.questions.candidates import CandidateSentence, find_candidates, load_cues

FORMAT = 3
MANIFEST = "generator.json"
ADAPTER = "adapter_model.safetensors"
ADAPTER_CONFIG = "adapter_config.json"
CUES, CRITIC = SCREENS = "cues.safetensors", "critic.safetensors"
"""Two small networks: one chooses a generator's sentences, and the other judges its usages."""
SHIPPED = storage.MODELS / "nsqg"
"""It stands in for the screens, and the naming of subjects, that a generator has not learned."""
_LARGEST_FILE = 2**30

NOT_APPLICABLE = "N/A"
"""What a model of format 1 writes. Later ones write nothing, which takes one step."""
USAGE_MARK = "for "
"""Begins an output that is only the usage, around which the usual question is to be set."""
NAMING = "item"
"""Takes the category's place in a prompt that asks for a listing's subject."""
LONGEST_INPUT = 160
"""In tokens."""


def prompt(category: str, text: str) -> str:
    return f"{category}: {text}"


@dataclass(frozen=True)
class Finetuned:
    folder: Path
    base: str
    fingerprint: str
    names_subjects: bool = False

    @property
    def screens(self) -> Path:
        return self.folder if (self.folder / CUES).exists() else SHIPPED


def user_folder(model: str) -> Path:
    return storage.home() / "generators" / model


def find_weights(model: str, folder: Path | None = None) -> Finetuned:
    """The given weights, or else those that the user trained, or else the shipped ones."""
    if folder is None:
        own = user_folder(model)
        folder = own if (own / MANIFEST).is_file() else storage.MODELS / model
    try:
        manifest = json.loads(read_bytes(folder / MANIFEST, _LARGEST_FILE))
        if manifest["format"] not in (1, 2, FORMAT):
            raise CrschatError(f"{folder} has format {manifest['format']}: upgrade crschat.")
        if manifest["model"] != model:
            raise CrschatError(f"{folder} holds {manifest['model']} weights: name it with --model.")
        base, fingerprint = str(manifest["base"]), fingerprint_of(folder)
        if manifest["fingerprint"] != fingerprint:
            raise ValueError("the adapter is not the one that the manifest describes")
    except (OSError, *MALFORMED) as error:
        raise CrschatError(
            f"{folder} holds no whole generator: write one with `crschat train-questions`."
        ) from error
    return Finetuned(folder, base, fingerprint, manifest.get("names_subjects") is True)


def fingerprint_of(folder: Path) -> str:
    files = [folder / ADAPTER, *(folder / name for name in SCREENS if (folder / name).exists())]
    content = b"".join(read_bytes(file, _LARGEST_FILE) for file in files)
    return hashlib.sha256(content).hexdigest()[:16]


Pair = tuple[str, str]
"""A category, as a noun phrase, and a text."""


class Draft(NamedTuple):
    question: str | None
    """None is N/A."""
    confidence: float | None = None
    """The chance that the model gives to this very usage, where it can tell."""


class Generator(ABC):
    name: str
    fingerprint = ""
    """Changes whenever the weights do."""
    screens = SHIPPED
    """The folder of its cues and its critic."""

    @property
    def identity(self) -> str:
        """The number disowns what was written before a model's tokenizer was checked."""
        return f"{self.name} {self.fingerprint} 2"

    def prepare(self, progress: Progress) -> None:  # noqa: B027 - a template has nothing to load
        """Do the slow loading now."""

    def candidates(self, review: str) -> list[CandidateSentence]:
        """The parts of a review that this generator should read."""
        return find_candidates(review, load_cues(self.screens / CUES))

    @abstractmethod
    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        """Always the same question for the same pair."""

    def generate(self, pairs: Sequence[Pair]) -> list[str | None]:
        return [draft.question for draft in self.write(pairs)]

    def sample(self, pairs: Sequence[Pair], seed: int) -> list[str | None]:
        """Another wording, for generators that have more than one."""
        return self.generate(pairs)
