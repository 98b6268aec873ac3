"""Further wordings of a bank's questions, by sampling from the generator."""

import sqlite3
from dataclasses import replace

from crschat.progress import Progress, track
from crschat.questions.bank import Question
from crschat.questions.generators import Generator
from crschat.questions.phrasing import parse, reframed
from crschat.questions.words import stems


def with_wordings(
    db: sqlite3.Connection,
    questions: list[Question],
    generator: Generator,
    samples: int,
    progress: Progress,
) -> list[Question]:
    """A sample lends a question its frame, never its usage, so the filters still hold."""
    query = "SELECT category, excerpt FROM candidates WHERE hash = ?"
    pairs = [tuple(db.execute(query, q.evidence[:1]).fetchone()) for q in questions]
    found: list[set[str]] = [set() for _ in questions]
    for seed in track(range(samples), "Sampling wordings", progress):
        for at, written in enumerate(generator.sample(pairs, seed)):
            phrasing = parse(written, pairs[at][0]) if written else None
            if phrasing and stems(phrasing.usage) & stems(questions[at].text):
                found[at].add(reframed(questions[at].text, phrasing))
    return [
        replace(question, wordings=tuple(sorted(texts - {question.text})))
        for question, texts in zip(questions, found, strict=True)
    ]
