"""Playing conversations and writing down each turn.

Stored records are keyed by this module's code, so scoring and reporting are kept out of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from crschat.recommender.policy import (
    LIST_SIZE,
    MAX_TURNS,
    Answer,
    Evidence,
    Pace,
    Policy,
    Rejection,
)
from crschat.recommender.simulation import Case

Rule = Pace | int
"""When lists are shown: as the policy likes at that pace, or after that many questions."""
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
        view = cache(partial(_View, policy, case, _Truth(case)))
        for rule, book in zip(rules, books, strict=True):
            _converse(view, case, rule, book, row)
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


class _View:
    """What a policy makes of one point in a conversation."""

    def __init__(self, policy: Policy, case: Case, truth: _Truth, evidence: Evidence) -> None:
        self.user, self.outlook = case.user, policy.consider(evidence)
        self.item_auc = auc(self.outlook.scores, *truth.items)
        embedding = np.asarray(self.outlook.embedding, np.float32)  # doubles take 5 times as long
        self.attribute_auc = (
            auc(policy.attribute_vectors @ embedding, *truth.attributes)
            if len(embedding)
            else np.nan
        )

    @cached_property
    def answer(self) -> Answer | None:
        """To the policy's best question, if it has any."""
        questions = self.outlook.questions()
        return self.user.answer(questions[0].attribute) if questions else None

    @cached_property
    def items(self) -> np.ndarray:
        return self.outlook.top()


def _converse(
    view: Callable[[Evidence], _View], case: Case, rule: Rule, book: Records, row: int
) -> None:
    evidence = case.evidence
    for turn in range(book.asked.shape[1]):
        now, cell = view(evidence), (row, turn)
        book.item_auc[cell], book.attribute_auc[cell] = now.item_auc, now.attribute_auc
        asks = turn < rule if isinstance(rule, int) else now.outlook.prefers_asking(rule)
        answer = now.answer if asks else None
        if isinstance(rule, int) or not answer:
            book.hits[cell][case.user.hits(now.items)] = True
        if answer:
            book.asked[cell], book.yes[cell] = answer.attribute, answer.reply == "yes"
            evidence = evidence.after(answer)
        elif not isinstance(rule, int):
            if book.hits[cell].any():
                return
            evidence = evidence.after(Rejection(tuple(now.items.tolist())))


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
