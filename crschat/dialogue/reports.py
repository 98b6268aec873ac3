"""Where a conversation stands: its list, its answers and the taste that they add up to."""

from collections.abc import Callable

from crschat.dialogue.conversation import Conversation
from crschat.dialogue.hints import tell_help
from crschat.dialogue.taste import describe, nearest_attributes
from crschat.dialogue.text import listed
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn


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
    nearest = [f"{name} ({cosine:.2f})" for name, cosine in nearest_attributes(chat, 5)]
    if not nearest:
        return "I have no picture of your taste yet."
    return f"Your taste is nearest to {listed(nearest)}, on a scale up to 1."


def tell_turn(chat: Conversation) -> str:
    turn = chat.next()
    return turn.text if isinstance(turn, QuestionTurn) else tell_top(chat)


REPORTS: dict[str | None, Callable[[Conversation], str]] = {
    "top": tell_top,
    "answers": tell_answers,
    "taste": tell_taste,
    "repeat": tell_turn,
    "help": tell_help,
}
