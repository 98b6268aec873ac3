"""What a question asks for: the listing from which a model names it, and its form as a phrase."""

import html
import re
from collections.abc import Iterable

from crschat.language.english import UNCOUNTABLE, singular, with_article

ANYTHING = "something"
LONGEST = 60
TITLE_WORDS, LABEL_WORDS, MOST_LABELS = 16, 5, 8

_DETERMINED = re.compile(r"(?:an?|some|the) |some(?:thing|where|one)\b", re.IGNORECASE)
_PAIRED = frozenset(
    re.findall(
        r"\S+",
        """headphones earbuds earphones shoes boots sandals sneakers socks gloves pants jeans
        shorts leggings glasses sunglasses goggles binoculars scissors pliers skis strings
        electronics supplies groceries clothes accessories goods""",
    )
)
_PEOPLES = re.compile(
    r"\b(?:thai|french|greek|irish|dutch|cajun|creole|latin|celtic|british|english|spanish|turkish"
    r"|swedish|finnish|scottish|german|cuban|korean|mexican|(?:chin|japan|vietnam|leban"
    r"|portugu|taiwan|canton)ese|(?:ital|ind|as|ethiop|brazil|peruv|russ|canad|hawai|austral|pers"
    r"|norweg|christ)ian|american|african|european|mediterranean|caribbean|moroccan|christmas)\b"
    r"|polish(?= food| restaurant)"
)
_PASTIME = re.compile(r"(?:camp|hik|cycl|runn|fish|hunt|climb|ski|boat|gam|cook|bak|garden)ing")


def listing(title: str, labels: Iterable[str]) -> str:
    """An item as a model reads it. A long label is a selling point, and no shelf."""
    shelves = dict.fromkeys(label for label in labels if 0 < len(label.split()) <= LABEL_WORDS)
    name = " ".join(html.unescape(title).split()[:TITLE_WORDS])
    return f"{name} | {', '.join(list(shelves)[:MOST_LABELS])}".strip() if name or shelves else ""


def is_stated(text: str) -> bool:
    """Whether this is already what a person would ask for, as "a Thai restaurant" is."""
    return bool(_DETERMINED.match(text)) and "|" not in text and len(text) <= LONGEST + 10


def noun_phrase(category: str) -> str:
    """ "Tents" -> "a tent", "Jazz" -> "some jazz". A phrase with its article is left alone."""
    name = " ".join(re.sub(r"\([^()]*\)", "", category.replace("_", " ")).split()).rstrip(". ")
    if is_stated(name):
        return name[0].lower() + name[1:]
    name = _last_of_list(re.split(r"\s*[>|]\s*", name)[-1])
    if len(name) > LONGEST or not any(char.isalpha() for char in name):
        return ANYTHING
    *modifiers, head = spoken(name).split()
    if head.lower().rpartition("-")[2] in UNCOUNTABLE | _PAIRED:
        return " ".join(["some", *modifiers, head])
    if _PASTIME.fullmatch(head):
        return " ".join(["some", *modifiers, head, "gear"])
    return with_article(" ".join([*modifiers, singular(head)]))


def spoken(name: str) -> str:
    """Lower case, but for initials and the names of peoples."""
    shouted = name.isupper() and len(name) > 3 and "&" not in name[:3]
    words = (w if w.rstrip("s").isupper() and not shouted else w.lower() for w in name.split())
    return _PEOPLES.sub(lambda people: people[0].capitalize(), " ".join(words))


def _last_of_list(name: str) -> str:
    """Of "Tents & Shelters" ask about the first; of "Camping & Hiking Tents", the last."""
    parts = re.split(r", | & | and |/", name)
    return parts[0] if parts[0].endswith("s") else parts[-1]
