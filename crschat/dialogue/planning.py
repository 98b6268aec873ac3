"""Choosing and wording the next turn."""

from crschat.catalog.catalog import Catalog
from crschat.dialogue.phrasebook import Phrasebook
from crschat.dialogue.state import State
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn, Style, Turn
from crschat.recommender.manners import likes_nothing_yet
from crschat.recommender.policy import Evidence, Outlook, Pace


def plan(
    state: State, outlook: Outlook, words: Phrasebook, pace: Pace, style: Style
) -> Turn | None:
    """The move that follows `state.basis`, of which `outlook` is the policy's view."""
    items = outlook.top()
    if not len(items):
        return None
    stranger = likes_nothing_yet(state.basis, pace)
    asks = state.move == "ask" or (not state.move and (stranger or outlook.prefers_asking(pace)))
    question = choose_question(state.basis, outlook, words, style) if asks else None
    return question or RecommendationTurn(items=[words.catalog.item(item) for item in items])


def choose_question(
    evidence: Evidence, outlook: Outlook, words: Phrasebook, style: Style
) -> QuestionTurn | None:
    """One thing at a time: the purpose, or an attribute within what is known of the purpose."""
    if style == "usage" and (topic := outlook.purpose_question()):
        return words.purpose_question(topic, evidence.purposes)
    answered = {answer.attribute for answer in evidence.answers}
    attributes = [
        candidate.attribute
        for candidate in outlook.questions()
        if words.catalog.askable[candidate.attribute] and candidate.attribute not in answered
    ]
    if style == "usage" and (topic := known_purpose(evidence, words.catalog)):
        paired = (words.question_within(attribute, topic) for attribute in attributes)
        if question := next(filter(None, paired), None):
            return question
    return words.plain_question(attributes[0]) if attributes else None


def known_purpose(evidence: Evidence, catalog: Catalog) -> str | None:
    """The narrowest topic that was affirmed, and of several the latest."""
    topics = catalog.purposes.topics
    return min(evidence.affirmed[::-1], key=lambda topic: len(topics[topic]), default=None)
