"""Where a conversation stands: its list, its answers and the taste that they add up to."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crschat.dialogue.conversation import Conversation
from crschat.dialogue.text import listed
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn
from crschat.recommender.policy import Reply, best

TASTE_ATTRIBUTES = 100
"""The taste is told in this many of the commonest attributes, whose vectors are the surest."""
_OPPOSITE: dict[Reply, Reply] = {"yes": "no", "no": "yes", "skip": "skip"}


def shown(chat: Conversation) -> list[int]:
    """The items that a number refers to: the list on offer, or else the live ranking."""
    turn = chat.next()
    if isinstance(turn, RecommendationTurn):
        return [chat.catalog.item_index[item.id] for item in turn.items]
    closing = [item for item in chat.state.closing if item not in chat.state.evidence.dislikes]
    return closing or chat.outlook.top().tolist()


def topic(chat: Conversation, attribute: int) -> str:
    """What an answer was about, with the usage if the question had one."""
    asked, phrase = chat.state.asked.get(attribute), chat.words.phrase(attribute)
    usage = any(a.usage for a in chat.state.evidence.answers if a.attribute == attribute)
    return f"{phrase} for {asked.usage}" if asked and usage else phrase


def describe(chat: Conversation, item: int, count: int = 4) -> list[str]:
    """An item's attributes: those wished for, then those that are most like the rest of them."""
    catalog, own = chat.catalog, chat.catalog.attributes_of(item)
    spoken = own[catalog.askable[own]]
    wished = {a.attribute for a in chat.state.evidence.answers if a.reply == "yes"}
    vectors = chat.policy.attribute_vectors[spoken]
    typical = spoken[np.argsort(-_cosines(vectors, vectors.sum(0)).round(6), kind="stable")]
    return [catalog.attributes[a] for a in sorted(typical, key=lambda a: a not in wished)[:count]]


def taste(chat: Conversation, count: int) -> list[tuple[str, float]]:
    """The attributes nearest to the embedding, with their cosines; none before a yes or a like."""
    evidence, catalog = chat.state.evidence, chat.catalog
    told = any(answer.reply == "yes" for answer in evidence.answers)
    if not (told or evidence.likes or evidence.history):
        return []
    wished = [a.attribute for a in evidence.answers if a.reply == "yes"]
    common = np.union1d(_commonest(chat, TASTE_ATTRIBUTES), np.array(wished, dtype=int))
    common = common[catalog.askable[common]]
    cosines = _cosines(chat.policy.attribute_vectors[common], _personal(chat))
    nearest = (place for place in best(cosines, count) if cosines[place] > 0)
    return [(catalog.attributes[common[place]], float(cosines[place])) for place in nearest]


def numbered(chat: Conversation, items: list[int]) -> str:
    lines = []
    for number, item in enumerate(items, 1):
        about = ", ".join(describe(chat, item))
        lines.append(f"{number}. {chat.catalog.names[item]}" + (f" ({about})" if about else ""))
    return "\n".join(lines)


def tell_top(chat: Conversation) -> str:
    return f"The top {chat.catalog.wording.items} now:\n{numbered(chat, shown(chat))}"


def tell_answers(chat: Conversation) -> str:
    evidence, names = chat.state.evidence, chat.catalog.names
    lines = [
        f"{number}. {topic(chat, answer.attribute)}: {answer.reply}"
        for number, answer in enumerate(evidence.answers, 1)
        if chat.catalog.askable[answer.attribute]
    ]
    for label, items in (("You like", evidence.likes), ("Not for you", evidence.dislikes)):
        lines += [f"{label}: {listed(names[item] for item in items)}."] if items else []
    return "\n".join(["So far:", *lines]) if lines else "You have told me nothing yet."


def tell_taste(chat: Conversation) -> str:
    nearest = [f"{name} ({cosine:.2f})" for name, cosine in taste(chat, 5)]
    if not nearest:
        return "I have no picture of your taste yet."
    return f"Your taste is nearest to {listed(nearest)}, on a scale up to 1."


def tell_turn(chat: Conversation) -> str:
    turn = chat.next()
    return turn.text if isinstance(turn, QuestionTurn) else tell_top(chat)


def examples(chat: Conversation) -> tuple[str, str, str, str | None]:
    """A well-known item, a common attribute, one that the item lacks, and a common usage."""
    catalog, item = chat.catalog, int(chat.find.renown.argmax())
    common = _commonest(chat, 20).tolist()
    lacked = [a for a in common[1:] if a not in catalog.attributes_of(item)]
    wanted, unwanted = (
        next((catalog.attributes[a] for a in of), "that") for of in (common, lacked)
    )
    usage = next((asked[0].usage for asked in chat.words.questions.values()), None)
    return catalog.names[item], wanted, unwanted, usage


def phrases(chat: Conversation) -> list[tuple[str, str]]:
    """What can be typed, with examples from this domain."""
    (name, attribute, other, usage), item = examples(chat), chat.catalog.wording.item
    purpose = [(f"something for {usage}", "say what it is for")] if usage else []
    return [
        ("yes, no, skip", "answer a question, in any words"),
        (f"more like {name}", f"name any {item} you like"),
        (f"{attribute}, anything but {other}", "ask for something, or rule it out"),
        *purpose,
        ("show me, ask me more", "see the list now, or go back to questions"),
        ("like 3, know 3, not 3", f"rate any {item} by its number or name"),
        ("more like 3, take 3", "get a similar list, or choose it and finish"),
        ("others, keep going", "set the list aside"),
        ("why, why 3", f"explain the question, or the {item}"),
        ("top, taste, answers", "see where things stand"),
        (f"undo, undo 3, flip {attribute}", "change your mind"),
        ("start over, done", "begin again, or finish with a summary"),
    ]


def tell_help(chat: Conversation, rows: list[tuple[str, str]] | None = None) -> str:
    return "\n".join(["You can type:", *(f"{say}: {does}." for say, does in rows or phrases(chat))])


def _personal(chat: Conversation) -> np.ndarray:
    """The embedding, less the drift that a refiner adds whichever way the answers went."""
    evidence, embedding = chat.state.evidence, chat.outlook.embedding
    if not evidence.answers:
        return embedding
    opposite = tuple(replace(a, reply=_OPPOSITE[a.reply]) for a in evidence.answers)
    contrary = chat.policy.consider(replace(evidence, steps=opposite)).embedding
    unasked = chat.policy.consider(replace(evidence, steps=())).embedding
    return np.asarray(unasked + (embedding - contrary) / 2)


def _cosines(vectors: np.ndarray, vector: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(vector)
    return np.asarray(vectors @ vector / np.maximum(lengths, 1e-9))


def _commonest(chat: Conversation, count: int) -> np.ndarray:
    sizes = np.diff(chat.catalog.holders.indptr)
    return best(np.where(chat.catalog.askable, sizes, -np.inf), count)


REPORTS: dict[str | None, Callable[[Conversation], str]] = {
    "top": tell_top,
    "answers": tell_answers,
    "taste": tell_taste,
    "repeat": tell_turn,
    "help": tell_help,
}
