"""Rating generated questions, alone or in pairs, as in Kostric, Balog and Radlinski (2024)."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import combinations
from os.path import normpath
from pathlib import Path
from random import Random
from typing import Any

from crschat.catalog.tables.roles import Column
from crschat.errors import CrschatError
from crschat.storage import expanded
from crschat.study.activities import Activity, counted, read_rows, spelling, unify_spelling
from crschat.study.config import CONFIG, RatingRules
from crschat.study.pages import Field, Page, PageQuote, numbered
from crschat.study.records import Load, PlanStep
from crschat.study.store import StudyStore

COLUMNS = {
    "question": Column(("question", "text"), required=True),
    "system": Column(("system", "model", "generator")),
    "source": Column(("source", "sentence", "id", "usage")),
    "status": Column(("status",)),
}
ASPECTS = {
    "grammar": (
        "Does the question read as fluent, correct language?",
        "Which question reads as more fluent, correct language?",
    ),
    "usefulness": (
        "If you were recommending something to a friend, would their answer help you?",
        "If you were recommending something to a friend, which answer would help you more?",
    ),
    "answerability": (
        "Could someone who wants a recommendation answer it easily?",
        "Which question could someone who wants a recommendation answer more easily?",
    ),
}
"""What is asked about one question, and about a pair."""
CERTAINTY = ["Definitely not", "Probably not", "Unsure", "Probably", "Definitely"]
PREFERENCE = ["Clearly A", "Slightly A", "No preference", "Slightly B", "Clearly B"]


class Ratings(Activity):
    def __init__(self, rules: RatingRules, folder: Path) -> None:
        self._rules = rules
        files = {normpath(folder / expanded(name)): name for name in rules.files}.values()
        questions = [q for name in files for q in _read(folder, name, _system(name, files))]
        for column in ("system", "source"):
            unify_spelling(questions, column)
        pairwise = rules.method == "pairwise"
        units = _pairs(questions) if pairwise else [[question] for question in questions]
        if not units:
            need = "two systems' questions for the same source" if pairwise else "any question"
            raise CrschatError(f"{folder / CONFIG}: rating.files: they do not hold {need}.")
        self._units = {str(number): unit for number, unit in enumerate(units, 1)}
        self.materials = self._units

    def plan(self, store: StudyStore, load: Load, random: Random) -> list[PlanStep]:
        """The least rated units, but never two from one source, as they would be compared."""
        wanted = [name for name in self._units if load.live(name) < self._rules.raters]
        random.shuffle(wanted)
        by_source: dict[str, str] = {}
        for name in sorted(wanted, key=load.live):
            if len(by_source) < self._rules.per_participant:
                by_source.setdefault(self._units[name][0]["source"] or f"\n{name}", name)
        names = random.sample(list(by_source.values()), len(by_source))
        pairs = [name for name in names if len(self._units[name]) == 2]
        # Each rater gets the side that is rarer so far, so a liking for the first cancels out.
        lead: Counter[str] = Counter()
        for person in store.holders(pairs, load.dropped_before):
            for step in person.plan:
                if step.kind == "rate":
                    lead[step.unit] += 1 if step.data["shown"] == self._units[step.unit] else -1
        swapped = {name for name in pairs if (lead[name] > 0 if lead[name] else int(name) % 2)}
        return counted([self._step(name, name in swapped) for name in names])

    def samples(self) -> list[PlanStep]:
        return counted([self._step("1", swapped=False)])

    def _step(self, name: str, swapped: bool) -> PlanStep:
        unit = self._units[name]
        return PlanStep(kind="rate", unit=name, data={"shown": unit[::-1] if swapped else unit})

    def open(self, step: PlanStep) -> Page:
        shown = [entry["question"] for entry in step.data["shown"]]
        pair = len(shown) == 2
        labels = ("Question A", "Question B") if pair else ("Question",)
        options = numbered(PREFERENCE if pair else CERTAINTY)
        return Page(
            kind="compare" if pair else "rate",
            title=f"{'Pair' if pair else 'Question'} {step.data['place']}",
            text="Imagine that an assistant asks this in order to recommend something.",
            quotes=tuple(PageQuote(label=a, text=b) for a, b in zip(labels, shown, strict=True)),
            fields=tuple(
                Field(name=aspect, label=asked[pair], options=options, scale=True)
                for aspect, asked in ASPECTS.items()
            ),
            submit="Continue",
        )


def _system(name: str, files: Collection[str]) -> str:
    """A file's name, with as much of its path as tells it from the other files."""

    def names(file: str) -> list[str]:
        return [Path(file).stem, file.removesuffix(Path(file).suffix), file]

    rivals = {spelling(each) for file in files if file != name for each in names(file)}
    if (system := next((n for n in names(name) if spelling(n) not in rivals), None)) is None:
        return f"{name} ({[*files].index(name) + 1})"
    return system


def _read(folder: Path, name: str, system: str) -> list[dict[str, str]]:
    rows = read_rows(folder, name, "rating.files", COLUMNS)
    rows = [row for row in rows if row["question"].casefold() not in ("", "n/a")]
    unnamed = [row["question"] for row in rows if not row["system"]]
    if 0 < len(unnamed) < len(rows):
        place = f"{folder / CONFIG}: rating.files: {name}"
        raise CrschatError(f"{place} names no system for {unnamed[0]!r:.60}: fill it in.")
    return [
        {"question": row["question"], "source": row["source"]} | {"system": row["system"] or system}
        for row in rows
        if row["status"] != "banned"
    ]


def _pairs(questions: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """For each source, every two systems' first questions, in the order of the systems' names."""
    by_source: dict[str, dict[str, Any]] = defaultdict(dict)
    for question in questions:
        if question["source"]:
            by_source[question["source"]].setdefault(question["system"], question)
    return [
        [systems[first], systems[second]]
        for systems in by_source.values()
        for first, second in combinations(sorted(systems), 2)
    ]
