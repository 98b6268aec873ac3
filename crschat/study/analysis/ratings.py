"""The results of a rating study. The unit of analysis is the question, or the pair."""

from collections import Counter, defaultdict

import numpy as np

from crschat.reporting import Section, counts_section, estimates_section, statistics, tests_section
from crschat.reporting.statistics import (
    Contrast,
    Finding,
    Measure,
    contrasts,
    corrected,
    means,
    number,
)
from crschat.study.activities.rating import ASPECTS
from crschat.study.analysis import tables
from crschat.study.analysis.tables import Data, TidyRow

ByAspect = dict[str, list[TidyRow]]


def analyse(data: Data) -> tuple[list[Section], list[Finding]]:
    assert data.config.rating
    rows = tables.counted(tables.ratings(data))
    by_aspect = {aspect: [row for row in rows if row["aspect"] == aspect] for aspect in ASPECTS}
    pairwise = data.config.rating.method == "pairwise"
    sections, family = _pairwise(by_aspect) if pairwise else _pointwise(data, by_aspect)
    findings = corrected(family)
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
    return [estimates_section("Ratings", text, measures, "System")], contrasts(measures, paired)


def _pairwise(by_aspect: ByAspect) -> tuple[list[Section], list[Contrast]]:
    measures, family = [], []
    wins = []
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
        table.append((aspect.capitalize(), number(alpha)))
    return Section("Agreement between raters", "", ("Measure", "Krippendorff's α"), table)
