"""Putting a report together."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean, median

from crschat.study.analysis import conversations, ratings, statistics, tables
from crschat.study.analysis.data import STANDINGS, Data
from crschat.study.analysis.sections import Finding, Measure, Section, counts_section, number

SIMULATED = "These participants are simulated. The figures say nothing about real people."


@dataclass(frozen=True)
class Report:
    title: str
    warning: str
    summary: list[str]
    sections: list[Section]
    findings: list[Finding]


def build_report(data: Data) -> Report:
    kinds = {"conversation": conversations.analyse, "rating": ratings.analyse}
    results, findings = kinds.get(data.config.kind, _collection)(data)
    design = f", {data.config.conversation.design} subjects" * bool(data.config.conditions)
    summary = [
        f"A {data.config.kind} study{design}. Of {len(data.participants)} who consented, "
        f"{len(data.analysed)} are analysed.",
        *(str(finding) for finding in findings if finding.significant),
    ]
    if findings and len(summary) == 1:
        summary.append("No difference is significant after correction; see the intervals.")
    if not findings and data.config.kind != "collection":
        summary.append("There is too little to compare, so nothing is tested.")
    prints: list[tuple[object, ...]] = list(data.fingerprints.items())
    same = "Every participant took part under these."
    sections = [
        *_recruitment(data),
        *results,
        *_questionnaires(data),
        Section("Fingerprints", same, ("Part", "Fingerprint"), prints, long=True),
    ]
    shown = [section for section in sections if section.rows]
    return Report(data.config.title, _warning(data), summary, shown, findings)


def _warning(data: Data) -> str:
    if not data.simulated:
        return ""
    effect = data.simulated["effect"]
    return SIMULATED + f" An effect of {effect:+g} scale points was planted." * bool(effect)


def _recruitment(data: Data) -> list[Section]:
    people = list(tables.participants(data))
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for person, row in zip(data.participants, people, strict=True):
        job = next(step.kind for step in person.plan if step.kind != "questionnaire")
        groups[row["conditions"] or job][row["status"]] += 1
    total = sum(groups.values(), Counter[str]())
    listed = sorted(groups.items()) + [("All", total)] * (len(groups) > 1)
    rows = [(name, c.total(), *(c[standing] for standing in STANDINGS)) for name, c in listed]
    text = (
        "Only the complete are analysed. The excluded failed attention checks; the dropped have "
        f"not answered for {data.config.participants.dropout_minutes:g} minutes. Those who decline "
        "are not counted, as nothing is stored about them."
    )
    if minutes := [row["minutes"] for row in tables.counted(people)]:
        text += f" The median time taken is {median(minutes):.1f} minutes."
    funnel = {
        "Consented": len(people),
        "Began": sum(person.turn > 1 for person in data.participants),
        "Got half-way": sum(
            p.status != "active" or 2 * p.position >= len(p.plan) for p in data.participants
        ),
        "Finished": total["complete"] + total["excluded"],
        "Analysed": total["complete"],
    }
    left: Counter[str] = Counter()
    for person in data.participants:
        if data.standing(person) == "dropped":
            condition = person.plan[person.position].condition
            left[person.page.kind + f" ({condition})" * bool(condition)] += 1
    header = ("Group", "Consented", *(standing.capitalize() for standing in STANDINGS))
    return [
        Section("Recruitment", text, header, rows, bars=funnel),
        counts_section("Where people dropped out", "", "Page", Counter(dict(left.most_common()))),
    ]


def _collection(data: Data) -> tuple[list[Section], list[Finding]]:
    sentences = data.sentences()
    stages = Counter(sorted(sentence.stage for sentence in sentences))
    verdicts = Counter[str](sorted(each.verdict for s in sentences for each in s.written))
    exported = "Those that are complete, paraphrasing or not applicable go into training.csv."
    return [
        counts_section("Sentences", exported, "Stage", stages),
        counts_section("Written questions", "written.csv lists them all.", "Verdict", verdicts),
    ], []


def _questionnaires(data: Data) -> list[Section]:
    answers = defaultdict(list)
    for row in tables.counted(tables.questionnaires(data)):
        answers[row["questionnaire"], row["item"]].append(row)
    scores: list[tuple[object, ...]] = []
    sections = []
    for asked in data.config.questionnaires:
        for score, items in asked.scores.items():
            forms = list(zip(*(answers[asked.name, item.name] for item in items), strict=True))
            whole = [v for form in forms if None not in (v := [row["value"] for row in form])]
            per_person = defaultdict(list)
            for row in (row for form in forms for row in form if row["value"]):
                per_person[row["participant"]].append(row["value"])
            sample = {who: fmean(values) for who, values in per_person.items()}
            measure = Measure(score, {"": sample}, bounds=(1, len(items[0].options)))
            scores.append(
                (
                    f"{asked.name}: {score}",
                    len(items),
                    measure.interval(measure.estimates()[""]),
                    number(statistics.cronbach_alpha(whole)),
                    "yes" if asked.validated else "not a validated scale",
                )
            )
        for item in (item for item in asked.items if not item.expect and not item.scored_as):
            given = [row for row in answers[asked.name, item.name] if row["answer"]]
            if item.type == "choice":
                counts = Counter(dict.fromkeys(item.options, 0))
                counts.update(row["answer"] for row in given)
                sections.append(counts_section(item.text, "", "Answer", counts))
            else:
                said: list[tuple[object, ...]] = [(r["participant"], r["answer"]) for r in given]
                sections.append(Section(item.text, "", ("Participant", "Answer"), said, long=True))
    header = ("Score", "Items", "Overall mean [95% CI]", "Cronbach's α", "Validated")
    return [Section("Questionnaires", "", header, scores), *sections]
