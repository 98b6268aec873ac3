"""The results of a conversation study. The unit of analysis is the participant."""

from collections import defaultdict
from collections.abc import Callable

from crschat.reporting.measures import Finding, Measure, contrasts, corrected, means
from crschat.reporting.sections import Section, estimates_section, tests_section
from crschat.reporting.statistics import Level, Sample
from crschat.study.analysis import tables
from crschat.study.analysis.data import Data
from crschat.study.analysis.tables import Row


def analyse(data: Data) -> tuple[list[Section], list[Finding]]:
    rules, rows = data.config.conversation, tables.counted(tables.conversations(data))
    names = [condition.name for condition in data.config.conditions]

    def per_person(value: Callable[[Row], float | None]) -> dict[str, Sample]:
        return means(names, ((row["condition"], row["participant"], value(row)) for row in rows))

    def share(key: str) -> dict[str, Sample]:
        return per_person(lambda row: row[key] / row["questions"] if row["questions"] else None)

    once = len({(row["participant"], row["condition"]) for row in rows}) == len(rows)
    level: Level = "binary" if once else "interval"
    turns = per_person(lambda row: row["turns"] if row["success"] else rules.max_turns)
    behaviour = [
        Measure("Success", per_person(lambda row: row["success"]), level, (0, 1), percent=True),
        Measure("Turns", turns, bounds=(0, rules.max_turns)),
        Measure("Seconds per answer", per_person(lambda row: row["seconds_per_answer"])),
        Measure("Skips", share("skips"), bounds=(0, 1), percent=True),
    ]
    scores = _scores(data, names)
    findings = corrected(contrasts(behaviour + scores, paired=rules.design == "within"))
    styles = Measure("Usage questions", share("usage_questions"), bounds=(0, 1), percent=True)
    explained = (
        "Success is choosing an item. Turns are questions and lists; a conversation without "
        f"success counts {rules.max_turns}. Time is the median over a conversation's questions, as "
        "the server saw it. Skips are a share of the questions."
    )
    checked = "The share of questions that were worded by usage. It is not tested."
    sections = [
        estimates_section("Conversations", explained, behaviour, "Condition"),
        estimates_section("Questionnaire scores", "Each is a mean of items.", scores, "Condition"),
        tests_section(findings),
        estimates_section("What the conditions changed", checked, [styles], "Condition"),
    ]
    return sections, findings


def _scores(data: Data, names: list[str]) -> list[Measure]:
    """The scores that belong to one condition. Between subjects, closing ones do too."""
    compared = data.config.asked("after-each")
    if data.config.conversation.design == "between":
        compared += data.config.asked("end")
    only = {p.id: next(s.condition for s in p.plan if s.condition) for p in data.analysed}
    values = defaultdict(list)
    for row in tables.counted(tables.questionnaires(data)):
        who = row["participant"]
        entry = (row["condition"] or only[who], who, row["value"])
        values[row["questionnaire"], row["score"]].append(entry)
    return [
        Measure(
            f"{asked.name}: {score}",
            means(names, values[asked.name, score]),
            bounds=(1, len(items[0].options)),
        )
        for asked in compared
        for score, items in asked.scores.items()
    ]
