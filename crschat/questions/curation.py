"""A curator's decisions, and keeping them when a bank is built again."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from crschat.catalog.cells import text_of
from crschat.errors import CrschatError
from crschat.questions.bank import Question, Status, read_bank, write_bank
from crschat.questions.words import stems

LONGEST_QUESTION = 200


def carry_over(
    old: Iterable[Question], new: Iterable[Question], lapsed: Collection[object]
) -> list[Question]:
    """The new questions among the old. Those with `lapsed` keys go unless someone curated them."""
    merged = {q.key: q for q in old if q.curated or q.key not in lapsed}
    for question in new:
        earlier = merged.get(question.key)
        if earlier and question.key not in lapsed and earlier.support > question.support:
            continue  # It rests on other reviews, and on more of them.
        if earlier and earlier.curated:
            kept = {"text": earlier.text, "wordings": earlier.wordings, "edited": earlier.edited}
            question = replace(question, status=earlier.status, **kept)  # type: ignore[arg-type]
        merged[question.key] = question
    return list(merged.values())


class Curation:
    """A bank under review. Each decision is saved at once, to `target`."""

    def __init__(self, source: Path, target: Path) -> None:
        self.target = target
        self._source = source
        self._undo: list[tuple[int, Question]] = []
        self.questions = sorted(read_bank(source), key=lambda q: (-q.support, q.key))

    def search(self, query: str, status: Status | None = None) -> list[int]:
        """Positions of the questions that have every word of the query, in any inflection."""
        typed = query.casefold().split()

        def matches(q: Question) -> bool:
            text = f"{q.text} {q.usage} {q.attribute or ''}".casefold()
            missing = [word for word in typed if word not in text]
            return all(stems(word) and stems(word) <= stems(text) for word in missing)

        return [
            at for at, q in enumerate(self.questions) if status in (None, q.status) and matches(q)
        ]

    def decide(self, at: int, status: Status) -> None:
        self._change(at, replace(self.questions[at], status=status))

    def reword(self, at: int, text: str) -> None:
        text = text_of(text)
        if not 0 < len(text) <= LONGEST_QUESTION:
            raise CrschatError(f"A question needs 1 to {LONGEST_QUESTION} characters.")
        if text != self.questions[at].text:
            self._change(at, replace(self.questions[at], text=text, edited=True, wordings=()))

    def undo(self) -> int | None:
        """The position of the question whose last change was taken back."""
        if not self._undo:
            return None
        at, earlier = self._undo[-1]
        self._save(at, earlier)
        self._undo.pop()
        return at

    def _change(self, at: int, question: Question) -> None:
        earlier = self.questions[at]
        self._save(at, question)
        self._undo.append((at, earlier))

    def _save(self, at: int, question: Question) -> None:
        # Read afresh, in case a build or another screen has written the bank meanwhile.
        current = read_bank(self.target if self.target.exists() else self._source)
        shown = self.questions[at]
        alike = [q for q in current if q.key == shown.key]
        if alike:
            current.remove(shown if shown in alike else alike[0])
        write_bank(self.target, [*current, question])
        self.questions[at] = question
