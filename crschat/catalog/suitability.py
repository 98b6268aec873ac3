"""Attributes that say nothing about an item that another person could want."""

import re

from crschat.catalog.offensive import is_offensive

LONGEST = 60

_PERSONAL = re.compile(
    r"""\b(?:my|me|myself|i\ (?!ching)\w+|i'?m|i've|ive|fav(?:ou?rite|e)?s?|favorit[oa]s?|seen|
    wish\ ?list|watch\ ?list|queue|guilty\ pleasures?|currently\ \w+ing|dnf|check\ out|todo|tbr)\b|
    ^(?:want\ )?to\ (?:read|see|watch|buy|listen|try|do|get|check)\b|
    ^(?:own|owned|own\ it|mine|watched|unread|re\ ?read|bought|misc|other|others|unknown|
    uncategori[sz]ed|untagged|tbd|\(no\ genres\ listed\))$""",
    re.VERBOSE,
)
_VERDICT = re.compile(
    r"""awe?some(?:ness)?|amazing|beautiful|best|brill?iant|excellent|fantastic|genius|good|gorgeous|
    great(?:est)?|incredible|legend(?:s|ary)?|lovely|loved|masterpieces?|nice|perfect(?:ion)?|superb|
    talented|wonderful|(?:under|over)rated|awful|bad|boring|terrible|worst|sucks|rocks|rules|
    lol|omg|wow|meh|<3+|[♥❤]+""",
    re.VERBOSE,
)
_FILLER = re.compile(
    r"""the|a|of|all|time|ever|so|very|really|just|simply|pure|totally|absolutely|this|it|is|stuff|
    love|songs?|music|bands?|artists?|albums?|singers?|voices?|lyrics|movies?|films?|books?|games?|
    products?|places?|acting|plot|story|dialogue|ending|\d{4}""",
    re.VERBOSE,
)


def why_unsuitable(name: str) -> str | None:
    """Why an attribute should not be asked or shown, if there is a reason."""
    if len(name) > LONGEST:
        return "too long to ask about"
    if is_offensive(name):
        return "swearing, sexual or about self-harm"
    text = re.sub(r"[\s_!.,-]+", " ", name.lower().replace("’", "'")).strip()
    if _PERSONAL.search(text) or not text:
        return "a personal note or a placeholder"
    words = [word for word in text.split() if not _FILLER.fullmatch(word)]
    if (words and all(map(_VERDICT.fullmatch, words))) or text in ("love it", "love this"):
        return "praise or blame"
    return None
