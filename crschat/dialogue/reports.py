"""Where a conversation stands: its list, its answers, their taste, and what can be typed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crschat.dialogue.cards import card, cosines
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.turns import QuestionTurn
from crschat.language.text import listed, printable
from crschat.recommender.policy import LIST_SIZE, Answer, PurposeAnswer, Reply, best, commonest
from crschat.recommender.wishes import missed, purpose_chances, shortfalls, stated

TASTE_ATTRIBUTES = 100
"""The taste is told in this many of the commonest attributes, whose vectors are the surest."""
_OPPOSITE: dict[Reply, Reply] = {"yes": "no", "no": "yes", "skip": "skip"}


def typed_examples(chat: Conversation) -> tuple[str, str, str, str | None]:
    """A well-known item, a common attribute, one that the item lacks, and a common usage."""
    catalog, item = chat.catalog, int(chat.find.renown.argmax())
    common = commonest(catalog, 20).tolist()
    lacked = [a for a in common[1:] if a not in catalog.attributes_of(item)]
    wanted, unwanted = (
        next((catalog.attributes[a] for a in of), "that") for of in (common, lacked)
    )
    usage = next(iter(catalog.purposes.commonest(1)), None)
    return catalog.names[item], wanted, unwanted, usage


def phrases(chat: Conversation) -> list[tuple[str, str]]:
    """What can be typed, with examples from this domain."""
    (name, attribute, other, usage), item = typed_examples(chat), chat.catalog.wording.item
    purpose = [(f"something for {usage}", "say what it is for")] if usage else []
    return [
        ("yes, no, skip", "answer a question, in any words"),
        (f"more like {name}", f"name any {item} you like"),
        (f"{attribute}, anything but {other}", "ask for something, or rule it out"),
        *purpose,
        ("show me, ask me more", "see the list now, or go back to questions"),
        ("like 3, know 3, not 3", f"rate any {item} by its number or name"),
        ("more like 3, take 3", "get a similar list, or choose it and finish"),
        ("less famous, newer, older", "move the whole list that way"),
        ("open 3", f"look the {item} up on the web"),
        ("others, keep going", "set the list aside"),
        ("why, why 3", f"explain the question, or the {item}"),
        ("top, taste, answers", "see where things stand"),
        (f"undo, undo 3, flip {attribute}", "change your mind"),
        ("start over, done", "begin again, or finish with a summary"),
    ]


def tell_help(chat: Conversation, rows: list[tuple[str, str]] | None = None) -> str:
    return "\n".join(["You can type:", *(f"{say}: {does}." for say, does in rows or phrases(chat))])


def said(chat: Conversation) -> list[Answer | PurposeAnswer]:
    """The answers that may be shown, in order."""
    return [
        step
        for step in chat.state.evidence.steps
        if isinstance(step, PurposeAnswer)
        or (isinstance(step, Answer) and chat.catalog.askable[step.attribute])
    ]


def topic(chat: Conversation, answer: Answer | PurposeAnswer) -> str:
    """What an answer was about."""
    if isinstance(answer, PurposeAnswer):
        return f"for {answer.topic}"
    return chat.words.phrase(answer.attribute)


def likely_purposes(chat: Conversation, count: int) -> list[tuple[str, float]]:
    """What the answers leave likeliest, with the chances; nothing before a purpose comes up."""
    purposes, evidence = chat.catalog.purposes, chat.state.evidence
    if not evidence.affirmed:
        return []
    chances = purpose_chances(purposes, evidence.purposes)[:-1]
    return [(purposes.names[at], chances[at]) for at in best(chances, count) if chances[at] > 0.03]


def numbered(chat: Conversation, items: list[int]) -> str:
    lines = []
    for number, item in enumerate(items, 1):
        own = card(chat, item)
        about = f" ({own.facts})" if own.facts else ""
        lines.append(printable(f"{number}. {chat.catalog.names[item]}{about}: {own.advice}"))
    return "\n".join(lines)


def tell_top(chat: Conversation) -> str:
    return f"The top {chat.catalog.wording.items} now:\n{numbered(chat, chat.shown)}"


def tell_answers(chat: Conversation) -> str:
    evidence, names = chat.state.evidence, chat.catalog.names
    answers = [answer for answer in said(chat) if isinstance(answer, Answer)]
    lines = [
        f"{number}. {topic(chat, answer)}: {answer.reply}"
        for number, answer in enumerate(answers, 1)
    ]
    lines += [f"For {answer.topic}: {answer.reply}" for answer in evidence.purposes]
    for label, items in (("You like", evidence.likes), ("Not for you", evidence.dislikes)):
        lines += [f"{label}: {listed(names[item] for item in items)}."] if items else []
    return "\n".join(["So far:", *lines]) if lines else "You have told me nothing yet."


def tell_unmet(chat: Conversation) -> str:
    """Which wishes gave way, if less than a list's worth of items meets them all."""
    catalog, evidence = chat.catalog, chat.state.evidence
    wishes, costs = stated(evidence), shortfalls(catalog, evidence)
    matches, parts = int((costs == 0).sum()), len(wishes) + len(chat.state.limits)
    short = costs[(costs > 0) & (costs < float("inf"))]
    if not len(short) or matches >= LIST_SIZE or (matches and parts < 2):
        return ""
    if matches:
        noun = f"{catalog.wording.items} meet" if matches > 1 else f"{catalog.wording.item} meets"
        return f"Only {matches} {noun} all of that, so near misses follow."
    dropped = (
        "no " * (wish[0].reply == "no")
        + listed((catalog.attributes[answer.attribute] for answer in wish), "or")
        for wish in wishes
        if missed(catalog, wish)[costs.argmin()]
    )
    gave_way = listed(f"“{wish}”" for wish in dropped)
    return f"No {catalog.wording.item} on offer meets all of that, so {gave_way} gave way."


