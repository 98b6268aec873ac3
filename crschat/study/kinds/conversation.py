"""Conversations as pages. Between two pages a conversation exists only as its stored events."""

from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any, cast

from pydantic import BaseModel

from crschat.catalog.catalog import Catalog
from crschat.dialogue.chat import Chat, perform
from crschat.dialogue.state import REPLIES, Event
from crschat.dialogue.turns import QuestionTurn, Turn
from crschat.errors import CrschatError
from crschat.language.meaning import Meaning
from crschat.recommender import policy
from crschat.recommender.simulation import Seeker
from crschat.study.config import Config
from crschat.study.kinds import OCCASION_SD, Activity, Actor, Kind, Transition, counted
from crschat.study.kinds import conversation_results as results
from crschat.study.kinds.conversation_design import LIST_RATING, Conditions, assign, blanks
from crschat.study.pages import (
    SUBMIT,
    Field,
    InvalidReply,
    Line,
    Option,
    Page,
    PageQuote,
    PageReply,
)
from crschat.study.store import Load, Participant, PlanStep, StudyStore

LIKES_ASKED = 3
LINES_SHOWN = 8
ATTRIBUTES_SHOWN = 4
MATCHES_OFFERED = 5
TRIES_PER_TURN = 3
"""What changes nothing or is taken back costs no turn, but cannot go on for ever."""
REHEARSALS = 3

ANSWERS = tuple(Option(value=reply, label=reply.capitalize()) for reply in REPLIES)
REJECT = Option(value="reject", label="None of these")
UNDO = Option(value="undo", label="Undo my last answer")
GIVE_UP = Option(value="give-up", label="Stop looking")
GO_BACK = Option(value=UNDO.value, label="Go back to the conversation")
RETYPE = Option(value="retype", label="Change the names")
NO_MATCH = Option(value="none", label="None of these; leave it out")
SITUATION = Field(name="situation", label="Your situation, in a few words", limit=200)
GREETING = "Hello! I will make suggestions, and may ask a few questions. You may skip a question."
AFRESH = "Sorry, this conversation could not be resumed, so it begins again."
WITHHELD = ("help", "why", "top", "taste", "save")
"""Typed commands that would show how a condition works, or show a list without costing a turn."""
HELP = "Answer yes, no or skip, say what you are after, or type “undo” or “show me”."
LAST_LOOK = "Before you stop, here is the best that I have so far."

# For the simulated participants.
WRONG_ANSWER = 0.1
TARGETS, TARGETS_AMONG, FAVOURITES_AMONG = 3, 150, 300
FOUND = 0.5
"""How many scale points a list gains by holding a target, and loses by holding none."""


class Saved(BaseModel):
    typed: dict[str, str] = {}
    """What was filled in on the first page."""
    likes: list[str] = []
    matches: dict[str, list[str]] = {}
    """The items on offer for each favourite that is in doubt."""
    events: list[Event] = []
    pending: dict[str, Any] = {}
    """What the page on screen asks about or offers."""
    forced: bool = False
    """The latest list was forced as the last turn, by an event that is not the participant's."""
    tries: int = 0
    lines: list[Line] = []


