"""Choosing and wording the next turn."""

from crschat.catalog.catalog import Catalog
from crschat.dialogue.discoveries import with_discoveries
from crschat.dialogue.phrasebook import Phrasebook
from crschat.dialogue.state import State
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn, Style, Turn
from crschat.recommender.manners import Move, next_move
from crschat.recommender.policy import Evidence, Outlook, Pace


def plan(
    state: State, outlook: Outlook, words: Phrasebook, pace: Pace, style: Style
) -> Turn | None:
    """The move that follows `state.basis`, of which `outlook` is the policy's view."""
    if not len(outlook.top()):
        return None
    asks = state.move == "ask" if state.move else None
    move = next_move(words.catalog, state.basis, outlook, pace, asks, style == "usage")
    if question := _worded(move, state.basis, words, style):
        return question
    items = with_discoveries(move.items, words.catalog, words.lesser_known, state.basis, outlook)
    return RecommendationTurn(items=[words.catalog.item(item) for item in items])


def choose_question(
    evidence: Evidence, outlook: Outlook, words: Phrasebook, style: Style
) -> QuestionTurn | None:
    move = next_move(words.catalog, evidence, outlook, "balanced", True, style == "usage")
    return _worded(move, evidence, words, style)


def _worded(move: Move, evidence: Evidence, words: Phrasebook, style: Style) -> QuestionTurn | None:
    """One thing at a time: the purpose, or an attribute within what is known of the purpose."""
    if move.topic:
        return words.purpose_question(move.topic, evidence.purposes)
    if style == "usage" and (topic := known_purpose(evidence, words.catalog)):
        paired = (words.question_within(attribute, topic) for attribute in move.attributes)
        if question := next(filter(None, paired), None):
            return question
    return words.plain_question(move.attributes[0]) if move.attributes else None


def known_purpose(evidence: Evidence, catalog: Catalog) -> str | None:
    """The narrowest topic that was affirmed, and of several the latest."""
    topics = catalog.purposes.topics
    return min(evidence.affirmed[::-1], key=lambda topic: len(topics[topic]), default=None)
