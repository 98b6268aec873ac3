"""Simulated participants, who go through the same pages as real ones."""

import time
from pathlib import Path
from random import Random

from crschat.files import replacing
from crschat.progress import Progress, silent, track
from crschat.study import notices
from crschat.study.activities.base import Activity
from crschat.study.actor import Actor
from crschat.study.config import Config
from crschat.study.flow import Study
from crschat.study.folder import database, remove_results
from crschat.study.pages import SUBMIT, Reply
from crschat.study.records import Recruit
from crschat.study.store import Store

DROP_OUT = 0.08


def simulate(
    config: Config,
    activity: Activity,
    count: int,
    effect: float = 0,
    seed: int = 0,
    progress: Progress = silent,
) -> Store:
    """Run a study in memory. `effect` raises the first condition's, or system's, scale answers."""
    random, now = Random(seed), time.time()
    study = Study(config, activity, Store(None), lambda: now, random)
    consent = notices.consent(config, ask_id=False)
    with study.store.transaction():
        for number in track(range(count), "Simulating participants", progress):
            person = study.enrol(Recruit(), f"simulated-{number}", consent, Reply(action=SUBMIT))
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


def save(store: Store, folder: Path) -> None:
    """Replace the last pilot, and whatever was made from it."""
    with replacing(database(folder, pilot=True)) as draft:
        store.copy_to(draft)
        remove_results(folder, pilot=True)
