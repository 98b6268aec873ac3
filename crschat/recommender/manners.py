"""The next move, for the chat, for training and for evaluation alike.

The policy chooses, within bounds on a stranger's conversation: a simulated user does not mind ten
lists or ten questions in a row, but a person does.
"""

from dataclasses import dataclass

from crschat.catalog.catalog import Catalog
from crschat.recommender.policy import MAX_TURNS, Evidence, Outlook, Pace, Rejection

FEWEST_ANSWERS: dict[Pace, int] = {"quick": 1, "balanced": 3, "thorough": 6}
MOST_QUESTIONS_IN_A_ROW: dict[Pace, int] = {"quick": 4, "balanced": 7, "thorough": 11}
MOST_WITH_PURPOSES: dict[Pace, int] = {"quick": 6, "balanced": 10, "thorough": 12}
MOST_LISTS_IN_A_ROW = 2
QUESTIONS_AFTER_A_REFUSAL = 2
PATIENCE: dict[Pace, int] = {"quick": 6, "balanced": 12, "thorough": 14}
"""For how many turns someone is asked on until they like something: noes alone make a poor list."""


@dataclass(frozen=True)
class Move:
    """A question about a purpose, a question about an attribute, or else a list."""

    topic: str | None = None
    attributes: tuple[int, ...] = ()
    """The first is the one to ask about. The others are the next best, in order."""
    items: tuple[int, ...] = ()


def next_move(
    catalog: Catalog,
    evidence: Evidence,
    outlook: Outlook,
    pace: Pace,
    asks: bool | None = None,
    purposes: bool = False,
) -> Move:
    """`asks` overrules the choice between a question and a list, while any question is left.

    With `purposes`, the person may be asked what they want the item for.
    """
    if asks is None:
        asks = must_ask(evidence, pace)
    if outlook.prefers_asking(pace) if asks is None else asks:
        if purposes and (topic := outlook.purpose_question()):
            return Move(topic=topic)
        answered = {answer.attribute for answer in evidence.answers}
        offered = (question.attribute for question in outlook.questions())
        if attributes := tuple(a for a in offered if catalog.askable[a] and a not in answered):
            return Move(attributes=attributes)
    return Move(items=tuple(outlook.top().tolist()))


def likes_nothing_yet(evidence: Evidence, pace: Pace) -> bool:
    affirmed = evidence.replied("yes") or evidence.affirmed
    liked = evidence.history or evidence.likes or affirmed
    return not liked and len(evidence.turns) < PATIENCE[pace]


def must_ask(evidence: Evidence, pace: Pace) -> bool | None:
    """True to ask, False to recommend, None to leave it to the policy."""
    if evidence.history:
        return False if len(evidence.turns) == MAX_TURNS - 2 else None  # a last chance to succeed
    if likes_nothing_yet(evidence, pace):
        return True
    asked = [not isinstance(turn, Rejection) for turn in evidence.turns]

    def ends_with(count: int, questions: bool) -> bool:
        return asked[-count:] == [questions] * count

    most = (MOST_WITH_PURPOSES if evidence.purposes else MOST_QUESTIONS_IN_A_ROW)[pace]
    is_tiring, known = ends_with(most, True), len(evidence.answers)
    if is_tiring and evidence.purposes:
        return False
    if evidence.affirmed:  # it says nothing of taste, which needs a favourite or one more answer
        known += 1 if evidence.likes else -1
    if known < FEWEST_ANSWERS[pace] or ends_with(MOST_LISTS_IN_A_ROW, False):
        return True
    # The next ten for the same purpose would be more of the same.
    if evidence.purposes and not all(asked[-QUESTIONS_AFTER_A_REFUSAL:]):
        return True
    return False if is_tiring else None
