"""What a conversation's events add up to.

Events are JSON objects that name items by id and attributes by name:

    answer     attribute, reply, text, style, usage    the reply to a question
    prefer     attribute, reply, usage                 volunteered, or an earlier answer changed
    rate       item, rating                            null takes a rating back
    reject     items                                   the list that was turned down
    accept     items, item                             ends the conversation
    finish     items                                   ends it without a choice
    ask, recommend, rethink                            next comes a question, a list, or either
    together   events, said                            one action that did several of the above
    undo                                               takes back the last action still standing
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from crschat.catalog.catalog import Catalog
from crschat.dialogue.turns import QuestionTurn
from crschat.errors import CrschatError
from crschat.recommender.policy import Answer, Evidence, Rejection, Reply

Event = dict[str, Any]
Rating = Literal["like", "known", "dislike"]
Move = Literal["ask", "recommend"]
REPLIES: tuple[Reply, ...] = get_args(Reply)
RATINGS: tuple[Rating, ...] = get_args(Rating)


@dataclass(frozen=True)
class State:
    evidence: Evidence
    basis: Evidence
    """What the pending turn is chosen from. Ratings leave it alone, so a list holds still."""
    move: Move | None = None
    """Set when the person has overruled the policy."""
    asked: dict[int, QuestionTurn] = field(default_factory=dict)
    purpose: str | None = None
    """The usage that the person said they have in mind."""
    accepted: int | None = None
    closing: tuple[int, ...] = ()
    """The list on screen when the conversation ended, if there was one."""
    over: bool = False

    def rating(self, item: int) -> Rating | None:
        rated = (self.evidence.likes, self.evidence.hidden, self.evidence.dislikes)
        return next((r for r, items in zip(RATINGS, rated, strict=True) if item in items), None)

    def moved_on(self, evidence: Evidence, move: Move | None = None) -> "State":
        return State(evidence, evidence, move, self.asked, self.purpose)


def after(state: State, event: Event, catalog: Catalog) -> State:
    evidence, items = state.evidence, catalog.item_index
    if not all(isinstance(event.get(key), str | None) for key in ("text", "usage")):
        raise _not_an_event(event)
    match event:
        case {"type": "answer", "attribute": name, "reply": reply} if reply in REPLIES:
            position = catalog.attribute_index[name]
            question = QuestionTurn(
                text=event["text"], attribute=name, style=event["style"], usage=event["usage"]
            )
            answer = Answer(position, reply, usage=question.style == "usage")
            asked = state.asked | {position: question}
            return replace(state.moved_on(evidence.after(answer)), asked=asked)
        case {"type": "prefer", "attribute": name, "reply": reply} if reply in REPLIES:
            state = state.moved_on(with_reply(evidence, catalog.attribute_index[name], reply))
            return replace(state, purpose=event.get("usage") or state.purpose)
        case {"type": "rate", "item": item, "rating": rating} if rating in (*RATINGS, None):
            return replace(state, evidence=with_rating(evidence, items[item], rating))
        case {"type": "reject", "items": shown}:
            unrated = tuple(items[i] for i in shown if state.rating(items[i]) is None)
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
                state = after(state, part, catalog)
            return state
    raise _not_an_event(event)


def _not_an_event(event: Event) -> CrschatError:
    return CrschatError(f"Not a conversation's event: {event!r:.80}.")


def with_reply(evidence: Evidence, attribute: int, reply: Reply | None) -> Evidence:
    """Change an attribute's answer where it stands, volunteer one, or with None drop it."""
    earlier = next((a for a in evidence.answers if a.attribute == attribute), None)
    if earlier is None:
        return evidence.after(Answer(attribute, reply, volunteered=True)) if reply else evidence
    changed = (replace(earlier, reply=reply, usage=False),) if reply else ()
    place = evidence.steps.index(earlier)
    return replace(
        evidence, steps=(*evidence.steps[:place], *changed, *evidence.steps[place + 1 :])
    )


def with_rating(evidence: Evidence, item: int, rating: Rating | None) -> Evidence:
    def updated(items: tuple[int, ...], meant: Rating) -> tuple[int, ...]:
        return tuple(i for i in items if i != item) + (item,) * (rating == meant)

    return replace(
        evidence,
        likes=updated(evidence.likes, "like"),
        hidden=updated(evidence.hidden, "known"),
        dislikes=updated(evidence.dislikes, "dislike"),
    )
