"""Simulated participants, who go through the same pages as real ones."""

import time
from pathlib import Path
from random import Random

from crschat.files import replacing
from crschat.progress import Progress, silent, track
from crschat.study import pages
from crschat.study.flow import Study
from crschat.study.folder import remove_results
from crschat.study.kinds import OCCASION_SD, Activity, Actor, kind_named
from crschat.study.pages import SUBMIT, PageReply
from crschat.study.store import Participant, PlanStep, Recruit, StudyStore, database

DROP_OUT = 0.08


def simulate(
    activity: Activity, count: int, effect: float = 0, seed: int = 0, progress: Progress = silent
) -> StudyStore:
    """Run a study in memory. `effect` raises the first condition's, or system's, scale answers."""
    config, random, now = activity.config, Random(seed), time.time()
    study = Study(activity, StudyStore(None), lambda: now, random)
    consent = pages.consent(config, ask_id=False)
    with study.store.transaction():
        for number in track(range(count), "Simulating participants", progress):
            person = study.enrol(
                Recruit(), f"simulated-{number}", consent, PageReply(action=SUBMIT)
            )
            actor = kind_named(config.kind).actor(activity, random, effect, seed)
            stops_at = random.randint(1, 12) if random.random() < DROP_OUT else None
            now += 60
            while person and person.status == "active" and person.turn != stops_at:
                person.shown_at = now
                fields, step = max(1, len(person.page.fields)), person.plan[person.position]
                now += actor.slowness * random.lognormvariate(1, 0.4) * fields
                asked = step.kind == "questionnaire"
                reply = _fill_in(actor, step, person) if asked else actor.reply(step, person)
                study.advance(person, reply)
        until = now + 60 * config.participants.dropout_minutes
        study.store.record_setup(simulated={"until": until, "effect": effect, "seed": seed})
    return study.store


def save(store: StudyStore, folder: Path) -> None:
    """Replace the last pilot, and whatever was made from it."""
    with replacing(database(folder, pilot=True)) as draft:
        store.copy_to(draft)
        remove_results(folder, pilot=True)


def _fill_in(actor: Actor, step: PlanStep, person: Participant) -> PageReply:
    config, random = actor.config, actor.random
    asked = config.questionnaire(step.data["name"])
    about = [step] if step.condition else person.plan[: person.position]
    favour = actor.favour({each.condition for each in about if each.condition})
    mood = actor.leniency + random.gauss(0, OCCASION_SD) + favour
    values = {}
    for field, item in zip(person.page.fields, asked.items, strict=True):
        if item.expect:
            right = str(item.options.index(item.expect) + 1) if field.options else item.expect
            values[field.name] = right if actor.attentive else "2" if right == "1" else "1"
        elif item.split:
            values[field.name] = actor.scale(field, 1 if actor.expert else -1)
        elif item.type == "scale":
            values[field.name] = actor.scale(field, -mood if item.reverse else mood)
        elif item.type == "choice":
            values[field.name] = random.choice(field.options).value
        elif field.required or random.random() < 0.1:
            values[field.name] = "A simulated answer."
    return PageReply(action=SUBMIT, values=values)
