"""Running models with CTranslate2, which needs them converted once into a cache."""

import ctypes
import logging
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import ctranslate2
import platformdirs
from tokenizers import Tokenizer

from crschat.errors import CrschatError
from crschat.files import scratch_folder
from crschat.progress import Progress
from crschat.questions.candidates import digest
from crschat.questions.generators.base import Finetuned
from crschat.questions.generators.hub import REVISIONS, find_model

CACHE_VARIABLE = "CRSCHAT_CACHE"
LAYOUT = 3
"""Raised whenever a conversion writes something else, so that old ones are not used."""
SHORTLIST = "vmap.txt"
"""CTranslate2's vocabulary map: a source token, a tab, and the target tokens that it allows."""
_MOST_WORKERS = 16

Model = tuple[str, Finetuned | None]
"""A base model's name, and the adapter to merge into it."""


# CTranslate2 passes over AVX-512, which slowed early processors. Those with bf16 gain from it.
with suppress(OSError):
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("crschat"))


def converted(base: str, weights: Finetuned | None, progress: Progress) -> Path:
    """The folder of a base model in int8, with the adapter, if any, merged into it."""
    convert_all([(base, weights)], progress)
    return _folder(base, weights)


def convert_all(models: Iterable[Model], progress: Progress) -> None:
    """Converting several at once loads torch only once, which takes longer than a small model."""
    lacking = {model: find_model(model[0]) for model in models if not _folder(*model).is_dir()}
    if lacking:
        stage = f"Preparing {' and '.join(Path(base).name for base, _ in lacking)} (first use only)"
        progress(stage, 0, 1)
        try:
            _convert(lacking)
        except OSError as error:
            raise CrschatError(
                f"Cannot write {cache_folder()}: {error.strerror}; "
                f"set {CACHE_VARIABLE} to another folder."
            ) from error
        progress(stage, 1, 1)


def open_translator(folder: Path, workers: int | None = None) -> Any:
    """On the GPU if there is one that works, or else with a one-thread worker on each core."""
    if ctranslate2.get_cuda_device_count():
        # A card may lack the CUDA libraries, which shows only when it is first used.
        try:
            _load_cublas()
            # As saved: int8 with fp32, or all fp32 on a card without int8, which naming the type
            # would refuse. T5 overflows in fp16, which "auto" would choose.
            translator = ctranslate2.Translator(str(folder), "cuda", compute_type="default")
            translator.translate_batch([["</s>"]], max_decoding_length=1)
            return translator
        except (OSError, RuntimeError, ValueError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            cure = ": `pip install nvidia-cublas-cu12` cures that" * ("cublas" in cause.lower())
            warning = "Warning: writing questions on the processor, as the GPU failed (%s)%s."
            logging.getLogger("crschat").warning(warning, cause, cure)
    with reading(folder):
        return ctranslate2.Translator(
            str(folder), compute_type="int8", inter_threads=workers or _cores(), intra_threads=1
        )


def open_tokenizer(folder: Path, longest: int) -> Tokenizer:
    with reading(folder):
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    return tokenizer


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # CTranslate2 and tokenizers raise plain exceptions.
        raise CrschatError(f"Cannot load {folder} ({error}): delete it and run again.") from error


def _load_cublas() -> None:
    """CTranslate2 asks the system for cuBLAS 12, which pip puts where the system does not look.
    It may lie beside the CUDA 13 libraries that torch brings."""
    packages = metadata.distributions(name="nvidia-cublas-cu12")
    files = {file.name: file for package in packages for file in package.files or ()}
    for name in ("libcublasLt.so.12", "libcublas.so.12", "cublasLt64_12.dll", "cublas64_12.dll"):
        if name in files:
            ctypes.CDLL(str(files[name].locate()))


def _cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdigit() and int(limit):
        return int(limit)
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(usable or 1, _MOST_WORKERS)


def _folder(base: str, weights: Finetuned | None) -> Path:
    identity = digest(f"{LAYOUT} {base} {REVISIONS.get(base)} {weights and weights.fingerprint}")
    return cache_folder() / f"{Path(base).name}-{identity}"


def _convert(sources: Mapping[Model, Path]) -> None:
    """In a process of its own, which takes torch and the fp32 weights away with it."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with scratch_folder(cache_folder()) as scratch:
        drafts = {model: Path(scratch, _folder(*model).name) for model in sources}
        command = [sys.executable, "-P", "-m", "crschat.questions.generators.convert"]
        for (base, weights), source in sources.items():
            command += map(str, [source, drafts[base, weights], weights.folder if weights else ""])
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or "it was killed; is memory short?"
            raise CrschatError(
                f"Cannot prepare {' and '.join(map(str, sources.values()))}: {cause}"
            )
        for model, draft in drafts.items():
            try:
                draft.rename(_folder(*model))
            except OSError:
                if not _folder(*model).is_dir():  # Otherwise another process got there first.
                    raise
