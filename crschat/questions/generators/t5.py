"""`nsqg` and `nrqg`: a fine-tuned T5 reads a sentence or a review, and writes a question or N/A."""

import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2

from crschat.language.english import content_words
from crschat.progress import Progress
from crschat.questions.candidates import CandidateSentence, origins, sentences
from crschat.questions.generators.base import (
    LONGEST_INPUT,
    NAMING,
    NOT_APPLICABLE,
    USAGE_MARK,
    Draft,
    Finetuned,
    Generator,
    Pair,
    prompt,
)
from crschat.questions.generators.engine import (
    SHORTLIST,
    converted,
    open_tokenizer,
    open_translator,
    reading,
)
from crschat.questions.phrasing import OPENINGS, usual_question

LONGEST_OUTPUT = 48
PASSAGE_WORDS = 70
BATCH_TOKENS = 1024
SUBJECTS = 3
SAMPLING = {"sampling_topk": 5, "sampling_temperature": 1.4}
_DECODING = {
    "beam_size": 1,
    "min_decoding_length": 0,
    "max_decoding_length": LONGEST_OUTPUT,
    "return_scores": True,
    "length_penalty": 0,
    "batch_type": "tokens",
    "max_batch_size": BATCH_TOKENS,
}


class SentenceGenerator(Generator):
    name = "nsqg"

    def __init__(self, weights: Finetuned) -> None:
        self.fingerprint, self.screens = weights.fingerprint, weights.screens
        self.weights = weights
        self._translator: Any = None

    def prepare(self, progress: Progress) -> None:
        if self._translator is None:
            self._folder = converted(self.weights.base, self.weights, progress)
            self._tokenizer = open_tokenizer(self._folder, LONGEST_INPUT)
            with reading(self._folder):
                self._shortlist = Shortlist(self._folder)
            self._translator = open_translator(self._folder)

    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        outputs = self._decode(self._translator, pairs)
        return [
            Draft(as_question(pair, text), chance if text.startswith(USAGE_MARK) else None)
            for pair, (text, chance) in zip(pairs, outputs, strict=True)
        ]

    def sample(self, pairs: Sequence[Pair], seed: int) -> list[str | None]:
        # A worker reads the seed once, when it first samples, so it takes a fresh one; and only
        # one, as several would share out the batches differently each time.
        ctranslate2.set_random_seed(seed % 2**32)
        outputs = self._decode(open_translator(self._folder, workers=1), pairs, **SAMPLING)
        return [
            as_question(pair, text, random.Random(f"{seed} {pair}").choice(OPENINGS))
            for pair, (text, _) in zip(pairs, outputs, strict=True)
        ]

    def name_subjects(self, listings: Sequence[str]) -> list[list[tuple[str, float]]]:
        """The likeliest subjects of each, in lower case, with their chances. No shortlist applies,
        as a listing need not have the word: "Champps | Steakhouses" is a restaurant."""
        sources = self._tokens([(NAMING, each.lower()) for each in listings])
        options = _DECODING | {"beam_size": SUBJECTS, "num_hypotheses": SUBJECTS}
        return list(map(self._read, self._translator.translate_batch(sources, **options)))

    def _decode(
        self, translator: Any, pairs: Sequence[Pair], **options: Any
    ) -> list[tuple[str, float]]:
        distinct = list(dict.fromkeys(pair for pair in pairs if pair[1]))
        sources = self._tokens(distinct)
        options |= _DECODING | {"use_vmap": True}
        results = translator.translate_batch(sources, **options)
        # A batch pools its shortlists. The rare output that borrowed a token is written again
        # alone, so that a question never depends on its neighbours.
        for at, source in enumerate(sources):
            if not self._shortlist.allows(source, results[at].hypotheses[0]):
                [results[at]] = translator.translate_batch([source], **options)
        written = {pair: self._read(each)[0] for pair, each in zip(distinct, results, strict=True)}
        return [written.get(pair, ("", 1.0)) for pair in pairs]

    def _tokens(self, pairs: Sequence[Pair]) -> list[list[str]]:
        return [self._tokenizer.encode(prompt(*pair)[:2000]).tokens for pair in pairs]

    def _read(self, result: Any) -> list[tuple[str, float]]:
        texts = map(self._tokenizer.decoder.decode, result.hypotheses)
        tidy = (" ".join(text.replace("<unk>", "").split()) for text in texts)
        return list(zip(tidy, map(math.exp, result.scores), strict=True))


class Shortlist:
    """The tokens that the decoder chooses among: common ones, and forms of those in its input.
    Scoring the whole vocabulary at each step would take as long as its layers do."""

    def __init__(self, folder: Path) -> None:
        lines = (folder / SHORTLIST).read_text(encoding="utf-8").split("\n")
        self._allowed = dict(line.partition("\t")[::2] for line in lines if line)
        self._always = set(self._allowed[""].split())

    def allows(self, source: list[str], output: list[str]) -> bool:
        own = " ".join(self._allowed.get(token, "") for token in source).split()
        return not set(output).difference(own, self._always)


def as_question(pair: Pair, output: str, opening: str = OPENINGS[0]) -> str | None:
    """The model spends no steps on the words that nearly all questions share."""
    if output.startswith(USAGE_MARK):
        return usual_question(pair[0], output.removeprefix(USAGE_MARK), pair[1], opening)
    return None if output.startswith(NOT_APPLICABLE) or not output else output


class ReviewGenerator(SentenceGenerator):
    """No rule chooses sentences for it."""

    name = "nrqg"

    def candidates(self, review: str) -> list[CandidateSentence]:
        return [CandidateSentence(passage, passage, negated=False) for passage in passages(review)]

    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        """The first question that a passage of each review gives about words that it has."""
        parts = [[(category, part) for part in passages(text)] for category, text in pairs]
        written = iter(super().write([pair for review in parts for pair in review]))
        grounded = [
            [d for (_, part), d in zip(review, written, strict=False) if _ends_in(d, part)]
            for review in parts
        ]
        return [drafts[0] if drafts else Draft(None) for drafts in grounded]


def _ends_in(draft: Draft, passage: str) -> bool:
    return any(origins(word, passage) for word in content_words(draft.question or "")[-1:])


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
