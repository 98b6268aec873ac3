"""Comparing phrases by the words that carry their meaning."""

import re
from functools import lru_cache

import snowballstemmer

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
_STEMMER = snowballstemmer.stemmer("english")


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
    return str(_STEMMER.stemWord(word.lower()))
