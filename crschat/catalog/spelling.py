"""Telling spelling variants of one attribute from different attributes."""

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
