"""A question with its facts and its source sentences."""

from pathlib import Path

from rich.text import Text

from crschat.catalog.cells import text_of
from crschat.errors import CrschatError
from crschat.language.text import counted
from crschat.questions.bank import Question
from crschat.questions.store import evidence_for

MARKS = {"new": Text(" "), "approved": Text("✓", "green"), "banned": Text("✗", "red")}


def details(question: Question, bank: Path) -> Text:
    facts = [
        question.status + (", edited" if question.edited else ""),
        f"usage: {question.usage}",
        counted(question.support, "review"),
        question.model,
    ]
    lines = [Text(text_of(question.text), "bold"), Text(text_of(" · ".join(facts)), "dim")]
    if question.attribute:
        lines.append(Text(text_of(f"An answer counts for {question.attribute}")))
    elif question.reviewed:
        lines.append(Text("A ban removes this purpose, with all its questions"))
    if question.aliases:
        lines.append(Text(text_of(f"It stands for: {', '.join(question.aliases)}"), "dim"))
    lines += [Text(text_of(f"Also: {wording}"), "dim") for wording in question.wordings[:3]]
    return Text("\n").join([*lines, *_evidence(question, bank)])


def _evidence(question: Question, bank: Path) -> list[Text]:
    try:
        sources = evidence_for(bank, question.evidence)
    except CrschatError as error:
        return [Text(text_of(str(error)), "dim")]
    lines = [
        Text.assemble(
            f"“{text_of(source.sentence)}” ",
            (text_of(source.place), "dim"),
        )
        for source in sources
    ]
    return lines or [Text("Its source sentences are not on this computer.", "dim")]
