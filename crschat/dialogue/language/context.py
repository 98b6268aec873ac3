"""What a reply is read against, and what its words refer to."""

from dataclasses import dataclass

from crschat.dialogue.language.clauses import Clause, UnclearError
from crschat.dialogue.language.tokens import Token
from crschat.dialogue.lookup import Lookup
from crschat.dialogue.phrasebook import Phrasebook
from crschat.dialogue.text import listed, shortened
from crschat.dialogue.turns import Turn


@dataclass(frozen=True)
class Context:
    words: Phrasebook
    find: Lookup
    turn: Turn | None
    shown: list[int]
    """The items that numbers refer to."""
    answered: list[int]
    """The attributes that numbers refer to after "flip"."""

    def item(self, thing: Token) -> int:
        return _at(thing.value, self.shown) if thing.role == "number" else thing.value

    def answer(self, thing: Token | None) -> int:
        """The attribute that is named or numbered, or else that of the last answer."""
        if thing and (thing.role == "item" or (thing.wish and thing.wish.is_purpose)):
            raise UnclearError("Name the answer to flip.")
        if thing and thing.wish:
            return thing.wish.attribute
        return _at(thing.value if thing else -1, self.answered)

    def not_understood(self, clause: Clause) -> UnclearError:
        places = [i for i, token in enumerate(clause.tokens) if token.role == "unknown"]
        strange = " ".join(token.text for token in clause.tokens[places[0] : places[-1] + 1])
        if len(strange.split()) > 4:
            return UnclearError("I did not catch that.")
        near = self.find.complete(strange, 3, typos=len(strange) > 6) if len(strange) > 3 else []
        names = listed((self.words.catalog.names[item] for item in near), "or")
        hint = f" For {names}, type the full name." if near else ""
        return UnclearError(f"I do not know “{shortened(strange)}”.{hint}")


def _at(number: int, among: list[int]) -> int:
    if not among or not (number == -1 or 1 <= number <= len(among)):
        raise UnclearError(f"There is no number {number}." if among else "There is none yet.")
    return among[number - (number > 0)]
