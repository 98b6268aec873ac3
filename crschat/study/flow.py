"""A participant's way through a study. Each call is one transaction, so a crash loses nothing."""

import secrets
import time
from collections.abc import Callable
from pathlib import Path
from random import Random, SystemRandom

from crschat.study import fingerprint, notices
from crschat.study.activities import questionnaire
from crschat.study.activities.base import Activity, Move
from crschat.study.activities.collection import Collecting
from crschat.study.activities.conversation import Conversations
from crschat.study.activities.rating import Ratings
from crschat.study.config import Config
from crschat.study.pages import Page, Reply
from crschat.study.records import Event, Participant, Recruit, Step
from crschat.study.store import Store


def load_activity(config: Config, folder: Path) -> Activity:
    if config.rating:
        return Ratings(config.rating, folder)
    if config.collection:
        return Collecting(config.collection, folder)
    return Conversations(config, folder)


class Study:
    """Callers hold a transaction of `store` around `enrol` and `advance`."""

    def __init__(
        self,
        config: Config,
        activity: Activity,
        store: Store,
        clock: Callable[[], float] = time.time,
        random: Random | None = None,
    ) -> None:
        self.config, self.activity, self.store, self.clock = config, activity, store, clock
        self._random = random or SystemRandom()
        self._fingerprints = fingerprint.of_config(config) | activity.fingerprints
        with store.transaction():
            self.id: str = store.setup("id") or secrets.token_hex(6)
            self._register()

    @property
    def title(self) -> str:
        return self.config.title + ("" if self.store.path else " (preview: nothing is kept)")

    def enrol(
        self, recruit: Recruit, key_hash: str, page: Page, reply: Reply
    ) -> Participant | None:
        """Store someone who has consented on `page`, unless there is no work for them."""
        if self.store.setup("fingerprints") != self._fingerprints:
            self._register()  # a second process has begun with other settings
        now = self.clock()
        load = self.store.load(now - 60 * self.config.participants.dropout_minutes)
        work = self.activity.plan(self.store, load, self._random)
        if not work:
            return None
        plan = questionnaire.surround(self.config, work)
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
            Event(
                participant=person.id,
                turn=0,
                at=now,
                seconds=0,
                step=Step(kind="consent"),
                page=page,
                reply=Reply(action=reply.action),
            )
        )
        return person

    def advance(self, person: Participant, reply: Reply) -> None:
        """Store a reply to the page on screen, together with the page that follows it."""
        step, page, now = person.plan[person.position], person.page, self.clock()
        reply = page.accept(reply)
        if step.kind == "questionnaire":
            asked = self.config.questionnaire(step.data["name"])
            failed = questionnaire.failed_checks(asked, page, reply)
            person.failed_checks += failed
            move = Move({"failed_checks": failed} if failed else {})
        else:
            move = self.activity.reply(step, page, person.state, reply)
        self.store.log(
            Event(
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
            person.status = "complete" if attentive else "excluded"
            person.page = notices.completion(self.config)
        person.state, person.turn = move.state, person.turn + 1
        person.answered_at, person.shown_at = now, self.clock()
        self.store.update(person)

    def _open(self, step: Step) -> Page:
        if step.kind == "questionnaire":
            return questionnaire.page_of(self.config.questionnaire(step.data["name"]))
        return self.activity.open(step)

    def _register(self) -> None:
        fingerprint.check(self.store, self._fingerprints)
        self.store.record_setup(
            id=self.id,
            fingerprints=self._fingerprints,
            config=self.config.model_dump(exclude_unset=True),
            materials=self.activity.materials,
        )
