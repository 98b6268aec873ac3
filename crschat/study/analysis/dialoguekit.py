"""Conversations in the layout that DialogueKit's `json_to_dialogues` reads."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from crschat.study.activities.conversation import act_of, parts
from crschat.study.analysis import tables
from crschat.study.analysis.data import Data
from crschat.study.records import Event

Utterance = dict[str, Any]
SLOTS = ("attribute", "reply", "item", "rating")


def dialogues(data: Data) -> Iterator[dict[str, Any]]:
    for who, group in groupby(tables.each_event(data, "chat"), key=lambda pair: pair[0]):
        events = [event for _, event in group]
        outcome: dict[str, Any] = next(
            (e.facts["outcome"] for e in events if "outcome" in e.facts), {}
        )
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
    if page.kind == "outcome":
        yield _utterance("AGENT", page.prompt, [_act("END")])
        return
    if page.kind == "start":
        if not page.prompt:
            return
        yield _utterance("AGENT", page.prompt, [_act("ELICIT")])
        acts = [_act("DISCLOSE", item=facts["likes"])]
    else:
        yield _move(event)
        acts = [_reply(part) for part in parts(facts["events"])]
    timing = {"time": tables.timestamp(event.at), "seconds": event.seconds}
    yield _utterance("USER", page.said(event.reply), acts) | timing
    if "understood" in facts:
        yield _utterance("AGENT", facts["understood"], [_act("ACKNOWLEDGE")])


def _move(event: Event) -> Utterance:
    facts, prompt = event.facts, event.page.prompt
    if event.page.kind == "question":
        acts = [_act("ELICIT", attribute=[facts["attribute"]])]
        return _utterance("AGENT", prompt, acts) | {"style": facts["style"]}
    text = f"{prompt} {'; '.join(tables.listed(event))}"
    offer = _utterance("AGENT", text, [_act("RECOMMEND", item=facts["items"])])
    return offer | {"utterance_feedback": int("accept" in facts["acts"])}


def _reply(part: dict[str, Any]) -> dict[str, Any]:
    return _act(act_of(part).upper(), **{slot: [part[slot]] for slot in SLOTS if part.get(slot)})


def _utterance(speaker: str, text: str, acts: list[dict[str, Any]]) -> Utterance:
    return {"participant": speaker, "utterance": text, "dialogue_acts": acts}


def _act(intent: str, **slots: list[str]) -> dict[str, Any]:
    values = [[slot.upper(), value, None, None] for slot, each in slots.items() for value in each]
    return {"intent": intent, "slot_values": values}
