"""A study's data as CSV, JSON Lines or DialogueKit's JSON."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from crschat.errors import CrschatError
from crschat.files import write_text
from crschat.questions.training.rows import inert
from crschat.study.activities.conversation import act_of, parts
from crschat.study.analysis import tables
from crschat.study.analysis.tables import Data, TidyRow
from crschat.study.records import StudyEvent

OWN_TABLES = {
    "conversation": [tables.conversations],
    "rating": [tables.ratings],
    "collection": [tables.training, tables.written],
}
"""A kind of study's main table comes first."""


Utterance = dict[str, Any]
SLOTS = {
    "attribute": "attribute",
    "topic": "purpose",
    "reply": "reply",
    "item": "item",
    "rating": "rating",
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
    people = tables.participants(data, identified)
    if form == "csv":
        chosen = (*OWN_TABLES[data.config.kind], tables.questionnaires, tables.events)
        rows = {table.__name__: table(data) for table in chosen} | {"participants": people}
        # Excel needs the byte order mark to show accents; the training file is for programs.
        return {f"{name}.csv": "\ufeff" * (name != "training") + _csv(rows[name]) for name in rows}
    if form == "jsonl":
        events = (
            who | event.model_dump() | {"time": tables.timestamp(event.at)}
            for who, event in tables.each_event(data)
        )
        return {"events.jsonl": _jsonl(events), "participants.jsonl": _jsonl(people)}
    if data.config.kind != "conversation":
        raise CrschatError(f"A {data.config.kind} study has no dialogues: use csv or jsonl.")
    text = json.dumps(list(dialogues(data)), ensure_ascii=False, indent=1)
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


def dialogues(data: Data) -> Iterator[dict[str, Any]]:
    """Conversations in the layout that DialogueKit's `json_to_dialogues` reads."""
    for who, group in groupby(tables.each_event(data, "chat"), key=lambda pair: pair[0]):
        events = [event for _, event in group]
        outcome = tables.outcome(events) or {}
        name = f"{who['participant']}-{who['period']}"
        said = [utterance for event in events for utterance in _exchange(event)]
        yield {
            "conversation_id": name,
            "agent": {"id": who["condition"], "type": "AGENT"},
            "user": {"id": who["participant"], "type": "USER"},
            "metadata": who | outcome,
            "conversation": [u | {"utterance_id": f"{name}-{n}"} for n, u in enumerate(said)],
        }


def _exchange(event: StudyEvent) -> Iterator[Utterance]:
    page, facts = event.page, event.facts
    if page.kind in ("start", "favourites"):
        if not page.prompt:
            return
        yield _utterance("AGENT", page.prompt, [_act("ELICIT")])
        acts = [_act("DISCLOSE", item=facts.get("likes", []))]
    else:
        yield _move(event)
        if "events" not in facts:
            return
        acts = [_reply(part) for part in parts(facts["events"])]
    timing = {"time": tables.timestamp(event.at), "seconds": event.seconds}
    yield _utterance("USER", page.said(event.reply), acts) | timing
    if "understood" in facts:
        yield _utterance("AGENT", facts["understood"], [_act("ACKNOWLEDGE")])


def _move(event: StudyEvent) -> Utterance:
    facts, prompt = event.facts, event.page.prompt
    if event.page.kind == "outcome":
        return _utterance("AGENT", prompt, [_act("END")])
    if event.page.kind == "question":
        slot = "purpose" if "purposes" in facts else "attribute"
        acts = [_act("ELICIT", **{slot: [facts["attribute"]]})]
        return _utterance("AGENT", prompt, acts) | {"style": facts["style"]}
    text = f"{prompt} {'; '.join(tables.listed(event))}"
    offer = _utterance("AGENT", text, [_act("RECOMMEND", item=facts["items"])])
    return offer | {"utterance_feedback": int("accept" in facts["acts"])}


def _reply(part: dict[str, Any]) -> dict[str, Any]:
    slots = {slot: [part[key]] for key, slot in SLOTS.items() if part.get(key)}
    return _act(act_of(part).upper(), **slots)


def _utterance(speaker: str, text: str, acts: list[dict[str, Any]]) -> Utterance:
    return {"participant": speaker, "utterance": text, "dialogue_acts": acts}


def _act(intent: str, **slots: list[str]) -> dict[str, Any]:
    values = [[slot.upper(), value, None, None] for slot, each in slots.items() for value in each]
    return {"intent": intent, "slot_values": values}
