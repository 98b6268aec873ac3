"""Conversations in the layout that DialogueKit's `json_to_dialogues` reads."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from crschat.study.activities.replies import act_of, parts
from crschat.study.analysis import tables
from crschat.study.analysis.data import Data
from crschat.study.records import Event

Utterance = dict[str, Any]
SLOTS = {
    "attribute": "attribute",
    "topic": "purpose",
    "reply": "reply",
    "item": "item",
    "rating": "rating",
}


def dialogues(data: Data) -> Iterator[dict[str, Any]]:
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


def _exchange(event: Event) -> Iterator[Utterance]:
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


def _move(event: Event) -> Utterance:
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
