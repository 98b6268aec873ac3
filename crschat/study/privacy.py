"""Keeping participants' IDs out of what is stored and shared, and erasing a participant.

Crowd workers often paste their ID into what they type. Their pseudonym takes its place.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from crschat.errors import CrschatError
from crschat.study.config import Config
from crschat.study.folder import open_store, remove_results
from crschat.study.kinds import ERASED, counted, kind_named
from crschat.study.pages import JOB_WITHDRAWN, PageReply
from crschat.study.store import Participant, PlanStep, StudyEvent, StudyStore

Record = TypeVar("Record", bound=BaseModel)
UNMISTAKABLE_LENGTH = 6
NEVER_TYPED = {"id", "participant", "recruit", "condition", "task", "unit", "ref", "refs", "items"}
"""Keys of a record that an ID such as "group1" must not be mistaken for."""

log = logging.getLogger(__name__)


def without_own_ids(reply: PageReply, person: Participant) -> PageReply:
    """Done as a reply comes in, so that no other participant is shown the ID."""
    return _rewritten(reply, _replacer(_ids_of([person])))


def pseudonymous(
    people: list[Participant], events: Mapping[str, list[StudyEvent]]
) -> dict[str, list[StudyEvent]]:
    """Everyone's events without anyone's ID, whoever typed it and wherever it was shown again."""
    ids, texts = _ids_of(people), {}
    typed: dict[str, str] = {}
    lengths = {len(each) for each in ids}
    for person in people:
        own = person.recruit.external_id
        # An ID that could be a word or a name counts only where its owner typed it whole.
        as_word = len(own) > 2 and not own.isdigit() and own.lower() not in ids
        word = re.compile(rf"(?<!\w){re.escape(own)}(?!\w)", re.IGNORECASE)
        for text in (text for event in events[person.id] for text in event.reply.values.values()):
            low = text.lower()
            parts = (low[at : at + n] for n in lengths for at in range(len(low) - n + 1))
            typed |= {part: ids[part] for part in parts if part in ids}
            if as_word and word.search(text):
                texts[text] = word.sub(person.id, text)
    if not typed and not texts:
        return dict(events)
    replace = _replacer(typed)
    quoted = _replacer({text.lower(): clean for text, clean in texts.items() if " " in text})

    def clean(text: str) -> str:
        return replace(texts.get(text) or quoted(text))

    return {who: [_rewritten(event, clean) for event in own] for who, own in events.items()}


def _ids_of(people: Iterable[Participant]) -> dict[str, str]:
    """The pseudonym for each ID that could not be a word, in lower case."""
    return {
        each.lower(): person.id
        for person in people
        for each in (person.recruit.session_id, person.recruit.external_id)
        if len(each) >= UNMISTAKABLE_LENGTH and not each.replace("-", "").isalpha()
    }


def _replacer(new: Mapping[str, str]) -> Callable[[str], str]:
    """Replace each key, which is in lower case, in whatever case it is written."""
    if not new:
        return str
    longest_first = sorted(new, key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)
    return lambda text: pattern.sub(lambda found: new.get(found[0].lower(), found[0]), text)


def _rewritten(record: Record, change: Callable[[str], str]) -> Record:
    """A copy with every text changed that someone may have typed."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {k: each if k in NEVER_TYPED else changed(each) for k, each in value.items()}
        if isinstance(value, list | tuple):
            return [changed(each) for each in value]
        return change(value) if isinstance(value, str) else value

    return record.model_validate(changed(record.model_dump()))


class Erasure(NamedTuple):
    removed: list[Path]
    withdrawn: int
    """Jobs that others had been given on the erased questions."""
    needed: Mapping[str, int]
    """The work that must be done again, by the name of the job."""

    def __str__(self) -> str:
        needed = ", ".join(f"{count} {job}" for job, count in self.needed.items())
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
    kind = kind_named(config.kind)
    before = kind.work_left(config, store) if kind.work_left else Counter()
    store.delete(person)
    refs = {step.data["ref"] for step in person.plan if step.kind == "write"}
    ids = [*_ids_of([person])]
    others = [(other, store.events(other.id)) for other in store.mentioning([*refs, *ids])]
    # Someone else may have typed their ID, and nothing would be left to recognise it by.
    typed = " ".join(t for _, own in others for e in own for t in e.reply.values.values()).lower()
    unnamed = _replacer({each: ERASED for each in ids if each in typed})
    withdrawn = 0
    for other, events in others:
        for event in events:
            clean = _rewritten(event, unnamed)
            if places := _blank(clean.step, refs):
                quotes = tuple(
                    quote.model_copy(update={"text": ERASED}) if at in places else quote
                    for at, quote in enumerate(clean.page.quotes)
                )
                clean.page = clean.page.model_copy(update={"quotes": quotes})
            if clean != event:
                store.rewrite(clean)
        changed = _rewritten(other, unnamed)
        withdrawn += _withdraw(changed, refs)
        if changed != other:
            store.replan(changed)
    if kind.work_left:
        needed = kind.work_left(config, store) - before
    else:
        done = person.plan if person.status == "complete" else []
        needed = Counter(step.kind for step in done if step.kind in kind.jobs)
    return Erasure(removed, withdrawn, {kind.jobs[job]: count for job, count in needed.items()})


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
        step.data["questions"][at] = ERASED
    return places


def _withdraw(person: Participant, refs: set[str]) -> int:
    """Take the jobs on these questions out of what is left of a plan, and count them."""
    touched = [at for at, step in enumerate(person.plan) if _blank(step, refs)]
    left = [at for at in touched if person.status == "active" and at >= person.position]
    if person.position in left:
        person.plan[person.position] = PlanStep(kind="withdrawn")
        person.page, person.turn = JOB_WITHDRAWN, person.turn + 1
    if left:
        person.plan = [
            s for at, s in enumerate(person.plan) if at == person.position or at not in left
        ]
        counted([step for step in person.plan if step.unit])
    return len(left)
