"""Playing conversations, writing down each turn, and scoring what was written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from crschat.catalog.catalog import Catalog
from crschat.recommender.policy import DISCOUNTS, LIST_SIZE, MAX_TURNS, Answer, Policy, Rejection
from crschat.recommender.simulation import Case, Rule, Situation, rollout

Protocol = Literal["multi", "single", "budget"]
Scores = dict[str, np.ndarray]
"""For each metric, a value for each conversation. The first metric is the protocol's main one."""
NO_QUESTION = -1


@dataclass(frozen=True)
class Records:
    """A row for each conversation, and in all but the first two a column for each turn."""

    person: np.ndarray
    targets: np.ndarray
    """How many items were wanted."""
    asked: np.ndarray
    """The attribute, or NO_QUESTION."""
    yes: np.ndarray
    hits: np.ndarray
    """Which places in the list held a target. Under a budget, in the list it would have shown."""
    item_auc: np.ndarray
    """As the turn began; NaN once the conversation is over, or where it is undefined."""
    attribute_auc: np.ndarray


def record(policy: Policy, cases: Sequence[Case], rules: Sequence[Rule]) -> list[Records]:
    """The records under each rule. A turn that several rules reach is computed once."""
    books = [_blank(cases, rule) for rule in rules]
    for row, case in enumerate(cases):
        start, aucs = (
            Situation(policy, case.user, case.evidence),
            cache(_Truth(policy.catalog, case).aucs),
        )
        for rule, book in zip(rules, books, strict=True):
            turns = rollout(start, rule)
            # Under a budget, a policy that has run out of questions stays as it is.
            turns += turns[-1:] * (rule + 1 - len(turns) if isinstance(rule, int) else 0)
            for column, turn in enumerate(turns):
                cell, now = (row, column), turn.before
                book.item_auc[cell], book.attribute_auc[cell] = aucs(now)
                if isinstance(turn.step, Answer):
                    book.asked[cell], book.yes[cell] = turn.step.attribute, turn.step.reply == "yes"
                if isinstance(rule, int) or isinstance(turn.step, Rejection):
                    book.hits[cell][case.user.hits(now.move(asks=False).items)] = True
    return books


def auc(scores: np.ndarray, wanted: np.ndarray, unwanted: np.ndarray) -> float:
    """The chance that something wanted outscores something unwanted; a tie counts half."""
    good, bad = scores[wanted], np.sort(scores[unwanted])
    if not (len(good) and len(bad)):
        return np.nan
    beaten = bad.searchsorted(good, "left").sum() + bad.searchsorted(good, "right").sum()
    return float(beaten / (2 * len(good) * len(bad)))


class _Truth:
    """What a user wants and does not. Items that they came with are neither."""

    def __init__(self, catalog: Catalog, case: Case) -> None:
        user = case.user
        self.items = _sides(user.targets, case.evidence.ruled_out, len(catalog.ids))
        self.attributes = _sides(user.wanted, [], len(catalog.attributes))

    def aucs(self, now: Situation) -> tuple[float, float]:
        embedding = np.asarray(now.outlook.embedding, np.float32)  # doubles take 5 times as long
        appeal = now.policy.attribute_vectors @ embedding if len(embedding) else None
        of_attributes = np.nan if appeal is None else auc(appeal, *self.attributes)
        return auc(now.outlook.scores, *self.items), of_attributes


def _blank(cases: Sequence[Case], rule: Rule) -> Records:
    shape = len(cases), rule + 1 if isinstance(rule, int) else MAX_TURNS - 1
    return Records(
        person=np.array([case.person for case in cases], np.int32),
        targets=np.array([len(case.user.targets) for case in cases], np.int32),
        asked=np.full(shape, NO_QUESTION, np.int32),
        yes=np.zeros(shape, bool),
        hits=np.zeros((*shape, LIST_SIZE), bool),
        item_auc=np.full(shape, np.nan, np.float32),
        attribute_auc=np.full(shape, np.nan, np.float32),
    )


def _sides(wanted: set[int], neither: list[int], size: int) -> tuple[np.ndarray, np.ndarray]:
    unwanted = np.ones(size, bool)
    unwanted[[*wanted, *neither]] = False
    return np.fromiter(wanted, np.intp), unwanted


def joined(parts: Sequence[Records]) -> Records:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Records(*map(np.concatenate, columns))


def cut_short(records: Records, questions: int) -> Records:
    """A budget's conversations are the beginnings of a larger budget's."""
    short = Records(
        *(a[:, : questions + 1].copy() if a.ndim > 1 else a for a in vars(records).values())
    )
    short.asked[:, -1], short.yes[:, -1] = NO_QUESTION, False
    return short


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
