"""Rating generated questions, alone or in pairs, as in Kostric, Balog and Radlinski (2024)."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations
from os.path import normpath
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from crschat.catalog.tables.roles import Column
from crschat.errors import CrschatError
from crschat.reporting import Section, counts_section, estimates_section, statistics, tests_section
from crschat.reporting.statistics import Contrast, Finding, Measure, means
from crschat.storage import expanded
from crschat.study.config import CONFIG, Config
from crschat.study.kinds import (
    OCCASION_SD,
    Activity,
    Actor,
    Data,
    Kind,
    TidyRow,
    complete,
    counted,
    read_rows,
)
from crschat.study.pages import Field, Page, PageQuote, PageReply, numbered
from crschat.study.store import Load, Participant, PlanStep, StudyStore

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

ByAspect = dict[str, list[TidyRow]]


class Ratings(Activity):
    def __init__(self, config: Config, folder: Path, keep: bool) -> None:
        assert config.rating
        self.config = config
        self._rules = rules = config.rating
        files = {normpath(folder / expanded(name)): name for name in rules.files}.values()
        questions = [q for name in files for q in _read(folder, name, _system(name, files))]
        for column in ("system", "source"):
            _unify_spelling(questions, column)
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

    rivals = {_spelling(each) for file in files if file != name for each in names(file)}
    if (system := next((n for n in names(name) if _spelling(n) not in rivals), None)) is None:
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


def _spelling(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def _unify_spelling(rows: list[dict[str, str]], column: str) -> None:
    """Give "NSQG", "nsqg" and "nsqg." the commonest of their spellings."""
    usual: dict[str, str] = {}
    for text, _ in Counter(row[column] for row in rows).most_common():
        usual.setdefault(_spelling(text), text)
    for row in rows:
        row[column] = usual[_spelling(row[column])]


class Rater(Actor):
    def reply(self, step: PlanStep, person: Participant) -> PageReply:
        merits = [self._merit(question) for question in step.data["shown"]]
        lean = merits[0] + self.leniency if len(merits) == 1 else merits[1] - merits[0]
        return self.rate(person.page, lean)

    def _merit(self, question: dict[str, str]) -> float:
        """The same for every rater of one question."""
        first: str = self.activity.materials["1"][0]["system"]
        own = Random(f"{self.seed}{question}").gauss(0, OCCASION_SD)
        return own + self.effect * (question["system"] == first)


def ratings(data: Data) -> Iterator[TidyRow]:
    """`value` is 1 to 5, or for a pair -2 to 2 in favour of `system` over `other_system`."""
    for who, event in data.each_event("rate"):
        first, *others = unit = data.materials[event.step.unit]
        row = {key: who[key] for key in who if key not in ("condition", "task", "period")}
        row |= {"unit": event.step.unit, **first, "seconds": event.seconds}
        swapped = event.step.data["shown"] != unit
        for other in others:
            row |= {"other_system": other["system"], "other_question": other["question"]}
            row["shown_as"] = "B" if swapped else "A"
        for aspect, text in event.reply.values.items():
            lean = (int(text) - 3) * (1 if swapped else -1)
            yield {**row, "aspect": aspect, "value": lean if others else int(text)}


def analyse(data: Data) -> tuple[list[Section], list[Finding]]:
    """The unit of analysis is the question, or the pair."""
    assert data.config.rating
    rows = complete(ratings(data))
    by_aspect = {aspect: [row for row in rows if row["aspect"] == aspect] for aspect in ASPECTS}
    pairwise = data.config.rating.method == "pairwise"
    sections, family = _pairwise(by_aspect) if pairwise else _pointwise(data, by_aspect)
    findings = statistics.corrected(family)
    raters = Counter(row["unit"] for row in by_aspect["grammar"])
    coverage = Counter(f"{n} rating(s)" for n in sorted(raters[unit] for unit in data.materials))
    aim = f"How many have how many ratings; each is to get {data.config.rating.raters}."
    progress = counts_section(
        "Coverage", aim, "Pairs with" if pairwise else "Questions with", coverage
    )
    return [*sections, tests_section(findings), _agreement(by_aspect), progress], findings


def _pointwise(data: Data, by_aspect: ByAspect) -> tuple[list[Section], list[Contrast]]:
    sources: dict[str, Counter[str]] = defaultdict(Counter)
    for (question,) in data.materials.values():
        sources[question["system"]][question["source"]] += 1
    # Pairing takes one question from each system for each source. Any other way would throw
    # ratings away, or weigh a source's only question as much as another source's four.
    first = next(iter(sources.values()))
    paired = (
        "" not in first
        and max(first.values()) == 1
        and all(own == first for own in sources.values())
    )
    unit = "source" if paired else "unit"
    measures = [
        Measure(
            aspect.capitalize(),
            means(list(sources), ((row["system"], row[unit], row["value"]) for row in rows)),
            "ordinal",
            (1, 5),
        )
        for aspect, rows in by_aspect.items()
    ]
    text = "Each question scores the mean of its ratings, from 1 to 5. " + (
        "Each system has one question for each source, so tests are paired by source."
        if paired
        else "The systems do not all have one question for each source, so tests are not paired."
    )
    return [estimates_section("Ratings", text, measures, "System")], statistics.contrasts(
        measures, paired
    )


def _pairwise(by_aspect: ByAspect) -> tuple[list[Section], list[Contrast]]:
    measures, family, wins = [], [], []
    for aspect, rows in by_aspect.items():
        pairs = {_pair(row): (row["system"], row["other_system"]) for row in rows}
        samples = means(sorted(pairs), ((_pair(row), row["unit"], row["value"]) for row in rows))
        measure = Measure(aspect.capitalize(), samples, "ordinal", (-2, 2))
        measures.append(measure)
        for pair, sample in samples.items():
            leans = np.array([row["value"] for row in rows if _pair(row) == pair])
            shares = [f"{np.mean(x > 0):.0%} ({np.mean(x > 1):.0%})" for x in (leans, -leans)]
            wins.append((measure.name, pair, shares[0], f"{np.mean(leans == 0):.0%}", shares[1]))
            if len(sample) >= statistics.MIN_SIZE:
                test = statistics.against_zero(np.array([*sample.values()]), "ordinal")
                family.append(Contrast(measure, *pairs[pair], test))
    scale = "Each pair scores the mean of its ratings, from −2 to 2 in favour of the first system."
    header = ("Measure", "Systems", "First wins", "Tie", "Second wins")
    won = Section("Wins", "Shares of all ratings; clear preferences in brackets.", header, wins)
    return [estimates_section("Preferences", scale, measures, "Systems"), won], family


def _pair(row: TidyRow) -> str:
    return f"{row['system']} vs {row['other_system']}"


def _agreement(by_aspect: ByAspect) -> Section:
    table = []
    for aspect, rows in by_aspect.items():
        units = defaultdict(list)
        for row in rows:
            units[row["unit"]].append(row["value"])
        alpha = statistics.krippendorff_alpha(list(units.values()))
        table.append((aspect.capitalize(), statistics.number(alpha)))
    return Section("Agreement between raters", "", ("Measure", "Krippendorff's α"), table)


KIND = Kind(
    Ratings,
    Rater,
    [ratings],
    analyse,
    jobs={"rate": "rating(s)"},
    materials="the questions to rate",
    sample="questions.csv",
)