def tell_taste(chat: Conversation) -> str:
    nearest = [f"{name} ({cosine:.2f})" for name, cosine in nearest_attributes(chat, 5)]
    if not nearest:
        return "I have no picture of your taste yet."
    return f"Your taste is nearest to {listed(nearest)}, on a scale up to 1."


def tell_turn(chat: Conversation) -> str:
    turn = chat.planned
    return turn.text if isinstance(turn, QuestionTurn) else tell_top(chat)


def nearest_attributes(chat: Conversation, count: int) -> list[tuple[str, float]]:
    """The attributes nearest to the embedding, with their cosines; none before a yes or a like."""
    evidence, catalog = chat.state.evidence, chat.catalog
    wished = evidence.replied("yes")
    affirmed = wished or evidence.affirmed
    if not (evidence.likes or evidence.history or (affirmed and _answers_move_it(chat))):
        return []
    common = np.union1d(commonest(catalog, TASTE_ATTRIBUTES), np.array(wished, dtype=int))
    common = common[catalog.askable[common]]
    nearness = cosines(chat.policy.attribute_vectors[common], _personal(chat))
    nearest = (place for place in best(nearness, count) if nearness[place] > 0)
    return [(catalog.attributes[common[place]], float(nearness[place])) for place in nearest]


def _answers_move_it(chat: Conversation) -> bool:
    """Some policies only filter by the answers, and leave a stranger's embedding as it was."""
    unasked = chat.policy.consider(replace(chat.state.evidence, steps=())).embedding
    return not np.array_equal(unasked, chat.outlook.embedding)


def _personal(chat: Conversation) -> np.ndarray:
    """The embedding, less the drift that a refiner adds whichever way the answers went."""
    evidence, embedding = chat.state.evidence, chat.outlook.embedding
    if not evidence.answers:
        return embedding
    aims = tuple(evidence.purposes)
    opposite = tuple(replace(a, reply=_OPPOSITE[a.reply]) for a in evidence.answers)
    contrary = chat.policy.consider(replace(evidence, steps=aims + opposite)).embedding
    unasked = chat.policy.consider(replace(evidence, steps=aims)).embedding
    return np.asarray(unasked + (embedding - contrary) / 2)


REPORTS: dict[str | None, Callable[[Conversation], str]] = {
    "top": tell_top,
    "answers": tell_answers,
    "taste": tell_taste,
    "repeat": tell_turn,
    "help": tell_help,
}
