"""A generator's folder: a LoRA adapter, and a manifest that names its base model."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from crschat import storage
from crschat.errors import MALFORMED, CrschatError
from crschat.files import read_bytes

FORMAT = 2
MANIFEST = "generator.json"
ADAPTER = "adapter_model.safetensors"
ADAPTER_CONFIG = "adapter_config.json"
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


def user_folder(model: str) -> Path:
    return storage.home() / "generators" / model


def find_weights(model: str, folder: Path | None = None) -> Finetuned:
    """The given weights, or else those that the user trained, or else the shipped ones."""
    if folder is None:
        own = user_folder(model)
        folder = own if (own / MANIFEST).is_file() else storage.MODELS / model
    try:
        manifest = json.loads(read_bytes(folder / MANIFEST, _LARGEST_FILE))
        if manifest["format"] not in (1, FORMAT):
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
    return hashlib.sha256(read_bytes(folder / ADAPTER, _LARGEST_FILE)).hexdigest()[:16]
