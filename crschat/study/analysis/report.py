"""A study's report: who took part, the results of its kind, and the questionnaires."""

from collections import Counter, defaultdict
from statistics import median

from crschat.reporting import Document, Section, counts_section, statistics
from crschat.reporting.statistics import Finding, Measure, means, number
from crschat.study.analysis import conversations, ratings, tables
from crschat.study.analysis.tables import STANDINGS, Data, TidyRow
from crschat.study.config import QuestionnaireItem

SIMULATED = "These participants are simulated. The figures say nothing about real people."


def build_report(data: Data) -> Document:
    results, findings = ANALYSES[data.config.kind](data)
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
    prints = list(data.fingerprints.items())
    same = "The latest wave" if data.changes else "Every participant"
    sections = [
        *_recruitment(data),
        *results,
        *_questionnaires(data),
        Section(
            "Fingerprints",
            f"{same} took part under these.",
            ("Part", "Fingerprint"),
            prints,
            long=True,
        ),
    ]
    shown = [section for section in sections if section.rows]
    return Document(
        data.config.title,
        _warning(data),
        summary,
        shown,
        findings,
        "Simulated participants" * bool(data.simulated),
    )


def _warning(data: Data) -> str:
    if not data.simulated:
        waves = Counter(sorted(data.wave(person) for person in data.analysed))
        sizes = (
            ", ".join(f"{count} in wave {wave}" for wave, count in waves.items()) or "nobody yet"
        )
        changes = "; ".join(
            f"on {tables.timestamp(c['at'])[:10]}, {c['what']}" for c in data.changes
        )
        pooled = f"The study changed while it ran: {changes}. The figures pool its waves ({sizes})."
        return pooled * bool(data.changes)
    effect = data.simulated["effect"]
    return SIMULATED + f" An effect of {effect:+g} scale points was planted." * bool(effect)


def _recruitment(data: Data) -> list[Section]:
    people = list(tables.participants(data))
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for person, row in zip(data.participants, people, strict=True):
        job = next(step.kind for step in person.plan if step.kind != "questionnaire")
        order = dict.fromkeys(step.condition for step in person.plan if step.condition)
        groups[", then ".join(order) or job][row["status"]] += 1
    total = sum(groups.values(), Counter[str]())
    listed = sorted(groups.items()) + [("All", total)] * (len(groups) > 1)
    standings = [each for each in STANDINGS if each != "changed" or total[each]]
    rows = [(name, c.total(), *(c[standing] for standing in standings)) for name, c in listed]
    text = (
        "Only the complete are analysed. The excluded failed attention checks; the dropped have "
        f"not answered for {data.config.participants.dropout_minutes:g} minutes. Those who decline "
        "are not counted, as nothing is stored about them."
    )
    text += " The changed finished after a change to the study." * bool(total["changed"])
    if minutes := [row["minutes"] for row in tables.counted(people)]:
        text += f" The median time taken is {median(minutes):.1f} minutes."
    funnel = {
        "Consented": len(people),
        "Began": sum(person.turn > 1 for person in data.participants),
        "Got half-way": sum(
            p.status != "active" or 2 * p.position >= len(p.plan) for p in data.participants
        ),
        "Finished": total["complete"] + total["excluded"] + total["changed"],
        "Analysed": total["complete"],
    }
    left: Counter[str] = Counter()
    for person in data.participants:
        if data.standing(person) == "dropped":
            condition = person.plan[person.position].condition
            left[person.page.kind + f" ({condition})" * bool(condition)] += 1
    header = ("Assigned to", "Consented", *(standing.capitalize() for standing in standings))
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


def _figures(items: list[QuestionnaireItem], by_item: list[list[TidyRow]]) -> tuple[str, str]:
    """A score's mean with its interval, and how well its items agree."""
    values = (("all", row["participant"], row["value"]) for rows in by_item for row in rows)
    measure = Measure("", means(["all"], values), bounds=(1, len(items[0].options)))
    forms = ([row["value"] for row in form] for form in zip(*by_item, strict=True))
    alpha = statistics.cronbach_alpha([form for form in forms if None not in form])
    return measure.interval(measure.estimates()["all"]), number(alpha)


def _unscored(item: QuestionnaireItem, given: list[TidyRow]) -> Section:
    if item.type == "choice":
        counts = Counter(dict.fromkeys(item.options, 0))
        counts.update(row["answer"] for row in given)
        return counts_section(item.text, "", "Answer", counts)
    said = [(row["participant"], row["answer"]) for row in given]
    return Section(item.text, "", ("Participant", "Answer"), said, long=True)


ANALYSES = {
    "conversation": conversations.analyse,
    "rating": ratings.analyse,
    "collection": _collection,
}
