"""Refusing to mix results from before and after a change that participants would notice.

Settings and materials are compared as they are. What the code and the models make of them is
compared by a rehearsal: scripted replies are stored with the pages that they led to, and played
again at every start.
"""

import hashlib
import json
from itertools import groupby, islice, zip_longest
from random import Random
from textwrap import shorten
from typing import Any

from pydantic import BaseModel

from crschat.errors import CrschatError
from crschat.study.activities import Activity
from crschat.study.config import CONFIG, Config
from crschat.study.pages import Page, PageReply
from crschat.study.records import PlanStep
from crschat.study.store import StudyStore

FREE_TO_CHANGE: dict[str, Any] = {
    "participants": True,
    "completion": True,
    "rating": {"raters"},
    "questionnaires": {"__all__": {"validated"}},
}
"""These bear on how the study is run or described, not on what is measured."""
REPLIES_REHEARSED = 7
STORED_STEPS_REPLAYED = 12


class Scene(BaseModel):
    """A step, some replies, and what was on screen before and after each."""

    step: PlanStep
    replies: list[PageReply]
    seen: list[list[str]]


class Guard:
    """Callers hold a transaction of `store`."""

    def __init__(self, config: Config, activity: Activity, store: StudyStore) -> None:
        self._config, self._activity, self._store = config, activity, store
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
            changed.append("the questions to rate" if self._config.rating else "the sentences")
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
