"""Further wordings of a bank's questions, by sampling from the generator."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, product

from crschat.cluster import Cluster
from crschat.language.english import stems
from crschat.progress import Progress
from crschat.questions.bank import Question
from crschat.questions.generators import Generator, Pair
from crschat.questions.phrasing import Phrasing, parse, reframed
from crschat.questions.store import Store

QUESTIONS_PER_TASK = 128

USUAL_FRAME = Phrasing("Are you looking for", "that is great for", "")

Task = list[tuple[Question, Pair]]


def usual_frames(generator: Generator, category: str, cluster: Cluster) -> list[Phrasing]:
    """The ways in which the generator opens and joins a question, for a bank to take turns with."""
    [frames] = cluster.map(partial(_frames, generator), [category], gpu=True)
    return frames


def _frames(generator: Generator, category: str) -> list[Phrasing]:
    praise = ("great", "good", "perfect", "ideal")
    subjects = ("It is", "This is", "I find it", "It has been", "They are", "This one is")
    usages = ("travelling", "relaxing", "a party", "working", "a trip", "studying", "camping")
    sentences = (f"{s} {p} for {u}." for s, p, u in product(subjects, praise, usages))
    texts = generator.sample([(category, sentence) for sentence in sentences], 0)
    parsed = filter(None, (parse(text, category) for text in texts if text))
    frames = Counter(replace(frame, usage="") for frame in parsed if frame.is_usual)
    return [frame for frame, _ in frames.most_common()] or [USUAL_FRAME]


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
