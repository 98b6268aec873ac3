"""`nrqg`: a fine-tuned T5 reads a whole review, with no rule choosing sentences for it."""

from collections.abc import Sequence
from itertools import islice

from crschat.questions.candidates import Candidate, sentences
from crschat.questions.generators.base import Pair
from crschat.questions.generators.t5 import SentenceGenerator

PASSAGE_WORDS = 70


class ReviewGenerator(SentenceGenerator):
    name = "nrqg"

    def candidates(self, review: str) -> list[Candidate]:
        return [Candidate(passage, passage, negated=False) for passage in passages(review)]

    def generate(self, pairs: Sequence[Pair]) -> list[str | None]:
        """The first question that any passage of each review gives."""
        parts = [[(category, part) for part in passages(text)] for category, text in pairs]
        written = iter(super().generate([pair for review in parts for pair in review]))
        by_review = [list(islice(written, len(review))) for review in parts]
        return [next(filter(None, questions), None) for questions in by_review]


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
