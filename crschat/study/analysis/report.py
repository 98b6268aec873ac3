"""Putting a study's report together."""

from collections import Counter

from crschat.reporting.sections import Report, Section
from crschat.study.analysis import collection, conversations, questionnaires, ratings, recruitment
from crschat.study.analysis.data import Data
from crschat.study.analysis.tables import timestamp

SIMULATED = "These participants are simulated. The figures say nothing about real people."
ANALYSES = {
    "conversation": conversations.analyse,
    "rating": ratings.analyse,
    "collection": collection.analyse,
}


def build_report(data: Data) -> Report:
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
        *recruitment.describe(data),
        *results,
        *questionnaires.describe(data),
        Section(
            "Fingerprints",
            f"{same} took part under these.",
            ("Part", "Fingerprint"),
            prints,
            long=True,
        ),
    ]
    shown = [section for section in sections if section.rows]
    return Report(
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
        changes = "; ".join(f"on {timestamp(c['at'])[:10]}, {c['what']}" for c in data.changes)
        pooled = f"The study changed while it ran: {changes}. The figures pool its waves ({sizes})."
        return pooled * bool(data.changes)
    effect = data.simulated["effect"]
    return SIMULATED + f" An effect of {effect:+g} scale points was planted." * bool(effect)