class Conversations(Activity):
    def __init__(self, config: Config, folder: Path, keep: bool) -> None:
        self.config, self._rules = config, config.conversation
        self._tasks = {task.name: task for task in config.tasks}
        self.conditions = Conditions(config, folder, keep)
        self.domains, self.warnings = self.conditions.copies, self.conditions.warnings

    def warm_up(self) -> None:
        if self._rules.typing:
            for condition in self.config.conditions:
                self.conditions.start(condition.name).warm_up()

    def plan(self, store: StudyStore, load: Load, random: Random) -> list[PlanStep]:
        steps = counted(assign(self.config, load, random))
        for step in steps:
            step.data["seed"] = random.getrandbits(31)
        return steps

    def begin(self) -> None:
        self.conditions.remove_other_copies()

    def samples(self) -> list[PlanStep]:
        task = self.config.tasks[0].name
        return counted(
            [
                PlanStep(kind="chat", condition=condition.name, task=task, data={"seed": seed})
                for condition in self.config.conditions
                for seed in range(REHEARSALS)
            ]
        )

    def improvise(self, step: PlanStep, page: Page, left: int, random: Random) -> PageReply | None:
        """The first rehearsal presses buttons, and the others name favourites and type as well."""
        catalog, types = self._catalog(step), step.data["seed"] > 0
        name, attribute = (
            random.choice(catalog.names)[:100],
            random.choice(catalog.attributes)[:100],
        )
        if page.kind == "start":
            values = {SITUATION.name: "A rehearsal", "like1": name * types}
        elif page.kind == "favourites":
            values = {field.name: field.options[0].value for field in page.fields}
        elif page.kind == "question" and left == 2:
            return PageReply(action=GIVE_UP.value)  # so that every rehearsal has a list
        elif page.kind == "question" and types and page.fields and random.random() < 0.5:
            said = [f"something {attribute}", f"I like {name}", f"not really, no {attribute}"]
            said += [f"it is for {purpose}" for purpose in catalog.purposes.commonest(1)]
            values = {"text": random.choice(said)}
        elif page.kind == "question":
            return PageReply(action=random.choice(REPLIES))
        else:
            return PageReply(action=REJECT.value) if page.kind == "recommendation" else None
        return PageReply(action=SUBMIT, values=values)

    def open(self, step: PlanStep) -> Page:
        return self._start_page(step, Saved())

    def reply(self, step: PlanStep, page: Page, state: Any, reply: PageReply) -> Transition:
        saved = Saved.model_validate(state or {})
        if page.kind == "outcome" and reply.action == SUBMIT:
            rating = reply.values.get(LIST_RATING.name)
            return Transition({"list_rating": int(rating)} if rating else {})
        if reply.action == RETYPE.value:
            return Transition({}, self._start_page(step, saved))
        if page.kind == "start":
            saved = self._read_favourites(step, reply)
            if saved.matches:
                return Transition({}, self._favourites_page(step, saved), saved.model_dump())
        elif page.kind == "favourites":
            chosen = ((name, pick) for name, pick in reply.values.items() if pick != NO_MATCH.value)
            saved.likes += [saved.matches[name][int(pick) - 1] for name, pick in chosen]
        try:
            chat = self.conditions.start(step.condition, saved.likes, step.data["seed"])
            chat.replay(saved.events)
        except CrschatError:  # after a change that the researcher accepted
            afresh = self._start_page(step, saved).model_copy(update={"text": AFRESH})
            return Transition({"afresh": True, "events": [], "acts": []} | saved.pending, afresh)
        if page.kind in ("start", "favourites"):
            saved.lines = [Line(speaker="agent", text=GREETING)]
            facts: dict[str, Any] = {"likes": [item.name for item in chat.likes]}
            if situation := saved.typed.get(SITUATION.name):
                facts["situation"] = situation
        else:
            facts = self._take(chat, saved, page, reply)
        following = self._following(step, chat, saved, facts)
        saved.events = chat.events
        return Transition(facts, following, saved.model_dump())

    def _take(self, chat: Chat, saved: Saved, page: Page, reply: PageReply) -> dict[str, Any]:
        """Act on a reply, and return the facts about it."""
        if reply.action == UNDO.value:
            # From the outcome, one step leads back to the forced list; from that list, two lead on.
            beyond = saved.forced and page.kind != "outcome"
            chat.undo(min(1 + beyond, chat.depth))
            saved.forced, understood = saved.forced and not beyond, ""
        elif _describe(chat.next()) == saved.pending:
            understood = _apply(chat, reply)
        else:  # another machine's rounding could change the move; never answer an unseen one
            understood = "Sorry, let me try that again."
        saved.tries += 1
        said = [("agent", page.prompt), ("user", page.said(reply)), ("agent", understood)]
        lines = [Line.model_validate({"speaker": s, "text": text}) for s, text in said if text]
        saved.lines = [*(page.transcript or saved.lines), *lines][-LINES_SHOWN:]
        events = chat.events[len(saved.events) :]
        acts = [results.act_of(event) for event in results.parts(events)]
        facts = {"events": events, "acts": acts, "turns": chat.depth - saved.forced}
        return saved.pending | facts | ({"understood": understood} if understood else {})

    def _following(self, step: PlanStep, chat: Chat, saved: Saved, facts: dict[str, Any]) -> Page:
        most, turns = self._rules.max_turns, chat.depth - saved.forced
        tries_left = most * TRIES_PER_TURN - saved.tries
        turn = chat.next() if turns < most and tries_left > 0 else None
        if isinstance(turn, QuestionTurn) and (turns == most - 1 or tries_left == 1):
            turn, saved.forced = chat.recommend(), True
        last, saved.pending = saved.pending, _describe(turn)
        can_undo = turns > 0 and tries_left > 1
        if turn:
            return self._turn_page(step, saved, turn, (UNDO,) * can_undo)
        accepted = chat.state.accepted
        chosen = None if accepted is None else chat.catalog.names[accepted]
        success = "accept" in facts.get("acts", ())
        facts["outcome"] = {"success": success, "turns": min(turns, most), "chosen": chosen}
        names, index = chat.catalog.names, chat.catalog.item_index
        listed = [names[index[item]] for item in last.get("items", ()) if item in index]
        rated = self._rules.rate_list and bool(listed)
        return self._page(
            step,
            saved,
            "outcome",
            quotes=(PageQuote(label="The last list", text=" · ".join(listed)),) * rated,
            prompt=f"You chose {chosen}." if chosen else "This conversation is over.",
            fields=(LIST_RATING,) * rated,
            submit="Continue",
            exits=(GO_BACK,) * can_undo,
        )

    def _read_favourites(self, step: PlanStep, reply: PageReply) -> Saved:
        chat, saved = self.conditions.start(step.condition), Saved(typed=reply.values)
        for field, name in reply.values.items():
            if field != SITUATION.name:
                sure, items = look_up(chat, name)
                if sure:
                    saved.likes += items
                else:
                    saved.matches[field] = items
        return saved

    def _catalog(self, step: PlanStep) -> Catalog:
        return self.conditions.domains[step.condition].catalog

    def _options(self, step: PlanStep, ids: list[str]) -> tuple[Option, ...]:
        catalog = self._catalog(step)
        items = (catalog.item(catalog.item_index[item]) for item in ids)
        return tuple(
            Option(value=str(n), label=i.name, hint=", ".join(i.attributes[:ATTRIBUTES_SHOWN]))
            for n, i in enumerate(items, 1)
        )

    def _page(
        self,
        step: PlanStep,
        saved: Saved,
        kind: str,
        quotes: tuple[PageQuote, ...] = (),
        **content: Any,
    ) -> Page:
        situation = saved.typed.get(SITUATION.name) if kind != "start" else None
        text = " ".join(self._tasks[step.task].text.split())
        task = PageQuote(
            label="Your task", text=text + f" You wrote: “{situation}”" * bool(situation)
        )
        title = f"Conversation {step.data['place']}"
        return Page(kind=kind, title=title, quotes=(task, *quotes), **content)

    def _start_page(self, step: PlanStep, saved: Saved) -> Page:
        words, asks = self._catalog(step).wording, self._rules.ask_likes
        fields = [SITUATION] * self._tasks[step.task].own + [
            Field(
                name=f"like{n}", label=f"{words.item.capitalize()} {n}", required=False, limit=200
            )
            for n in range(1, LIKES_ASKED + 1)
        ] * asks
        prompt = f"If you wish, first name up to {LIKES_ASKED} {words.items} that you like." * asks
        if self._tasks[step.task].own:
            prompt = f"Describe your situation. {prompt.replace('first', 'also', 1)}".strip()
        filled = tuple(f.model_copy(update={"value": saved.typed.get(f.name, "")}) for f in fields)
        return self._page(step, saved, "start", prompt=prompt, fields=filled, submit="Start")

    def _favourites_page(self, step: PlanStep, saved: Saved) -> Page:
        catalog = self._catalog(step)
        fields = (
            Field(
                name=field,
                label=f"Which {catalog.wording.item} is “{saved.typed[field]}”?",
                options=(*self._options(step, items), NO_MATCH),
            )
            for field, items in saved.matches.items()
            if items
        )
        found = [catalog.names[catalog.item_index[item]] for item in saved.likes]
        unknown = [f"“{saved.typed[field]}”" for field, items in saved.matches.items() if not items]
        notes = {"Found": found, "Not in the catalogue, so left out": unknown}
        return self._page(
            step,
            saved,
            "favourites",
            quotes=tuple(PageQuote(label=k, text=", ".join(v)) for k, v in notes.items() if v),
            prompt="Please check the names that you gave.",
            fields=tuple(fields),
            submit="Start",
            exits=(RETYPE,),
        )

    def _turn_page(
        self, step: PlanStep, saved: Saved, turn: Turn, undo: tuple[Option, ...]
    ) -> Page:
        if isinstance(turn, QuestionTurn):
            typed = Field(name="text", label="Or answer in your own words", limit=300)
            return self._page(
                step,
                saved,
                "question",
                transcript=saved.lines,
                prompt=turn.text,
                buttons=ANSWERS,
                fields=(typed,) * self._rules.typing,
                submit="Send" * self._rules.typing,
                exits=(*undo, GIVE_UP),
            )
        options = self._options(step, [item.id for item in turn.items])
        return self._page(
            step,
            saved,
            "recommendation",
            transcript=saved.lines,
            prompt=f"Would one of these {self._catalog(step).wording.items} suit you?",
            fields=(Field(name="item", label="Your choice", options=options),),
            submit="Choose this one",
            exits=(REJECT, *undo, GIVE_UP),
        )


