"""Finding the sentences of a review that may say what the thing is for."""

import hashlib
import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from rapidfuzz.distance import DamerauLevenshtein
from safetensors.numpy import load_file

from crschat.language.english import stem, words_of

BEFORE, AFTER = 7, 2
"""How many tokens the cue model sees on each side of a place where a usage may begin."""
LIKELY, PLAIN = -1.0, 2.0
"""The cue's strength that makes a sentence a candidate, and that of a plain statement."""
EXCERPT_WORDS = 45
LONGEST_SENTENCE = 400

TOKEN = re.compile(r"[\w']+|[^\w\s]")
_ENDINGS = ("ing", "ed", "ly", "er", "s", "")
UNKNOWN = ["", *(f"*{ending}" for ending in _ENDINGS)]
"""What stands beyond a sentence's edge, and for the words that the model has not learned."""
_BREAK = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Dr|St|vs)\.)(?:\s+|(?=[A-Z]))|\s*\n\s*")
_TAG = re.compile(r"<br\s*/?>|</?p>", re.IGNORECASE)
_CLAUSE = re.compile(
    r"[;:()]|\.\.|\s-+\s|\b(?:but|though|although|however|yet|because|(?<!not )(?<!n't )so|which)\b"
    r"|(?:,|\band) (?=(?:\w+ ){0,2}(?:great|good|perfect|ideal|excellent|nice|fine|well|handy)\b"
    r"|(?:i|it|they|this|we)\b)",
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


class Cues:
    """A network of one hidden layer that scores each token as the start of a usage, from the
    tokens around it. It is far quicker than a generator, which reads what it finds."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = {name: each.astype(np.float32) for name, each in weights.items()}
        self._ids = {w: at for at, w in enumerate(weights["words"].tobytes().decode().split("\n"))}

    def strengths(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each token of each text."""
        ids, spans = [0] * BEFORE, []
        for text in texts:
            tokens = token_ids(text, self._ids)
            spans.append((len(ids) - BEFORE, len(tokens)))
            ids += tokens + [0] * BEFORE
        windows = np.arange(len(ids) - BEFORE)[:, None] + np.arange(BEFORE + 1 + AFTER)
        w = self._weights
        seen = w["tokens"].take(np.take(ids, windows, mode="clip"), axis=0)
        hidden = seen.reshape(-1, len(w["hidden"])) @ w["hidden"] + w["hidden_bias"]
        scores = np.maximum(hidden, 0) @ w["output"] + w["output_bias"]
        return [scores[start : start + size] for start, size in spans]

    def is_plain(self, sentence: str) -> bool:
        """Whether it recommends a usage or reports one, and does not merely have a "for"."""
        return bool(self.strengths([sentence])[0].max() > PLAIN)


@cache
def load_cues(file: Path) -> Cues:
    return Cues(load_file(file))


def token_ids(text: str, ids: Mapping[str, int]) -> list[int]:
    return [
        ids.get(token) or ids[next(f"*{end}" for end in _ENDINGS if token.endswith(end))]
        for token in map(str.lower, TOKEN.findall(text))
    ]


def find_candidates(review: str, cues: Cues) -> list[CandidateSentence]:
    found, texts = [], sentences(review)
    for sentence, strengths in zip(texts, cues.strengths(texts), strict=True):
        if strengths.max() > LIKELY:
            starts = [token.start() for token in TOKEN.finditer(sentence)]
            places = [starts[at] for at in np.argsort(-strengths)[: sum(strengths > LIKELY)]]
            affirmed = [place for place in places if not is_negated(sentence, place)]
            excerpt = _around(sentence, (affirmed or places)[0])
            whole = sentence if len(sentence) <= LONGEST_SENTENCE else excerpt
            found.append(CandidateSentence(whole, excerpt, negated=not affirmed))
    return found


def sentences(review: str) -> list[str]:
    text = _TAG.sub("\n", html.unescape(review)).replace("’", "'")
    return [" ".join(part.split()) for part in _BREAK.split(text) if part.strip()]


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


def _around(sentence: str, position: int) -> str:
    """Mostly the whole sentence, since any clause may take the praise back."""
    if len(sentence) <= LONGEST_SENTENCE and len(sentence.split()) <= EXCERPT_WORDS:
        return sentence
    before = sentence[max(0, position - 200) : position].split()
    after = sentence[position : position + 200].split()
    return " ".join(before[-EXCERPT_WORDS // 2 :] + after[: EXCERPT_WORDS // 2])
