"""Words that are never put to a person: swearing, slurs, sex and self-harm."""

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


def is_offensive(text: str) -> bool:
    """Whether a tag or sentence swears, insults, or is about sex or self-harm."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    return _OFFENSIVE.search(re.sub("[\u0300-\u036f]", "", plain).replace("_", " ")) is not None
