"""A snapshot of a study, and the tidy rows that its report and its CSV export both start from."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby
from statistics import median
from typing import Any

from crschat.errors import CrschatError
from crschat.study.activities import collection
from crschat.study.activities.questionnaire import fields_of
from crschat.study.config import Config
from crschat.study.records import Participant, StudyEvent, pseudonymous
from crschat.study.store import StudyStore

STANDINGS = ("complete", "excluded", "changed", "dropped", "active")


TidyRow = dict[str, Any]


@dataclass(frozen=True)
class Data:
    config: Config
    materials: Any
    fingerprints: dict[str, str]
    simulated: dict[str, float] | None
    """How a pilot was run; None for real people."""
    participants: list[Participant]
    events: dict[str, list[StudyEvent]]
    now: float
    changes: list[dict[str, Any]]
    """When the researcher accepted a change in what participants see, and what it was."""

    def wave(self, person: Participant) -> str:
        """It is 1 before the first change, 2 after it, and "1 to 2" for someone who met both."""
        times = (person.consented_at, person.answered_at)
        waves = (1 + sum(change["at"] < time for change in self.changes) for time in times)
        return " to ".join(map(str, dict.fromkeys(waves)))

    def standing(self, person: Participant) -> str:
        return person.standing(self.now - 60 * self.config.participants.dropout_minutes)

    @cached_property
    def analysed(self) -> list[Participant]:
        """Those who finished and passed the attention checks, in order of finishing."""
        complete = (person for person in self.participants if person.status == "complete")
        return sorted(complete, key=lambda person: (person.answered_at, person.id))

    def counted_events(self) -> Iterator[StudyEvent]:
        return (event for person in self.analysed for event in self.events[person.id])

    def sentences(self) -> list[collection.Sentence]:
        assert self.config.collection
        return collection.tally(self.config.collection, self.materials, self.counted_events())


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
            **_who(data, person),
            **(person.recruit.model_dump() if identified else {}),
            "consented": timestamp(person.consented_at),
            "minutes": round((person.answered_at - person.consented_at) / 60, 2),
            "conditions": " > ".join(dict.fromkeys(step.condition for step in chats)),
            "tasks": " > ".join(step.task for step in chats),
            "failed_checks": person.failed_checks,
            "last_page": person.page.kind,
        }


def events(data: Data) -> Iterator[TidyRow]:
    for who, event in each_event(data):
        page = event.page
        yield {
            **who,
            "turn": event.turn,
            "time": timestamp(event.at),
            "seconds": event.seconds,
            "page": page.kind,
            "shown": page.prompt or " | ".join(quote.text for quote in page.quotes) or page.title,
            "items": " | ".join(listed(event)),
            "attribute": event.facts.get("attribute"),
            "style": event.facts.get("style"),
            "action": event.reply.action,
            "answer": page.said(event.reply),
            "understood": event.facts.get("understood")
            or " | ".join(event.facts.get("likes", ()))
            or None,
        }


def conversations(data: Data) -> Iterator[TidyRow]:
    """One row for each conversation that was brought to an end."""
    for who, group in groupby(each_event(data, "chat"), key=lambda pair: pair[0]):
        events = [event for _, event in group]
        if not (ended := outcome(events)):
            continue
        questions = [event for event in _standing(events) if event.page.kind == "question"]
        seconds = [question.seconds for question in questions]
        latest = {key: value for event in events for key, value in event.facts.items()}
        yield {
            **who,
            "success": int(ended["success"]),
            "turns": ended["turns"],
            "questions": len(questions),
            "usage_questions": sum(each.facts["style"] == "usage" for each in questions),
            "skips": sum("skip" in each.facts["acts"] for each in questions),
            "seconds_per_answer": round(median(seconds), 3) if seconds else None,
            "chosen": ended["chosen"],
            "list_rating": latest.get("list_rating"),
            "undos": sum("undo" in event.facts.get("acts", ()) for event in events),
            "likes": " | ".join(latest.get("likes", ())),
            "purpose_questions": sum("purposes" in each.facts for each in questions),
            "purposes_typed": sum("want" in each.facts["acts"] for each in questions),
            "situation": latest.get("situation"),
        }


def outcome(events: list[StudyEvent]) -> TidyRow | None:
    """How a conversation ended, unless it has not or its participant has gone back into it."""
    moves = [event for event in events if "acts" in event.facts or "outcome" in event.facts]
    return moves[-1].facts.get("outcome") if moves else None


def _standing(events: list[StudyEvent]) -> list[StudyEvent]:
    """The replies that took a turn and were not taken back."""
    standing: list[StudyEvent] = []
    for event in events:
        if event.facts.get("afresh"):
            standing.clear()
        elif event.facts.get("acts"):
            standing.append(event)
            # In format 1, whatever was taken back kept its turn.
            del standing[event.facts.get("turns", len(standing)) :]
    return standing


def questionnaires(data: Data) -> Iterator[TidyRow]:
    """One row for each item. `value` is the number of the option, flipped if it is reversed."""
    for who, event in each_event(data, "questionnaire"):
        asked = data.config.questionnaire(event.step.data["name"])
        labels = event.page.labels(event.reply)
        for name, item in fields_of(asked).items():
            value = int(event.reply.values[name]) if item.scored_as and name in labels else None
            yield {
                **who,
                "questionnaire": asked.name,
                "item": item.name,
                "answer": labels.get(name),
                "score": item.scored_as,
                "value": len(item.options) + 1 - value if value and item.reverse else value,
            }


def ratings(data: Data) -> Iterator[TidyRow]:
    """`value` is 1 to 5, or for a pair -2 to 2 in favour of `system` over `other_system`."""
    for who, event in each_event(data, "rate"):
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


def training(data: Data) -> Iterator[TidyRow]:
    """The layout of the authors' files. Empty questions mean N/A, so open rows are left out."""
    for sentence in data.sentences():
        if sentence.stage in ("complete", "paraphrasing", "not applicable"):
            row = {"category": sentence.category, "sentence": sentence.text}
            asked = [each.text for each in sentence.approved]
            for name, count, texts in (
                ("question", collection.QUESTIONS, asked),
                ("paraphrase", collection.PARAPHRASES, sentence.paraphrases),
            ):
                kept = [] if sentence.stage == "not applicable" else texts
                row |= {f"{name}{n + 1}": [*kept, *[""] * count][n] for n in range(count)}
            yield row


