"""`nsqg` and `nrqg`: a fine-tuned T5 reads a sentence or a review, and writes a question or N/A."""

from collections.abc import Sequence
from typing import Any

import ctranslate2

from crschat.language.english import content_words
from crschat.progress import Progress
from crschat.questions.candidates import Candidate, origins, sentences
from crschat.questions.generators.base import Generator, Pair
from crschat.questions.generators.engine import converted, open_tokenizer, open_translator, reading
from crschat.questions.generators.shortlist import Shortlist
from crschat.questions.generators.weights import LONGEST_INPUT, NOT_APPLICABLE, Weights, prompt

LONGEST_OUTPUT = 48
PASSAGE_WORDS = 70
BATCH_TOKENS = 1024
SAMPLING = {"sampling_topk": 5, "sampling_temperature": 1.4}


class SentenceGenerator(Generator):
    name = "nsqg"

    def __init__(self, weights: Weights) -> None:
        self.fingerprint = weights.fingerprint
        self._weights = weights
        self._translator: Any = None

    def prepare(self, progress: Progress) -> None:
        if self._translator is None:
            self._folder = converted(self._weights.base, self._weights, progress)
            self._tokenizer = open_tokenizer(self._folder, LONGEST_INPUT)
            with reading(self._folder):
                self._shortlist = Shortlist(self._folder)
            self._translator = open_translator(self._folder)

    def generate(self, pairs: Sequence[Pair]) -> list[str | None]:
        return self._write(self._translator, pairs)

    def sample(self, pairs: Sequence[Pair], seed: int) -> list[str | None]:
        # A worker reads the seed once, when it first samples, so it takes a fresh one; and only
        # one, as several would share out the batches differently each time.
        ctranslate2.set_random_seed(seed % 2**32)
        return self._write(open_translator(self._folder, workers=1), pairs, **SAMPLING)

    def _write(self, translator: Any, pairs: Sequence[Pair], **options: Any) -> list[str | None]:
        distinct = list(dict.fromkeys(pair for pair in pairs if pair[1]))
        sources = [self._tokenizer.encode(prompt(*pair)[:2000]).tokens for pair in distinct]
        options |= {"beam_size": 1, "max_decoding_length": LONGEST_OUTPUT, "use_vmap": True}
        results = translator.translate_batch(
            sources, max_batch_size=BATCH_TOKENS, batch_type="tokens", **options
        )
        outputs = [result.hypotheses[0] for result in results]
        # A batch pools its shortlists. The rare output that borrowed a token is written again
        # alone, so that a question never depends on its neighbours.
        again = [
            at for at, out in enumerate(outputs) if not self._shortlist.allows(sources[at], out)
        ]
        results = translator.translate_batch(
            [sources[at] for at in again], max_batch_size=1, **options
        )
        for at, result in zip(again, results, strict=True):
            outputs[at] = result.hypotheses[0]
        texts = map(self._tokenizer.decoder.decode, outputs)
        written = dict(zip(distinct, map(as_question, texts), strict=True))
        return [written.get(pair) for pair in pairs]


def as_question(output: str) -> str | None:
    text = " ".join(output.replace("<unk>", "").split())
    return None if text.startswith(NOT_APPLICABLE) or not text else text


class ReviewGenerator(SentenceGenerator):
    """No rule chooses sentences for it."""

    name = "nrqg"

    def candidates(self, review: str) -> list[Candidate]:
        return [Candidate(passage, passage, negated=False) for passage in passages(review)]

    def generate(self, pairs: Sequence[Pair]) -> list[str | None]:
        """The first question that a passage of each review gives about words that it has."""
        parts = [[(category, part) for part in passages(text)] for category, text in pairs]
        written = iter(super().generate([pair for review in parts for pair in review]))
        grounded = [
            [q for (_, part), q in zip(review, written, strict=False) if q and _ends_in(q, part)]
            for review in parts
        ]
        return [questions[0] if questions else None for questions in grounded]


def _ends_in(question: str, passage: str) -> bool:
    return any(origins(word, passage) for word in content_words(question)[-1:])


def passages(review: str) -> list[str]:
    """Runs of whole sentences, as long as those that the model learned from."""
    runs: list[list[str]] = []
    for sentence in sentences(review):
        words = sentence.split()
        for start in range(0, len(words), PASSAGE_WORDS):
            piece = words[start : start + PASSAGE_WORDS]
            if runs and len(runs[-1]) + len(piece) <= PASSAGE_WORDS:
                runs[-1] += piece
            else:
                runs.append(piece)
    return [" ".join(run) for run in runs]
