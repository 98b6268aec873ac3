"""The results of a collection study: how far its sentences and questions have got."""

from collections import Counter

from crschat.reporting.measures import Finding
from crschat.reporting.sections import Section, counts_section
from crschat.study.analysis.data import Data


def analyse(data: Data) -> tuple[list[Section], list[Finding]]:
    sentences = data.sentences()
    stages = Counter(sorted(sentence.stage for sentence in sentences))
    verdicts = Counter[str](sorted(each.verdict for s in sentences for each in s.written))
    exported = "Those that are complete, paraphrasing or not applicable go into training.csv."
    return [
        counts_section("Sentences", exported, "Stage", stages),
        counts_section("Written questions", "written.csv lists them all.", "Verdict", verdicts),
    ], []
