"""Bounds on a stranger's conversation, whatever the Q-network prefers.

A simulated user does not mind ten lists or ten questions in a row. A person does.
"""

from crschat.recommender.policy import Evidence, Pace, Rejection

FEWEST_ANSWERS: dict[Pace, int] = {"quick": 1, "balanced": 3, "thorough": 6}
MOST_QUESTIONS_IN_A_ROW: dict[Pace, int] = {"quick": 4, "balanced": 7, "thorough": 11}
MOST_LISTS_IN_A_ROW = 2
PATIENCE: dict[Pace, int] = {"quick": 6, "balanced": 12, "thorough": 14}
"""For how many turns someone is asked on until they like something: noes alone make a poor list."""


def likes_nothing_yet(evidence: Evidence, pace: Pace) -> bool:
    affirmed = evidence.replied("yes") or evidence.affirmed
    liked = evidence.history or evidence.likes or affirmed
    return not liked and len(evidence.turns) < PATIENCE[pace]


def must_ask(evidence: Evidence, pace: Pace) -> bool | None:
    """True to ask, False to recommend, None to leave it to the policy."""
    if evidence.history:
        return None
    asked = [not isinstance(turn, Rejection) for turn in evidence.turns]

    def ends_with(count: int, questions: bool) -> bool:
        return asked[-count:] == [questions] * count

    # However many questions it took, the purpose is one thing known.
    known = len(evidence.answers) + bool(evidence.affirmed)
    if known < FEWEST_ANSWERS[pace] or ends_with(MOST_LISTS_IN_A_ROW, False):
        return True
    return False if ends_with(MOST_QUESTIONS_IN_A_ROW[pace], True) else None
