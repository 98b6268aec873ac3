"""Simulated participants, who go through the same pages as real ones."""

import time
from pathlib import Path
from random import Random

from crschat.files import replacing
from crschat.progress import Progress, silent, track
from crschat.recommender.simulation import Seeker
from crschat.study import notices
from crschat.study.activities import Activity, collection
from crschat.study.activities.collection import NOT_APPLICABLE
from crschat.study.activities.conversation import REJECT, SITUATION, Conversations, look_up
from crschat.study.activities.questionnaire import fields_of
from crschat.study.config import Config
from crschat.study.flow import Study
from crschat.study.folder import database, remove_results
from crschat.study.pages import SUBMIT, Field, Page, PageReply
from crschat.study.records import Participant, PlanStep, Recruit
from crschat.study.store import StudyStore

DROP_OUT, INATTENTIVE, EXPERTS, WRONG_ANSWER = 0.08, 0.05, 0.5, 0.1
TARGETS, TARGETS_AMONG, FAVOURITES_AMONG = 3, 150, 300
# Standard deviations, in scale points.
PERSON_SD, OCCASION_SD, ANSWER_SD = 0.5, 0.5, 0.6
FOUND = 0.5
"""How many scale points a list gains by holding a target, and loses by holding none."""


class Actor:
    """One simulated participant. Unlike a real one, it is told its condition."""

    def __init__(self, study: Study, random: Random, effect: float, seed: int) -> None:
        self._study, self._random, self._effect, self._seed = study, random, effect, seed
        self._attentive = random.random() >= INATTENTIVE
        self._leniency = random.gauss(0.3, PERSON_SD)
        self._expert = random.random() < EXPERTS
        self._seeker: Seeker
        self._targets: list[str] = []
        self._found = False
        self._slowness = random.lognormvariate(0, 0.3)

    def seconds(self, page: Page) -> float:
        return self._slowness * self._random.lognormvariate(1, 0.4) * max(1, len(page.fields))

    def reply(self, person: Participant) -> PageReply:
        step, page, random = person.plan[person.position], person.page, self._random
        if step.kind == "chat":
            return self._chat(step, person)
        if step.kind == "questionnaire":
            values = self._fill_in(step, person)
        elif step.kind == "rate":
            merits = [self._merit(question) for question in step.data["shown"]]
            lean = merits[0] + self._leniency if len(merits) == 1 else merits[1] - merits[0]
            values = {field.name: self._scale(field, lean) for field in page.fields}
        elif step.kind == "validate":
            values = {
                c: collection.PASS if random.random() < 0.92 else "2" for c in collection.CHECKS
            }
        elif step.kind == "write" and random.random() < (0.1 if step.data["row"] % 4 else 0.8):
            return PageReply(action=NOT_APPLICABLE.value)
        else:
            values = {"question": f"Is this simulated question {random.getrandbits(30)}?"}
        return PageReply(action=SUBMIT, values=values)

    def _chat(self, step: PlanStep, person: Participant) -> PageReply:
        random = self._random
        if person.page.kind == "start":
            return PageReply(action=SUBMIT, values=self._choose_need(step))
        if person.page.kind == "outcome":
            merit = FOUND * (2 * self._found - 1) + self._effect * self._favours({step.condition})
            lean = self._leniency + merit + random.gauss(0, OCCASION_SD)
            values = {field.name: self._scale(field, lean) for field in person.page.fields}
            return PageReply(action=SUBMIT, values=values)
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
        assert isinstance(self._study.activity, Conversations)
        conditions, config, random = (
            self._study.activity.conditions,
            self._study.config,
            self._random,
        )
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
        self._seeker = Seeker(domain.catalog, purpose, positions, self._expert)
        known, _ = look_up(stranger, favourite.name)
        named = {"like1": favourite.name} if known and len(favourite.name) < 100 else {}
        return named | {SITUATION.name: f"Simulated: {purpose or 'no purpose'}"[: SITUATION.limit]}

    def _favours(self, conditions: set[str]) -> bool:
        return bool(conditions) and conditions == {self._study.config.conditions[0].name}

    def _fill_in(self, step: PlanStep, person: Participant) -> dict[str, str]:
        config, random = self._study.config, self._random
        asked = config.questionnaire(step.data["name"])
        about = [step] if step.condition else person.plan[: person.position]
        favoured = self._favours({each.condition for each in about if each.condition})
        mood = self._leniency + random.gauss(0, OCCASION_SD) + self._effect * favoured
        values = {}
        for field, item in zip(person.page.fields, fields_of(asked).values(), strict=True):
            if item.expect:
                right = str(item.options.index(item.expect) + 1) if field.options else item.expect
                values[field.name] = right if self._attentive else "2" if right == "1" else "1"
            elif item.split:
                values[field.name] = self._scale(field, 1 if self._expert else -1)
            elif item.type == "scale":
                values[field.name] = self._scale(field, -mood if item.reverse else mood)
            elif item.type == "choice":
                values[field.name] = random.choice(field.options).value
            elif field.required or random.random() < 0.1:
                values[field.name] = "A simulated answer."
        return values

    def _merit(self, question: dict[str, str]) -> float:
        """The same for every rater of one question."""
        first: str = self._study.activity.materials["1"][0]["system"]
        own = Random(f"{self._seed}{question}").gauss(0, OCCASION_SD)
        return own + self._effect * (question["system"] == first)

    def _scale(self, field: Field, lean: float) -> str:
        steps = len(field.options)
        place = round((steps + 1) / 2 + self._random.gauss(lean, ANSWER_SD))
        return str(min(steps, max(1, place)))


def simulate(
    config: Config,
    activity: Activity,
    count: int,
    effect: float = 0,
    seed: int = 0,
    progress: Progress = silent,
) -> StudyStore:
    """Run a study in memory. `effect` raises the first condition's, or system's, scale answers."""
    random, now = Random(seed), time.time()
    study = Study(config, activity, StudyStore(None), lambda: now, random)
    consent = notices.consent(config, ask_id=False)
    with study.store.transaction():
        for number in track(range(count), "Simulating participants", progress):
            person = study.enrol(
                Recruit(), f"simulated-{number}", consent, PageReply(action=SUBMIT)
            )
            actor = Actor(study, random, effect, seed)
            stops_at = random.randint(1, 12) if random.random() < DROP_OUT else None
            now += 60
            while person and person.status == "active" and person.turn != stops_at:
                person.shown_at = now
                now += actor.seconds(person.page)
                study.advance(person, actor.reply(person))
        until = now + 60 * config.participants.dropout_minutes
        study.store.record_setup(simulated={"until": until, "effect": effect, "seed": seed})
    return study.store


def save(store: StudyStore, folder: Path) -> None:
    """Replace the last pilot, and whatever was made from it."""
    with replacing(database(folder, pilot=True)) as draft:
        store.copy_to(draft)
        remove_results(folder, pilot=True)
