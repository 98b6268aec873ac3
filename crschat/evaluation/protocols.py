"""Setting test items aside, and the three ways to play a policy against people who want them.

Policies see the other likes, and cut their own validation items from those.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Dataset, row
from crschat.errors import CrschatError
from crschat.evaluation.records import Protocol, final_scores, record
from crschat.recommender.policy import Evidence, Pace, Policy, commonest
from crschat.recommender.simulation import Case, SimulatedUser, hold_out

Split = Literal["random", "official"]
TEST_SHARE = 0.1


@dataclass(frozen=True)
class Setting:
    protocol: Protocol = "multi"
    pace: Pace = "balanced"
    questions: int = 5
    noise: float = 0
    named: int | None = None
    """Meet users as strangers who name this many of their items."""
    sample: int | None = None
    """Play only this many of the conversations."""
    hide_history: bool = False
    """Keep strangers' unnamed items off their lists too, as a known user's history is."""


def split_off_test(
    data: Dataset, split: Split, seed: int, validation: bool = False
) -> tuple[Dataset, csr_array]:
    """With `validation`, the test items are thrown away and a second cut takes their place."""
    rng, likes = np.random.default_rng(seed), data.likes
    for part in (2, 1) if validation else (2,):
        if split == "random":
            test = hold_out(likes, TEST_SHARE, rng)
        elif data.official_split:
            test = likes * data.official_split[part]
        else:
            raise CrschatError("These data have no official split: use --split random.")
        likes = likes - test
    if not test.nnz:
        fewest = "three" if validation else "two"
        raise CrschatError(f"Nothing to test on: no user in these data likes {fewest} items.")
    return Dataset(data.catalog, data.users, likes), test


def with_commonest_attributes(data: Dataset, count: int) -> Dataset:
    """Keep the askable attributes that most items have. Likes play no part, so no test leaks."""
    catalog = data.catalog
    ranked = commonest(catalog, len(catalog.attributes))  # all, so that ties go by position
    kept = np.sort(ranked[:count])
    coarse = replace(
        catalog,
        attributes=[catalog.attributes[attribute] for attribute in kept],
        has=csr_array(catalog.has[:, kept]).sorted_indices(),
        unspoken=frozenset(),
        aliases={},
    )
    return replace(data, catalog=coarse)


def cases_for(training: Dataset, test: csr_array, setting: Setting, seed: int) -> list[Case]:
    """One conversation for each user, or under `single` for each test pair."""
    cases = []
    for user in np.flatnonzero(np.diff(test.indptr)).tolist():
        rng = np.random.default_rng([seed, user])
        history, targets = row(training.likes, user), row(test, user)
        person = Evidence(
            history=tuple(history.tolist()) if setting.named is None else (),
            user=user if setting.named is None else None,
            likes=tuple(rng.permutation(history)[: setting.named or 0].tolist()),
            hidden=tuple(history.tolist()) if setting.hide_history else (),
            seeking="one" if setting.protocol == "single" else "several",
            seed=seed,
        )
        for wanted in targets[:, None] if setting.protocol == "single" else [targets]:
            simulated = SimulatedUser(
                training.catalog, wanted, int(rng.integers(2**31)), setting.noise
            )
            cases.append(Case(simulated, person, user).opened())
    # In their own order, so that a user's conversations share one computed prior.
    kept = np.sort(np.random.default_rng(seed).permutation(len(cases))[: setting.sample])
    return [cases[index] for index in kept]


def play(policy: Policy, case: Case, setting: Setting) -> dict[str, float]:
    """One conversation's scores alone, with nothing recorded or stored."""
    rule = setting.questions if setting.protocol == "budget" else setting.pace
    (records,) = record(policy, [case], [rule])
    return {name: values.item() for name, values in final_scores(setting.protocol, records).items()}
