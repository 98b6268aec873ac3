"""Sentence embeddings, to tell paraphrases and to find the purpose that a usage counts for."""

from collections.abc import Sequence

import ctranslate2
import numpy as np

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
