"""A curator's search and decisions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

from crschat.catalog.tables.cells import text_of
from crschat.errors import CrschatError
from crschat.language.english import stems
from crschat.questions.bank import BankFiles, Question, Status, read_bank, write_bank

LONGEST_QUESTION = 200

Changes = dict[int, dict[str, Any]]
"""New values of fields, by the position of the question."""


class Curation:
    """A bank under review. Each decision is saved at once."""

    def __init__(self, files: BankFiles) -> None:
        self.files = files
        self._undo: list[Changes] = []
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

    def with_usage(self, usage: str) -> list[int]:
        return [at for at, q in enumerate(self.questions) if q.usage == usage]

    def with_subject(self, subject: str) -> list[int]:
        return [at for at, q in enumerate(self.questions) if q.subject == subject]

    def decide(self, at: int, status: Status) -> None:
        self.decide_all([at], status)

    def decide_all(self, positions: Iterable[int], status: Status) -> None:
        """One change, which is saved and taken back as a whole."""
        self._change({at: {"status": status} for at in positions})

    def reword(self, at: int, text: str) -> None:
        text = text_of(text)
        if not 0 < len(text) <= LONGEST_QUESTION:
            raise CrschatError(f"A question needs 1 to {LONGEST_QUESTION} characters.")
        if text != self.questions[at].text:
            self._change({at: {"text": text, "edited": True, "wordings": ()}})

    def undo(self) -> list[int]:
        """Takes the last change back, and returns the positions of its questions."""
        if not self._undo:
            return []
        self._save(self._undo[-1])
        return list(self._undo.pop())

    def _change(self, changes: Changes) -> None:
        earlier = {
            at: {name: getattr(self.questions[at], name) for name in fields}
            for at, fields in changes.items()
        }
        self._save(changes)
        self._undo.append(earlier)

    def _save(self, changes: Changes) -> None:
        # Read afresh, in case a build or another screen has written the bank meanwhile.
        current = defaultdict(list)
        for question in self._read():
            current[question.key].append(question)
        changed = {}
        for at, fields in changes.items():
            question = self.questions[at]
            if alike := current[question.key]:
                question = question if question in alike else alike[0]
                alike.remove(question)
            changed[at] = replace(question, **fields)
        write_bank(self.files.target, chain(*current.values(), changed.values()))
        for at, question in changed.items():
            self.questions[at] = question

    def _read(self) -> list[Question]:
        return read_bank(self.files.current or self.files.target)


def _inflects(text: str, roots: frozenset[str]) -> bool:
    # Stemming every question is slow, and a word has all but the last letter of its stem.
    return bool(roots) and all(root[:-1] in text for root in roots) and roots <= stems(text)
