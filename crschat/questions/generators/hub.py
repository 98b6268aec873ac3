"""Finding pretrained models: in a folder, in the Hugging Face cache, or on the hub."""

import errno
import os
from pathlib import Path
from typing import Any

from crschat.errors import CrschatError
from crschat.storage import expanded

FOLDER_VARIABLE = "CRSCHAT_MODELS"
_FILES = ["config.json", "*token*.json", "model*.safetensors*", "*.model", "vocab.*", "merges.txt"]
REVISIONS = {
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
"""The commits that the shipped weights and thresholds were fitted to."""
# Without a tokenizer's files, transformers makes up one that knows no word.
_PARTS = {
    "config.json": ["config.json"],
    "safetensors weights": ["model*.safetensors"],
    "tokenizer (tokenizer.json)": ["tokenizer.json", "*.model", "vocab.txt", "merges.txt"],
}


def find_model(name: str) -> Path:
    """The folder of a model, given as a folder or by its name on the hub."""
    short = name.rpartition("/")[2]
    folders = [expanded(name)]
    if root := os.environ.get(FOLDER_VARIABLE):
        folders += [Path(root, name), Path(root, short)]
    for folder in folders:
        if len(lacking := _lacking(folder)) < len(_PARTS):
            if lacking:
                raise CrschatError(f"The model in {folder} has no {lacking[0]}: save it whole.")
            return folder

    from huggingface_hub import snapshot_download

    for offline in (True, False):
        try:
            found = snapshot_download(
                name, revision=REVISIONS.get(name), allow_patterns=_FILES, local_files_only=offline
            )
        except Exception as error:  # The client raises its own, its HTTP library's and the OS's.
            cause = _why_not(error)
        else:
            if not (lacking := _lacking(Path(found))):
                return Path(found)
            cause = f"on the hub it has no {lacking[0]}"
    raise CrschatError(
        f"Cannot get the model {name}, as {cause}. To do without the hub, save it whole as "
        f"DIR/{short} and set {FOLDER_VARIABLE}=DIR."
    )


def load_quietly(kind: Any, folder: Path, **options: Any) -> Any:
    """A transformers model in fp32, without the library's bars and advice."""
    from safetensors import SafetensorError
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return kind.from_pretrained(folder, dtype="float32", use_safetensors=True, **options)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise CrschatError(f"Cannot load the model in {folder}: {cause}") from error


def load_merged(kind: Any, folder: Path, adapter: Path) -> Any:
    from peft import PeftModel

    model = load_quietly(kind, folder)
    try:
        return PeftModel.from_pretrained(model, adapter).merge_and_unload()
    except (RuntimeError, ValueError) as error:
        raise CrschatError(f"The adapter in {adapter} does not fit the model {folder}.") from error


def _lacking(folder: Path) -> list[str]:
    return [part for part, names in _PARTS.items() if not any(any(folder.glob(n)) for n in names)]


def _why_not(error: BaseException) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):
        error = error.__cause__ or error
    said = str(error).strip().partition("\n")[0].rstrip(".")
    match error:
        case errors.OfflineModeIsEnabled():
            return "it is not cached, and HF_HUB_OFFLINE is set"
        case errors.GatedRepoError():
            return "it is gated: accept its terms on the hub, and run `hf auth login`"
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return "there is no such folder, and no public model of that name on the hub"
        case errors.RevisionNotFoundError():
            return "the hub lacks the revision that crschat needs"
        case errors.HfHubHTTPError():
            return f"the hub answered with status {error.response.status_code}"
        case OSError(filename=str(file)):
            return f"{file} cannot be written ({error.strerror}); HF_HOME moves the cache"
        case OSError(errno=errno.ENOSPC):
            return "the disk is full; HF_HOME moves the cache"
    return f"the hub cannot be reached ({said or type(error).__name__})"
