"""A conversation study's table, dialogues and analysis. The unit of analysis is the participant."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from statistics import median
from typing import Any

from crschat.dialogue.state import Event
from crschat.errors import CrschatError
from crschat.reporting import Section, estimates_section, statistics, tests_section
from crschat.reporting.statistics import ALPHA, Finding, Level, Measure, Sample, means
from crschat.study.config import Config
from crschat.study.kinds import Data, TidyRow, complete, questionnaires, timestamp
from crschat.study.kinds.conversation_design import LIST_RATING, cells
from crschat.study.store import StudyEvent

EFFECTS, POWER = (0.2, 0.3, 0.5, 0.8), 0.8

Utterance = dict[str, Any]
SLOTS = {
    "attribute": "attribute",
    "topic": "purpose",
    "reply": "reply",
    "item": "item",
    "rating": "rating",
}


def conversations(data: Data) -> Iterator[TidyRow]:
    """One row for each conversation that was brought to an end."""
    for who, events in _each_conversation(data):
        if not (ended := _outcome(events)):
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


def _each_conversation(data: Data) -> Iterator[tuple[TidyRow, list[StudyEvent]]]:
    for who, group in groupby(data.each_event("chat"), key=lambda pair: pair[0]):
        yield who, [event for _, event in group]


def _outcome(events: list[StudyEvent]) -> TidyRow | None:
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


def analyse(data: Data) -> tuple[list[Section], list[Finding]]:
    config, rows = data.config, complete(conversations(data))
    rules, answers = config.conversation, complete(questionnaires(data))
    only = {p.id: next(s.condition for s in p.plan if s.condition) for p in data.analysed}
    behaviour, scores = _behaviour(config, rows), _scores(config, answers, only)
    findings = statistics.corrected(
        statistics.contrasts(behaviour + scores, paired=rules.design == "within")
    )
    explained = (
        "The list rating is that of a conversation's last list, from 1 to 5. "
        * rules.rate_list
        + "Success is choosing an item. Turns are questions and lists; a conversation without "
        f"success counts {rules.max_turns}. Time is the median over a conversation's questions, as "
        "the server saw it. Skips are a share of the questions."
    )
    checks = [
        _share("Questions about purpose", "purpose_questions", config, rows),
        _share("Questions worded by usage", "usage_questions", config, rows),
        _share("Replies that stated a purpose", "purposes_typed", config, rows),
    ]
    checked = "Each is a share of a conversation's questions. They are not tested."
    sections = [
        estimates_section("Conversations", explained, behaviour, "Condition"),
        estimates_section("Questionnaire scores", "Each is a mean of items.", scores, "Condition"),
        tests_section(findings),
        *_splits(config, answers, behaviour[0]),
        replace(
            estimates_section("What the conditions changed", checked, checks, "Condition"),
            strips=(),
        ),
        _sample_sizes(config),
    ]
    return sections, findings


def advise_on_size(config: Config, effect: float, power: float) -> str:
    if math.isnan(effect + power):
        raise CrschatError("--effect and --power must be numbers.")
    if len(config.conditions) < 2:
        raise CrschatError("A sample size is for a conversation study with two or more conditions.")
    tests = _count_tests(config)
    return (
        f"To find a difference of {effect:g} standard deviations {_spread(config)} with a chance "
        f"of {100 * power:g}%, you need {_needed(config, effect, power, tests):,} complete "
        f"participants. That allows for the report's {tests} tests, and fills the design's "
        f"{len(cells(config))} cells evenly.\n"
        f"One test that you name beforehand would need {_needed(config, effect, power, 1):,}.\n"
        "Set participants.wanted in study.toml, and the study closes when it has that many."
    )


def _per_person(
    config: Config, rows: list[TidyRow], value: Callable[[TidyRow], float | None]
) -> dict[str, Sample]:
    names = [condition.name for condition in config.conditions]
    return means(names, ((row["condition"], row["participant"], value(row)) for row in rows))


def _share(name: str, key: str, config: Config, rows: list[TidyRow]) -> Measure:
    shares = _per_person(
        config, rows, lambda r: r[key] / r["questions"] if r["questions"] else None
    )
    return Measure(name, shares, bounds=(0, 1), percent=True)


def _behaviour(config: Config, rows: list[TidyRow]) -> list[Measure]:
    """The main measure comes first."""

    def column(key: str) -> dict[str, Sample]:
        return _per_person(config, rows, lambda row: row[key])

    most = config.conversation.max_turns
    once = len({(row["participant"], row["condition"]) for row in rows}) == len(rows)
    level: Level = "binary" if once else "interval"
    turns = _per_person(config, rows, lambda row: row["turns"] if row["success"] else most)
    rating = Measure("List rating", column("list_rating"), "ordinal", (1, len(LIST_RATING.options)))
    return [rating] * config.conversation.rate_list + [
        Measure("Success", column("success"), level, (0, 1), percent=True),
        Measure("Turns", turns, bounds=(0, most)),
        Measure("Seconds per answer", column("seconds_per_answer")),
        _share("Skips", "skips", config, rows),
    ]


def _scores(config: Config, answers: list[TidyRow], only: dict[str, str]) -> list[Measure]:
    """The scores that belong to one condition. Between subjects, closing ones do too."""
    names, compared = (
        [condition.name for condition in config.conditions],
        config.asked("after-each"),
    )
    if config.conversation.design == "between":
        compared += config.asked("end")
    values = defaultdict(list)
    for row in answers:
        who = row["participant"]
        entry = (row["condition"] or only[who], who, row["value"])
        values[row["questionnaire"], row["score"]].append(entry)
    return [
        Measure(
            f"{asked.name}: {score}",
            means(names, values[asked.name, score]),
            bounds=(1, len(items[0].options)),
        )
        for asked in compared
        for score, items in asked.scores.items()
        if not any(item.split for item in items)  # it describes the person, not the condition
    ]


def _splits(config: Config, answers: list[TidyRow], main: Measure) -> list[Section]:
    """The main measure among those in each half of a scale."""
    sections = []
    for asked, item in ((q, item) for q in config.questionnaires for item in q.items if item.split):
        given = {
            row["participant"]: row["answer"]
            for row in answers
            if (row["questionnaire"], row["item"]) == (asked.name, item.name)
        }
        cut = math.ceil(len(item.options) / 2)
        halves = [
            replace(
                main,
                name=f"{main.name}: {' / '.join(half)}",
                samples={
                    condition: {who: x for who, x in sample.items() if given.get(who) in half}
                    for condition, sample in main.samples.items()
                },
            )
            for half in (item.options[:cut], item.options[cut:])
        ]
        text = f"By the answer to “{item.text}” These groups are described, not tested."
        sections.append(estimates_section(f"{main.name} by {item.name}", text, halves, "Condition"))
    return sections


def _sample_sizes(config: Config) -> Section:
    tests = _count_tests(config)
    text = (
        f"The complete participants needed for an {POWER:.0%} chance of finding a difference of so "
        f"many standard deviations {_spread(config)}. “crschat study size” gives others."
    )
    rows = [(e, *(_needed(config, e, POWER, n) for n in (tests, 1))) for e in EFFECTS if tests]
    return Section(
        "Sample size", text, ("Effect", f"Among {tests} tests", "As the only test"), rows
    )


def _spread(config: Config) -> str:
    within = config.conversation.design == "within"
    return "of each person's difference (dz)" if within else "between people (d)"


def _count_tests(config: Config) -> int:
    measures = _behaviour(config, []) + _scores(config, [], {})
    return len(measures) * math.comb(len(config.conditions), 2)


def _needed(config: Config, effect: float, power: float, tests: int) -> int:
    """For the strictest step of Holm's correction, which a lone real effect has to pass."""
    within, count = config.conversation.design == "within", len(cells(config))
    each = statistics.sample_size(effect, power, ALPHA / tests, paired=within)
    return count * math.ceil(each * (1 if within else len(config.conditions)) / count)


def dialogues(data: Data) -> Iterator[dict[str, Any]]:
    """Conversations in the layout that DialogueKit's `json_to_dialogues` reads."""
    for who, events in _each_conversation(data):
        outcome = _outcome(events) or {}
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
    timing = {"time": timestamp(event.at), "seconds": event.seconds}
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
    text = f"{prompt} {'; '.join(event.page.recommended)}"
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


def parts(events: list[Event]) -> Iterator[Event]:
    """Single events, with those of a typed reply unpacked."""
    for event in events:
        yield from event.get("events", [event])


def act_of(event: Event) -> str:
    """An answer's reply, or else the event's type."""
    return str(event["reply" if event["type"] in ("answer", "purpose") else "type"])
