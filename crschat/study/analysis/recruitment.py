"""Who took part, how far they got, and where they left."""

from collections import Counter, defaultdict
from statistics import median

from crschat.reporting.sections import Section, counts_section
from crschat.study.analysis import tables
from crschat.study.analysis.data import STANDINGS, Data


def describe(data: Data) -> list[Section]:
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
