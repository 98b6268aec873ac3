"""Collecting training data: people write questions, others validate them, others paraphrase."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from crschat.catalog.tables import Column
from crschat.errors import CrschatError
from crschat.study.activities import ledger
from crschat.study.activities.base import Activity, Move, counted
from crschat.study.activities.materials import read_rows
from crschat.study.config import Collection
from crschat.study.pages import Field, InvalidReply, Option, Page, Quote, Reply, numbered
from crschat.study.records import Event, Load, Step
from crschat.study.settings import CONFIG
from crschat.study.store import Store

COLUMNS = {
    "sentence": Column(("sentence", "text"), required=True),
    "category": Column(("category",), required=True),
}
NOT_APPLICABLE = Option(value="n/a", label="No such question can be made")
QUESTION = Field(name="question", label="Your question", limit=300)
MIN_WORDS = 3
WRITE = """Turn the sentence into a question that a salesperson could ask a customer about what
they want the product for. It must make sense on its own and be answerable with yes or no.

For example, “This lamp is great for reading in bed” could become “Do you want a lamp for reading
in bed?”. A sentence such as “It is good for the price” names no use, so it gives no question."""
PARAPHRASE = "Write one more yes-or-no question that means the same as these, in other words."


class Collecting(Activity):
    def __init__(self, rules: Collection, folder: Path) -> None:
        self._rules = rules
        rows = read_rows(folder, rules.file, "collection.file", COLUMNS)
        self.materials = [row for row in rows if row["sentence"]]
        if not self.materials:
            raise CrschatError(f"{folder / CONFIG}: collection.file: it holds no sentence.")
        self._read: dict[str, list[Event]] = {}

    def plan(self, store: Store, load: Load, random: Random) -> list[Step]:
        """One kind of job for each person: nobody checks their own work or sees it twice.

        The latest step that has a full batch goes first, so that sentences get finished.
        """
        self._read = {who: self._read.get(who) or store.events(who) for who in store.completers()}
        sentences = ledger.tally(self._rules, self.materials, chain(*self._read.values()))
        batches: dict[str, list[Step]] = {"paraphrase": [], "validate": [], "write": []}
        for row, sentence in enumerate(sentences):
            for kind, key, wanted, data in _jobs(row, sentence):
                unit, batch = f"{kind}/{key}", batches[kind]
                if wanted > load.working[unit] and len(batch) < self._rules.per_participant:
                    batch.append(Step(kind=kind, unit=unit, data={"row": row, **data}))
        for step in batches["write"]:
            step.data["ref"] = f"{random.getrandbits(64):016x}"
        steps = max(batches.values(), key=len)
        return counted(random.sample(steps, len(steps)))

    def samples(self) -> list[Step]:
        data = {"row": 0, "questions": ["Is it for travel?"]}
        return counted([Step(kind=kind, data=data) for kind in ("write", "validate", "paraphrase")])

    def open(self, step: Step) -> Page:
        row = self.materials[step.data["row"]]
        quotes = [Quote(label="Question", text=text) for text in step.data.get("questions", ())]
        fields, text, exits = [QUESTION], PARAPHRASE, []
        if step.kind == "write":
            text, exits = WRITE, [NOT_APPLICABLE]
            quotes = [Quote(label=f"From a review: {row['category']}", text=row["sentence"])]
        elif step.kind == "validate":
            text = "Someone else wrote this question. Please check it."
            fields = [
                Field(name=name, label=label, options=numbered(options), scale=True)
                for name, (label, options) in ledger.CHECKS.items()
            ]
        verb = "Check" if step.kind == "validate" else step.kind.capitalize()
        return Page(
            kind=step.kind,
            title=f"{verb} a question: {step.data['place']}",
            text=text,
            quotes=tuple(quotes),
            fields=tuple(fields),
            submit="Continue",
            exits=tuple(exits),
        )

    def reply(self, step: Step, page: Page, state: Any, reply: Reply) -> Move:
        if question := reply.values.get("question"):
            if len(question.split()) < MIN_WORDS:
                raise _refused("Please write a whole question")
            if _letters(question) in (_letters(quote.text) for quote in page.quotes):
                raise _refused("Please use your own words; that is a copy")
        return Move({})


def _jobs(row: int, sentence: ledger.Sentence) -> Iterator[tuple[str, object, int, dict[str, Any]]]:
    """What a sentence is waiting for: the kind of job, its key, how many people, what to show."""
    if sentence.stage == "writing":
        yield "write", row, sentence.writers_wanted, {}
    elif sentence.stage == "validating":
        for each in sentence.pending:
            shown = {"ref": each.ref, "questions": [each.text]}
            yield "validate", each.ref, ledger.VALIDATORS - each.votes, shown
    elif sentence.stage == "paraphrasing":
        refs, texts = zip(*((each.ref, each.text) for each in sentence.approved), strict=True)
        wanted = ledger.PARAPHRASES - len(sentence.paraphrases)
        yield "paraphrase", row, wanted, {"refs": refs, "questions": texts}


def _refused(problem: str) -> InvalidReply:
    return InvalidReply(f"{problem}.", {QUESTION.name: problem})


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
