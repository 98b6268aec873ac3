"""One consistent snapshot of a study, with the settings that it really ran under."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crschat.errors import CrschatError
from crschat.study.activities import ledger
from crschat.study.config import Config
from crschat.study.pseudonyms import pseudonymous
from crschat.study.records import Event, Participant
from crschat.study.store import Store

STANDINGS = ("complete", "excluded", "changed", "dropped", "active")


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
    changes: list[dict[str, Any]]
    """When the researcher accepted a change in what participants see, and what it was."""

    def wave(self, person: Participant) -> str:
        """It is 1 before the first change, 2 after it, and "1 to 2" for someone who met both."""
        times = (person.consented_at, person.answered_at)
        waves = (1 + sum(change["at"] < time for change in self.changes) for time in times)
        return " to ".join(map(str, dict.fromkeys(waves)))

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
        events = {person.id: store.events(person.id) for person in participants}
        config = Config.model_validate(store.setup("config"))
        materials, prints, simulated = map(store.setup, ("materials", "fingerprints", "simulated"))
        changes = store.setup("changes") or []
    now = simulated["until"] if simulated else time.time()
    events = pseudonymous(participants, events)
    return Data(config, materials, prints, simulated, participants, events, now, changes)
