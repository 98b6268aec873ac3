"""From a typed reply to its meaning. What is in doubt is refused, never guessed."""

from typing import cast

from crschat.dialogue.language import clauses
from crschat.dialogue.language.clauses import (
    COMMANDS,
    THINGS,
    TWO_WAYS,
    Clause,
    Stance,
    UnclearError,
)
from crschat.dialogue.language.context import Context
from crschat.dialogue.language.purposes import Wish
from crschat.dialogue.language.tokens import Token, Tokenizer
from crschat.dialogue.meaning import Command, Meaning
from crschat.dialogue.state import Rating
from crschat.dialogue.text import MAX_LENGTH, TOO_LONG
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn
from crschat.recommender.policy import Reply

_LIST_WORDS = ("list", "the list", "suggestions", "recommendations")
_RATINGS: dict[Stance, Rating] = {"against": "dislike", "known": "known"}


def understand(text: str, context: Context) -> Meaning:
    """Raises UnclearError, with what to tell the person, rather than guess."""
    if len(text) > MAX_LENGTH:
        raise UnclearError(TOO_LONG)
    text = text.strip()
    if text and not text.strip("?"):
        return Meaning(command="help")
    text = {"+": "yes", "+1": "yes", "-": "no", "-1": "no"}.get(text, text)
    tokens = Tokenizer(text, context.words, context.find, context.shown)
    if tokens.word_count > MAX_LENGTH // 2:  # a range such as "1-10" is many words
        raise UnclearError("That is too much at once. A short sentence is plenty.")
    parts = clauses.split(tokens)
    try:
        return _Reader(context, parts).meaning()
    except UnclearError:
        # A name such as "!!!" or "The The" has no words to go by.
        item = context.find.named(text) if text else None
        if item is None or context.words.catalog.names[item] != text:
            raise
        return Meaning(ratings={item: "like"})


