"""Finding the sentences of a review that may say what the thing is for."""

import hashlib
import html
import re
from dataclasses import dataclass

from rapidfuzz.distance import DamerauLevenshtein

from crschat.language.english import stem, words_of

WORDS_BEFORE, WORDS_AFTER = 10, 22
LONGEST_SENTENCE = 400

_PRAISE = (
    "(?:great|good|perfect|perfectly|ideal|excellent|nice|nicely|awesome|fantastic|wonderful|best"
    "|amazing|useful|handy|suitable|suited|convenient|superb|terrific|fine|well|fun|lovely|cozy"
    "|brilliant|essential|favou?rite|go-to|recommend|recommended|enough|love)"
)
_THING = "(?:playlists?|music|songs?|tunes|album|cd|place|spot)"
_IT = "(?:it|this|these|them|mine|this one)"
_WHEN = "(?:while|whilst|when|during)"
_NO_USE = (
    r"(?!(?:me|us|you|him|her|them|it|this|that|what|now|sure|free|once|years|a while|awhile|all"
    r"|(?:some|any|every|no)(?:thing|one|body)|those|being|having|example|instance|over|about|under"
    r"|(?:the|its?|my|your|a) (?:price|money|cost|most|first|last|next|past|same|rest|needs))"
    r"\b|\W|\d)"
)
_NO_ACT = (
    r"(?!(?:me|us|you|him|her|them|it|this|that|the|an?|my|your|all|any\w*|every\w*|be|see|have|hear"
    r"|know|say|go|try|start|find|get|check|use|eat|come|visit|make|do|boot|buy|look|give)\b|\W|\d)"
)
_OCCASION = (
    "(?:party|workout|work out|gym|road ?trip|driving|running|study|studying|sleep|dinner party"
    "|date|date night|first date|brunch|lunch|happy hour|late night|wedding|summer|summertime"
    "|rainy day|background|cruising|dancing|break ?up|cleaning|cooking|morning|beach|halloween"
    "|christmas|meditation|yoga|hangout|practice|travel|camping|commuter|beginners?)"
)
_ALONG = "(?:dance|sing|relax|chill|drive|ride|cruise|run|work|study|sleep|fall|cry|party|wake)"
_DOING = (
    "(?:driv|work|study|runn?|jogg?|clean|cook|read|relax|walk|exercis|travel|rain|rid|chill|writ)"
    r"(?:e|ing)?\b"
)
# Each alternative ends where the usage begins.
_WEAK_CUES = rf"for (?=[a-z-]{{2,}}ing\b){_NO_USE}|{_THING} for {_NO_USE}"
_STRONG_CUES = "|".join(
    [
        rf"{_PRAISE},? (?:[\w'-]+ ){{0,2}}?for {_NO_USE}",
        rf"playlist for {_NO_USE}",
        rf"{_THING} to (?:listen to |play )?(?={_WHEN}|at |in |on )",
        rf"(?:{_THING}|something|one|can) (?:to )?(?={_ALONG} (?:\w+ )?to(?:[.,!]|$| and| in| on))",
        rf"(?:listen\w*|play(?:ing)?) (?:\S+ ){{0,4}}?(?={_WHEN} (?:\S+ ){{0,2}}?{_DOING})",
        rf"(?:{_PRAISE} (?:[\w-]+ )?{_THING}|playlist|some (?:\S+ )?{_THING}) to {_NO_ACT}",
        rf"{_PRAISE} to (?=\w+ (?:\w+ )?(?:to\b(?! \w)|{_WHEN})"
        r"|take |bring |carry |wear |play )",
        rf"{_PRAISE} (?:\w+ )?(?={_WHEN} (?:\w+ing\b|you're |you are )"
        r"|on (?:long|road|rainy) )",
        rf"(?:can|could|may) (?:also )?be (?:played|playing|worn|heard) (?:at|in|{_WHEN}) ",
        rf"(?:can|could|may) (?:also )?be used (?:for|at|{_WHEN}) ",
        rf"(?:use|used|using|bought|got|take|took|wear|wore) {_IT} "
        rf"(?:for|at|{_WHEN}) {_NO_USE}",
        rf"(?:use|used|using) {_IT} to {_NO_ACT}",
        rf"(?:listen(?:ing)? to|play|put) {_IT} (?:album |cd |on )?(?={_WHEN} |at |in the car)",
        r"(?:playlist|music|songs|tunes),? (?:\S+ ){0,7}?(?:(?=whil(?:e|st) (?:i\b|\w+ing\b))"
        r"|(?:to|will|that|can) (?=(?:help|get|keep|motivate)s? (?:me|you) ))",
        rf"(?:playlist|music|songs) (?:that )?(?:i|you|we) can "
        rf"(?=(?:\w+ ){{1,3}}(?:to|{_WHEN})\b)",
        r"(?:came|come|went|go) here for (?=a |an |our |my )",
        rf"(?:{_PRAISE}|an?|some) (?:[\w-]+ )?(?={_OCCASION} (?:{_THING}|amp|guitar|tent)\b)",
    ]
)
_CUE = re.compile(rf"\b(?:{_STRONG_CUES}|{_WEAK_CUES})")
_STRONG_CUE = re.compile(rf"\b(?:{_STRONG_CUES})")
# Far cheaper than the cue, and no cue matches without it.
_HINT = re.compile(rf" (?:for|to|be|at|on|in the car|{_WHEN}|{_OCCASION}|can|will|that) ")
_NOT_A_PURPOSE = re.compile(
    r"\b(?:thanks?|thank you|sorry|apolog\w+|known|famous|notorious|notable|responsible|blame"
    r"|credit\w*|reasons?|excuse|knack|penchant|talent|kudos|props|points?|stars?|except|charged?)"
    r"\b(?: \S+){0,3} for $",
    re.IGNORECASE,
)
_BREAK = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Dr|St|vs)\.)(?:\s+|(?=[A-Z]))|\s*\n\s*")
_TAG = re.compile(r"<br\s*/?>|</?p>", re.IGNORECASE)
_CLAUSE = re.compile(
    r"[;:()]|\.\.|\s-+\s|\b(?:but|though|although|however|yet|because|(?<!not )(?<!n't )so|which)\b"
    rf"|(?:,|\band) (?=(?:\w+ ){{0,2}}{_PRAISE}\b|(?:i|it|they|this|we)\b)",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:not|never|no|nor|cannot|hardly|barely|\w+n't|(?:do|does|did|is|would|ca|wo)nt|too \w+"
    r"|bad|terrible|awful|horrible|useless|worthless|poor|poorly|worst|unsuitable|unusable|lousy"
    r"|sucks?|avoid|wish|except|instead of|rather than|overkill|a (?:bit|little) \w+ for)\b",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(
    r"\b(?:not (?:only|just|bad|too \w+)|never fails?|no (?:doubt|brainer|problems?|better)"
    r"|(?:can't|cant|cannot|couldn't|won't) (?:beat|be beat|go wrong|(?:\w+ ){1,3}better))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CandidateSentence:
    sentence: str
    excerpt: str
    """The words around the usage, which is all that a generator needs to read."""
    negated: bool


def find_candidates(review: str) -> list[CandidateSentence]:
    found = []
    for sentence in sentences(review):
        cues = usage_starts(sentence) if _HINT.search(sentence.lower()) else []
        if cues:
            affirmed = [cue for cue in cues if not is_negated(sentence, cue)]
            excerpt = _around(sentence, (affirmed or cues)[0])
            whole = sentence if len(sentence) <= LONGEST_SENTENCE else excerpt
            found.append(CandidateSentence(whole, excerpt, negated=not affirmed))
    return found


def sentences(review: str) -> list[str]:
    text = _TAG.sub("\n", html.unescape(review)).replace("’", "'")
    return [" ".join(part.split()) for part in _BREAK.split(text) if part.strip()]


def usage_starts(sentence: str) -> list[int]:
    """Where in the sentence something like a usage begins."""
    ends = (cue.end() for cue in _CUE.finditer(_lower(sentence)))
    return [end for end in ends if not _NOT_A_PURPOSE.search(sentence[max(0, end - 60) : end])]


def is_plain(sentence: str) -> bool:
    """Whether it recommends a usage or reports one, and does not merely have a "for"."""
    return _STRONG_CUE.search(_lower(sentence)) is not None


def is_negated(sentence: str, position: int) -> bool:
    """Whether the clause that leads up to `position` denies what follows."""
    clause = _CLAUSE.split(sentence[max(0, position - 120) : position])[-1]
    return _NEGATION.search(_EMPHASIS.sub("", clause)) is not None


def origins(word: str, source: str) -> list[re.Match[str]]:
    """Where the source has this word, in any inflection or else with one slip."""
    written = words_of(source)
    same = [place for place in written if stem(place[0]) == stem(word)]
    if same or len(word) < 5:
        return same
    return [place for place in written if DamerauLevenshtein.distance(place[0].lower(), word) <= 1]


def digest(text: str) -> str:
    """A short hash that stands for a text wherever the text itself may not be kept."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def _lower(text: str) -> str:
    """Of the same length. Matching lower case is twice as fast as ignoring case."""
    return text.replace("İ", "i").lower()


def _around(sentence: str, position: int) -> str:
    before = sentence[max(0, position - 200) : position].split()[-WORDS_BEFORE:]
    return " ".join(before + sentence[position : position + 300].split()[:WORDS_AFTER])