def written(data: Data) -> Iterator[TidyRow]:
    """Every question that was written, with how many validators faulted each aspect."""
    for sentence in data.sentences():
        for each in sentence.written:
            faults = {f"faults_{check}": each.faults[check] for check in collection.CHECKS}
            about = {"category": sentence.category, "sentence": sentence.text}
            yield {**about, "question": each.text, "verdict": each.verdict, **faults}


def counted(rows: Iterable[TidyRow]) -> list[TidyRow]:
    return [row for row in rows if row["status"] == "complete"]


def each_event(data: Data, kind: str | None = None) -> Iterator[tuple[TidyRow, StudyEvent]]:
    """Events, each with the columns that say whose it is and where in the design it lies."""
    for person in data.participants:
        who = _who(data, person)
        for event in data.events[person.id]:
            if kind in (None, event.step.kind):
                step = event.step
                where = {"condition": step.condition, "task": step.task}
                yield {**who, **where, "period": step.period or None}, event


def listed(event: StudyEvent) -> list[str]:
    """The names on a list of recommendations."""
    shown = event.page.fields[0].options if event.page.kind == "recommendation" else ()
    return [option.label for option in shown]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _who(data: Data, person: Participant) -> TidyRow:
    who = {"participant": person.id, "status": data.standing(person)}
    who |= {"wave": data.wave(person)} if data.changes else {}
    return who | ({"simulated": True} if data.simulated else {})
