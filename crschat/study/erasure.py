"""Erasing a participant, and what they wrote wherever others were shown it."""

import logging
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from crschat.errors import CrschatError
from crschat.study import notices
from crschat.study.activities import collection, counted
from crschat.study.config import Config
from crschat.study.folder import open_store, remove_results
from crschat.study.records import Participant, PlanStep, ids_of, replacer, rewritten
from crschat.study.store import StudyStore

JOBS = {
    "write": "question(s) to write",
    "validate": "check(s) of a question",
    "paraphrase": "paraphrase(s)",
    "rate": "rating(s)",
    "chat": "conversation(s)",
}

log = logging.getLogger(__name__)


class Erasure(NamedTuple):
    removed: list[Path]
    withdrawn: int
    """Jobs that others had been given on the erased questions."""
    needed: Counter[str]
    """The work that must be done again, by kind of job."""

    def __str__(self) -> str:
        needed = ", ".join(f"{count} {JOBS[kind]}" for kind, count in self.needed.items())
        withdrawn = f"Withdrew {self.withdrawn} open job(s) on their questions. "
        again = f"Needed again: {needed}." if needed else "No finished work is lost."
        return withdrawn * bool(self.withdrawn) + again


def forget(folder: Path, name: str) -> Erasure:
    with closing(open_store(folder)) as store:
        with store.transaction():
            person = store.by_any_id(name)
            done = erase(store, person) if person else None
        # Also when nobody is found, so that running it again finishes an interrupted erasure.
        store.scrub()
    if done is None:
        raise CrschatError(f"No participant {name!r:.80} in {folder}: give their ID or pseudonym.")
    return done


def erase(store: StudyStore, person: Participant) -> Erasure:
    """Call it inside a transaction, and scrub the store afterwards."""
    removed = remove_results(store.path.parent) if store.path else []
    config = Config.model_validate(store.setup("config"))
    before = _writing_left(config, store)
    store.delete(person)
    refs = {step.data["ref"] for step in person.plan if step.kind == "write"}
    ids = [*ids_of([person])]
    others = [(other, store.events(other.id)) for other in store.mentioning([*refs, *ids])]
    # Someone else may have typed their ID, and nothing would be left to recognise it by.
    typed = " ".join(t for _, own in others for e in own for t in e.reply.values.values()).lower()
    unnamed = replacer({each: collection.ERASED for each in ids if each in typed})
    withdrawn = 0
    for other, events in others:
        for event in events:
            clean = rewritten(event, unnamed)
            if places := _blank(clean.step, refs):
                quotes = tuple(
                    quote.model_copy(update={"text": collection.ERASED}) if at in places else quote
                    for at, quote in enumerate(clean.page.quotes)
                )
                clean.page = clean.page.model_copy(update={"quotes": quotes})
            if clean != event:
                store.rewrite(clean)
        changed = rewritten(other, unnamed)
        withdrawn += _withdraw(changed, refs)
        if changed != other:
            store.replan(changed)
    needed = _writing_left(config, store) - before
    if person.status == "complete":
        needed.update(step.kind for step in person.plan if step.kind in ("rate", "chat"))
    return Erasure(removed, withdrawn, needed)


def finish_withdrawal(store: StudyStore) -> None:
    """Someone has erased themselves. What is left to do is the researcher's, so it is logged."""
    log.warning("crschat: A participant withdrew. Export and report again, and erase old copies.")
    try:
        store.scrub()
    except CrschatError as error:
        log.error("crschat: %s `crschat study forget` with any ID finishes it.", error)


def _blank(step: PlanStep, refs: set[str]) -> list[int]:
    """Blank the questions of these references, whatever their text, and return their places."""
    shown = [step.data["ref"]] if step.kind == "validate" else step.data.get("refs", ())
    places = [at for at, ref in enumerate(shown) if ref in refs]
    for at in places:
        step.data["questions"][at] = collection.ERASED
    return places


def _withdraw(person: Participant, refs: set[str]) -> int:
    """Take the jobs on these questions out of what is left of a plan, and count them."""
    touched = [at for at, step in enumerate(person.plan) if _blank(step, refs)]
    left = [at for at in touched if person.status == "active" and at >= person.position]
    if person.position in left:
        person.plan[person.position] = PlanStep(kind="withdrawn")
        person.page, person.turn = notices.JOB_WITHDRAWN, person.turn + 1
    if left:
        person.plan = [
            s for at, s in enumerate(person.plan) if at == person.position or at not in left
        ]
        counted([step for step in person.plan if step.unit])
    return len(left)


def _writing_left(config: Config, store: StudyStore) -> Counter[str]:
    if not config.collection:
        return Counter()
    events = (event for who in store.completers() for event in store.events(who))
    sentences = collection.tally(config.collection, store.setup("materials"), events)
    return sum((sentence.work_left for sentence in sentences), Counter[str]())
