"""One person's conversation. The chats, studies and simulations all drive this class."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, get_args

import numpy as np

from crschat.catalog.catalog import FAME, Item
from crschat.dialogue.state import (
    RATINGS,
    REPLIES,
    Event,
    Rating,
    State,
    after,
    answers_in,
    with_reply,
)
from crschat.dialogue.turns import (
    Phrasebook,
    QuestionTurn,
    RecommendationTurn,
    Style,
    Turn,
    plan,
)
from crschat.errors import MALFORMED, CrschatError
from crschat.language.english import listed, shortened
from crschat.language.limits import column
from crschat.language.names import ItemNames
from crschat.language.wishes import Target, topic_key
from crschat.recommender.policy import (
    PACES,
    Evidence,
    Outlook,
    Pace,
    Policy,
    Reply,
    Seeking,
    next_move,
)
from crschat.recommender.wishes import combining, heeding_purposes

ItemRef = Item | str
"""An item, its id or its name. An id wins over another item's name."""
_OVER = "The conversation is over: undo, or start another."


class Conversation:
    def __init__(
        self,
        policy: Policy,
        words: Phrasebook | None = None,
        *,
        likes: Iterable[ItemRef] = (),
        dislikes: Iterable[ItemRef] = (),
        known: Iterable[ItemRef] = (),
        purposes: Iterable[str] = (),
        user: int | None = None,
        history: Sequence[int] = (),
        withheld: Sequence[int] = (),
        pace: Pace = "balanced",
        seeking: Seeking = "several",
        wording: Style = "usage",
        seed: int = 0,
    ) -> None:
        _check("pace", pace, PACES)
        _check("seeking", seeking, get_args(Seeking))
        _check("wording", wording, get_args(Style))
        self.policy, self.catalog = heeding_purposes(policy), policy.catalog
        self.pace, self.wording = pace, wording
        self.words = words or Phrasebook(self.catalog)
        self.find = Lookup(policy, self.words)
        self.service: str | None = None
        """Where links lead, if the person has chosen."""
        self.events: list[Event] = []
        """All that has happened, as JSON objects. It only grows: an undo is an event too."""
        self.on_event: Callable[[Event], None] | None = None
        """Called with each event before it takes effect. If it raises, nothing changes."""
        liked = self._positions(likes)
        disliked = self._positions(dislikes, but=liked)
        hidden = self._positions(known, but=liked + disliked)
        start = Evidence(tuple(history), user, liked, disliked, hidden, (), seeking, seed)
        start = replace(start, withheld=(*withheld, *self.catalog.withdrawn))
        for purpose in [purposes] if isinstance(purposes, str) else purposes:
            start = with_reply(start, self.find.topic(purpose), "yes")
        self._states = [State(start, start)]
        self._group: list[Event] | None = None
        self._considered: tuple[Evidence, Outlook] | None = None
        self._planned: tuple[Evidence, str | None, Turn | None] | None = None

    @property
    def state(self) -> State:
        return self._states[-1]

    @property
    def rated(self) -> dict[int, Rating | None]:
        """The ratings that have changed since the conversation was started."""
        before, now = self._states[0].ratings, self.state.ratings
        return {item: now.get(item) for item in now | before if now.get(item) != before.get(item)}

    @property
    def replies(self) -> dict[Target, Reply]:
        """What was said of attributes and purposes, in order, apart from what is never shown."""
        said, askable = answers_in(self.state.evidence), self.catalog.askable
        return {s: answer.reply for s, answer in said.items() if isinstance(s, str) or askable[s]}

    @property
    def outlook(self) -> Outlook:
        return self._consider(self.state.evidence)

    @property
    def answers(self) -> dict[str, Reply]:
        return {self.catalog.attributes[a.attribute]: a.reply for a in self.state.evidence.answers}

    @property
    def purposes(self) -> dict[str, Reply]:
        """What was said of purposes, and of groups of them."""
        return {answer.topic: answer.reply for answer in self.state.evidence.purposes}

    @property
    def likes(self) -> list[Item]:
        return [self.catalog.item(item) for item in self.state.evidence.likes]

    @property
    def embedding(self) -> np.ndarray:
        return self.outlook.embedding.copy()

    @property
    def depth(self) -> int:
        """How many actions can be undone."""
        return len(self._states) - 1

    @property
    def can_ask(self) -> bool:
        """Whether the policy has a question left. Some never have one."""
        evidence, of_purpose = self.state.evidence, self.wording == "usage"
        move = next_move(self.catalog, evidence, self.outlook, self.pace, True, of_purpose)
        return bool(move.topic or move.attributes)

    def top(self, count: int = 10) -> list[Item]:
        return [self.catalog.item(item) for item in self.outlook.top(max(count, 0))]

    def next(self) -> Turn | None:
        """What to show the person, the same until replied to; None when the chat is over."""
        return self.planned

    @property
    def planned(self) -> Turn | None:
        """The policy's move."""
        state, planned = self.state, self._planned
        if state.over:
            return None
        if planned is None or planned[0] is not state.basis or planned[1] != state.move:
            turn = plan(state, self._consider(state.basis), self.words, self.pace, self.wording)
            planned = self._planned = (state.basis, state.move, turn)
        return planned[2]

    @property
    def asked(self) -> Target | None:
        """What the policy's pending question is about."""
        if not isinstance(turn := self.planned, QuestionTurn):
            return None
        return turn.attribute if turn.purposes else self.catalog.attribute_index[turn.attribute]

    @property
    def shown(self) -> list[int]:
        """The items that a number refers to: the list on offer, or else the live ranking."""
        if isinstance(turn := self.planned, RecommendationTurn):
            return [self.catalog.item_index[item.id] for item in turn.items]
        closing = [item for item in self.state.closing if item not in self.state.evidence.dislikes]
        return closing or self.outlook.top().tolist()

    def answer(self, reply: Reply) -> None:
        _check("reply", reply, REPLIES)
        turn = self._pending()
        if not isinstance(turn, QuestionTurn):
            raise CrschatError("A list is waiting, not a question: accept or reject it.")
        if turn.purposes:
            self._do("purpose", topic=turn.attribute, reply=reply, text=turn.text)
        else:
            wording = {"text": turn.text, "style": turn.style, "usage": turn.usage}
            self._do("answer", attribute=turn.attribute, reply=reply, **wording)

    def want(self, purpose: str, reply: Reply | None = "yes") -> None:
        """Volunteer a purpose, rule one out, or with None drop what was said of it."""
        if reply is not None:
            _check("reply", reply, REPLIES)
        self._do("want", topic=self.find.topic(purpose), reply=reply)

    def prefer(
        self,
        attribute: str,
        reply: Reply = "yes",
        usage: str | None = None,
        among: Sequence[str] = (),
    ) -> None:
        """Volunteer an answer, or change an earlier one. `usage` is what it is wanted for.

        `among` names it and its alternatives, if any one of them will do.
        """
        _check("reply", reply, REPLIES)
        name = self.catalog.attributes[self.find.attribute(attribute)]
        purpose = usage and self.words.wishes.topics.get(topic_key(usage), usage)
        either = sorted(self.catalog.attributes[self.find.attribute(other)] for other in among)
        more = {"among": either} if either else {}
        self._do("prefer", attribute=name, reply=reply, usage=purpose, **more)

    def limit(self, measure: str, low: float | None = None, high: float | None = None) -> None:
        """Offer only items within a range of "year", "price", "length" or place by "fame"."""
        self._do("limit", measure=measure, low=low, high=high)

    def flip(self, attribute: str) -> None:
        """Turn an earlier yes into a no, or a no or a skip into a yes. It takes a purpose too."""
        if attribute in self.purposes:
            return self.want(attribute, "no" if self.purposes[attribute] == "yes" else "yes")
        earlier = self.answers.get(self.catalog.attributes[self.find.attribute(attribute)])
        if earlier is None:
            raise CrschatError(f"There is no answer about {attribute!r} to flip.")
        self.prefer(attribute, "no" if earlier == "yes" else "yes")

    def rate(self, item: ItemRef, rating: Rating | None) -> None:
        """Rate any item, or with None take a rating back. The pending turn stays as it is."""
        if rating is not None:
            _check("rating", rating, RATINGS)
        self._do("rate", item=self.catalog.ids[self.find.item(item)], rating=rating)

    def reject(self) -> None:
        self._do("reject", items=[item.id for item in self._offered()])

    def accept(self, item: ItemRef | None = None) -> None:
        """End the conversation with one item of the list, or content with all of it."""
        offered = self._offered()
        ids, chosen = [shown.id for shown in offered], None
        if item is not None:
            named = (shown.id for shown in offered if shown.name == item and item not in ids)
            chosen = next(named, None) or self.catalog.ids[self.find.item(item)]
            if chosen not in ids:
                raise CrschatError("That is not on the list: accept one of the items offered.")
        self._do("accept", items=ids, item=chosen)

    def finish(self) -> None:
        """End the conversation without choosing."""
        turn = self._pending()
        offered = turn.items if isinstance(turn, RecommendationTurn) else []
        self._do("finish", items=[item.id for item in offered])

    def ask(self) -> Turn | None:
        if isinstance(self._pending(), RecommendationTurn):
            if not self.can_ask:
                raise CrschatError("There is nothing left to ask.")
            self._do("ask")
        return self.planned

    def recommend(self) -> Turn | None:
        if isinstance(self._pending(), QuestionTurn) or self.state.basis != self.state.evidence:
            self._do("recommend")
        return self.planned

    def rethink(self) -> None:
        """Choose the pending turn afresh, in the light of the ratings given since."""
        self._do("rethink")

    def undo(self, count: int = 1) -> None:
        if not 0 < count <= self.depth:
            most = f"Only {self.depth} to undo." if self.depth else "There is nothing to undo."
            raise CrschatError(most)
        for _ in range(count):
            self._record({"type": "undo"})

    @contextmanager
    def together(self, said: str | None = None) -> Iterator[None]:
        """Make the calls inside one action: one event, undone at once, and all or nothing."""
        depth, self._group = len(self._states), []
        try:
            yield
        finally:
            events, self._group = self._group, None
            del self._states[depth:]
        if events:
            self._record({"type": "together", "said": said, "events": events})

    def replay(self, events: Iterable[Event]) -> None:
        """Resume from the `events` of a conversation that was started the same way."""
        before = (self._states[:], self.events[:])
        try:
            for event in events:
                self._record(event, announce=False)
        except (CrschatError, *MALFORMED) as error:
            self._states, self.events = before
            raise CrschatError("The saved conversation does not fit this domain.") from error

    def _do(self, kind: str, **fields: Any) -> None:
        if self.state.over:
            raise CrschatError(_OVER)
        self._record({"type": kind, **fields})

    def _record(self, event: Event, announce: bool = True) -> None:
        undoing = event["type"] == "undo"
        measure = self.find.measure
        state = self._states[-2] if undoing else after(self.state, event, self.catalog, measure)
        if announce and self.on_event and self._group is None:
            self.on_event(event)
        (self.events if self._group is None else self._group).append(event)
        if undoing:
            self._states.pop()
        else:
            self._states.append(state)

    def _consider(self, evidence: Evidence) -> Outlook:
        if self._considered is None or self._considered[0] is not evidence:
            self._considered = (evidence, combining(self.policy, evidence))
        return self._considered[1]

    def _pending(self) -> Turn:
        turn = self.planned
        if turn is None:
            raise CrschatError(_OVER)
        return turn

    def _offered(self) -> list[Item]:
        turn = self._pending()
        if not isinstance(turn, RecommendationTurn):
            raise CrschatError("A question is waiting, not a list: answer yes, no or skip.")
        return turn.items

    def _positions(self, items: Iterable[ItemRef], but: tuple[int, ...] = ()) -> tuple[int, ...]:
        named = [items] if isinstance(items, str | Item) else items
        return tuple(i for i in dict.fromkeys(map(self.find.item, named)) if i not in but)


