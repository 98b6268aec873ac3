"""Answering a question about an item from what the catalogue holds, and no more."""

import numpy as np

from crschat.catalog.facts import FAME, LINK
from crschat.catalog.purposes import SUITS
from crschat.dialogue import cards, taste
from crschat.dialogue.conversation import Conversation
from crschat.language.meaning import Meaning
from crschat.language.names import YEAR
from crschat.language.text import listed


def tell(chat: Conversation, meaning: Meaning) -> str:
    items = (item for item in (meaning.item, meaning.rival) if item is not None)
    return " ".join(_answer(chat, meaning, item) for item in items)


def _answer(chat: Conversation, meaning: Meaning, item: int) -> str:
    catalog, name = chat.catalog, chat.catalog.names[item]
    tags = listed(taste.describe(chat, item, 6))
    known = f"{name} is listed under {tags}." if tags else f"I know only the name of {name}."
    for fact, value in catalog.facts.of(item).items():
        shown = value if isinstance(value, str) else f"{value:g}"
        known += f" {fact.capitalize()}: {shown}." * (fact not in (FAME, LINK))
    if meaning.attribute is not None:
        has = meaning.attribute in catalog.attributes_of(item)
        verdict = f"Yes, {name} is" if has else f"{name} is not"
        return f"{verdict} listed under {catalog.attributes[meaning.attribute]}."
    if meaning.topic is not None:
        suits = catalog.purposes.fit_to(meaning.topic)[item] > SUITS
        return f"{name} is {'a likely' if suits else 'not an obvious'} choice for {meaning.topic}."
    if meaning.command in ("price", "length", "year"):
        values = chat.find.measure(meaning.command)
        if values is None or np.isnan(values[item]):
            return f"I do not know the {meaning.command} of {name}."
        if meaning.command == "year" and not (
            YEAR.search(name) or "year" in catalog.facts.of(item)
        ):
            return f"{name} is from around the {values[item] // 10 * 10:.0f}s."
        return f"The {meaning.command} of {name} is {values[item]:g}."
    if meaning.command == "where" and (link := cards.link(catalog, item, chat.service)):
        if link == catalog.facts.of(item).get(LINK):
            return f"{name} is at {link}"
        return f"I do not know where {name} is to be had, but you can look it up: {link}"
    return known if meaning.command == "about" else f"This is all that I know. {known}"
