"""Reading one clause: what it says about each thing that it names, or else its verdict."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from rapidfuzz.distance import OSA

from crschat.dialogue.language.tokens import NAME_CUES, Token
from crschat.dialogue.meaning import Command
from crschat.errors import CrschatError

Stance = Literal["for", "against", "unsure", "known", "similar", "take"]
THINGS = ("item", "wish", "number")
COMMANDS = get_args(Command)
TWO_WAYS = "That could go either way."
_IDLE = ("filler", "degree", "and")
_NEGATIVE = ("not", "no", "bad", "except")
_PREPOSITIONS = {"in", "at", "on", "for", "with", "while", "when", "if", "my", "this", "even"}
_PAUSE = Token("pause")


class UnclearError(CrschatError):
    """A reply that could be read more than one way, or not at all."""


@dataclass
class Clause:
    tokens: list[Token] = field(default_factory=list)
    contrasts: bool = False
    """It follows a "but"."""

    def having(self, *roles: str) -> list[Token]:
        return [token for token in self.tokens if token.role in roles]

    @property
    def cues(self) -> list[Token]:
        return [t for t in self.tokens if t.role not in (*_IDLE, *THINGS, "unknown", *COMMANDS)]

    @property
    def negative(self) -> bool:
        """Whether anything in it negates, or is a slip away from doing so."""
        strange = (token.text for token in self.having("unknown"))
        slips = (OSA.distance(word, near) for word in strange for near in ("not", "dont", "never"))
        return bool(self.having(*_NEGATIVE)) or min(slips, default=2) < 2


def split(tokens: Iterable[Token]) -> list[Clause]:
    """Cut at pauses, at "but", and after an opening yes or no."""
    clauses = [Clause()]
    row = [_PAUSE, *tokens, _PAUSE]
    for place in range(1, len(row) - 1):
        clause, token, following = clauses[-1], _in_context(row, place), row[place + 1]
        opening = all(earlier.role in (*_IDLE, "okay") for earlier in clause.tokens)
        if token.role in ("pause", "but"):
            clauses.append(Clause(contrasts=token.role == "but"))
        elif token.text == "no more" and following.text == "like":
            clauses += [Clause([Token("no", "no")]), Clause([Token("similar", "more")])]
        else:
            clause.tokens.append(token)
            if token.role in ("yes", "no") and opening and _stands_alone(token, row[place + 1 :]):
                clauses.append(Clause())
    return [clause for clause in clauses if clause.tokens]


def _in_context(row: list[Token], place: int) -> Token:
    """Give a word the role that its neighbours call for."""
    previous, token, following = row[place - 1 : place + 2]
    ahead = next(t for t in row[place + 1 :] if t.text not in ("the", "on", "any"))
    if token.text in ("no", "no more", "skip", "pass") and ahead.role in THINGS:
        return replace(token, role="except")
    if token.text == "over" and (following.role in THINGS or previous.text in ("im", "so")):
        return replace(token, role="except")
    if token.text == "why not" and following.role in ("item", "number"):
        return replace(token, role="why")
    if token.role == "number" and previous.role == "top":
        return replace(token, role="filler")
    if token.text in ("cant", "help", "help me") and following.wish and following.wish.usage:
        return replace(token, role="good")  # "I can't sleep" asks for help with it.
    if token.text == "just" and following.role in THINGS:
        return replace(token, role="okay")
    if token.text in ("out", "off", "away", "down") and previous.role in THINGS:
        return replace(token, role="bad")
    if token.role == "except" and token.text == "too" and following.role not in THINGS:
        return replace(token, role="filler" if ahead.role in ("pause", "but") else "bad")
    if token.guessed and token.role not in (*THINGS, *_IDLE) and previous.text in ("is", "are"):
        return replace(token, role="unknown")  # "It is late" is no slip for "lame".
    return token


def _stands_alone(answer: Token, rest: list[Token]) -> bool:
    """Whether it is an answer, unlike those of "no screaming" or "I'm down for jazz"."""
    roles = [token.role for token in rest[: rest.index(_PAUSE)]]
    if answer.role == "yes" and " " in answer.text:
        return not {*roles} & {*THINGS, "not"} or roles[0] == "but"
    if answer.guessed or len(answer.text) == 1:
        return "unknown" not in roles
    return answer.text != "no" or roles[:1] != ["unknown"]


def stance(cues: list[Token]) -> Stance | None:
    """What a run of words says, or None if it takes no side."""
    roles = [cue.role for cue in cues]
    negations = min(roles.count("not") + roles.count("no"), 1) + bool({"bad", "except"} & {*roles})
    positive = bool({"good", "yes", "similar", "take"} & {*roles})
    twice_over = (roles.count("not") > 1 and positive) or {"bad", "except"} <= {*roles}
    if "doubt" in roles or negations > 1 or twice_over:
        raise UnclearError(TWO_WAYS)
    if "skip" in roles or ("known" in roles and negations and not positive):
        return "unsure"
    if negations:
        return "against"
    for role in ("similar", "take"):
        if role in roles:
            return role
    if positive:
        return "for"
    if "known" in roles:
        return "known"
    return "for" if {"probably", "maybe", "okay"} & {*roles} else None


def stances(clause: Clause) -> Iterator[tuple[Token, Stance | None]]:
    """Each thing named, with what is said of it."""
    groups: list[tuple[list[Token], list[Token]]] = []
    cues: list[Token] = []
    clause_cues = clause.cues
    for token in clause.tokens:
        if token.role in THINGS:
            if cues or not groups:
                groups.append((cues, []))
            groups[-1][1].append(token)
            cues = []
        elif token in clause_cues:
            cues.append(token)
    before = [group[0] for group in groups]
    if cues and stance(before[0]) is None:
        # "Jazz yes, metal no": each verdict comes after its thing.
        before = [*before[1:], cues]
    elif stance(cues) == "against" and stance(before[-1]) != "against":
        raise UnclearError(TWO_WAYS)
    else:
        before[-1] = before[-1] + [cue for cue in cues if cue.role not in _NEGATIVE]
    for said, (_, things) in zip(before, groups, strict=True):
        for thing in things:
            yield thing, stance(said)


def is_clear_anyway(clause: Clause) -> bool:
    """Whether a clause can be trusted although some of its words are unknown."""
    tokens, things = clause.tokens, clause.having(*THINGS)
    if any(cue.guessed for cue in clause.cues):
        return False
    if things:
        # "I hate metal with a passion": all is known up to the name, and the rest hangs off it.
        last = tokens.index(things[-1])
        head, tail = Clause(tokens[:last]), Clause(tokens[last + 1 :])
        if head.having("unknown") or tail.negative or tail.tokens[0].role not in _IDLE:
            return False
        purpose = things[-1].wish and any(token.text in ("for", "to") for token in head.tokens)
        return bool(head.having(*NAME_CUES, "not") or (purpose and not tail.cues))
    first = tokens.index(clause.having("unknown")[0])
    head, tail = Clause(tokens[:first]), Clause(tokens[first:])
    words = [token.text for token in head.tokens]
    if not head.cues:  # "Heavens no".
        return tail.cues == tokens[-1:] and tokens[-1].text in ("yes", "no") and len(tokens) < 4
    if tail.negative or tail.cues or {"when", "if"} & {*words[2:]}:
        return False
    refusal = words[0] in ("not", "never") and {*words[1:2]} & _PREPOSITIONS
    # "I'd love that on my commute" is about the question; "I'd love a nap" is not.
    verdict = {"it", "that", "this"} & {*words[:-1]} and words[-1] in _PREPOSITIONS | {"a", "the"}
    return bool(refusal or verdict or head.cues[0].role == "skip")
