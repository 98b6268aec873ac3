"""What can be typed, with examples from the domain at hand."""

from crschat.dialogue.conversation import Conversation
from crschat.recommender.policy import commonest


def examples(chat: Conversation) -> tuple[str, str, str, str | None]:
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
