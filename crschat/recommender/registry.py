"""The policies by name: crschat's own, and those that installed packages plug in."""

import re
from functools import cache
from pkgutil import resolve_name

from crschat.catalog.catalog import Catalog, Dataset
from crschat.errors import CrschatError
from crschat.progress import Progress, silent
from crschat.recommender.policy import Policy, PolicyClass, Weights

DEFAULT_POLICY = "upsrec-plus"
POLICIES = {
    "upsrec-plus": "crschat.recommender.plus.policy:UpsRecPlus",
    "upsrec": "crschat.recommender.upsrec:UpsRec",
    "mf": "crschat.recommender.baselines.rules:MatrixFactorization",
    "maxent": "crschat.recommender.baselines.rules:MaxEntropy",
    "crm": "crschat.recommender.baselines.crm_and_ear:Crm",
    "ear": "crschat.recommender.baselines.crm_and_ear:Ear",
    "scpr": "crschat.recommender.baselines.scpr:Scpr",
    "unicorn": "crschat.recommender.baselines.unicorn:Unicorn",
    "paging": "crschat.recommender.baselines.rules:Paging",
    "maxent-plus": "crschat.recommender.baselines.rules:MaxEntropyPlus",
}
PLUGIN_GROUP = "crschat.policies"
_BORROWERS = {"paging": DEFAULT_POLICY, "maxent-plus": DEFAULT_POLICY}


def check_policy(name: str) -> str:
    if name not in POLICIES and name not in _plugins():
        raise CrschatError(f"No policy {name!r}: choose from {', '.join(POLICIES | _plugins())}.")
    if not re.fullmatch(r"[\w-]+", name):  # it names a file
        raise CrschatError(f"{name!r} cannot name a policy: use letters, digits and dashes.")
    return name


def weights_owner(name: str) -> str:
    """The policy whose weights this one plays on, which is mostly itself."""
    return _BORROWERS.get(check_policy(name), name)


def module_of(name: str) -> str:
    return _address(name).partition(":")[0]


def load_policy(name: str, catalog: Catalog, weights: Weights) -> Policy:
    return policy_class(name)(catalog, weights)


def train_policy(name: str, data: Dataset, seed: int = 0, progress: Progress = silent) -> Policy:
    return load_policy(name, data.catalog, policy_class(name).train(data, seed, progress))


def policy_class(name: str) -> PolicyClass:
    address = _address(name)
    try:
        found: PolicyClass = resolve_name(address)
    except (ImportError, AttributeError, ValueError) as error:
        raise CrschatError(f"Cannot load the policy {name} from {address}: {error}.") from error
    for method in ("train", "consider"):
        if not callable(getattr(found, method, None)):
            raise CrschatError(f"The policy {name} ({address}) has no `{method}` method.")
    return found


def _address(name: str) -> str:
    return POLICIES.get(check_policy(name)) or _plugins()[name]


@cache
def _plugins() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow, and crschat's own policies can do without

    return {point.name: point.value for point in entry_points(group=PLUGIN_GROUP)}
