"""Turning a category, as a file spells it, into what a person would say they are looking for."""

import re
from collections.abc import Sequence

from crschat.language.english import UNCOUNTABLE, singular, with_article

ANYTHING = "something"
LONGEST = 60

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
    r"|swedish|polish|finnish|scottish|german|cuban|korean|mexican|(?:chin|japan|vietnam|leban"
    r"|portugu|taiwan|canton)ese|(?:ital|ind|as|ethiop|brazil|peruv|russ|canad|hawai|austral|pers"
    r"|norweg|christ)ian|american|african|european|mediterranean|caribbean|moroccan|christmas)\b"
)
_PASTIME = re.compile(r"(?:camp|hik|cycl|runn|fish|hunt|climb|ski|boat|gam|cook|bak|garden)ing")
_NOT_A_KIND = ("one", "pack", "set", "unit", "item", "product", "model", "system", "series", "size")
# Shops file things under a department; these say what the department sells.
_DEPARTMENTS = {
    "digital music": "music",
    "cds & vinyl": "music",
    "movies & tv": "movie",
    "kindle store": "book",
    "all beauty": "beauty product",
    "beauty": "beauty product",
    "amazon fashion": "clothing",
    "active life": "place",
    "nightlife": "place",
    "shopping": "shop",
    "home & kitchen": "household item",
    "sports & outdoors": "sports gear",
}


def noun_phrase(category: str) -> str:
    """ "Tents" -> "a tent", "Jazz" -> "some jazz". A phrase with its article is left alone."""
    name = " ".join(re.sub(r"\([^()]*\)", "", category.replace("_", " ")).split()).rstrip(". ")
    if _DETERMINED.match(name) and len(name) <= LONGEST + len("some  gear"):
        return name[0].lower() + name[1:]
    name = re.split(r"\s*[>|]\s*", name)[-1]
    name = _DEPARTMENTS.get(name.lower().replace(" and ", " & "), name)
    name = _last_of_list(name)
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


def category_of_labels(labels: Sequence[str]) -> str | None:
    """What a business's unordered labels say it is: "Thai, Restaurants" is a Thai restaurant."""
    names = [spoken(re.sub(r" \(.*\)", "", label)) for label in labels]
    if "restaurants" in names:
        cuisine = next((name for name in names if _PEOPLES.fullmatch(name.lower())), "")
        return with_article(f"{cuisine} restaurant".strip())
    kinds = ("bars", "bakeries", "cafes", "hotels", "parks", "museums", "gyms", "breweries")
    return next((noun_phrase(name) for name in names if name in kinds), None)


def category_of_title(title: str, review: str) -> str | None:
    """A product's title ends its first part with what it is, if the reviewer calls it that too."""
    words = re.split(r" (?:for|with|w/|in|-+) |[,(]", title, flags=re.IGNORECASE)[0].split()
    head = words[-1].lower() if words else ""
    if len(words) < 3 or not head.isalpha() or head in _NOT_A_KIND:
        return None
    called = re.search(
        rf"\b(?:[Tt]his|[Tt]hese) (?:little )?{head}\b(?! [a-z]+ (?:is|are))", review
    )
    return noun_phrase(head) if called else None


def _last_of_list(name: str) -> str:
    """Of "Tents & Shelters" ask about the first; of "Camping & Hiking Tents", the last."""
    parts = re.split(r", | & | and |/", name)
    return parts[0] if parts[0].endswith("s") else parts[-1]
