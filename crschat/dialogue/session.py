"""A sitting at the terminal: a conversation, its profile and its files. Both chats drive this."""

import os
import sys
import webbrowser
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from crschat import files
from crschat.catalog.catalog import LINK, is_link
from crschat.dialogue import cards, reports, summary
from crschat.dialogue.chat import Aside, Chat, introduce, perform
from crschat.dialogue.profiles import Profile, Recognizer, Visit, given, remembered
from crschat.dialogue.state import RATINGS
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn
from crschat.errors import CrschatError
from crschat.language.english import counted, listed
from crschat.language.meaning import Meaning, UnclearError
from crschat.language.names import Match
from crschat.language.wishes import topic_key

if TYPE_CHECKING:
    from crschat.dialogue.libraries import Library


SUGGESTIONS = 6
TELLING_START = 6
"""So many letters of a famous name stand for it."""


class Session:
    def __init__(
        self,
        start: Callable[..., Chat],
        domain: str,
        likes: Sequence[str] = (),
        profile: Profile | None = None,
        library: "Library | None" = None,
    ) -> None:
        """`start` is a domain's, with the options bound."""
        self._start, self.domain, self.profile = start, domain, profile
        self.chat, self._library = start(), library
        self.browse: Callable[[str], bool] = browse
        find, ids = self.chat.find, self.chat.catalog.ids
        # Someone who types "311" means the band, not the item with that id.
        found = [(find.names.exact(name), name) for name in likes]
        self._likes = [ids[find.item(name) if item is None else item] for item, name in found]
        self._unsaved = ""
        if profile:
            files.check_writable(profile.folder)
        self._begin(resume=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close()
        if self._unsaved and kind is None:
            raise CrschatError(self._unsaved)

    def say(self, text: str) -> str:
        return self.chat.say(text, self.do)

    def is_farewell(self, text: str) -> bool:
        try:
            meaning = self.chat.interpret(text)
        except UnclearError:
            return False
        return meaning.command == "finish" or meaning == Meaning(reply="no")

    def do(self, meaning: Meaning, said: str | None = None) -> str:
        try:
            if meaning.command == "save" and meaning.file:
                return summary.save(self.chat, meaning.file)
            if meaning.command == "open":
                return self._open(meaning)
            if meaning.command == "restart":
                self._remember(finished=True)
                self._begin(resume=False)
                return "Starting afresh."
            return perform(self.chat, meaning, said)
        except UnclearError:
            raise
        except CrschatError as error:
            return str(error)

    def checkpoint(self) -> str:
        """Call just before the pending turn is shown. Returns a warning if saving failed."""
        try:
            self._remember()
            self._unsaved = ""
        except CrschatError as error:
            self._unsaved = f"{error} Your profile is not up to date."
        return self._unsaved

    def close(self) -> None:
        if self.profile:
            self.profile.release()

    def _open(self, meaning: Meaning) -> str:
        chat, item = self.chat, meaning.item
        told = perform(chat, meaning)
        if meaning.service:
            self._visit.service = chat.service or ""
        if item is None:
            return told
        choices, address = cards.services(chat.catalog), cards.card(chat, item).link
        has_own_page = address and address == chat.catalog.facts.of(item).get(LINK)
        if choices and chat.service not in choices and not has_own_page:
            numbered = listed((f"{n} {name}" for n, name in enumerate(choices, 1)), "or")
            chat.aside = Aside(f"Where shall I open it: {numbered}?", meaning, tuple(choices))
            return f"{chat.catalog.names[item]} can be looked up in several places."
        if address and is_link(address) and self.browse(address):
            return f"Opened {chat.catalog.names[item]}: {address}"
        return told

    def _begin(self, resume: bool) -> None:
        visit, earlier = Visit(self.domain), list[Visit]()
        if self.profile:
            visit, earlier = self.profile.begin(self.domain, resume)
        find = Recognizer(self.chat.catalog)
        memory, latest = remembered(earlier, find), remembered([*earlier, visit], find)
        ratings = (self._library.ratings if self._library else {}) | memory
        likes, known, dislikes = ([i for i, r in ratings.items() if r == kind] for kind in RATINGS)
        chosen = [each.service for each in (*earlier, visit) if each.service]
        service = self.chat.service or next(reversed(chosen), None)
        visit.likes = [item for item in visit.likes if find(item, visit.names[item]) == item]
        visit.likes = [*dict.fromkeys(visit.likes + self._likes)]
        self.chat = self._start(likes=likes + visit.likes, dislikes=dislikes, known=known)
        self.chat.service = service
        try:
            if any(find(item, name) != item for item, name in visit.names.items()):
                raise CrschatError("The domain has changed since.")
            if any(latest.get(item) != rating for item, rating in visit.ratings.items()):
                raise CrschatError("Another chat has overruled one of its ratings.")
            self.chat.replay(visit.events)
        except CrschatError:
            # Its ratings still count, as those of an earlier visit.
            self._begin(resume=False)
            return
        self._visit = visit
        kept = list(memory.values())
        greeting = self._greet(bool(earlier), kept.count("like"), kept.count("dislike"))
        self.greeting = f"{greeting} {self._library.report if self._library else ''}".strip()

    def _greet(self, returning: bool, likes: int, dislikes: int) -> str:
        if self.chat.depth:
            recap = reports.tell_answers(self.chat)
            return f"Picking up where you left off; “start over” begins afresh. {recap}"
        notes = []
        if returning:
            memory = f"{counted(likes, 'like')} and {counted(dislikes, 'dislike')}"
            notes.append(f"Welcome back. I remember {memory}.")
        if self.chat.purposes:
            notes.append(f"Looking for something for {listed(self.chat.purposes)}.")
        if self._likes:
            notes.append(f"Starting from {listed(map(self._name, self._likes))}.")
        return " ".join(notes)

    def _remember(self, finished: bool = False) -> None:
        chat, visit = self.chat, self._visit
        turn, ids = chat.planned, chat.catalog.ids
        if not self.profile or (
            isinstance(turn, QuestionTurn) and not (chat.events or visit.likes or visit.service)
        ):
            return
        on_screen = turn.items if isinstance(turn, RecommendationTurn) else []
        offered = [item.id for item in (on_screen if turn else summary.summarise(chat).items)]
        now, index = chat.state.ratings, chat.catalog.item_index
        # A rating that is given again counts as given now, though it changed nothing.
        restated = {index[i] for i, r in given(chat.events).items() if r and now.get(index[i]) == r}
        ratings = {ids[item]: now.get(item) for item in sorted(restated | chat.rated.keys())}
        visit.rate({**dict.fromkeys(visit.likes, "like"), **ratings}, chat.events)
        visit.offered = [*dict.fromkeys(visit.offered + offered)]
        visit.names = {item: self._name(item) for item in (*visit.ratings, *visit.offered)}
        visit.finished = finished or turn is None
        self.profile.save(visit)

    def _name(self, item: str) -> str:
        return self.chat.catalog.names[self.chat.catalog.item_index[item]]


def browse(address: str) -> bool:
    """Without a desktop, Python would start a text browser on top of the chat."""
    desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return (desktop or sys.platform != "linux") and webbrowser.open(address)


@dataclass(frozen=True)
class Suggestion:
    label: str
    detail: str
    meaning: Meaning
    sure: bool = False
    """Whether Enter may take it unasked. A name that only resembles the text must be picked."""
    said: str | None = None


class Opening:
    """Before the first question: naming favourites and wishes, with completion."""

    def __init__(self, session: Session) -> None:
        self.session, self._chat = session, session.chat
        catalog = self._chat.catalog
        self.invitation = f"Name a few {catalog.wording.items} you like, or say what you are after."
        name, _, attribute, usage = reports.typed_examples(self._chat)
        wishes = [name, *([f"something for {usage}"] if usage else []), f"no {attribute}"]
        self.example = ", ".join(wishes) + "…"
        self.impatient = False
        """Whether the person has asked to see the list."""

    @property
    def picks(self) -> list[str]:
        chat = self._chat
        told = Meaning(
            wishes={answer.attribute: answer.reply for answer in chat.state.evidence.answers},
            purposes={**chat.purposes},
            limits=list(chat.state.limits),
            ratings={item: r for item, r in chat.rated.items() if r in ("like", "dislike")},
        )
        return self._labels(told)

    def suggest(self, text: str) -> list[Suggestion]:
        """What the text means as it stands, and then the names that it may be the start of."""
        if not text.strip():
            return self._common_purposes()
        chat = self._chat
        found = [
            Suggestion(
                chat.catalog.names[item],
                ", ".join(cards.describe(chat, item, 3)),
                Meaning(ratings={item: "like"}),
                sure=self._begins(text, item),
            )
            for item in chat.find.names.complete(text, SUGGESTIONS)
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

    def _missed(self, meaning: Meaning) -> str:
        """A guess becomes the chat's first question, unless more is said before that."""
        if meaning.guess and meaning.guess.tells:
            self._chat.wonder(meaning.guess)
        return self._chat.missed(meaning)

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
        names = self._chat.find.names
        typed, name = (topic_key(part) for part in (text, self._chat.catalog.names[item]))
        telling = len(typed) >= TELLING_START and name.startswith(typed)
        return names.is_famous(item) and (telling or names.match(text) == Match(item, sure=True))

    def _hear(self, text: str) -> Meaning:
        try:
            meaning = self._chat.interpret(text, opening=True)
        except UnclearError:
            return Meaning()
        return replace(meaning, reply=None, command="show" if meaning.command == "show" else None)

    def _labels(self, meaning: Meaning) -> list[str]:
        catalog = self._chat.catalog
        items = [
            f"{'♥' if r == 'like' else '✗'} {catalog.names[i]}" for i, r in meaning.ratings.items()
        ]
        wishes = {f"for {topic}": reply for topic, reply in meaning.purposes.items()}
        wishes |= {catalog.attributes[at]: reply for at, reply in meaning.wishes.items()}
        items += [limit.describe(catalog.wording.items) for limit in meaning.limits]
        return items + [f"{'✓' if r == 'yes' else '✗'} {wish}" for wish, r in wishes.items()]