def _apply(chat: Chat, reply: PageReply) -> str:
    """Act on a reply to the pending turn, and return what the assistant says of it."""
    if "text" in reply.values:
        pressed = None if reply.action == SUBMIT else cast(policy.Reply, reply.action)
        return _say(chat, reply.values["text"], pressed)
    if reply.action == SUBMIT:
        chat.accept(_describe(chat.next())["items"][int(reply.values["item"]) - 1])
    elif reply.action == REJECT.value:
        chat.reject()
    elif reply.action != GIVE_UP.value:
        chat.answer(cast(policy.Reply, reply.action))
    elif isinstance(chat.next(), QuestionTurn):
        chat.recommend()
        return LAST_LOOK
    else:
        chat.finish()
    return ""


def look_up(chat: Chat, name: str) -> tuple[bool, list[str]]:
    """Whether a name is surely one item's, and the ids of that item or of the nearest ones."""
    names, exact = chat.find.names, chat.words.item_names.exact(name)
    near = [*names.best_known_first(exact), *names.complete(name, MATCHES_OFFERED)]
    items = exact if len(exact) == 1 else [*dict.fromkeys(near)][:MATCHES_OFFERED]
    return len(exact) == 1, [chat.catalog.ids[item] for item in items]


def _describe(turn: Turn | None) -> dict[str, Any]:
    if isinstance(turn, QuestionTurn):
        about = {"attribute": turn.attribute, "style": turn.style, "usage": turn.usage}
        return about | ({"purposes": list(turn.purposes)} if turn.purposes else {})
    return {"items": [item.id for item in turn.items]} if turn else {}


