"""A participant's way through a study. Each call is one transaction, so a crash loses nothing."""

import secrets
import time
from collections.abc import Callable
from random import Random, SystemRandom

from crschat.study import notices
from crschat.study.activities import Activity, Transition, questionnaire
from crschat.study.config import Config
from crschat.study.guard import Guard
from crschat.study.pages import Page, PageReply
from crschat.study.records import Participant, PlanStep, Recruit, StudyEvent, without_own_ids
from crschat.study.store import StudyStore


class Study:
    """Callers hold a transaction of `store` around `enrol` and `advance`."""

    def __init__(
        self,
        config: Config,
        activity: Activity,
        store: StudyStore,
        clock: Callable[[], float] = time.time,
        random: Random | None = None,
        accept_change: bool = False,
    ) -> None:
        self.config, self.activity, self.store, self.clock = config, activity, store, clock
        self._random = random or SystemRandom()
        self._guard = Guard(config, activity, store)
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
            failed = questionnaire.failed_checks(asked, page, reply)
            person.failed_checks += failed
            move = Transition({"failed_checks": failed} if failed else {})
        elif page == notices.JOB_WITHDRAWN:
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
            person.page = notices.completion(self.config)
        person.state, person.turn = move.state, person.turn + 1
        person.answered_at, person.shown_at = now, self.clock()
        self.store.update(person)

    def _open(self, step: PlanStep) -> Page:
        if step.kind == "questionnaire":
            return questionnaire.page_of(self.config.questionnaire(step.data["name"]))
        return self.activity.open(step)
