"""The learned part of reading: MiniLM in NumPy, frozen, with a low-rank adapter for each task.

The tagger finds a sentence's reply, its command, and its spans with their stance. The linker
embeds a wish beside the names of a domain's purposes and attributes.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy

from crschat.errors import CrschatError
from crschat.language.english import fold
from crschat.language.names import ItemNames
from crschat.storage import MODELS

Adapter = Literal["tagger", "linker"]
FOLDER = MODELS / "language"
LAYERS, HEADS = 6, 12
MAX_PIECES = 256
PIECES_PER_WORD = 6
COMMON_PIECES = 12_000
"""The vocabulary is in order of frequency, and about this much of it is everyday English."""


class Pieces:
    """Words as the numbers of their word pieces."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import BertWordPieceTokenizer

        self._tokenizer = BertWordPieceTokenizer(str(folder / "vocab.txt"))
        self.start, self.end, self.unknown = map(
            self._tokenizer.token_to_id, ("[CLS]", "[SEP]", "[UNK]")
        )

    def of_phrase(self, text: str) -> list[int]:
        return [self.start, *self._of(text)[: MAX_PIECES // 8], self.end]

    def of_word(self, word: str) -> list[int]:
        return self._of(word)[:PIECES_PER_WORD] or [self.unknown]

    def is_common(self, word: str, among: int = COMMON_PIECES) -> bool:
        first, *more = self.of_word(word)
        return not more and self.unknown != first < among

    def _of(self, text: str) -> list[int]:
        valid = text.encode(errors="replace").decode()
        return list(self._tokenizer.encode(valid, add_special_tokens=False).ids)


class Encoder:
    def __init__(self, folder: Path) -> None:
        stored = safetensors.numpy.load_file(folder / "encoder.safetensors")
        for adapter in ("tagger", "linker"):
            stored |= safetensors.numpy.load_file(folder / f"{adapter}.safetensors")
        self.pieces = Pieces(folder)
        # The table of words stays in 8 bits, since a sentence needs few of its rows.
        self._words = stored.pop("embeddings.word_embeddings.weight")
        self.weights = widened(stored)

    def states(
        self, pieces: np.ndarray, adapter: Adapter | None, added: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Texts x pieces x 384, for texts of one length. `added` joins the pieces' embeddings."""
        weights, (texts, length) = self.weights, pieces.shape

        def dense(x: np.ndarray, name: str) -> np.ndarray:
            y: np.ndarray = x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
            if adapter:
                y += x @ weights[f"{adapter}.{name}.down"].T @ weights[f"{adapter}.{name}.up"].T
            return y

        def normed(x: np.ndarray, name: str) -> np.ndarray:
            x = x - x.mean(-1, keepdims=True)
            x /= np.sqrt((x * x).mean(-1, keepdims=True) + 1e-12)
            return np.asarray(x * weights[f"{name}.weight"] + weights[f"{name}.bias"])

        x = self._words[pieces] * weights["embeddings.word_embeddings.weight.scale"][pieces] + added
        x += weights["embeddings.position_embeddings.weight"][:length]
        x += weights["embeddings.token_type_embeddings.weight"][0]
        x = normed(x.reshape(texts * length, -1), "embeddings.LayerNorm")
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            query, key, value = (
                dense(x, f"{layer}.attention.self.{part}")
                .reshape(texts, length, HEADS, -1)
                .swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            attended = softmax(query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5) @ value
            x += dense(attended.swapaxes(1, 2).reshape(x.shape), f"{layer}.attention.output.dense")
            x = normed(x, f"{layer}.attention.output.LayerNorm")
            x += dense(_gelu(dense(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense")
            x = normed(x, f"{layer}.output.LayerNorm")
        return x.reshape(texts, length, -1)

    def embed(self, phrases: Sequence[str], adapter: Adapter | None = None) -> np.ndarray:
        """A unit vector for each phrase; zeros for one in a script that the model cannot read."""
        pieces = [self.pieces.of_phrase(phrase) for phrase in phrases]
        vectors = np.zeros((len(phrases), self._words.shape[1]), np.float32)
        readable = [row for row, own in enumerate(pieces) if self.pieces.unknown not in own]
        readable.sort(key=lambda row: len(pieces[row]))
        for _, alike in groupby(readable, key=lambda row: len(pieces[row])):
            rows = list(alike)
            for start in range(0, len(rows), 64):
                batch = rows[start : start + 64]
                means = self.states(np.array([pieces[row] for row in batch]), adapter).mean(1)
                vectors[batch] = means / np.linalg.norm(means, axis=1, keepdims=True)
        return vectors


@cache
def shipped() -> Encoder:
    try:
        return Encoder(FOLDER)
    except (OSError, safetensors.SafetensorError) as error:
        raise CrschatError(f"The model in {FOLDER} is damaged: reinstall crschat.") from error


def widened(stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Weights in 32 bits. Those stored in 8 have a scale for each row."""
    weights = {name: array.astype(np.float32) for name, array in stored.items()}
    for name, array in weights.items():
        if f"{name}.scale" in weights:
            array *= weights[f"{name}.scale"]
    return weights


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def _gelu(x: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x))))


LABELS = {
    "kind": (
        "none", "name", "other", "place", "count", "wish", "mood", "purpose", "aside",
        "min", "max", "above", "below",
        "newer", "older", "obscure", "famous", "cheaper", "shorter", "longer",
    ),
    "begins": ("no", "yes"),
    "stance": ("for", "against", "known", "similar", "take", "mention"),
    "reply": ("none", "yes", "no", "skip"),
    "command": (
        "none", "show", "ask", "others", "onward", "finish", "restart", "undo", "flip", "meant",
        "why", "top", "answers", "taste", "repeat", "help", "save",
        "about", "price", "length", "year", "where", "detail", "question",
    ),
}  # fmt: skip
"""A "name" is an item's, and "other" any other proper name, such as a song's or an actor's.
A "place" is one in a list. An "aside" says something that the chat has no use for."""
NAMES, WISHES = ("name", "other"), ("wish", "mood", "purpose")
LIKELY, SURE, CERTAIN = 0.5, 0.8, 0.9
"""The chance needed to ask whether a thing was meant, to do it, and to end the chat."""
OF_WORDS, OF_SENTENCES = ("kind", "begins", "stance"), ("reply", "command")
HINTS = 13
"""0 is no hint; then three for letter case, seven for items' names and two for wishes."""
LONGEST_SPAN = 12
_ALIKE = (WISHES, ("min", "above"), ("max", "below"), ("for", "similar", "take"))
"""Doubt between these is no doubt about the span."""
WORD = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]")


def alike(label: str) -> tuple[str, ...]:
    return next((group for group in _ALIKE if label in group), (label,))


@dataclass(frozen=True)
class Span:
    text: str
    kind: str
    chance: float
    """That it is of this kind."""
    stances: dict[str, float]
    start: int = 0
    end: int = 0

    @property
    def stance(self) -> str:
        """The likeliest, where the ways of being for something count together as "for"."""
        return max(self.stances, key=lambda name: (self._sided(name), name == "for"))

    @property
    def certainty(self) -> float:
        """The chance of both its kind and its stance. A catalogue vouches for a likely name."""
        vouched = self.kind == "name" and self.chance > LIKELY
        return self._sided(self.stance) * (1 if vouched else self.chance)

    def _sided(self, stance: str) -> float:
        return sum(self.stances.get(name, 0) for name in alike(stance))


@dataclass(frozen=True)
class Tagged:
    reply: dict[str, float]
    command: dict[str, float]
    """The chance of each label."""
    spans: list[Span]


@dataclass(frozen=True)
class Lexicon:
    """What the model is told of a domain."""

    noun: str
    """What an item is called, since "Creep" is an item among films but not among artists."""
    items: ItemNames
    wishes: Container[str]
    """The keys of its attributes and purposes."""

    def hints(self, words: Sequence[str]) -> np.ndarray:
        """Words x 3: each word's letter case, and the longest name and wish that it is part of."""
        hints = np.zeros((len(words), 3), int)
        hints[:, 0] = [1 + word[0].isupper() + (word.isupper() and len(word) > 1) for word in words]
        keys = [fold(word).replace(" ", "") for word in words]
        for length in range(1, LONGEST_SPAN + 1):
            for start in range(len(words) - length + 1):
                end = start + length
                if keys[start] and keys[end - 1]:
                    joined = "".join(keys[start:end])
                    owned = words[end - 1][-2:] in ("'s", "’s")
                    if hint := self._name_hint(joined) or (owned and self._name_hint(joined[:-1])):
                        hints[start:end, 1] = [hint] + [min(hint + 1, 10)] * (length - 1)
                    if joined in self.wishes:
                        hints[start:end, 2] = [11] + [12] * (length - 1)
        return hints

    def _name_hint(self, joined: str) -> int:
        if found := self.items.index.positions.get(joined):
            return 4 if any(map(self.items.is_famous, found)) else 6
        found = self.items.short_forms.get(joined)
        return 0 if not found else 8 if self.items.is_famous(found[0]) else 10


def inputs(
    words: Sequence[str], lexicon: Lexicon, pieces: Pieces
) -> tuple[list[int], np.ndarray, list[int]]:
    """The pieces that the model reads, the hints for each, and where each word begins."""
    own = [pieces.of_word(word.replace("’", "'")) for word in words]
    if sum(map(len, own)) > MAX_PIECES - 4:
        own = [of_word[:1] for of_word in own]
    lead = [pieces.start, pieces.of_word(lexicon.noun)[-1], pieces.end]
    lengths = [len(of_word) for of_word in own]
    hints = np.pad(np.repeat(lexicon.hints(words), lengths, axis=0), ((len(lead), 0), (0, 0)))
    firsts = np.cumsum([len(lead), *lengths])[:-1].tolist()
    return [*lead, *(piece for of_word in own for piece in of_word)], hints, firsts


def tag(text: str, lexicon: Lexicon, encoder: Encoder) -> Tagged:
    """`text` has at least one word or mark, and fewer than MAX_PIECES - 3."""
    words, weights = list(WORD.finditer(text)), encoder.weights
    pieces, hints, firsts = inputs([word[0] for word in words], lexicon, encoder.pieces)
    (states,) = encoder.states(np.array([pieces]), "tagger", weights["tagger.hints"][hints].sum(1))
    chances = {
        head: softmax(
            (states[firsts] if head in OF_WORDS else states.mean(0))
            @ weights[f"tagger.{head}.weight"].T
            + weights[f"tagger.{head}.bias"]
        )
        for head in LABELS
    }
    reply, command = (
        dict(zip(LABELS[head], chances[head].tolist(), strict=True)) for head in OF_SENTENCES
    )
    return Tagged(reply, command, _spans(text, words, chances))


def _spans(text: str, words: list[re.Match[str]], chances: dict[str, np.ndarray]) -> list[Span]:
    spans = []
    for kind, first, after in _segments(chances["kind"], chances["begins"]):
        name, start, end = LABELS["kind"][kind], words[first].start(), words[after - 1].end()
        kinds = [*map(LABELS["kind"].index, alike(name))]
        chance = chances["kind"][first:after, kinds].sum(1).mean()
        stances = chances["stance"][first:after].mean(0).tolist()
        sided = dict(zip(LABELS["stance"], stances, strict=True))
        spans.append(Span(text[start:end], name, float(chance), sided, start, end))
    return spans


def _segments(kinds: np.ndarray, begins: np.ndarray) -> list[tuple[int, int, int]]:
    """The likeliest spans, as kind, first word and the word after. A span keeps to one kind."""
    kinds, begins = np.log(kinds + 1e-9), np.log(begins + 1e-9)
    best: list[tuple[float, list[tuple[int, int, int]]]] = [(0.0, [])]
    for after in range(1, len(kinds) + 1):
        options = [(best[-1][0] + kinds[after - 1, 0], best[-1][1])]
        for first in range(max(after - LONGEST_SPAN, 0), after):
            scores = kinds[first:after, 1:].sum(0)
            score = scores.max() + begins[first, 1] + begins[first + 1 : after, 0].sum()
            span = (int(scores.argmax()) + 1, first, after)
            options.append((best[first][0] + score, [*best[first][1], span]))
        best.append(max(options, key=lambda option: option[0]))
    return best[-1][1]