def _say(chat: Chat, text: str, pressed: policy.Reply | None) -> str:
    def act(meaning: Meaning, said: str) -> str:
        if meaning.command in WITHHELD:
            return HELP
        if pressed and (meaning.command or meaning.reply not in (None, pressed)):
            raise _at_odds(pressed)
        if meaning.command == "finish":
            perform(chat, replace(meaning, command="show"), said)
            return LAST_LOOK
        try:
            return perform(chat, replace(meaning, reply=pressed or meaning.reply), said)
        except CrschatError as error:
            return str(error)

    # The chat is rebuilt for each page, so it cannot wait for a yes to “did you mean”.
    chat.remembers, before = False, len(chat.events)
    told = chat.say(text, act)
    if pressed and len(chat.events) == before:
        chat.answer(pressed)
        return f"I took your {pressed}, but did not follow what you typed."
    return told


def _at_odds(pressed: str) -> InvalidReply:
    problem = f"You pressed {pressed.capitalize()} but typed something else. Send it or clear it"
    return InvalidReply(f"{problem}.", {"text": problem})


class Shopper(Actor):
    """It has a purpose and a few wanted items, answers for them, and takes one if offered."""

    activity: Conversations
    _seeker: Seeker
    _targets: list[str]
    _found = False

    def reply(self, step: PlanStep, person: Participant) -> PageReply:
        random = self.random
        if person.page.kind == "start":
            return PageReply(action=SUBMIT, values=self._choose_need(step))
        if person.page.kind == "outcome":
            merit = FOUND * (2 * self._found - 1) + self.favour({step.condition})
            return self.rate(person.page, self.leniency + merit + random.gauss(0, OCCASION_SD))
        pending = person.state["pending"]
        if person.page.kind == "question":
            answer = self._seeker.reply(pending["attribute"], pending.get("purposes", ()))
            if answer != "skip" and random.random() < WRONG_ANSWER:
                answer = "no" if answer == "yes" else "yes"
            return PageReply(action=answer)
        hits = [place for place, item in enumerate(pending["items"], 1) if item in self._targets]
        self._found = bool(hits)
        if not hits:
            return PageReply(action=REJECT.value)
        return PageReply(action=SUBMIT, values={"item": str(hits[0])})

    def _choose_need(self, step: PlanStep) -> dict[str, str]:
        """A well-known favourite, a purpose, and targets that suit both.

        The same judge serves every condition.
        """
        conditions, config, random = self.activity.conditions, self.config, self.random
        domain = conditions.domains[step.condition]
        judge = next(c.policy for c in config.conditions if conditions.domains[c.name] is domain)
        purposes = domain.catalog.purposes
        purpose = next(task.purpose for task in config.tasks if task.name == step.task)
        if purpose not in purposes.names:
            drawn = purposes.names and random.choices(purposes.names, purposes.shares.tolist())
            purpose = drawn[0] if drawn else None
        stranger = domain.start(policy=judge)
        favourite = random.choice(stranger.top(FAVOURITES_AMONG))
        seeking = domain.start([favourite], policy=judge, purposes=[purpose] if purpose else [])
        near = seeking.top(TARGETS_AMONG)
        self._targets = [item.id for item in random.sample(near, min(TARGETS, len(near)))]
        positions = [domain.catalog.item_index[item] for item in self._targets]
        self._seeker = Seeker(domain.catalog, purpose, positions, self.expert)
        known, _ = look_up(stranger, favourite.name)
        named = {"like1": favourite.name} if known and len(favourite.name) < 100 else {}
        return named | {SITUATION.name: f"Simulated: {purpose or 'no purpose'}"[: SITUATION.limit]}


KIND = Kind(
    Conversations,
    Shopper,
    [results.conversations],
    results.analyse,
    jobs={"chat": "conversation(s)"},
    dialogues=results.dialogues,
    blanks=blanks,
)