class _Reader:
    def __init__(self, context: Context, parts: list[Clause]) -> None:
        self._context, self._parts = context, parts
        self._listing = isinstance(context.turn, RecommendationTurn)
        self._meaning = Meaning()
        self._votes: list[Reply] = []
        self._commands: list[str] = []
        self._chatter: list[Clause] = []

    def meaning(self) -> Meaning:
        tokens = [token for clause in self._parts for token in clause.tokens]
        roles = {token.role for token in tokens}
        for aside in ("why", "undo", "flip"):
            if aside in roles and (found := self._aside(aside, tokens)):
                return found
        carried: Stance | None = None
        parts = self._parts[:]
        while parts:
            clause = parts.pop(0)
            if clause.having(*THINGS) and not clause.cues and parts and _is_verdict(parts[0]):
                clause = Clause(clause.tokens + parts.pop(0).tokens)  # "Metal? No thanks."
            carried = self._read(clause, carried, parts)
        return self._conclude(roles)

    def _aside(self, command: str, tokens: list[Token]) -> Meaning | None:
        """Commands that are about the conversation, and take what is named as their object."""
        thing = next((token for token in tokens if token.role in THINGS), None)
        whole = Clause(tokens)
        if command != "why" and (whole.having("not", "unknown") or whole.having("meant")):
            return None
        if command == "undo":
            if thing and thing.role != "number":
                return None
            return Meaning(command="undo", count=max(thing.value, 1) if thing else 1)
        if command == "flip":
            if whole.having("yes", "no"):
                return None
            return Meaning(command="flip", attribute=self._context.answer(thing))
        if not thing and whole.having("unknown") and tokens[0].text != "why":
            raise self._context.not_understood(whole)
        if thing and thing.wish and not thing.wish.is_purpose:
            return Meaning(command="why", attribute=thing.wish.attribute)
        return Meaning(command="why", item=self._context.item(thing) if thing else None)

    def _read(self, clause: Clause, carried: Stance | None, rest: list[Clause]) -> Stance | None:
        """Take in one clause; returns the stance that a list of names may go on with."""
        # With a list on offer, "great list" is a verdict and no request for one.
        spoken_of = _LIST_WORDS if self._listing and clause.cues else ()
        commands = [t.role for t in clause.having(*COMMANDS) if t.text not in spoken_of]
        if clause.having("unknown") and not clauses.is_clear_anyway(clause):
            self._chatter.append(clause)
            return None
        if commands and clause.having("not", "bad"):
            if not clause.having(*THINGS):
                raise UnclearError(TWO_WAYS)
            commands = []  # "Don't suggest metal."
        self._commands += commands
        if not clause.having(*THINGS):
            if {*commands} <= {"meant", "flip", "undo"}:
                self._vote(clause)
            return None
        said = None
        for thing, said in clauses.stances(clause):
            if said is None and carried == "against" and not clause.contrasts:
                # "No metal, punk or rap" goes on refusing; "no metal, punk" may not.
                if not any(part.having("and") for part in (clause, *rest)):
                    raise UnclearError(TWO_WAYS)
                said = carried
            said = said or (None if clause.contrasts or carried == "against" else carried)
            if said is None and clause.contrasts and self._commands + self._votes == []:
                raise UnclearError(TWO_WAYS)
            self._note(thing, said)
        if "others" in commands and "no" not in self._meaning.wishes.values():
            self._commands.remove("others")
        return None if [cue.text for cue in clause.cues] == ["not"] else said

    def _vote(self, clause: Clause) -> None:
        roles = {cue.role for cue in clause.cues}
        said = clauses.stance(clause.cues)
        if said == "against":
            self._votes.append("no")
        elif said == "unsure" or roles == {"maybe"}:
            self._votes.append("skip")
        elif said == "known" and self._listing:
            self._meaning.ratings |= dict.fromkeys(self._only_if_all(clause), "known")
        elif said == "similar" and self._listing:
            self._only_if_all(clause)
        elif [cue.text for cue in clause.cues if cue.role != "okay"] == ["more"] and self._listing:
            self._commands.append("others")
        elif said and said != "known" and roles != {"okay"}:
            self._votes.append("yes")

    def _only_if_all(self, clause: Clause) -> list[int]:
        words = {token.text for token in clause.tokens}
        if not words & {"all", "these", "those", "them"} or words & {"most", "some", "few"}:
            raise UnclearError("Which one? Give its number or its name.")
        self._commands.append("others")
        return self._context.shown

    def _note(self, thing: Token, said: Stance | None) -> None:
        if thing.wish:
            self._note_wish(thing.wish, said)
        else:
            self._note_item(thing, said)

    def _note_wish(self, wish: Wish, said: Stance | None) -> None:
        meaning, turn, words = self._meaning, self._context.turn, self._context.words
        reply: Reply = "no" if said == "against" else "yes"
        about = wish.usage if wish.is_purpose else words.catalog.attributes[wish.attribute]
        asked = isinstance(turn, QuestionTurn) and turn.attribute == about
        if said in ("unsure", "known"):
            self._votes += ["skip"] if said == "unsure" else []
            return
        if asked:
            self._votes.append(reply)
        elif wish.is_purpose and about:
            meaning.purposes[about] = reply
            return
        elif reply == "yes":
            wish = words.purposes.surest(wish)
        # Refusing what stands in for a word would rule out far more than was said.
        wanted = wish.besides if reply == "yes" else ()
        for attribute in wanted if asked else (wish.attribute, *wanted):
            if meaning.wishes.setdefault(attribute, reply) != reply:
                raise UnclearError(TWO_WAYS)

    def _note_item(self, thing: Token, said: Stance | None) -> None:
        meaning = self._meaning
        if said == "unsure":  # "Never heard of 3."
            if len(self._parts) == 1:
                meaning.command, meaning.item = "why", self._context.item(thing)
            return
        if thing.role == "number" and said is None and not self._listing:
            raise UnclearError("I could not place that number.")
        item = self._context.item(thing)
        named = sum(len(clause.having(*THINGS)) for clause in self._parts)
        picks = said == "take" or (said is None and thing.role == "number")
        if picks and named == 1 and self._listing and item in self._context.shown:
            meaning.command, meaning.item = "accept", item
            return
        meaning.ratings[item] = _RATINGS.get(said or "for", "like")
        if said == "similar" and self._listing:
            meaning.command, meaning.item = "more", item

    def _conclude(self, roles: set[str]) -> Meaning:
        meaning, votes = self._meaning, self._votes
        if votes == ["yes", "no"] and self._parts[0].tokens[0].text in ("yeah", "yea"):
            votes = votes[not self._parts[1].contrasts :]  # "Yeah, not really."
        if {"yes", "no"} <= {*votes}:
            raise UnclearError("That sounds like both a yes and a no.")
        meaning.reply = votes[-1] if votes else None
        if self._commands and not meaning.command:
            meaning.command = cast(Command, max(self._commands, key=_precedence))
        if meaning.command in ("undo", "flip") and not meaning.wishes | meaning.ratings:
            meaning.command = "meant"
        elif meaning.command in ("undo", "flip") or (
            meaning.command == "meant" and meaning.wishes | meaning.ratings
        ):
            meaning.command = None
        for clause in self._chatter:
            if meaning == Meaning() or self._names_something(clause):
                raise self._context.not_understood(clause)
            if clause.negative and meaning.reply != "no":
                raise self._context.not_understood(clause)
        if self._chatter:
            tokens = (token for clause in self._chatter for token in clause.tokens)
            meaning.passed_over = " ".join(token.typed or token.text for token in tokens)
        if meaning == Meaning():
            if "okay" not in roles:
                raise UnclearError("I did not catch that.")
            meaning.reply = "yes"
        return meaning

    @staticmethod
    def _names_something(clause: Clause) -> bool:
        """Whether it ends in unknown words where a name belongs: "more like Xyzzy"."""
        roles = [token.role for token in clause.tokens if token.role not in ("filler", "degree")]
        return roles[0] in ("similar", "except") and roles[1] == "unknown"


def _precedence(command: str) -> int:
    """ "That's enough, show me" asks for the list, and "show me something else" for another."""
    return {"finish": 0, "show": 1}.get(command, 2)


def _is_verdict(clause: Clause) -> bool:
    return bool(clause.cues) and not clause.having(*THINGS, *COMMANDS, "unknown")
