"""A curator's search and decisions."""

from dataclasses import replace
from typing import Any

from crschat.catalog.cells import text_of
from crschat.errors import CrschatError
from crschat.language.english import stems
from crschat.questions.bank import BankFiles, Question, Status, read_bank, write_bank

LONGEST_QUESTION = 200


class Curation:
    """A bank under review. Each decision is saved at once."""

    def __init__(self, files: BankFiles) -> None:
        self.files = files
        self._undo: list[tuple[int, dict[str, Any]]] = []
        self.questions = sorted(self._read(), key=lambda q: (-q.support, q.key))

    def search(self, query: str, status: Status | None = None) -> list[int]:
        """Positions of the questions that have every word of the query, in any inflection."""
        typed = {word: stems(word) for word in query.casefold().split()}

        def matches(q: Question) -> bool:
            text = f"{q.text} {q.usage} {q.attribute or ''}".casefold()
            return all(word in text or _inflects(text, roots) for word, roots in typed.items())

        return [
            at for at, q in enumerate(self.questions) if status in (None, q.status) and matches(q)
        ]

    def decide(self, at: int, status: Status) -> None:
        self._change(at, status=status)

    def reword(self, at: int, text: str) -> None:
        text = text_of(text)
        if not 0 < len(text) <= LONGEST_QUESTION:
            raise CrschatError(f"A question needs 1 to {LONGEST_QUESTION} characters.")
        if text != self.questions[at].text:
            self._change(at, text=text, edited=True, wordings=())

    def undo(self) -> int | None:
        """The position of the question whose last change was taken back."""
        if not self._undo:
            return None
        at, earlier = self._undo[-1]
        self._save(at, earlier)
        self._undo.pop()
        return at

    def _change(self, at: int, **changes: Any) -> None:
        earlier = {name: getattr(self.questions[at], name) for name in changes}
        self._save(at, changes)
        self._undo.append((at, earlier))

    def _save(self, at: int, changes: dict[str, Any]) -> None:
        # Read afresh, in case a build or another screen has written the bank meanwhile.
        current, question = self._read(), self.questions[at]
        if alike := [q for q in current if q.key == question.key]:
            question = question if question in alike else alike[0]
            current.remove(question)
        question = replace(question, **changes)
        write_bank(self.files.target, [*current, question])
        self.questions[at] = question

    def _read(self) -> list[Question]:
        return read_bank(self.files.current or self.files.target)


def _inflects(text: str, roots: frozenset[str]) -> bool:
    # Stemming every question is slow, and a word has all but the last letter of its stem.
    return bool(roots) and all(root[:-1] in text for root in roots) and roots <= stems(text)
