"""Trained policies kept on disk, so that another protocol or a cut-off run does not train again."""

import hashlib
from pathlib import Path

import safetensors.numpy

import crschat.recommender
from crschat.catalog.catalog import Dataset
from crschat.domain import weight_bytes
from crschat.files import replacing
from crschat.locations import home
from crschat.progress import Progress
from crschat.recommender.policy import Policy
from crschat.recommender.registry import load_policy, train_policy


def trained_policy(name: str, data: Dataset, seed: int, progress: Progress) -> Policy:
    path = home() / "cache" / "evaluate" / f"{name}-{seed}-{_fingerprint(data)}.safetensors"
    try:
        return load_policy(name, data.catalog, safetensors.numpy.load_file(path))
    except (OSError, safetensors.SafetensorError):
        policy = train_policy(name, data, seed, progress)
    with replacing(path) as draft:
        draft.write_bytes(weight_bytes(policy.weights))
    return policy


def _fingerprint(data: Dataset) -> str:
    """Covers the code too: an edited policy must not be measured by its old weights."""
    digest = hashlib.sha256(data.catalog.askable.tobytes())
    for matrix in (data.likes, data.catalog.has):
        digest.update(matrix.indptr.tobytes() + matrix.indices.tobytes())
    for source in sorted(Path(crschat.recommender.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:20]
