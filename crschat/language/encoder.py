"""MiniLM in NumPy. One frozen encoder serves two tasks, each through a low-rank adapter."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy

from crschat.errors import CrschatError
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
