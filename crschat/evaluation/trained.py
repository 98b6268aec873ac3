"""Trained policies kept on disk, so that another protocol or a cut-off run does not train again."""

from contextlib import AbstractContextManager
from pathlib import Path

from crschat.catalog.catalog import Dataset
from crschat.evaluation import cache, fingerprints
from crschat.progress import Progress
from crschat.recommender.policy import Policy, Weights
from crschat.recommender.registry import load_policy, modules_of, train_policy, weights_owner


def trained_policy(name: str, data: Dataset, seed: int, progress: Progress) -> Policy:
    owner = weights_owner(name)
    path = weights_path(owner, fingerprints.of_data(data), seed)
    if (weights := cache.read(path)) is None:
        with training_lock(path, owner, progress):
            if (weights := cache.read(path)) is None:
                weights = cache.write(path, train_weights(owner, data, seed, progress))
    return load_policy(name, data.catalog, weights)


def training_lock(path: Path, owner: str, progress: Progress) -> AbstractContextManager[None]:
    stage = f"Waiting for another run to train {owner}"
    return cache.locked(path, lambda: progress(stage, 0, None))


def train_weights(owner: str, data: Dataset, seed: int, progress: Progress) -> Weights:
    def labelled(stage: str, done: int, total: int | None) -> None:
        progress(f"{owner}, seed {seed}: {stage}", done, total)

    return train_policy(owner, data, seed, labelled).weights


def weights_path(owner: str, data_fingerprint: str, seed: int) -> Path:
    code = fingerprints.of_code(modules_of(owner))
    key = fingerprints.fingerprint(owner, code, data_fingerprint, seed)
    return cache.place("weights", owner, key)