def _check(what: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise CrschatError(f"No {what} {value!r:.40}: choose from {', '.join(choices)}.")


class Lookup:
    """Turns what a caller names into positions in the catalogue."""

    def __init__(self, policy: Policy, words: Phrasebook) -> None:
        self._policy, self._words, self._catalog = policy, words, words.catalog

    def item(self, item: ItemRef) -> int:
        name = item.id if isinstance(item, Item) else str(item)
        if name in self._catalog.item_index:
            return self._catalog.main(self._catalog.item_index[name])
        if not isinstance(item, Item) and (match := self.names.match(name)) and match.sure:
            return match.item
        near = [self._catalog.names[i] for i in self.names.complete(name, 3)]
        raise _unknown(self._catalog.wording.item, name, near)

    def attribute(self, name: str) -> int:
        if name in self._catalog.attribute_index:
            return self._catalog.attribute_index[name]
        index = self._words.wishes.attributes
        if found := index.exact(str(name)):
            return found[0]
        near = dict.fromkeys(a for tier in index.complete(str(name)) for a in tier)
        raise _unknown("attribute", str(name), [self._catalog.attributes[a] for a in near][:3])

    def topic(self, name: str) -> str:
        """The purpose or group of that name, in any of its wordings."""
        names, key = self._words.wishes.topics, topic_key(str(name))
        if name in self._catalog.purposes.topics or key in names:
            return name if name in self._catalog.purposes.topics else names[key]
        if not names:
            raise CrschatError(
                "This domain has no purposes: build its questions from reviews, "
                "or train it with --purposes."
            )
        near = dict.fromkeys(names[close] for close in get_close_matches(key, names, 6, 0.7))
        if not near:
            common = listed(self._catalog.purposes.commonest(5), "or")
            raise CrschatError(f"No purpose called {shortened(str(name))!r}: try {common}.")
        raise _unknown("purpose", str(name), list(near)[:3])

    def measure(self, name: str) -> np.ndarray | None:
        """Each item's value, or NaN. None if the domain does not have that measure."""
        if name == "fame":
            return self._places_by_fame if self._words.knows_fame else None
        values = self._words.years if name == "year" else column(self._catalog, name)
        return values if values is not None and np.isfinite(values).any() else None

    @cached_property
    def names(self) -> ItemNames:
        made, fame = self._words.ranked_names, self.renown.tobytes()
        if fame not in made:
            made[fame] = ItemNames(self._catalog.names, self.renown, self._words.item_names)
        return made[fame]

    @cached_property
    def _places_by_fame(self) -> np.ndarray:
        """An item whose fame is not stated gets that of the items which are liked as much."""
        fame = self._catalog.facts.number(FAME, len(self.renown))
        stated = np.isfinite(fame) & np.isfinite(self.renown)
        if not stated.any():
            return self.names.rank + 1
        alike = np.interp(self.renown, np.sort(self.renown[stated]), np.sort(fame[stated]))
        return np.argsort(np.lexsort((-self.renown, -np.where(stated, fame, alike)))) + 1

    @cached_property
    def renown(self) -> np.ndarray:
        """The items' scores for someone of whom nothing is known."""
        return self._policy.consider(Evidence()).scores


def _unknown(kind: str, name: str, near: list[str]) -> CrschatError:
    hint = f"did you mean {listed(near, 'or')}?" if near else "check the spelling or try another."
    return CrschatError(f"No {kind} called {shortened(name)!r}: {hint}")
