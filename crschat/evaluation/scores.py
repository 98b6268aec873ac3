"""From the lists that were shown to each conversation's scores."""

from typing import Literal

import numpy as np

from crschat.evaluation.recording import Records
from crschat.recommender.policy import DISCOUNTS, LIST_SIZE, MAX_TURNS

Protocol = Literal["multi", "single", "budget"]
Scores = dict[str, np.ndarray]
"""For each metric, a value for each conversation. The first metric is the protocol's main one."""


def score(protocol: Protocol, hits: np.ndarray, targets: np.ndarray, turns: np.ndarray) -> Scores:
    """`hits` marks the places that hold a target in each conversation's last list."""
    found = hits.sum(1)
    if protocol == "single":
        gain = np.where(found, hdcg(turns, hits.argmax(1) + 1), 0)
        return {"SR@15": found.astype(float), "AT": turns.astype(float), "hDCG": gain}
    ideal = DISCOUNTS.cumsum()[np.minimum(targets, LIST_SIZE) - 1]
    ndcg = (hits * DISCOUNTS).sum(1) / ideal
    scores = {"NDCG@10": ndcg, "HT@10": found / targets, "P@10": found / LIST_SIZE}
    return scores if protocol == "budget" else scores | {"AT": turns.astype(float)}


def final_scores(protocol: Protocol, records: Records) -> Scores:
    hits = records.hits[:, -1] if protocol == "budget" else records.hits.max(1)
    return score(protocol, hits, records.targets, turn_of_success(records))


def turn_of_success(records: Records) -> np.ndarray:
    """Counted from 1; a failure counts MAX_TURNS."""
    found = records.hits.max(2)
    return np.where(found.any(1), found.argmax(1) + 1, MAX_TURNS)


def hdcg(turn: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """For a success at that turn and rank, both counted from 1."""
    now, later = 1 / np.log2(turn + 1), 1 / np.log2(turn + 2)
    return np.asarray(later + (now - later) / np.log2(rank + 1))
