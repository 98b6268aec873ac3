"""Playing conversations and writing down each turn.

Stored records are keyed by this module's code, so scoring and reporting are kept out of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from crschat.recommender.policy import (
    LIST_SIZE,
    MAX_TURNS,
    Answer,
    Policy,
    Rejection,
)
from crschat.recommender.simulation import Case, Rule, Situation, rollout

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
        start, aucs = Situation(policy, case.user, case.evidence), cache(_Truth(case).aucs)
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

    def __init__(self, case: Case) -> None:
        user = case.user
        self.items = _sides(user.targets, case.evidence.ruled_out, len(user.catalog.ids))
        self.attributes = _sides(user.wanted, [], len(user.catalog.attributes))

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
