"""A study's report, and its data as CSV, JSON Lines or DialogueKit's JSON."""

import csv
import io
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from crschat.catalog.tables.cells import inert
from crschat.errors import CrschatError
from crschat.files import write_text
from crschat.reporting import Document, Section, counts_section, statistics
from crschat.reporting.statistics import Measure, means, number
from crschat.study.config import Config, QuestionnaireItem
from crschat.study.folder import open_store
from crschat.study.kinds import Data, TidyRow, complete, kind_named, questionnaires, timestamp
from crschat.study.privacy import pseudonymous
from crschat.study.store import StudyStore

STANDINGS = ("complete", "excluded", "changed", "dropped", "active")
SIMULATED = "These participants are simulated. The figures say nothing about real people."


def read_folder(folder: Path, pilot: bool = False) -> Data:
    with closing(open_store(folder, pilot)) as store:
        return read_data(store)


def read_data(store: StudyStore) -> Data:
    with store.transaction(write=False):
        participants = store.participants()
        if not participants:
            raise CrschatError(
                "Nobody has taken part yet; `crschat study pilot` simulates some, "
                "which --pilot then reads."
            )
        events = {person.id: store.events(person.id) for person in participants}
        config = Config.model_validate(store.setup("config"))
        materials, prints, simulated = map(store.setup, ("materials", "fingerprints", "simulated"))
        changes = store.setup("changes") or []
    now = simulated["until"] if simulated else time.time()
    events = pseudonymous(participants, events)
    return Data(config, materials, prints, simulated, participants, events, now, changes)


def participants(data: Data, identified: bool = False) -> Iterator[TidyRow]:
    for person in data.participants:
        chats = [step for step in person.plan if step.kind == "chat"]
        yield {
            **data.who(person),
            **(person.recruit.model_dump() if identified else {}),
            "consented": timestamp(person.consented_at),
            "minutes": round((person.answered_at - person.consented_at) / 60, 2),
            "conditions": " > ".join(dict.fromkeys(step.condition for step in chats)),
            "tasks": " > ".join(step.task for step in chats),
            "failed_checks": person.failed_checks,
            "last_page": person.page.kind,
        }


def events(data: Data) -> Iterator[TidyRow]:
    for who, event in data.each_event():
        page = event.page
        yield {
            **who,
            "turn": event.turn,
            "time": timestamp(event.at),
            "seconds": event.seconds,
            "page": page.kind,
            "shown": page.prompt or " | ".join(quote.text for quote in page.quotes) or page.title,
            "items": " | ".join(page.recommended),
            "attribute": event.facts.get("attribute"),
            "style": event.facts.get("style"),
            "action": event.reply.action,
            "answer": page.said(event.reply),
            "understood": event.facts.get("understood")
            or " | ".join(event.facts.get("likes", ()))
            or None,
        }


def export(data: Data, form: str, out: Path, identified: bool = False) -> list[Path]:
    """Write into the folder `out`, or only the main file if `out` has that file's extension."""
    files = _contents(data, form, identified)
    main = next(iter(files))
    if out.suffix.lower() == Path(main).suffix and not out.is_dir():
        if identified:
            raise CrschatError("IDs go into a file of their own: give --out a folder.")
        files, out = {out.name: files[main]}, out.parent
    for name, text in files.items():
        write_text(out / name, text, private=True)
    return [out / name for name in files]


def _contents(data: Data, form: str, identified: bool) -> dict[str, str]:
    kind, people = kind_named(data.config.kind), participants(data, identified)
    if form == "csv":
        chosen = (*kind.tables, questionnaires, events)
        rows = {table.__name__: table(data) for table in chosen} | {"participants": people}
        # Excel needs the byte order mark to show accents; the training file is for programs.
        return {f"{name}.csv": "\ufeff" * (name != "training") + _csv(rows[name]) for name in rows}
    if form == "jsonl":
        replies = (
            who | event.model_dump() | {"time": timestamp(event.at)}
            for who, event in data.each_event()
        )
        return {"events.jsonl": _jsonl(replies), "participants.jsonl": _jsonl(people)}
    if not kind.dialogues:
        raise CrschatError(f"A {data.config.kind} study has no dialogues: use csv or jsonl.")
    text = json.dumps(list(kind.dialogues(data)), ensure_ascii=False, indent=1)
    return {"dialogues.json": text + "\n"} | (
        {"participants.jsonl": _jsonl(people)} if identified else {}
    )


def _jsonl(rows: Iterable[TidyRow]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _csv(rows: Iterable[TidyRow]) -> str:
    listed, text = list(rows), io.StringIO()
    if listed:
        csv.writer(text).writerow(listed[0])
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula after one.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(
        [inert(c) if isinstance(c, str) else c for c in row.values()] for row in listed
    )
    return text.getvalue()


def build_report(data: Data) -> Document:
    results, findings = kind_named(data.config.kind).analyse(data)
    design = f", {data.config.conversation.design} subjects" * bool(data.config.conditions)
    summary = [
        f"A {data.config.kind} study{design}. Of {len(data.participants)} who consented, "
        f"{len(data.analysed)} are analysed.",
        *(str(finding) for finding in findings or () if finding.significant),
    ]
    if findings and len(summary) == 1:
        summary.append("No difference is significant after correction; see the intervals.")
    if findings == []:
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
    stamp = "Simulated participants" * bool(data.simulated)
    return Document(data.config.title, _warning(data), summary, shown, findings or [], stamp)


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


def _recruitment(data: Data) -> list[Section]:
    people = list(participants(data))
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
    if minutes := [row["minutes"] for row in complete(people)]:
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


def _questionnaires(data: Data) -> list[Section]:
    answers = defaultdict(list)
    for row in complete(questionnaires(data)):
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
