"""What the questionnaires say, over all conditions together."""

from collections import Counter, defaultdict

from crschat.reporting import statistics
from crschat.reporting.measures import Measure, means, number
from crschat.reporting.sections import Section, counts_section
from crschat.study.analysis import tables
from crschat.study.analysis.data import Data
from crschat.study.analysis.tables import Row
from crschat.study.config import Item


def describe(data: Data) -> list[Section]:
    answers = defaultdict(list)
    for row in tables.counted(tables.questionnaires(data)):
        answers[row["questionnaire"], row["item"]].append(row)
    scores, unscored = [], []
    for asked in data.config.questionnaires:
        for score, items in asked.scores.items():
            figures = _figures(items, [answers[asked.name, item.name] for item in items])
            validated = "yes" if asked.validated else "not a validated scale"
            scores.append((f"{asked.name}: {score}", len(items), *figures, validated))
        unscored += [
            _unscored(item, [row for row in answers[asked.name, item.name] if row["answer"]])
            for item in asked.items
            if not item.expect and not item.scored_as
        ]
    header = ("Score", "Items", "Overall mean [95% CI]", "Cronbach's α", "Validated")
    return [Section("Questionnaires", "", header, scores), *unscored]


def _figures(items: list[Item], by_item: list[list[Row]]) -> tuple[str, str]:
    """A score's mean with its interval, and how well its items agree."""
    values = (("all", row["participant"], row["value"]) for rows in by_item for row in rows)
    measure = Measure("", means(["all"], values), bounds=(1, len(items[0].options)))
    forms = ([row["value"] for row in form] for form in zip(*by_item, strict=True))
    alpha = statistics.cronbach_alpha([form for form in forms if None not in form])
    return measure.interval(measure.estimates()["all"]), number(alpha)


def _unscored(item: Item, given: list[Row]) -> Section:
    if item.type == "choice":
        counts = Counter(dict.fromkeys(item.options, 0))
        counts.update(row["answer"] for row in given)
        return counts_section(item.text, "", "Answer", counts)
    said = [(row["participant"], row["answer"]) for row in given]
    return Section(item.text, "", ("Participant", "Answer"), said, long=True)
