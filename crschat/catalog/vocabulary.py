"""Attributes as words: which spellings are one attribute, and which are never put to a person."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

from crschat.language.english import possible_singulars

_LATIN_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_AND = re.compile(r"(?<=\w)(?:\s*&\s*|[\s_-]+(?:and|'?n'?)[\s_-]+|'n'?\s*)(?=\w)")
# Only beside a letter: "1-2" is not "12", "2.5D" is not "25D", and "A-" is not "A".
_JOINER = re.compile(r"(?<=[^\W\d])[\s_./-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d])|(?<=\w)'(?=\w)")
_FULL_DECADE = re.compile(r"^19([3-9]0s)$")
_PLAIN_PUNCTUATION = str.maketrans("’‘`´‐‑–—", "''''----")
_ACCENT_MATTERS = {"rosé", "maté", "lamé", "pâté", "résumé", "año"}
_NOT_A_PLURAL = re.compile(
    r"""(?:\d|ic|\b\w{1,2}|\b(?:blue|green|red|white|black|orange|pink|new|short|glass|good|art|
    spirit|window|custom|arm|root|water|iron|wood|time|work|manner|letter|mean|sand|tight|heel|
    flat|pant|brief|sweet|bitter|spec|medium|single|drum|string|key|bas|brass|mar|alien|vintage|
    future|security|saving|content|premise|ground|force|quarter|spectacle|dart|draught|checker|
    marble|card|wing|chip|fry|frie|rock|metal|beat|break|soul|house|classic|paper))s$""",
    re.VERBOSE,
)

# A chat needs none of these patterns, so they are compiled only when they are first used.
# The first are matched inside words, so each must be rare in innocent ones.
_ANYWHERE = r"""f+u+c+k|\bf[*#@]+c?k|\bfck|\bfuk\b|\bphuck|(?<![aou])shit(?!ake|sugen)|\bsh[*!1]t|
    (?<!s)cunt|bitch|nigg(?:a|er)|faggot|assh[o0]le|arseh[o0]le|porn|orgasm|masturb|dildo|blowjob|
    whore|slut|\bwank|cocksuck|erotic|p[ae]+dophil|suicid|self\W?(?:harm|injur|mutilat)"""
_WORDS = r"""(?:bad|kick|kicks|dumb|jack)?\W?ass(?:es)?|arse|bastards?|(?:god)?damn(?:it)?|
    crap(?:py)?|piss\w*|twats?|bollocks|wtf|stfu|fags?|dykes?|retard(?:s|ed)?|trann(?:y|ies)|homos?|
    douche\w*|(?<!moby\W)(?<!k\.\W)dicks?(?!\W(?:tracy|van|francis))|dickheads?|
    cocks?|puss(?:y|ies)|tits|titties|
    boobs?|boobies|penis|vagina|anal|cum|jizz|boner|horny|milfs?|hentai|nsfw|xxx|bdsm|fetish\w*|
    sex(?:y|ual|ually|uality|iest|ier|iness|x+y?)?|nudity|nudes|org(?:y|ies)|incest|rap(?:e|ed|ing|ists?)|
    makes?\Wme\Wwet|make\Wlove|making\Wlove|baby\W?making|prostitut\w+|adult\Wentertainment|
    strip\Wclubs?|striptease|dsbm|anorexi\w+|pro\Wana|thinspo\w*|overdos\w+|
    (?:kill|cut|hang|hurt|shoot|drown|harm)(?:ing)?\W(?:my|your|him|her|one)self|
    (?:slit|slash|cut)\w*\W(?:\w+\W)?(?:wrists?|veins?)|wrist\W?(?:slit|cut|slash)\w*|
    (?:wanna|want\Wto|wish\Wto)\Wdie|die\Wto|nazis?\W(?:punk|metal|rock)|nsbm|white\Wpower|
    putas?|puto|porra|caralho|foda|fodas\w+|fodao|merda|mierda|merde|buceta|scheisse|sexo|gostos[ao]s?|
    tesao|kurwa"""
_OFFENSIVE = rf"(?x){_ANYWHERE}|\b(?:{_WORDS})\b"
LONGEST = 60

_PERSONAL = r"""(?x)
    \b(?:my|me|myself|i\ (?!ching)\w+|i'?m|i've|ive|fav(?:ou?rite|e)?s?|favorit[oa]s?|seen|
    wish\ ?list|watch\ ?list|queue|guilty\ pleasures?|currently\ \w+ing|dnf|check\ out|todo|tbr)\b|
    ^(?:want\ )?to\ (?:read|see|watch|buy|listen|try|do|get|check)\b|
    ^(?:own|owned|own\ it|mine|watched|unread|re\ ?read|bought|misc|other|others|unknown|
    uncategori[sz]ed|untagged|tbd|\(no\ genres\ listed\))$"""
_VERDICT = r"""(?x)
    awe?some(?:ness)?|amazing|beautiful|best|brill?iant|excellent|fantastic|genius|good|gorgeous|
    great(?:est)?|incredible|legend(?:s|ary)?|lovely|loved|masterpieces?|nice|perfect(?:ion)?|superb|
    talented|wonderful|(?:under|over)rated|awful|bad|boring|terrible|worst|sucks|rocks|rules|
    lol|omg|wow|meh|<3+|[♥❤]+"""
_FILLER = r"""(?x)
    the|a|of|all|time|ever|so|very|really|just|simply|pure|totally|absolutely|this|it|is|stuff|
    love|songs?|music|bands?|artists?|albums?|singers?|voices?|lyrics|movies?|films?|books?|games?|
    products?|places?|acting|plot|story|dialogue|ending|\d{4}"""


def spelling_key(name: str) -> str:
    """The same for names that differ only in case, accents, spacing, hyphens or "&"."""
    text = unicodedata.normalize("NFC", name.translate(_PLAIN_PUNCTUATION)).casefold()
    text = text.rstrip(".") or text
    if text not in _ACCENT_MATTERS:
        text = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return _FULL_DECADE.sub(r"\1", _JOINER.sub("", _AND.sub("n", text)))


def respeller(names: Sequence[str], aliases: Mapping[str, str]) -> Callable[[str], str]:
    """From a spelling that was stored earlier to today's. An unknown one stays as it is."""
    exact = {**aliases, **{name: name for name in names}}

    keys = cache(lambda: {spelling_key(spelling): name for spelling, name in exact.items()})

    def respell(old: str) -> str:
        if old in exact or not old:
            return exact.get(old, old)
        key = spelling_key(old)
        alike = [name for other, name in keys().items() if other[:2] == key[:2]]
        merged = merge_spellings(Counter([old, *alike]), {})  # for its rules on plurals
        return keys().get(key) or next((n for n in alike if merged[n] == merged[old]), old)

    return cache(respell)


def merge_spellings(
    uses: Counter[str], synonyms: Mapping[str, str], apart: Collection[str] = ()
) -> dict[str, str]:
    """Each spelling -> the one that stands for its group: a synonym's target, or the most used.

    `synonyms` is by spelling key. Spellings in `apart` are merged with nothing.
    """
    keys = {spelling: spelling_key(spelling) for spelling in uses if spelling not in apart}
    known = set(keys.values())
    singular: dict[str, str] = {}
    for spelling, key in keys.items():
        if key.endswith("s") and key not in synonyms and not _NOT_A_PLURAL.search(spelling.lower()):
            singular[key] = next((s for s in possible_singulars(key) if s in known), key)

    chosen = dict(synonyms)
    names = {spelling: spelling for spelling in uses}
    for spelling in sorted(keys, key=lambda s: (-uses[s], s.isupper(), s)):
        key = keys[spelling]
        names[spelling] = chosen.setdefault(singular.get(key, key), spelling)
    return names


def is_offensive(text: str) -> bool:
    """Whether a tag or sentence swears, insults, or is about sex or self-harm."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    return bool(re.search(_OFFENSIVE, re.sub("[\u0300-\u036f]", "", plain).replace("_", " ")))


def why_unsuitable(name: str) -> str | None:
    """Why an attribute should not be asked or shown, if there is a reason."""
    if len(name) > LONGEST:
        return "too long to ask about"
    if is_offensive(name):
        return "swearing, sexual or about self-harm"
    text = re.sub(r"[\s_!.,-]+", " ", name.lower().replace("’", "'")).strip()
    if re.search(_PERSONAL, text) or not text:
        return "a personal note or a placeholder"
    words = [word for word in text.split() if not re.fullmatch(_FILLER, word)]
    is_verdict = words and all(re.fullmatch(_VERDICT, word) for word in words)
    if is_verdict or text in ("love it", "love this"):
        return "praise or blame"
    return None
