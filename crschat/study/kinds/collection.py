"""Collecting training data: people write questions, others validate them, others paraphrase.

The three steps are those of Kostric, Balog and Radlinski (2024), section 4.2.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any, Literal

from crschat.catalog.tables.roles import Column
from crschat.errors import CrschatError
from crschat.reporting import Section, counts_section
from crschat.study.config import CONFIG, Config
from crschat.study.kinds import (
    ERASED,
    Activity,
    Actor,
    Data,
    Kind,
    TidyRow,
    Transition,
    counted,
    read_rows,
)
from crschat.study.pages import (
    SUBMIT,
    Field,
    InvalidReply,
    Option,
    Page,
    PageQuote,
    PageReply,
    numbered,
)
from crschat.study.store import Load, Participant, PlanStep, StudyEvent, StudyStore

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

Verdict = Literal["pending", "approved", "borderline", "rejected"]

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


@dataclass
class WrittenQuestion:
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
    written: list[WrittenQuestion] = field(default_factory=list)
    paraphrases: list[str] = field(default_factory=list)

    @property
    def approved(self) -> list[WrittenQuestion]:
        return [each for each in self.written if each.verdict in self.passing][:QUESTIONS]

    @property
    def pending(self) -> list[WrittenQuestion]:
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


def tally(
    config: Config, rows: list[dict[str, str]], events: Iterable[StudyEvent]
) -> list[Sentence]:
    """`events` are those that count, with each question before the votes on it."""
    assert config.collection
    lenient = config.collection.borderline == "approve"
    passing: tuple[Verdict, ...] = ("approved", "borderline") if lenient else ("approved",)
    sentences = [Sentence(row["category"], row["sentence"], passing) for row in rows]
    written: dict[str, WrittenQuestion] = {}
    for event in events:
        data, values = event.step.data, event.reply.values
        match event.step.kind:
            case "write" if "question" in values:
                written[data["ref"]] = WrittenQuestion(data["ref"], values["question"])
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


class Collecting(Activity):
    def __init__(self, config: Config, folder: Path, keep: bool) -> None:
        assert config.collection
        self.config, self._rules = config, config.collection
        rows = read_rows(folder, self._rules.file, "collection.file", COLUMNS)
        self.materials = [row for row in rows if row["sentence"]]
        if not self.materials:
            raise CrschatError(f"{folder / CONFIG}: collection.file: it holds no sentence.")
        self._read: dict[str, list[StudyEvent]] = {}

    def plan(self, store: StudyStore, load: Load, random: Random) -> list[PlanStep]:
        """One kind of job for each person: nobody checks their own work or sees it twice.

        The latest step that has a full batch goes first, so that sentences get finished.
        """
        self._read = {who: self._read.get(who) or store.events(who) for who in store.completers()}
        sentences = tally(self.config, self.materials, chain(*self._read.values()))
        batches: dict[str, list[PlanStep]] = {"paraphrase": [], "validate": [], "write": []}
        for row, sentence in enumerate(sentences):
            for kind, key, wanted, data in _jobs(row, sentence):
                unit, batch = f"{kind}/{key}", batches[kind]
                if wanted > load.working[unit] and len(batch) < self._rules.per_participant:
                    batch.append(PlanStep(kind=kind, unit=unit, data={"row": row, **data}))
        for step in batches["write"]:
            step.data["ref"] = f"{random.getrandbits(64):016x}"
        steps = max(batches.values(), key=len)
        return counted(random.sample(steps, len(steps)))

    def samples(self) -> list[PlanStep]:
        data = {"row": 0, "questions": ["Is it for travel?"]}
        return counted(
            [PlanStep(kind=kind, data=data) for kind in ("write", "validate", "paraphrase")]
        )

    def open(self, step: PlanStep) -> Page:
        row = self.materials[step.data["row"]]
        quotes = [PageQuote(label="Question", text=text) for text in step.data.get("questions", ())]
        fields, text, exits = [QUESTION], PARAPHRASE, []
        if step.kind == "write":
            text, exits = WRITE, [NOT_APPLICABLE]
            quotes = [PageQuote(label=f"From a review: {row['category']}", text=row["sentence"])]
        elif step.kind == "validate":
            text = "Someone else wrote this question. Please check it."
            fields = [
                Field(name=name, label=label, options=numbered(options), scale=True)
                for name, (label, options) in CHECKS.items()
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

    def reply(self, step: PlanStep, page: Page, state: Any, reply: PageReply) -> Transition:
        if question := reply.values.get("question"):
            if len(question.split()) < MIN_WORDS:
                raise _refused("Please write a whole question")
            if _letters(question) in (_letters(quote.text) for quote in page.quotes):
                raise _refused("Please use your own words; that is a copy")
        return Transition({})


def _jobs(row: int, sentence: Sentence) -> Iterator[tuple[str, object, int, dict[str, Any]]]:
    """What a sentence is waiting for: the kind of job, its key, how many people, what to show."""
    if sentence.stage == "writing":
        yield "write", row, sentence.writers_wanted, {}
    elif sentence.stage == "validating":
        for each in sentence.pending:
            shown = {"ref": each.ref, "questions": [each.text]}
            yield "validate", each.ref, VALIDATORS - each.votes, shown
    elif sentence.stage == "paraphrasing":
        refs, texts = zip(*((each.ref, each.text) for each in sentence.approved), strict=True)
        wanted = PARAPHRASES - len(sentence.paraphrases)
        yield "paraphrase", row, wanted, {"refs": refs, "questions": texts}


def _refused(problem: str) -> InvalidReply:
    return InvalidReply(f"{problem}.", {QUESTION.name: problem})


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


class Writer(Actor):
    def reply(self, step: PlanStep, person: Participant) -> PageReply:
        random = self.random
        if step.kind == "write" and random.random() < (0.1 if step.data["row"] % 4 else 0.8):
            return PageReply(action=NOT_APPLICABLE.value)
        if step.kind == "validate":
            values = {check: PASS if random.random() < 0.92 else "2" for check in CHECKS}
        else:
            values = {QUESTION.name: f"Is this simulated question {random.getrandbits(30)}?"}
        return PageReply(action=SUBMIT, values=values)


def work_left(config: Config, store: StudyStore) -> Counter[str]:
    events = (event for who in store.completers() for event in store.events(who))
    sentences = tally(config, store.setup("materials"), events)
    return sum((sentence.work_left for sentence in sentences), Counter[str]())


def sentences_of(data: Data) -> list[Sentence]:
    return tally(data.config, data.materials, data.counted_events())


def training(data: Data) -> Iterator[TidyRow]:
    """The layout of the authors' files. Empty questions mean N/A, so open rows are left out."""
    for sentence in sentences_of(data):
        if sentence.stage in ("complete", "paraphrasing", "not applicable"):
            row = {"category": sentence.category, "sentence": sentence.text}
            asked = [each.text for each in sentence.approved]
            for name, count, texts in (
                ("question", QUESTIONS, asked),
                ("paraphrase", PARAPHRASES, sentence.paraphrases),
            ):
                kept = [] if sentence.stage == "not applicable" else texts
                row |= {f"{name}{n + 1}": [*kept, *[""] * count][n] for n in range(count)}
            yield row


def written(data: Data) -> Iterator[TidyRow]:
    """Every question that was written, with how many validators faulted each aspect."""
    for sentence in sentences_of(data):
        for each in sentence.written:
            faults = {f"faults_{check}": each.faults[check] for check in CHECKS}
            about = {"category": sentence.category, "sentence": sentence.text}
            yield {**about, "question": each.text, "verdict": each.verdict, **faults}


def analyse(data: Data) -> tuple[list[Section], None]:
    sentences = sentences_of(data)
    stages = Counter(sorted(sentence.stage for sentence in sentences))
    verdicts = Counter[str](sorted(each.verdict for s in sentences for each in s.written))
    exported = "Those that are complete, paraphrasing or not applicable go into training.csv."
    return [
        counts_section("Sentences", exported, "Stage", stages),
        counts_section("Written questions", "written.csv lists them all.", "Verdict", verdicts),
    ], None


KIND = Kind(
    Collecting,
    Writer,
    [training, written],
    analyse,
    jobs={
        "write": "question(s) to write",
        "validate": "check(s) of a question",
        "paraphrase": "paraphrase(s)",
    },
    work_left=work_left,
    materials="the sentences",
    sample="sentences.csv",
)
