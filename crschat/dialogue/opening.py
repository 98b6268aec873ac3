"""Before the first question: naming favourites and wishes, with completion."""

from dataclasses import dataclass, replace

from crschat.dialogue import hints, reports, taste
from crschat.dialogue.responding import introduce
from crschat.dialogue.session import Session
from crschat.errors import CrschatError
from crschat.language.meaning import Meaning, UnclearError
from crschat.language.text import listed
from crschat.language.wishes import topic_key

SUGGESTIONS = 6
TELLING_START = 6
"""So many letters of a famous name stand for it."""


@dataclass(frozen=True)
class Suggestion:
    label: str
    detail: str
    meaning: Meaning
    sure: bool = False
    """Whether Enter may take it unasked. A name that only resembles the text must be picked."""
    said: str | None = None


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

    @property
    def picks(self) -> list[str]:
        now, before = self._chat.state.evidence, self._chat.opening
        return self._labels(
            Meaning(
                wishes={answer.attribute: answer.reply for answer in now.answers},
                purposes={answer.topic: answer.reply for answer in now.purposes},
                limits=list(self._chat.state.limits),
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
        chat = self._chat
        found = [
            Suggestion(
                chat.catalog.names[item],
                ", ".join(taste.describe(chat, item, 3)),
                Meaning(ratings={item: "like"}),
                sure=self._begins(text, item),
            )
            for item in chat.find.complete(text, SUGGESTIONS)
        ]
        meaning = self._hear(text)
        if not (meaning.tells or meaning.command):
            return found
        label = "  ".join(self._labels(meaning)) or "Show me the list"
        same = [replace(other, sure=True) for other in found if other.meaning == meaning]
        heard = same or [Suggestion(label, "", meaning, sure=True, said=text)]
        found = [other for other in found if other.meaning != meaning][: SUGGESTIONS - 1]
        # Half a name, such as "pink flo", must not be taken for "pink".
        unfinished = found and found[0].sure and not meaning.is_whole
        return found + heard if unfinished else heard + found

    def take(self, suggestion: Suggestion) -> str:
        """Returns a note if part of the text was not followed."""
        try:
            introduce(self._chat, suggestion.meaning, suggestion.said)
        except CrschatError as error:
            return str(error)
        self.impatient = suggestion.meaning.command == "show"
        return f"{self._missed(suggestion.meaning)} {reports.tell_unmet(self._chat)}".strip()

    def doubt(self, text: str) -> str:
        return self._missed(self._hear(text)) or "I did not catch that."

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

    def _begins(self, text: str, item: int) -> bool:
        """Whether the text is enough of a famous name to stand for it."""
        find = self._chat.find
        typed, name = (topic_key(part) for part in (text, self._chat.catalog.names[item]))
        telling = len(typed) >= TELLING_START and name.startswith(typed)
        return find.names.is_famous(item) and (telling or find.named(text, typos=True) == item)

    def _hear(self, text: str) -> Meaning:
        try:
            meaning = self._chat.interpret(text, opening=True)
        except UnclearError:
            return Meaning()
        return replace(meaning, reply=None, command="show" if meaning.command == "show" else None)

    def _missed(self, meaning: Meaning) -> str:
        guessed = self._labels(meaning.guess) if meaning.guess else []
        offer = f" If you meant {listed(label[2:] for label in guessed)}, type that." * bool(
            guessed
        )
        return (self._chat.missed(meaning) + offer).strip()

    def _labels(self, meaning: Meaning) -> list[str]:
        catalog = self._chat.catalog
        items = [
            f"{'♥' if r == 'like' else '✗'} {catalog.names[i]}" for i, r in meaning.ratings.items()
        ]
        wishes = {f"for {topic}": reply for topic, reply in meaning.purposes.items()}
        wishes |= {catalog.attributes[at]: reply for at, reply in meaning.wishes.items()}
        items += [limit.describe(catalog.wording.items) for limit in meaning.limits]
        return items + [f"{'✓' if r == 'yes' else '✗'} {wish}" for wish, r in wishes.items()]
