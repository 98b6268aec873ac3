"""How a simulated participant answers each kind of page."""

from random import Random

import numpy as np

from crschat.recommender.policy import Evidence
from crschat.recommender.simulation import SimulatedUser
from crschat.study.activities import ledger
from crschat.study.activities.collection import NOT_APPLICABLE
from crschat.study.activities.conversation import REJECT, Conversations
from crschat.study.activities.questionnaire import fields_of
from crschat.study.flow import Study
from crschat.study.pages import SUBMIT, Field, Page, Reply
from crschat.study.records import Participant, Step

INATTENTIVE, SKIP, WRONG_ANSWER = 0.05, 0.08, 0.1
TARGETS, TARGETS_AMONG, FAVOURITES_AMONG = 3, 150, 300
# Standard deviations, in scale points.
PERSON_SD, OCCASION_SD, ANSWER_SD = 0.5, 0.5, 0.6


class Actor:
    """One simulated participant. Unlike a real one, it is told its condition."""

    def __init__(self, study: Study, random: Random, effect: float, seed: int) -> None:
        self._study, self._random, self._effect, self._seed = study, random, effect, seed
        self._attentive = random.random() >= INATTENTIVE
        self._leniency = random.gauss(0.3, PERSON_SD)
        self._user: SimulatedUser
        self._slowness = random.lognormvariate(0, 0.3)

    def seconds(self, page: Page) -> float:
        return self._slowness * self._random.lognormvariate(1, 0.4) * max(1, len(page.fields))

    def reply(self, person: Participant) -> Reply:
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
            values = {c: ledger.PASS if random.random() < 0.92 else "2" for c in ledger.CHECKS}
        elif step.kind == "write" and random.random() < (0.1 if step.data["row"] % 4 else 0.8):
            return Reply(action=NOT_APPLICABLE.value)
        else:
            values = {"question": f"Is this simulated question {random.getrandbits(30)}?"}
        return Reply(action=SUBMIT, values=values)

    def _chat(self, step: Step, person: Participant) -> Reply:
        if person.page.kind == "start":
            return Reply(action=SUBMIT, values=self._choose_taste(step))
        if person.page.kind == "outcome":
            return Reply(action=SUBMIT)
        pending, catalog = person.state["pending"], self._user.catalog
        if person.page.kind == "question":
            answer = self._user.answer(catalog.attribute_index[pending["attribute"]])
            return Reply(action="skip" if self._random.random() < SKIP else answer.reply)
        hits = self._user.hits(np.array([catalog.item_index[item] for item in pending["items"]]))
        if not len(hits):
            return Reply(action=REJECT.value)
        return Reply(action=SUBMIT, values={"item": str(hits[0] + 1)})

    def _choose_taste(self, step: Step) -> dict[str, str]:
        """A well-known favourite, and targets near it. The same judge serves every condition."""
        assert isinstance(self._study.activity, Conversations)
        conditions = self._study.activity.conditions
        domain = conditions.domains[step.condition]
        judge = next(
            domain.policy(condition.policy)
            for condition in self._study.config.conditions
            if conditions.domains[condition.name] is domain
        )
        favourite = self._random.choice(judge.consider(Evidence()).top(FAVOURITES_AMONG).tolist())
        near = judge.consider(Evidence(likes=(favourite,))).top(TARGETS_AMONG).tolist()
        targets = np.array(self._random.sample(near, min(TARGETS, len(near))))
        seed = self._random.getrandbits(31)
        self._user = SimulatedUser(domain.catalog, targets, seed, WRONG_ANSWER)
        name = domain.catalog.names[favourite]
        known = conditions.start(step.condition).find.named(name) is not None
        return {"like1": name} if known and len(name) < 100 else {}

    def _fill_in(self, step: Step, person: Participant) -> dict[str, str]:
        config, random = self._study.config, self._random
        asked = config.questionnaire(step.data["name"])
        about = [step] if step.condition else person.plan[: person.position]
        met = {each.condition for each in about if each.condition}
        favoured = bool(met) and met == {config.conditions[0].name}
        mood = self._leniency + random.gauss(0, OCCASION_SD) + self._effect * favoured
        values = {}
        for field, item in zip(person.page.fields, fields_of(asked).values(), strict=True):
            if item.expect:
                right = str(item.options.index(item.expect) + 1) if field.options else item.expect
                values[field.name] = right if self._attentive else "2" if right == "1" else "1"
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
