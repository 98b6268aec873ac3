"""Choosing and wording the next turn."""

from crschat.dialogue.phrasebook import Phrasebook
from crschat.dialogue.state import State
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn, Style, Turn
from crschat.recommender.manners import likes_nothing_yet
from crschat.recommender.policy import Outlook, Pace

USAGE_MARGIN = 0.12
"""The share of the best gain that may be given up to ask a usage question."""


def plan(
    state: State, outlook: Outlook, words: Phrasebook, pace: Pace, style: Style
) -> Turn | None:
    """The move that follows `state.basis`, of which `outlook` is the policy's view."""
    items = outlook.top()
    if not len(items):
        return None
    stranger = likes_nothing_yet(state.basis, pace)
    asks = state.move == "ask" or (not state.move and (stranger or outlook.prefers_asking(pace)))
    question = choose_question(state, outlook, words, style) if asks else None
    return question or RecommendationTurn(items=[words.catalog.item(item) for item in items])


def choose_question(
    state: State, outlook: Outlook, words: Phrasebook, style: Style
) -> QuestionTurn | None:
    answered = {answer.attribute for answer in state.basis.answers}
    candidates = (
        candidate
        for candidate in outlook.questions()
        if words.catalog.askable[candidate.attribute] and candidate.attribute not in answered
    )
    best = candidate = next(candidates, None)
    if best is None:
        return None
    if style == "usage":
        used = {question.usage for question in state.asked.values()}
        while candidate and best.gain - candidate.gain <= USAGE_MARGIN * abs(best.gain):
            if question := words.usage_question(candidate.attribute, used, state.purpose):
                return question
            candidate = next(candidates, None)
    return words.plain_question(best.attribute)
