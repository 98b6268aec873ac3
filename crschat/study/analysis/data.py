"""One consistent snapshot of a study, with the settings that it really ran under."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crschat.errors import CrschatError
from crschat.study.activities import ledger
from crschat.study.config import Config
from crschat.study.records import Event, Participant
from crschat.study.store import Store

STANDINGS = ("complete", "excluded", "dropped", "active")


@dataclass(frozen=True)
class Data:
    config: Config
    materials: Any
    fingerprints: dict[str, str]
    simulated: dict[str, float] | None
    """How a pilot was run; None for real people."""
    participants: list[Participant]
    events: dict[str, list[Event]]
    now: float

    def standing(self, person: Participant) -> str:
        return person.standing(self.now - 60 * self.config.participants.dropout_minutes)

    @cached_property
    def analysed(self) -> list[Participant]:
        """Those who finished and passed the attention checks, in order of finishing."""
        complete = (person for person in self.participants if person.status == "complete")
        return sorted(complete, key=lambda person: (person.answered_at, person.id))

    def counted_events(self) -> Iterator[Event]:
        return (event for person in self.analysed for event in self.events[person.id])

    def sentences(self) -> list[ledger.Sentence]:
        assert self.config.collection
        return ledger.tally(self.config.collection, self.materials, self.counted_events())


def read_data(store: Store) -> Data:
    with store.transaction(write=False):
        participants = store.participants()
        if not participants:
            raise CrschatError(
                "Nobody has taken part yet; `crschat study pilot` simulates some, "
                "which --pilot then reads."
            )
        events = {person.id: _unnamed(store.events(person.id), person) for person in participants}
        config = Config.model_validate(store.setup("config"))
        materials, prints, simulated = map(store.setup, ("materials", "fingerprints", "simulated"))
    now = simulated["until"] if simulated else time.time()
    return Data(config, materials, prints, simulated, participants, events, now)


def _unnamed(events: list[Event], person: Participant) -> list[Event]:
    """Crowd workers often paste their own ID into a comment; put the pseudonym in its place."""
    own = person.recruit.external_id
    # An ID that could be a word, a number or a key is left alone.
    if len(own) < 6 or own.isdigit() or not any(map(str.isdigit, own)):
        return events
    pattern = re.compile(re.escape(own), re.IGNORECASE)
    if not any(pattern.search(text) for event in events for text in event.reply.values.values()):
        return events

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [cleaned(each) for each in value]
        return pattern.sub(person.id, value) if isinstance(value, str) else value

    return [Event.model_validate(cleaned(event.model_dump())) for event in events]
