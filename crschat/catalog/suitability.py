"""What is never put to a person: offensive words, personal notes, and bare praise or blame."""

import re
import unicodedata

# These are matched inside words, so each must be rare in innocent ones.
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
_OFFENSIVE = re.compile(rf"{_ANYWHERE}|\b(?:{_WORDS})\b", re.VERBOSE)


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


def is_offensive(text: str) -> bool:
    """Whether a tag or sentence swears, insults, or is about sex or self-harm."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    return _OFFENSIVE.search(re.sub("[\u0300-\u036f]", "", plain).replace("_", " ")) is not None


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
