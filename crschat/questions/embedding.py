"""Sentence embeddings, which tell paraphrases, and the critic that judges a usage by them."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from safetensors.numpy import load_file
from scipy.special import expit

from crschat.progress import Progress, silent
from crschat.questions.generators.engine import converted, open_tokenizer, reading

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 128
_LONGEST = 48


class Embedder:
    SIZE = 384

    def __init__(self, progress: Progress = silent) -> None:
        folder = converted(MODEL, None, progress)
        # Phrases this short are quick anywhere, and on the CPU the result needs no copying.
        with reading(folder):
            self._encoder = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1)
        self._tokenizer = open_tokenizer(folder, _LONGEST)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text: the mean of its tokens' vectors, as in training."""
        vectors = np.empty((len(texts), self.SIZE), dtype=np.float32)
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            ids = [self._tokenizer.encode(texts[at]).ids for at in batch]
            states = np.array(self._encoder.forward_batch(ids).last_hidden_state)
            for at, tokens, state in zip(batch, ids, states, strict=True):
                total = state[: len(tokens)].sum(axis=0)
                vectors[at] = total / np.linalg.norm(total)
        return vectors


class Critic:
    """Knows from many kinds of thing what goes without saying, as "a saucepan for cooking" does,
    and what makes no sense, as "a bikini for skiing". It never sees a review."""

    def __init__(self, embed: Embedder, file: Path) -> None:
        self._embed, self._weights = embed, load_file(file)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """The chance that each (subject, usage) is worth asking about."""
        w = self._weights
        hidden = pair_features(self._embed, pairs) @ w["hidden"] + w["hidden_bias"]
        return np.asarray(expit(np.maximum(hidden, 0) @ w["output"] + w["output_bias"]))


def pair_features(embed: Embedder, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    texts = {text: at for at, text in enumerate(dict.fromkeys(t for pair in pairs for t in pair))}
    vectors = embed(list(texts)) * Embedder.SIZE**0.5
    subjects, usages = (vectors[[texts[pair[side]] for pair in pairs]] for side in (0, 1))
    both = subjects * usages
    return np.hstack([usages, both, np.abs(subjects - usages), 10 * both.mean(1, keepdims=True)])
