"""The three ways to play a policy against a simulated user."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import Dataset, row
from crschat.evaluation.scores import Protocol, score
from crschat.recommender.policy import LIST_SIZE, Evidence, Pace, Policy, Rejection
from crschat.recommender.simulation import Case, SimulatedUser, Situation, length, rollout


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
    played = rollout(Situation(policy, case.user, case.evidence), rule)
    turns, last = length(played), played[-1].step
    places = case.user.hits(last.items) if isinstance(last, Rejection) else []
    hits = np.isin(np.arange(LIST_SIZE), places)
    targets = np.array([len(case.user.targets)])
    scores = score(setting.protocol, hits[None], targets, np.array([turns]))
    return {metric: values.item() for metric, values in scores.items()}
