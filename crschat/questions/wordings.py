"""Further wordings of a bank's questions, by sampling from the generator."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from crschat.cluster import Cluster
from crschat.language.english import stems
from crschat.progress import Progress
from crschat.questions.bank import Question
from crschat.questions.generators import Generator, Pair
from crschat.questions.phrasing import parse, reframed
from crschat.questions.store import Store

QUESTIONS_PER_TASK = 128

Task = list[tuple[Question, Pair]]


def with_wordings(
    store: Store,
    questions: Iterable[Question],
    generator: Generator,
    samples: int,
    cluster: Cluster,
    progress: Progress,
) -> Iterator[Question]:
    """A sample lends a question its frame, never its usage, so the filters still hold."""

    def source(q: Question) -> Pair:
        found = store.excerpt(q.evidence[0]) if q.evidence else None
        return found or (q.category, f"It is great for {q.usage}.")

    sourced = ((q, source(q)) for q in questions)
    tasks = iter(lambda: list(islice(sourced, QUESTIONS_PER_TASK)), [])
    done = 0
    for worded in cluster.map(partial(_worded, generator, samples), tasks, gpu=True):
        yield from worded
        done += len(worded)
        progress("Sampling wordings", done, None)
    progress("Sampling wordings", done, done)


def _worded(generator: Generator, samples: int, task: Task) -> list[Question]:
    drawn = [generator.sample([pair for _, pair in task], seed) for seed in range(samples)]
    worded = []
    for (question, (category, _)), *texts in zip(task, *drawn, strict=True):
        frames = filter(None, (parse(text, category) for text in texts if text))
        words = stems(question.text)
        found = {reframed(question.text, frame) for frame in frames if stems(frame.usage) & words}
        worded.append(replace(question, wordings=tuple(sorted(found - {question.text}))))
    return worded
