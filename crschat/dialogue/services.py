"""Opening an item on the service that the person prefers."""

import os
import sys
import webbrowser

from crschat.catalog.facts import LINK, is_link
from crschat.catalog.kinds import outlets
from crschat.dialogue.cards import link
from crschat.dialogue.conversation import Conversation
from crschat.language.meaning import UnclearError
from crschat.language.names import key
from crschat.language.text import listed, shortened


def offered(chat: Conversation) -> list[str]:
    return list(outlets(chat.catalog.wording).services)


def named(chat: Conversation, text: str) -> str | None:
    """The service of that name, or whose name begins with that word."""
    found = (s for s in offered(chat) if key(text) in (key(s), key(s.split()[0])))
    return next(found, None)


def choose(chat: Conversation, text: str) -> None:
    if not (service := named(chat, text)):
        choices = f": choose {listed(offered(chat), 'or')}" if offered(chat) else ""
        raise UnclearError(f"I cannot open “{shortened(text)}”{choices}.")
    chat.service = service


def must_ask(chat: Conversation, item: int) -> bool:
    has_own_page = is_link(str(chat.catalog.facts.of(item).get(LINK, "")))
    return bool(offered(chat)) and chat.service not in offered(chat) and not has_own_page


def tell_link(chat: Conversation, item: int) -> str:
    name, address = chat.catalog.names[item], link(chat.catalog, item, chat.service)
    return f"Look {name} up at {address}" if address else f"I have no link for {name}."


def browse(address: str) -> bool:
    """Without a desktop, Python would start a text browser on top of the chat."""
    desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return (desktop or sys.platform != "linux") and webbrowser.open(address)
