"""Taking a question apart, so that its usage can be split and its category swapped."""

import re
from dataclasses import dataclass, replace

from crschat.language.english import is_gerund, is_plural, with_article
from crschat.questions.subjects import ANYTHING

OPENINGS = ("Are you looking for", "Do you want", "Would you like", "Do you need", "Are you after")
_OPENING = (
    r"(?P<opening>Are you (?:looking for|after|interested in|in need of)|Do you (?:want|need)"
    r"|Would you (?:like|be interested in))"
)
_LINK = r"(?P<link>(?:that (?:is|are) \w+ )?for|that can)"
_USUAL_LINK = re.compile(r"(?:that (?:is|are) (?:great|good|perfect|ideal) )?for")
_LOOSE = re.compile(r"(?<!ooking)(?<!earching) (?P<link>for|that can) (?P<usage>.+)")
_AFTERTHOUGHT = re.compile(
    r"\s*[(;:!?\"]|\.(?!\d)|\s-+\s|,? (?:but|because|since|so|as well$|too$|also$|alike$|etc"
    r"|though|if|which|(?:and|as) (?:i|we|it|they|is|are|was|has|have)|and (?:so on|more|such))\b"
    r"|,? (?:i|we|it's|it is|they)\b",
    re.IGNORECASE,
)
_LISTENER = {
    "my": "your",
    "our": "your",
    "me": "you",
    "us": "you",
    "myself": "yourself",
    "ourselves": "yourselves",
    "mine": "yours",
    "ours": "yours",
}
_SPEAKER = re.compile(rf"\b(?!(?-i:US)\b)(?:{'|'.join(_LISTENER)})\b", re.IGNORECASE)
_SPEAKER_CLAUSE = re.compile(r"\b(when|while) (?:i|we)(?P<be>'m|'re| am| are)?\b", re.IGNORECASE)
_JOINT = re.compile(r",? and/or |,? or |,? and |,? & |, | as well as |(?<=ing)/(?=\w+ing\b)")
_ONE_THING = re.compile(
    r"rock (?:and|&) roll|r & b|drum and bass|fish and chips|mac and cheese|bed and breakfast"
    r"|friends and family|family and friends|arts and crafts|wear and tear|black and white"
    r"|(?:in|up|back) and (?:out|down|forth)|to and from|before (?:and|or) after|pre or post",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Phrasing:
    opening: str
    link: str
    usage: str

    @property
    def is_usual(self) -> bool:
        """Whether its link goes with any usage: "that is great for", but not "that is warm for"."""
        return bool(_USUAL_LINK.fullmatch(self.link))

    def about(self, category: str) -> str:
        verb = "are" if is_plural(category) else "is"
        link = re.sub(r"^that (?:is|are)", f"that {verb}", self.link)
        if category == ANYTHING and link == "for":
            link = "that is great for"
        if " that " in category:
            link = re.sub(r"^that (?:is|are) \w+ ", "", link)
        return f"{self.opening} {category} {link} {self.usage}?"


FRAMES = [
    Phrasing(opening, f"that is {praise} for", "")
    for opening in OPENINGS
    for praise in ("great", "good", "perfect", "ideal")
]
"""For a domain's questions to take turns with."""


def usual_question(category: str, usage: str, source: str, opening: str = OPENINGS[0]) -> str:
    """The crowd's commonest wording, which is shorter around a long usage."""
    praise = next((word for word in ("perfect", "ideal") if word in source.lower()), "great")
    brief = len(usage.split()) > 4 and category != ANYTHING
    return Phrasing(opening, "for" if brief else f"that is {praise} for", usage).about(category)


def parse(question: str, category: str) -> Phrasing | None:
    """A question in another shape keeps its usage and takes the usual one."""
    text = question.rstrip(" ?")
    if found := re.fullmatch(rf"{_OPENING} {re.escape(category)} {_LINK} (?P<usage>.+)", text):
        return Phrasing(found["opening"], found["link"], _tidy(found["usage"]))
    if found := _LOOSE.search(text):
        return Phrasing(OPENINGS[0], found["link"], _tidy(found["usage"]))
    return None


def reframed(question: str, frame: Phrasing) -> str:
    """The same category and usage, opened and joined as in `frame`."""
    found = re.fullmatch(rf"{_OPENING} (?P<category>.+?) {_LINK} (?P<usage>.+)\?", question)
    if not found or not (found["link"].endswith("for") and frame.is_usual):
        return question
    return replace(frame, usage=found["usage"]).about(found["category"])


def simple_phrasings(phrasing: Phrasing) -> list[Phrasing]:
    return [replace(phrasing, usage=usage) for usage in split_usage(phrasing.usage)]


def split_usage(usage: str) -> list[str]:
    """ "hiking or making soups and stews" -> "hiking", "making soups and stews"."""
    usage = re.sub(r"^(?:both|either) ", "", usage)
    fixed = [range(*phrase.span()) for phrase in _ONE_THING.finditer(usage)]
    joints = [j for j in _JOINT.finditer(usage) if not any(j.start() in span for span in fixed)]
    parts, start = [], 0
    for joint, following in zip(joints, [*joints[1:], None], strict=False):
        left = usage[start : joint.start()].split()
        right = usage[joint.end() : following.start() if following else None].split()
        if left and right and _stand_apart(left, right, alternatives="and" not in joint[0]):
            parts.append(" ".join(left))
            start = joint.end()
    return list(dict.fromkeys([*parts, usage[start:]]))


def _stand_apart(left: list[str], right: list[str], alternatives: bool) -> bool:
    if is_gerund(right[0]):
        # In "cleaning and oiling chains" the object serves both.
        return alternatives or len(right) == 1 or len(left) > 1 or not is_gerund(left[0])
    if is_gerund(left[0]) and len(left) > 1:
        return False  # What follows is a second object of the same verb.
    if right[0] in ("a", "an", "the", "your") or is_gerund(left[0]):
        return True
    # In "home or studio use" and "acoustic and electric guitars" the last word serves both.
    whole = len(left) > 1 or left[0].endswith(("s", "ion"))
    return len(right) == 1 or (whole and alternatives)


def _tidy(usage: str) -> str:
    """Without the reviewer's afterthoughts, and about the listener instead of the reviewer."""
    usage = _SPEAKER_CLAUSE.sub(lambda m: m[1] + (" you're" if m["be"] else " you"), usage)
    usage = _AFTERTHOUGHT.split(usage)[0].strip(" ,")
    usage = usage.lower() if usage.isupper() and len(usage) > 4 else usage
    usage = re.sub(r"\ban? (\w+)", lambda phrase: with_article(phrase[1]), usage)
    return _SPEAKER.sub(lambda word: _LISTENER[word[0].lower()], usage)
