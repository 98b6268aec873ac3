"""Before the first question: naming favourites and wishes, with completion."""

from dataclasses import dataclass

from crschat.dialogue import hints, taste
from crschat.dialogue.language.clauses import UnclearError
from crschat.dialogue.meaning import Meaning
from crschat.dialogue.responding import interpret, introduce
from crschat.dialogue.session import Session
from crschat.dialogue.text import shortened

SUGGESTIONS = 6


@dataclass(frozen=True)
class Suggestion:
    label: str
    detail: str
    meaning: Meaning


class Opening:
    def __init__(self, session: Session) -> None:
        self.session, self._chat = session, session.chat
        catalog = self._chat.catalog
        self.invitation = f"Name a few {catalog.wording.items} you like, or say what you are after."
        name, _, attribute, usage = hints.examples(self._chat)
        wishes = [name, *([f"something for {usage}"] if usage else []), f"no {attribute}"]
        self.example = ", ".join(wishes) + "…"
        self.impatient = False
        """Whether the person has asked to see the list."""
        # Builds the indexes now, rather than at the first key.
        self.suggest(f"{name} x")

    @property
    def picks(self) -> list[str]:
        now, before = self._chat.state.evidence, self._chat.opening
        return self._labels(
            Meaning(
                wishes={answer.attribute: answer.reply for answer in now.answers},
                purposes={answer.topic: answer.reply for answer in now.purposes},
                ratings={
                    item: self._chat.state.rating(item)
                    for item in (*now.likes, *now.dislikes)
                    if item not in (*before.likes, *before.dislikes)
                },
            )
        )

    def suggest(self, text: str) -> list[Suggestion]:
        """What the text means as it stands, and then the names that it may be the start of."""
        if not text.strip():
            return self._common_purposes()
        names = self._chat.catalog.names
        found = [
            Suggestion(
                names[i],
                ", ".join(taste.describe(self._chat, i, 3)),
                Meaning(ratings={i: "like"}),
            )
            for i in self._chat.find.complete(text, SUGGESTIONS)
        ]
        try:
            meaning = self._hear(text)
        except UnclearError:
            return found
        if any(suggestion.meaning == meaning for suggestion in found):
            return found
        label = "  ".join(self._labels(meaning)) or "Show me the list"
        heard = Suggestion(label, "", meaning)
        # Half a name, such as "pink fl", must not be taken for "pink".
        return [*found, heard] if meaning.passed_over else [heard, *found[: SUGGESTIONS - 1]]

    def take(self, suggestion: Suggestion) -> str:
        """Returns a note if part of the text was not followed."""
        introduce(self._chat, suggestion.meaning)
        self.impatient = suggestion.meaning.command == "show"
        missed = suggestion.meaning.passed_over
        return f"I did not follow “{shortened(missed)}”." if missed else ""

    def doubt(self, text: str) -> str:
        try:
            self._hear(text)
        except UnclearError as doubt:
            return str(doubt)
        return ""

    def undo(self) -> None:
        self.session.do(Meaning(command="undo"))

    def _common_purposes(self) -> list[Suggestion]:
        if self._chat.state.evidence.affirmed:
            return []
        return [
            Suggestion(f"for {name}", "", Meaning(purposes={name: "yes"}))
            for name in self._chat.catalog.purposes.varied(SUGGESTIONS + 2)
            if name not in self._chat.purposes
        ]

    def _hear(self, text: str) -> Meaning:
        meaning = interpret(self._chat, text, None)
        meaning.reply, meaning.command = None, "show" if meaning.command == "show" else None
        if not (meaning.wishes or meaning.purposes or meaning.ratings or meaning.command):
            raise UnclearError("I did not catch that.")
        return meaning

    def _labels(self, meaning: Meaning) -> list[str]:
        catalog = self._chat.catalog
        items = [
            f"{'♥' if r == 'like' else '✗'} {catalog.names[i]}" for i, r in meaning.ratings.items()
        ]
        wishes = {f"for {topic}": reply for topic, reply in meaning.purposes.items()}
        wishes |= {catalog.attributes[at]: reply for at, reply in meaning.wishes.items()}
        return items + [f"{'✓' if r == 'yes' else '✗'} {wish}" for wish, r in wishes.items()]
