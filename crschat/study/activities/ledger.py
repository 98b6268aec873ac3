"""Where each sentence stands in the three steps of Kostric, Balog and Radlinski (2024), 4.2."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from crschat.study.config import Collection
from crschat.study.records import Event

QUESTIONS, VALIDATORS, PARAPHRASES = 3, 3, 2
NOT_APPLICABLE_VOTES = 2
MAX_WRITERS = 9
"""A sentence that this many people could not settle is given up."""

CHECKS = {
    "grammar": ("Is it grammatically correct?", ["Yes", "No"]),
    "yes_no": ("Can it be answered with yes or no?", ["Yes", "No"]),
    "usage": ("Does it mention a trait or a use of a product?", ["Yes", "No"]),
    "asker": ("Who would ask it in a shop?", ["A salesperson", "A buyer", "Neither"]),
}
PASS = "1"
"""The first option of every check is the one that passes."""

ERASED = "(erased)"
"""Stands for a question whose writer has been forgotten."""

Verdict = Literal["pending", "approved", "borderline", "rejected"]


@dataclass
class Written:
    ref: str
    text: str
    votes: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    """How many validators found fault with each aspect."""

    @property
    def verdict(self) -> Verdict:
        if self.votes < VALIDATORS:
            return "pending"
        counts = self.faults.values()
        if VALIDATORS in counts or sum(count >= 2 for count in counts) >= 2:
            return "rejected"
        return "borderline" if len(counts) >= 2 else "approved"


@dataclass
class Sentence:
    category: str
    text: str
    passing: tuple[Verdict, ...]
    not_applicable: int = 0
    written: list[Written] = field(default_factory=list)
    paraphrases: list[str] = field(default_factory=list)

    @property
    def approved(self) -> list[Written]:
        return [each for each in self.written if each.verdict in self.passing][:QUESTIONS]

    @property
    def pending(self) -> list[Written]:
        return [each for each in self.written if each.verdict == "pending"]

    @property
    def writers_wanted(self) -> int:
        """A single N/A or a rejected question brings in another writer."""
        missing = QUESTIONS - len(self.approved) - len(self.pending)
        return min(missing, MAX_WRITERS - len(self.written) - self.not_applicable)

    @property
    def work_left(self) -> Counter[str]:
        """The jobs of each kind that it takes, if every question still to come is approved."""
        if self.stage in ("not applicable", "given up"):
            return Counter()
        writers = max(self.writers_wanted, 0)
        return Counter(
            write=writers,
            validate=VALIDATORS * writers + sum(VALIDATORS - each.votes for each in self.pending),
            paraphrase=max(PARAPHRASES - len(self.paraphrases), 0),
        )

    @property
    def stage(self) -> str:
        if len(self.approved) == QUESTIONS:
            return "complete" if len(self.paraphrases) >= PARAPHRASES else "paraphrasing"
        if self.not_applicable >= NOT_APPLICABLE_VOTES:
            return "not applicable"
        if self.writers_wanted > 0:
            return "writing"
        return "validating" if self.pending else "given up"


def tally(rules: Collection, rows: list[dict[str, str]], events: Iterable[Event]) -> list[Sentence]:
    """`events` are those that count, with each question before the votes on it."""
    lenient = rules.borderline == "approve"
    passing: tuple[Verdict, ...] = ("approved", "borderline") if lenient else ("approved",)
    sentences = [Sentence(row["category"], row["sentence"], passing) for row in rows]
    written: dict[str, Written] = {}
    for event in events:
        data, values = event.step.data, event.reply.values
        match event.step.kind:
            case "write" if "question" in values:
                written[data["ref"]] = Written(data["ref"], values["question"])
                sentences[data["row"]].written.append(written[data["ref"]])
            case "write":
                sentences[data["row"]].not_applicable += 1
            case "validate" if ERASED in data["questions"]:
                pass  # the vote says nothing of any question that is left
            case "validate" if (each := written.get(data["ref"])) and each.votes < VALIDATORS:
                each.votes += 1
                each.faults.update(check for check in CHECKS if values[check] != PASS)
            case "paraphrase":
                sentences[data["row"]].paraphrases.append(values["question"])
    return sentences
