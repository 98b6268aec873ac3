"""English words: their stems, singulars, plurals and articles.

Every layer may import this module, so it imports nothing of crschat's and loads no model.
"""

import re
from functools import cache, lru_cache
from typing import Any

_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a an the some any your you you're yourself my our his her their its of in on at to for
        from with by into onto and or as is are be when while during who that which both each
        very really just also""",
    )
)
_NOT_GERUNDS = re.compile(r"(?:morn|even|wedd|spr|str|cloth|bedd|ceil|dur|\w*th)ing")
UNCOUNTABLE = frozenset(
    re.findall(
        r"\S+",
        """music jazz rock pop rap hop metal blues soul funk folk country reggae punk techno
        house classical electronica r&b gear equipment furniture software hardware clothing
        apparel footwear cookware bakeware kitchenware jewelry jewellery luggage bedding
        lighting food coffee tea wine beer makeup care art decor fiction literature stationery
        storage insurance candy rice""",
    )
)
_SINGULARS = [
    (r"mice", "mouse"),
    (r"(movie|cookie|hoodie|smoothie|brownie|pie|tie|beanie|quiche|shoe|canoe)s", r"\1"),
    (r"(series|species|lens|canvas|atlas|gas|chassis|\w+ss|\w+us|\w+ics)", r"\1"),
    (r"(kni|wi)ves", r"\1fe"),
    (r"(\w*(?:shel|scar|loa))ves", r"\1f"),
    (r"(\w+)ies", r"\1y"),
    (r"(\w+(?:ch|sh|x|ss)|lens|bus|tomato|potato)es", r"\1"),
    (r"(\w+)s", r"\1"),
]
_PLURALS = [
    (r"\bmouse", "mice"),
    (r"\b(series|species|chassis)", r"\1"),
    (r"(kni|wi)fe", r"\1ves"),
    (r"(shel|scar|loa)f", r"\1ves"),
    (r"(?<=[^aeiou])y", "ies"),
    (r"(ch|sh|x|s|tomato|potato)", r"\1es"),
]
_VOWEL_SOUND = re.compile(
    r"(?i:(?!uni|us[eu]|ut[ei]|uk[eu]|eu|one\b)[aeiou]|hour|honest|8|1[18]\b)|[FHLMNRSX][A-Z&\d]"
)
_CONSONANT_LETTER = re.compile(r"U[A-Z]")


def words_of(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(text))


def content_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _FUNCTION_WORDS]


def is_gerund(word: str) -> bool:
    return word.endswith("ing") and len(word) > 4 and not _NOT_GERUNDS.fullmatch(word)


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, content_words(text)))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return str(_stemmer().stemWord(word.lower()))


def singular(word: str) -> str:
    for pattern, form in _SINGULARS:
        if match := re.fullmatch(rf"(.*[-&])?(?:{pattern})", word):
            prefix = match[1] or ""
            return prefix + re.sub(f"^{pattern}$", form, word[len(prefix) :])
    return word


def possible_singulars(word: str) -> list[str]:
    """For a caller with a vocabulary to choose by: "zombies" may be of "zombie" or of "zomby"."""
    forms = (word.removesuffix("s"), re.sub("ies$", "y", word), re.sub("(?<=[hx])es$", "", word))
    return [form for form in forms if form != word]


def plural(noun: str) -> str:
    for ending, form in _PLURALS:
        if re.search(f"{ending}$", noun):
            return re.sub(f"{ending}$", form, noun)
    return f"{noun}s"


def is_plural(phrase: str) -> bool:
    head = re.split(r" (?:from|with|by|of|that) ", phrase)[0].split()[-1].lower()
    many = head != singular(head) and head not in UNCOUNTABLE and not head[0].isdigit()
    return many and not phrase.startswith(("a ", "an "))


def with_article(phrase: str) -> str:
    vowel = _VOWEL_SOUND.match(phrase) and not _CONSONANT_LETTER.match(phrase)
    return f"{'an' if vowel else 'a'} {phrase}"


@cache
def _stemmer() -> Any:
    import snowballstemmer  # It loads thirty languages, which a chat's start need not wait for.

    return snowballstemmer.stemmer("english")
