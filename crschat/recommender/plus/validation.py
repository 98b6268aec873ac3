"""Measuring a newly trained model against popularity."""

import numpy as np

from crschat.progress import Progress, track
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.policy import LIST_SIZE, Weights, best
from crschat.recommender.simulation import Case, list_after

QUESTIONS = 5


def validate(cases: list[tuple[UpsRecPlus, Case]], progress: Progress) -> Weights:
    """`cases` are known users whom no part of the model has practised on."""
    scores = []
    for policy, case in track(cases, "Validating", progress):
        fans = policy.signals.fans.copy()
        fans[case.evidence.ruled_out] = -np.inf
        lists = (
            best(fans, LIST_SIZE),
            policy.consider(case.evidence).top(),
            list_after(policy, case.opened(), QUESTIONS),
        )
        scores.append([case.user.ndcg(items) for items in lists])
    return {"validation": np.array([len(cases), *np.mean(scores, 0), QUESTIONS], np.float32)}
