"""A participant's way through a study, and the guard that keeps it the same for everyone.

Each step is one transaction, so a crash loses nothing.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Callable
from itertools import groupby, islice, zip_longest
from pathlib import Path
from random import Random, SystemRandom
from textwrap import shorten
from typing import Any

from pydantic import BaseModel

from crschat.errors import CrschatError
from crschat.study import pages
from crschat.study.config import CONFIG, Config, Questionnaire
from crschat.study.folder import load_activity, shut_others_out
from crschat.study.kinds import Activity, Transition, kind_named
from crschat.study.pages import Field, Page, PageReply, numbered
from crschat.study.privacy import without_own_ids
from crschat.study.store import Participant, PlanStep, Recruit, StudyEvent, StudyStore, database

FREE_TO_CHANGE: dict[str, Any] = {
    "participants": True,
    "completion": True,
    "rating": {"raters"},
    "questionnaires": {"__all__": {"validated"}},
}
"""These bear on how the study is run or described, not on what is measured."""
REPLIES_REHEARSED = 7
STORED_STEPS_REPLAYED = 12


class Study:
    """Callers hold a transaction of `store` around `enrol` and `advance`."""

    def __init__(
        self,
        activity: Activity,
        store: StudyStore,
        clock: Callable[[], float] = time.time,
        random: Random | None = None,
        accept_change: bool = False,
    ) -> None:
        self.config, self.activity, self.store, self.clock = activity.config, activity, store, clock
        self._random = random or SystemRandom()
        self._guard = Guard(activity, store)
        with store.transaction():
            self._guard.register(clock(), accept_change)
            if not store.setup("id"):
                store.record_setup(id=secrets.token_hex(6))
            self.id: str = store.setup("id")

    @property
    def objection(self) -> str:
        """Why it takes nobody new, if something has changed since it began."""
        return self._guard.objection

    @property
    def title(self) -> str:
        return self.config.title + ("" if self.store.path else " (preview: nothing is kept)")

    def work(self) -> list[PlanStep]:
        """What a newcomer would get to do; nothing when the study is full."""
        rules = self.config.participants
        dropped_before = self.clock() - 60 * rules.dropout_minutes
        if self.objection or (rules.wanted and self.store.live(dropped_before) >= rules.wanted):
            return []
        return self.activity.plan(self.store, self.store.load(dropped_before), self._random)

    def enrol(
        self, recruit: Recruit, key_hash: str, page: Page, reply: PageReply
    ) -> Participant | None:
        """Store someone who has consented on `page`, unless there is no work for them."""
        now = self.clock()
        self._guard.confirm(now)
        if not (work := self.work()):
            return None
        if not self.store.enrolled():
            self.activity.begin()
        plan = _with_questionnaires(self.config, work)
        person = Participant(
            id=f"p-{self._random.getrandbits(48):012x}",
            recruit=recruit,
            consented_at=now,
            answered_at=now,
            seated_at=0,
            shown_at=now,
            plan=plan,
            page=self._open(plan[0]),
        )
        self.store.add(person, key_hash)
        # The ID stays out of the events, which are what gets exported.
        self.store.log(
            StudyEvent(
                participant=person.id,
                turn=0,
                at=now,
                seconds=0,
                step=PlanStep(kind="consent"),
                page=page,
                reply=PageReply(action=reply.action),
            )
        )
        return person

    def advance(self, person: Participant, reply: PageReply) -> None:
        """Store a reply to the page on screen, together with the page that follows it."""
        step, page, now = person.plan[person.position], person.page, self.clock()
        self._guard.confirm(now)
        reply = without_own_ids(page.accept(reply), person)
        if step.kind == "questionnaire":
            asked = self.config.questionnaire(step.data["name"])
            failed = _failed_checks(asked, page, reply)
            person.failed_checks += failed
            move = Transition({"failed_checks": failed} if failed else {})
        elif page == pages.JOB_WITHDRAWN:
            move = Transition({})
        else:
            move = self.activity.reply(step, page, person.state, reply)
            person.met_change |= bool(self.objection)
        self.store.log(
            StudyEvent(
                participant=person.id,
                turn=person.turn,
                at=now,
                seconds=round(max(0, now - person.shown_at), 3),
                step=step,
                page=page,
                reply=reply,
                facts=move.facts,
            )
        )
        if move.page:
            person.page = move.page
        elif (position := person.position + 1) < len(person.plan):
            person.position, person.page = position, self._open(person.plan[position])
        else:
            attentive = person.failed_checks <= self.config.attention.allowed_failures
            person.status = "complete" if attentive and not person.met_change else "excluded"
            person.page = pages.completion(self.config)
        person.state, person.turn = move.state, person.turn + 1
        person.answered_at, person.shown_at = now, self.clock()
        self.store.update(person)

    def _open(self, step: PlanStep) -> Page:
        if step.kind == "questionnaire":
            return _page_of(self.config.questionnaire(step.data["name"]))
        return self.activity.open(step)


def open_study(
    folder: Path,
    preview: bool = False,
    accept_change: bool = False,
    clock: Callable[[], float] = time.time,
) -> Study:
    activity = load_activity(folder, keep=not preview)
    activity.warm_up()
    shut_others_out(folder)
    store = StudyStore(None if preview else database(folder))
    try:
        return Study(activity, store, clock, accept_change=accept_change)
    except CrschatError:
        store.close()
        raise


def _with_questionnaires(config: Config, work: list[PlanStep]) -> list[PlanStep]:
    """The whole plan: the work, with each questionnaire in its place."""

    def asked(when: str, about: PlanStep) -> list[PlanStep]:
        context = about.model_dump(include={"condition", "task", "period"})
        return [
            PlanStep(kind="questionnaire", data={"name": questionnaire.name}, **context)
            for questionnaire in config.asked(when)
        ]

    nothing = PlanStep(kind="")
    middle = [each for step in work for each in (step, *asked("after-each", step))]
    return [*asked("before", nothing), *middle, *asked("end", nothing)]


def _page_of(questionnaire: Questionnaire) -> Page:
    fields = (
        Field(
            name=name,
            label=item.text,
            options=() if item.type == "text" else numbered(item.options),
            scale=item.type == "scale",
            required=not item.optional,
            multiline=item.type == "text",
        )
        for name, item in questionnaire.by_field.items()
    )
    return Page(
        kind="questionnaire",
        title=questionnaire.title,
        text=questionnaire.text,
        fields=tuple(fields),
        submit="Continue",
    )


def _failed_checks(questionnaire: Questionnaire, page: Page, reply: PageReply) -> int:
    answers = page.labels(reply)
    return sum(
        answers.get(name, "").casefold() != item.expect.casefold()
        for name, item in questionnaire.by_field.items()
        if item.expect
    )


class Scene(BaseModel):
    """A step, some replies, and what was on screen before and after each."""

    step: PlanStep
    replies: list[PageReply]
    seen: list[list[str]]


class Guard:
    """Refuses to mix results from before and after a change that participants would notice.

    Settings and materials are compared as they are. What the code and the models make of them is
    compared by a rehearsal: scripted replies are stored with the pages that they led to, and played
    again at every start. Callers hold a transaction of `store`.
    """

    def __init__(self, activity: Activity, store: StudyStore) -> None:
        self._config, self._activity, self._store = activity.config, activity, store
        self._fingerprints: dict[str, str] = {}
        self.objection = ""
        """Why newcomers are turned away, although those who have begun may finish."""

    def register(self, now: float, accept_change: bool = False) -> None:
        """Record what the study runs under. Before anyone has joined, anything may change."""
        store, scenes = self._store, []
        if count := store.enrolled():
            began = f"Changed since this study's {count} participant(s) began"
            if changed := self._changed_settings():
                raise CrschatError(
                    f"{began}: {', '.join(changed)}. "
                    f"Undo that, or copy {CONFIG} to a new folder and run it there as a new study."
                )
            scenes = [Scene.model_validate(scene) for scene in store.setup("rehearsal") or ()]
            if change := self._changed_domain() or self._changed_page(scenes or self._lived()):
                if not accept_change:
                    return self._object(f"{began}: {change}.")
                changes = [*(store.setup("changes") or ()), {"at": now, "what": change}]
                store.record_setup(changes=changes)
                scenes = []
        self.objection = ""
        self._record(scenes or self._rehearse())

    def _object(self, change: str) -> None:
        objection = (
            f"{change} It takes nobody new until you go back to what it began with, or add "
            "--accept-change to go on and have the results mark who came before and after."
        )
        if not self._store.unfinished():
            raise CrschatError(objection)
        self.objection = f"{objection} Those who have begun may finish, but are not analysed."
        self._fingerprints = self._store.setup("fingerprints")

    def _record(self, scenes: list[Scene]) -> None:
        store, activity = self._store, self._activity
        rehearsal = [scene.model_dump(exclude_defaults=True) for scene in scenes]
        parts = _settings(self._config) | {"the materials": activity.materials}
        self._fingerprints = {part: _digest(value) for part, value in parts.items() if value}
        for name, copy in activity.domains.items():
            self._fingerprints[f"the model and question bank of {name}"] = copy[-16:]
        self._fingerprints["the rehearsed pages"] = _digest(rehearsal)
        store.record_setup(
            fingerprints=self._fingerprints,
            config=self._config.model_dump(),
            materials=activity.materials,
            domains=dict(activity.domains),
            rehearsal=rehearsal,
        )

    def confirm(self, now: float) -> None:
        """A second process may have begun with other settings."""
        if self._store.setup("fingerprints") != self._fingerprints:
            self.register(now)

    def _changed_settings(self) -> list[str]:
        earlier = _settings(Config.model_validate(self._store.setup("config")))
        changed = [
            part for part, value in _settings(self._config).items() if earlier[part] != value
        ]
        if self._store.setup("materials") != self._activity.materials:
            changed.append(kind_named(self._config.kind).materials)
        return changed

    def _changed_domain(self) -> str:
        for name, copy in (self._store.setup("domains") or {}).items():
            if self._activity.domains.get(name) != copy:
                return f"its copy of {name}, domains/{copy}, is altered or missing"
        return ""

    def _changed_page(self, scenes: list[Scene]) -> str:
        for scene in scenes:
            for before, after in zip_longest(scene.seen, self._play(scene), fillvalue=()):
                for old, new in zip_longest(before, after, fillvalue=""):
                    if old != new:
                        old, new = (shorten(text, 120, placeholder="…") for text in (old, new))
                        return f"this crschat shows “{new}” where “{old}” was shown"
        return ""

    def _play(self, scene: Scene) -> list[list[str]]:
        page, state = self._activity.open(scene.step), None
        seen = [_seen(page)]
        for reply in scene.replies:
            try:
                _, following, state = self._activity.reply(
                    scene.step, page, state, page.accept(reply)
                )
            except CrschatError:
                break
            if following is None:
                break
            seen.append(_seen(page := following))
        return seen

    def _rehearse(self) -> list[Scene]:
        scenes, random = [], Random(0)
        for step in self._activity.samples():
            page, state = self._activity.open(step), None
            scene = Scene(step=step, replies=[], seen=[_seen(page)])
            for left in range(REPLIES_REHEARSED, 0, -1):
                if (reply := self._activity.improvise(step, page, left, random)) is None:
                    break
                reply = page.accept(reply)
                _, following, state = self._activity.reply(step, page, state, reply)
                assert following
                scene.replies.append(reply)
                scene.seen.append(_seen(page := following))
            scenes.append(scene)
        return scenes

    def _lived(self) -> list[Scene]:
        """A study of format 1 has no rehearsal, so what its participants did serves as one."""
        kinds = {step.kind for step in self._activity.samples()}
        lived = (
            (step, list(events))
            for person in self._store.participants()
            for step, events in groupby(self._store.events(person.id), lambda event: event.step)
            if step.kind in kinds
        )
        return [
            Scene(
                step=step,
                replies=[event.reply for event in events[:-1]],
                seen=[_seen(event.page) for event in events],
            )
            for step, events in islice(lived, STORED_STEPS_REPLAYED)
        ]


def _seen(page: Page) -> list[str]:
    return [
        page.prompt,
        *(option.label for field in page.fields for option in field.options),
        *(field.label for field in page.fields),
        *(line.text for line in page.transcript if line.speaker == "agent"),
        *(quote.text for quote in page.quotes),
        *page.paragraphs,
    ]


def _settings(config: Config) -> dict[str, Any]:
    tables = config.model_dump(exclude=FREE_TO_CHANGE)
    return {f"{key} in {CONFIG}": value for key, value in tables.items()}


def _digest(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
