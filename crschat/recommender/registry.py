"""The policies by name. Training is imported apart, as only it needs torch."""

from pkgutil import resolve_name

from crschat.catalog.catalog import Catalog, Dataset
from crschat.errors import CrschatError
from crschat.progress import Progress, silent
from crschat.recommender.policy import Policy, Weights

DEFAULT_POLICY = "upsrec-plus"
POLICIES = {
    "upsrec-plus": ("crschat.recommender.plus.policy:UpsRecPlus", "crschat.recommender.plus.train"),
    "upsrec": ("crschat.recommender.upsrec.policy:UpsRec", "crschat.recommender.upsrec.train"),
}


def check_policy(name: str) -> str:
    if name not in POLICIES:
        raise CrschatError(f"No policy {name!r}: choose from {', '.join(POLICIES)}.")
    return name


def load_policy(name: str, catalog: Catalog, weights: Weights) -> Policy:
    policy: Policy = resolve_name(POLICIES[check_policy(name)][0])(catalog, weights)
    return policy


def train_policy(name: str, data: Dataset, seed: int = 0, progress: Progress = silent) -> Policy:
    weights = resolve_name(POLICIES[check_policy(name)][1]).train(data, seed, progress)
    return load_policy(name, data.catalog, weights)
