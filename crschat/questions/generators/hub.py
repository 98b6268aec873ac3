"""Finding pretrained models: in a folder, in the Hugging Face cache, or on the hub."""

import os
from pathlib import Path
from typing import Any

from crschat.errors import CrschatError
from crschat.locations import expanded

FOLDER_VARIABLE = "CRSCHAT_MODELS"
_FILES = ["config.json", "*token*.json", "model*.safetensors*", "*.model", "vocab.*", "merges.txt"]


def find_model(name: str) -> Path:
    """The folder of a model, given as a folder or by its name on the hub."""
    short = name.rpartition("/")[2]
    folders = [expanded(name)]
    if root := os.environ.get(FOLDER_VARIABLE):
        folders += [Path(root, name), Path(root, short)]
    for folder in folders:
        if _is_complete(folder):
            return folder

    from huggingface_hub import snapshot_download

    for offline in (True, False):
        try:
            folder = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=offline))
        except Exception:  # The client raises its own errors, its HTTP library's and the OS's.
            continue
        if _is_complete(folder):
            return folder
    raise CrschatError(
        f"The model {name} is needed, and is neither cached nor downloadable: save it, with "
        f"safetensors weights, as DIR/{short} and set {FOLDER_VARIABLE}=DIR."
    )


def load_quietly(kind: Any, folder: Path) -> Any:
    """A transformers model in fp32, without the library's bars and advice."""
    from safetensors import SafetensorError
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return kind.from_pretrained(folder, dtype="float32", use_safetensors=True)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise CrschatError(f"Cannot load the model in {folder}: {cause}") from error


def load_merged(kind: Any, folder: Path, adapter: Path) -> Any:
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(load_quietly(kind, folder), adapter).merge_and_unload()
    except (RuntimeError, ValueError) as error:
        raise CrschatError(f"The adapter in {adapter} does not fit the model {folder}.") from error


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))
