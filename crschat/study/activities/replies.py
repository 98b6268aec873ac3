"""What a participant's presses and typed text do to a conversation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from crschat.dialogue.chat import Chat
from crschat.dialogue.responding import perform
from crschat.dialogue.state import Event
from crschat.dialogue.turns import QuestionTurn, Turn
from crschat.errors import CrschatError
from crschat.language.meaning import Meaning
from crschat.recommender import policy
from crschat.study.pages import SUBMIT, InvalidReply, Option, PageReply

MATCHES_OFFERED = 5
REJECT = Option(value="reject", label="None of these")
UNDO = Option(value="undo", label="Undo my last answer")
GIVE_UP = Option(value="give-up", label="Stop looking")
WITHHELD = ("help", "why", "top", "taste", "save")
"""Typed commands that would show how a condition works, or show a list without costing a turn."""
HELP = "Answer yes, no or skip, say what you are after, or type “undo” or “show me”."
LAST_LOOK = "Before you stop, here is the best that I have so far."


def apply(chat: Chat, reply: PageReply) -> str:
    """Act on a reply to the pending turn, and return what the assistant says of it."""
    if "text" in reply.values:
        pressed = None if reply.action == SUBMIT else cast(policy.Reply, reply.action)
        return _say(chat, reply.values["text"], pressed)
    if reply.action == SUBMIT:
        chat.accept(describe(chat.next())["items"][int(reply.values["item"]) - 1])
    elif reply.action == REJECT.value:
        chat.reject()
    elif reply.action != GIVE_UP.value:
        chat.answer(cast(policy.Reply, reply.action))
    elif isinstance(chat.next(), QuestionTurn):
        chat.recommend()
        return LAST_LOOK
    else:
        chat.finish()
    return ""


def look_up(chat: Chat, name: str) -> tuple[bool, list[str]]:
    """Whether a name is surely one item's, and the ids of that item or of the nearest ones."""
    exact = chat.words.item_names.exact(name)
    near = [*chat.find.best_known_first(exact), *chat.find.complete(name, MATCHES_OFFERED)]
    items = exact if len(exact) == 1 else [*dict.fromkeys(near)][:MATCHES_OFFERED]
    return len(exact) == 1, [chat.catalog.ids[item] for item in items]


def describe(turn: Turn | None) -> dict[str, Any]:
    if isinstance(turn, QuestionTurn):
        about = {"attribute": turn.attribute, "style": turn.style, "usage": turn.usage}
        return about | ({"purposes": list(turn.purposes)} if turn.purposes else {})
    return {"items": [item.id for item in turn.items]} if turn else {}


def parts(events: list[Event]) -> Iterator[Event]:
    """Single events, with those of a typed reply unpacked."""
    for event in events:
        yield from event.get("events", [event])


def act_of(event: Event) -> str:
    """An answer's reply, or else the event's type."""
    return str(event["reply" if event["type"] in ("answer", "purpose") else "type"])


def _say(chat: Chat, text: str, pressed: policy.Reply | None) -> str:
    def act(meaning: Meaning, said: str) -> str:
        if meaning.command in WITHHELD:
            return HELP
        if pressed and (meaning.command or meaning.reply not in (None, pressed)):
            raise _at_odds(pressed)
        if meaning.command == "finish":
            perform(chat, replace(meaning, command="show"), said)
            return LAST_LOOK
        try:
            return perform(chat, replace(meaning, reply=pressed or meaning.reply), said)
        except CrschatError as error:
            return str(error)

    # The chat is rebuilt for each page, so it cannot wait for a yes to “did you mean”.
    chat.remembers, before = False, len(chat.events)
    told = chat.say(text, act)
    if pressed and len(chat.events) == before:
        chat.answer(pressed)
        return f"I took your {pressed}, but did not follow what you typed."
    return told


def _at_odds(pressed: str) -> InvalidReply:
    problem = f"You pressed {pressed.capitalize()} but typed something else. Send it or clear it"
    return InvalidReply(f"{problem}.", {"text": problem})
