"""Conversations as pages. Between two pages a conversation exists only as its stored events."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, cast

from pydantic import BaseModel

from crschat.catalog.catalog import Wording
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.language.clauses import UnclearError
from crschat.dialogue.responding import clarify, interpret, perform
from crschat.dialogue.state import REPLIES, Event
from crschat.dialogue.turns import QuestionTurn, Turn
from crschat.errors import CrschatError
from crschat.recommender import policy
from crschat.study import design
from crschat.study.activities.base import Activity, Move, counted
from crschat.study.activities.conditions import Conditions
from crschat.study.config import Config
from crschat.study.pages import SUBMIT, Field, InvalidReply, Line, Option, Page, Quote, Reply
from crschat.study.records import Load, Step
from crschat.study.store import Store

LIKES_ASKED = 3
LINES_SHOWN = 8
ATTRIBUTES_SHOWN = 4
TRIES_PER_TURN = 3
"""Typed text that changes nothing costs no turn, but cannot go on for ever."""

ANSWERS = tuple(Option(value=reply, label=reply.capitalize()) for reply in REPLIES)
REJECT = Option(value="reject", label="None of these")
WITHHELD = ("help", "why", "top", "taste")
"""Typed commands that would show how a condition works, or show a list without costing a turn."""
GREETING = "Hello! I will make suggestions, and may ask a few questions. You may skip a question."
HELP = "Answer yes, no or skip, say what you are after, or type “undo” or “show me”."
GIVE_UP = Option(value="give-up", label="Stop looking")


class Saved(BaseModel):
    likes: list[str] = []
    events: list[Event] = []
    pending: dict[str, Any] = {}
    """What the page on screen asks about or offers."""
    turns: int = 0
    tries: int = 0


class Conversations(Activity):
    def __init__(self, config: Config, folder: Path) -> None:
        self._config, self._rules = config, config.conversation
        self._tasks = {task.name: task.text for task in config.tasks}
        self.conditions = Conditions(config, folder)
        self.fingerprints = self.conditions.fingerprints
        self.warnings = self.conditions.warnings

    def plan(self, store: Store, load: Load, random: Random) -> list[Step]:
        steps = counted(design.assign(self._config, load, random))
        for step in steps:
            step.data["seed"] = random.getrandbits(31)
        return steps

    def open(self, step: Step) -> Page:
        words = self._words(step)
        fields = (
            Field(
                name=f"like{n}", label=f"{words.item.capitalize()} {n}", required=False, limit=200
            )
            for n in range(1, LIKES_ASKED + 1)
        )
        prompt = f"If you wish, first name up to {LIKES_ASKED} {words.items} that you like."
        asks = self._rules.ask_likes
        return self._page(
            step, "start", prompt=prompt * asks, fields=tuple(fields) * asks, submit="Start"
        )

    def reply(self, step: Step, page: Page, state: Any, reply: Reply) -> Move:
        if page.kind == "outcome":
            return Move({})
        saved = Saved.model_validate(state or {})
        facts: dict[str, Any] = {}
        lines = list(page.transcript)
        if page.kind == "start":
            saved.likes = self._likes(step, reply)
            chat = self._resume(step, saved)
            facts["likes"] = [item.name for item in chat.likes]
            lines.append(Line(speaker="agent", text=GREETING))
        else:
            chat = self._resume(step, saved)
            facts |= saved.pending
            # Another machine's rounding could change the move; never answer an unseen one.
            seen = _describe(chat.next()) == saved.pending
            understood = _apply(chat, reply) if seen else "Sorry, let me try that again."
            facts["events"] = chat.events[len(saved.events) :]
            saved.turns += bool(facts["events"])
            saved.tries += 1
            facts["acts"] = [act_of(event) for event in parts(facts["events"])]
            lines += [Line(speaker="agent", text=page.prompt)]
            lines += [Line(speaker="user", text=page.said(reply))]
            if understood:
                facts["understood"] = understood
                lines.append(Line(speaker="agent", text=understood))
        most = self._rules.max_turns
        spent = saved.turns >= most or saved.tries >= most * TRIES_PER_TURN
        turn = None if spent else chat.next()
        if turn and saved.turns == most - 1:
            turn = chat.recommend()
        saved.events, saved.pending = chat.events, _describe(turn)
        if turn:
            shown = self._turn_page(step, turn, tuple(lines[-LINES_SHOWN:]))
            return Move(facts, shown, saved.model_dump())
        accepted = chat.state.accepted
        chosen = None if accepted is None else chat.catalog.names[accepted]
        success = "accept" in facts.get("acts", ())
        facts["outcome"] = {"success": success, "turns": saved.turns, "chosen": chosen}
        closing = f"You chose {chosen}." if chosen else "This conversation is over."
        return Move(facts, self._page(step, "outcome", prompt=closing, submit="Continue"))

    def _resume(self, step: Step, saved: Saved) -> Conversation:
        chat = self.conditions.start(step.condition, saved.likes, step.data["seed"])
        chat.replay(saved.events)
        return chat

    def _likes(self, step: Step, reply: Reply) -> list[str]:
        chat = self.conditions.start(step.condition)
        ids = []
        for name in reply.values.values():
            item = chat.find.named(name, typos=True)
            if item is None:
                near = ", ".join(chat.catalog.names[i] for i in chat.find.complete(name, 3))
                hint = f" Did you mean one of these: {near}?" if near else ""
                raise InvalidReply(f"I don't know “{name}”.{hint} Change it or leave it empty.")
            ids.append(chat.catalog.ids[item])
        return ids

    def _words(self, step: Step) -> Wording:
        return self.conditions.domains[step.condition].catalog.wording

    def _page(self, step: Step, kind: str, **content: Any) -> Page:
        task = Quote(label="Your task", text=" ".join(self._tasks[step.task].split()))
        return Page(
            kind=kind, title=f"Conversation {step.data['place']}", quotes=(task,), **content
        )

    def _turn_page(self, step: Step, turn: Turn, lines: tuple[Line, ...]) -> Page:
        if isinstance(turn, QuestionTurn):
            typed = Field(name="text", label="Or answer in your own words", limit=300)
            return self._page(
                step,
                "question",
                transcript=lines,
                prompt=turn.text,
                buttons=ANSWERS,
                fields=(typed,) * self._rules.typing,
                submit="Send" * self._rules.typing,
                exits=(GIVE_UP,),
            )
        options = (
            Option(
                value=str(n), label=item.name, hint=", ".join(item.attributes[:ATTRIBUTES_SHOWN])
            )
            for n, item in enumerate(turn.items, 1)
        )
        return self._page(
            step,
            "recommendation",
            transcript=lines,
            prompt=f"Would one of these {self._words(step).items} suit you?",
            fields=(Field(name="item", label="Your choice", options=tuple(options)),),
            submit="Choose this one",
            exits=(REJECT, GIVE_UP),
        )


def parts(events: list[Event]) -> Iterator[Event]:
    """Single events, with those of a typed reply unpacked."""
    for event in events:
        yield from event.get("events", [event])


def act_of(event: Event) -> str:
    """An answer's reply, or else the event's type."""
    return str(event["reply" if event["type"] == "answer" else "type"])


def _describe(turn: Turn | None) -> dict[str, Any]:
    if isinstance(turn, QuestionTurn):
        return {"attribute": turn.attribute, "style": turn.style, "usage": turn.usage}
    return {"items": [item.id for item in turn.items] if turn else []}


def _apply(chat: Conversation, reply: Reply) -> str:
    """Act on a reply, and return what was understood of it if it was typed."""
    if "text" in reply.values:
        return _say(chat, reply.values["text"])
    if reply.action == SUBMIT:
        offered = _describe(chat.next())["items"]
        chat.accept(offered[int(reply.values["item"]) - 1])
    elif reply.action == REJECT.value:
        chat.reject()
    elif reply.action == GIVE_UP.value:
        chat.finish()
    else:
        chat.answer(cast(policy.Reply, reply.action))
    return ""


def _say(chat: Conversation, text: str) -> str:
    try:
        meaning = interpret(chat, text, chat.next())
        return HELP if meaning.command in WITHHELD else perform(chat, meaning, said=text)
    except UnclearError as doubt:
        return clarify(chat, doubt)
    except CrschatError as error:
        return str(error)
