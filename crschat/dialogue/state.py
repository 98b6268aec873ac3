"""What a conversation's events add up to.

Events are JSON objects that name items by id and attributes and purposes by name:

    answer     attribute, reply, text, style, usage    the reply to a question
    purpose    topic, reply, text                      the reply to a question about purpose
    prefer     attribute, reply, usage, among          volunteered, or an earlier answer changed
    want       topic, reply                            the same for a purpose; null drops it
    limit      measure, low, high                      replaces any other on that measure
    rate       item, rating                            null takes a rating back
    reject     items                                   the list that was turned down
    accept     items, item                             ends the conversation
    finish     items                                   ends it without a choice
    ask, recommend, rethink                            next comes a question, a list, or either
    together   events, said                            one action that did several of the above
    undo                                               takes back the last action still standing
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from crschat.catalog.catalog import YEAR, Catalog
from crschat.errors import CrschatError
from crschat.language.limits import Limit
from crschat.language.meaning import Rating as Rating
from crschat.language.wishes import Target
from crschat.recommender.policy import Answer, Evidence, PurposeAnswer, Rejection, Reply

Event = dict[str, Any]
Measures = Callable[[str], np.ndarray | None]
ForcedMove = Literal["ask", "recommend"]
REPLIES: tuple[Reply, ...] = get_args(Reply)
RATINGS: tuple[Rating, ...] = get_args(Rating)


@dataclass(frozen=True)
class State:
    evidence: Evidence
    basis: Evidence
    """What the pending turn is chosen from. Ratings leave it alone, so a list holds still."""
    move: ForcedMove | None = None
    """Set when the person has overruled the policy."""
    accepted: int | None = None
    closing: tuple[int, ...] = ()
    """The list on screen when the conversation ended, if there was one."""
    over: bool = False
    limits: tuple[Limit, ...] = ()

    @cached_property
    def ratings(self) -> dict[int, Rating]:
        rated = (self.evidence.likes, self.evidence.hidden, self.evidence.dislikes)
        return {item: r for r, items in zip(RATINGS, rated, strict=True) for item in items}

    def moved_on(self, evidence: Evidence, move: ForcedMove | None = None) -> "State":
        return State(evidence, evidence, move, limits=self.limits)


def after(state: State, event: Event, catalog: Catalog, measure: Measures) -> State:
    evidence, items, topics = state.evidence, catalog.item_index, catalog.purposes.topics
    if not all(isinstance(event.get(key), str | None) for key in ("text", "usage")):
        raise _not_an_event(event)
    match event:
        case {"type": "answer", "attribute": name, "reply": reply} if reply in REPLIES:
            return state.moved_on(evidence.after(Answer(catalog.attribute_index[name], reply)))
        case {"type": "purpose", "topic": topic, "reply": reply} if (
            reply in REPLIES and topic in topics
        ):
            return state.moved_on(evidence.after(PurposeAnswer(topic, reply)))
        case {"type": "prefer", "attribute": name, "reply": reply} if reply in REPLIES:
            if event.get("usage") in topics:
                evidence = with_reply(evidence, event["usage"], "yes")
            index = catalog.attribute_index
            among = tuple(index[other] for other in event.get("among", ()))
            return state.moved_on(with_reply(evidence, index[name], reply, among))
        case {"type": "want", "topic": topic, "reply": reply} if (
            reply in (*REPLIES, None) and topic in topics
        ):
            return state.moved_on(with_reply(evidence, topic, reply))
        case {"type": "limit", "measure": str(name), "low": low, "high": high}:
            return _with_limit(
                state, Limit(name, low, high), measure, YEAR in catalog.facts.numbers
            )
        case {"type": "rate", "item": item, "rating": rating} if rating in (*RATINGS, None):
            return replace(state, evidence=with_rating(evidence, items[item], rating))
        case {"type": "reject", "items": shown}:
            unrated = tuple(items[i] for i in shown if items[i] not in state.ratings)
            return state.moved_on(evidence.after(Rejection(unrated)) if unrated else evidence)
        case {"type": "accept" | "finish"}:
            closing = tuple(items[i] for i in event.get("items", ()))
            chosen = items[event["item"]] if event.get("item") is not None else None
            if chosen is not None:
                evidence = with_rating(evidence, chosen, "like")
            return replace(state, evidence=evidence, accepted=chosen, closing=closing, over=True)
        case {"type": "ask" | "recommend" as move}:
            return state.moved_on(evidence, move)
        case {"type": "rethink"}:
            return state.moved_on(evidence)
        case {"type": "together", "events": events}:
            for part in events:
                state = after(state, part, catalog, measure)
            return state
    raise _not_an_event(event)


def _not_an_event(event: Event) -> CrschatError:
    return CrschatError(f"Not a conversation's event: {event!r:.80}.")


def _with_limit(state: State, limit: Limit, measure: Measures, dated: bool) -> State:
    """A limit with neither end lifts the one on its measure."""
    limits = tuple(other for other in state.limits if other.measure != limit.measure)
    limits += (limit,) * (limit != Limit(limit.measure))
    outside = []
    for each in limits:
        if (values := measure(each.measure)) is None:
            raise CrschatError(f"This domain does not know its items' {each.measure!s:.40}.")
        outside.append(each.excludes(values, dated))
    evidence = replace(state.evidence, excluded=tuple(np.flatnonzero(np.any(outside, 0)).tolist()))
    if outside and len({*evidence.ruled_out}) == len(outside[0]):
        raise CrschatError("Nothing that I know of is within that limit.")
    return replace(state.moved_on(evidence), limits=limits)


def answers_in(evidence: Evidence) -> dict[Target, Answer | PurposeAnswer]:
    """In order, by what they are about."""
    return {
        step.attribute if isinstance(step, Answer) else step.topic: step
        for step in evidence.steps
        if not isinstance(step, Rejection)
    }


def answer_about(subject: Target, reply: Reply) -> Answer | PurposeAnswer:
    return PurposeAnswer(subject, reply) if isinstance(subject, str) else Answer(subject, reply)


def with_reply(
    evidence: Evidence, subject: Target, reply: Reply | None, among: tuple[int, ...] = ()
) -> Evidence:
    """Change an answer where it stands, volunteer one, or with None drop it."""
    earlier = answers_in(evidence).get(subject)
    steps = [step for step in evidence.steps if step != earlier]
    if reply:
        now = earlier or replace(answer_about(subject, reply), volunteered=True)
        # A purpose or an alternative that is said again becomes the latest wish.
        if isinstance(now, Answer):
            now, moves = replace(now, among=among or now.among), bool(among)
        else:
            moves = reply == now.reply == "yes"
        place = evidence.steps.index(earlier) if earlier and not moves else len(steps)
        steps.insert(place, replace(now, reply=reply))
    return replace(evidence, steps=tuple(steps))


def with_rating(evidence: Evidence, item: int, rating: Rating | None) -> Evidence:
    def updated(items: tuple[int, ...], meant: Rating) -> tuple[int, ...]:
        return tuple(i for i in items if i != item) + (item,) * (rating == meant)

    return replace(
        evidence,
        likes=updated(evidence.likes, "like"),
        hidden=updated(evidence.hidden, "known"),
        dislikes=updated(evidence.dislikes, "dislike"),
    )
