"""`nrqg`: a fine-tuned T5 reads a whole review, with no rule choosing sentences for it."""

from collections.abc import Sequence

from crschat.questions.candidates import Candidate, sentences
from crschat.questions.generators.base import Pair
from crschat.questions.generators.t5 import SentenceGenerator
from crschat.questions.grounding import origins
from crschat.questions.words import content_words

PASSAGE_WORDS = 70


class ReviewGenerator(SentenceGenerator):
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
