"""A conversation that takes typed text. The terminal, the API and studies all go through `say`."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial

from crschat.catalog.kinds import outlets
from crschat.dialogue import cards, reports
from crschat.dialogue.conversation import Conversation, ItemRef
from crschat.dialogue.state import REPLIES
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn, Turn
from crschat.errors import CrschatError
from crschat.language.english import content_words, listed, shortened
from crschat.language.limits import WAYS
from crschat.language.meaning import Context, Meaning, UnclearError
from crschat.language.minilm import Lexicon
from crschat.language.rules import alternatives, mention
from crschat.language.understanding import understand
from crschat.language.wishes import Target
from crschat.recommender.policy import Reply

Act = Callable[[Meaning, str], str]
"""Does what a text means, and tells the person."""
_EXAMPLES = {"question": "yes, no or skip", "recommendation": "“like 3”, “others” or “done”"}
_ENDINGS = {"finish": "to finish", "restart": "to start over"}

_RATED = {"like": "You like {}.", "known": "You already know {}.", "dislike": "Not for you: {}.",
          None: "No rating for {}."}  # fmt: skip
_WANTED = {"yes": "Looking for something for {}.", "no": "Not for {}.", "skip": "Skipped {}.",
           None: "Forgetting about {}."}  # fmt: skip
_REPLIED = {"yes": "Yes to {}.", "no": "No to {}.", "skip": "Skipped {}."}


@dataclass(frozen=True)
class Aside:
    """A question of the chat's own. The policy's turn waits until it has been replied to."""

    text: str
    meaning: Meaning
    """What is done at a yes, or once one of `services` has been named."""
    services: tuple[str, ...] = ()
    """For "where shall I open it?", the choices."""


class Chat(Conversation):
    ranking_on_screen = False
    """Set by a shell that always shows the best items, so that numbers can refer to them."""
    remembers = True
    """Unset by a shell that rebuilds the chat between two replies, and so can ask no aside."""
    _aside: tuple[int, Aside | None] = (0, None)
    _ranking_told: int | None = None
    """Both hold for as long as there are this many events."""

    @property
    def aside(self) -> Aside | None:
        return self._aside[1] if self._aside[0] == len(self.events) else None

    @aside.setter
    def aside(self, aside: Aside | None) -> None:
        self._aside = (len(self.events), aside)

    def next(self) -> Turn | None:
        """Only one question is ever open, so that a yes can mean only one thing."""
        return QuestionTurn(text=self.aside.text, attribute="") if self.aside else self.planned

    def answer(self, reply: Reply) -> None:
        if self.aside and reply in REPLIES:
            self.say(reply)
        else:
            super().answer(reply)

    def say(self, text: str, act: Act | None = None) -> str:
        """Act on anything typed, and return what was understood and what was not."""
        try:
            meaning = self._reply_to(self.aside, text) if self.aside else self.interpret(text)
            if meaning == Meaning():
                return "Leaving that, then."
            acts = meaning.reply or meaning.command or meaning.tells
            told = (act or partial(perform, self))(meaning, text) if acts else ""
        except UnclearError as doubt:
            return self._unchanged(str(doubt))
        except CrschatError as error:
            if act:
                raise
            return str(error)
        if meaning.command == "top" and "\n1. " in told:
            self._ranking_told = len(self.events)
        guess = meaning.guess
        if guess and self.remembers and (self.planned or guess.command == "restart"):
            self.wonder(guess)
            meaning = replace(meaning, guess=None)
        notes = f"{told} {self.missed(meaning)}".strip()
        return (notes or "I am not sure of that.") if acts or guess else self._unchanged(notes)

    def wonder(self, guess: Meaning) -> None:
        """Ask whether this was meant, before the pending turn."""
        self.aside = Aside(f"Did you mean {self._in_words(guess)}?", guess)

    def _reply_to(self, aside: Aside, text: str) -> Meaning:
        """A yes or a no is for the aside alone. Whatever else the text says counts as usual."""
        numbered = {str(number): name for number, name in enumerate(aside.services, 1)}
        service = cards.service_named(self.catalog, numbered.get(text.strip(), text))
        if aside.services and (service or text.strip().isdecimal()):
            self.aside = None
            return replace(aside.meaning, service=service) if service else Meaning()
        rest, meant = self.interpret(text), aside.meaning
        self.aside = None
        if rest.guess and rest.guess.reply:  # a yes that is too weak to end the chat will do here
            rest.reply, rest.guess = rest.guess.reply, None
        if rest.command in ("others", "onward") and isinstance(self.planned, QuestionTurn):
            rest.command = None  # it would answer the question that is not on screen
        if rest.reply != "yes" or aside.services:
            return rest if rest.command == "meant" else replace(rest, reply=None)
        return replace(
            rest,
            reply=meant.reply,
            command=rest.command or meant.command,
            item=rest.item if rest.command else meant.item,
            wishes=meant.wishes | rest.wishes,
            purposes=meant.purposes | rest.purposes,
            ratings=meant.ratings | rest.ratings,
        )

    def interpret(self, text: str, opening: bool = False) -> Meaning:
        """What `text` means now, or at the `opening`, before any turn. Changes nothing."""
        listing = not opening and isinstance(self.planned, RecommendationTurn)
        seen = listing or self.state.over or self._ranking_told == len(self.events)
        context = Context(
            Lexicon(self.catalog.wording.item, self.find.names, self.words.wishes.keys),
            self.words.wishes,
            self.find.measure,
            None if opening or self.aside else self.asked,
            listing,
            self.outlook.top().tolist() if opening else self.shown,
            seen or (self.ranking_on_screen and not opening),
            [answer.attribute for answer in self.state.evidence.answers],
            any(topic in self.catalog.purposes.names for topic in self.state.evidence.affirmed),
        )
        return understand(text, context)

    def shift(self, way: str) -> None:
        """Limit the items to those "less famous", "more famous", "newer" or "older" than now."""
        if way not in WAYS:
            raise CrschatError(f"No way {way!r:.40}: choose from {', '.join(WAYS)}.")
        meaning = self.interpret(way)
        if not meaning.limits:
            raise CrschatError(self.missed(meaning))
        self.limit(*astuple(meaning.limits[0]))

    def card(self, item: ItemRef) -> cards.Card:
        """An item's line of facts, the reason for it, where to start with it, and its link."""
        return cards.card(self, self.find.item(item))

    def warm_up(self) -> None:
        """Load now what the first sentence would otherwise wait for."""
        outlets(self.catalog.wording)
        _ = self.find.names.short_forms, self.words.wishes.keys, self.words.wishes.meanings

    def missed(self, meaning: Meaning) -> str:
        """Tell what was not understood."""
        unknown = [text for text in meaning.unknown if not _is_filler(text)]
        notes = [f"I do not know {_quoted(unknown)}."] if unknown else []
        if meaning.lacking:
            measures = listed(dict.fromkeys(meaning.lacking), "or")
            notes.append(f"I do not know the {measures} of any {self.catalog.wording.item}.")
        if passed_over := [text for text in meaning.passed_over if not _is_filler(text)]:
            notes.append(f"(I did not follow {_quoted(passed_over)}.)")
        if meaning.guess:
            meant = self._in_words(replace(meaning.guess, credit=""))
            notes.append(f"If you meant {meant}, type just that.")
        return " ".join(notes)

    def _in_words(self, guess: Meaning) -> str:
        names, lead = self.catalog.names, {"no": "not ", "dislike": "not ", "known": "you know "}
        things = [lead.get(r or "", "") + names[item] for item, r in guess.ratings.items()]
        if len(things) > 3 and len(ratings := {*guess.ratings.values()}) == 1:
            things = [f"{lead.get(ratings.pop() or '', 'you like ')}all {len(things)} of those"]
        wishes: list[tuple[Target, Reply | None]] = [*guess.wishes.items(), *guess.purposes.items()]
        things += [lead.get(r or "", "") + self.words.phrase(s, "for ") for s, r in wishes]
        things += [f"to choose {names[guess.item]}"] if guess.item is not None else []
        things += [_ENDINGS[guess.command]] if guess.command in _ENDINGS else []
        things += ["to finish with this list"] if guess.reply else []
        return f"{guess.credit}, as in {listed(things)}" if guess.credit else listed(things)

    def _unchanged(self, cause: str) -> str:
        turn = self.next()
        return f"{cause} Nothing changed.".lstrip() + (
            f" Try {_EXAMPLES[turn.kind]}, or “help”." if turn else ""
        )


def perform(chat: Chat, meaning: Meaning, said: str | None = None) -> str:
    """Do all of it as one action, or none of it; returns what was understood."""
    chat.aside = None
    match meaning.command:
        case "undo" | "restart":
            count = chat.depth if meaning.command == "restart" else meaning.count
            return _undo(chat, min(count, chat.depth))
        case "open":
            return _open(chat, meaning)
        case "save":
            return "In the terminal's chat, “save”, “save csv” or “save json” writes the list."
    notes: list[str] = []
    answered: dict[int, Reply] = {}
    with chat.together(said):
        if meaning.command in ("flip", "meant"):
            return _amend(chat, meaning)
        listing, shown = isinstance(chat.planned, RecommendationTurn), chat.shown
        if (asked := chat.asked) is not None and meaning.reply:
            notes.append(_answer(chat, meaning.reply))
            # "A green shirt", when asked about shirts, is an answer and half of a wish.
            if meaning.tells and meaning.echoes and isinstance(asked, int):
                answered = {asked: meaning.reply}
        notes += _rate(chat, meaning)
        if listing:
            notes += _reply_to_list(chat, meaning)
        notes += _wish(chat, meaning, said, answered)
        notes += _move(chat, meaning, listing, shown)
    return " ".join([*notes, reports.tell(chat, meaning)]).strip() or "Carrying on."


def introduce(chat: Chat, meaning: Meaning, said: str | None = None) -> None:
    """Take in likes and wishes before any turn has been shown, leaving the move to the policy."""
    with chat.together():
        _rate(chat, meaning)
        _wish(chat, meaning, said)
        chat.rethink()
        if meaning.command == "show":
            chat.recommend()


def _open(chat: Chat, meaning: Meaning) -> str:
    if meaning.service:
        if not (service := cards.service_named(chat.catalog, meaning.service)):
            choices = listed(cards.services(chat.catalog), "or")
            hint = f": choose {choices}" if choices else ""
            raise UnclearError(f"I cannot open “{shortened(meaning.service)}”{hint}.")
        chat.service = service
    if meaning.item is None:
        return f"Links now lead to {chat.service}."
    name = chat.catalog.names[meaning.item]
    address = cards.link(chat.catalog, meaning.item, chat.service)
    return f"Look {name} up at {address}" if address else f"I have no link for {name}."


def _answer(chat: Chat, reply: Reply) -> str:
    asked = chat.asked
    assert asked is not None
    chat.answer(reply)
    return _REPLIED[reply].format(chat.words.phrase(asked))


def _rate(chat: Chat, meaning: Meaning) -> list[str]:
    for item, rating in meaning.ratings.items():
        chat.rate(chat.catalog.ids[item], rating)
    return [
        wording.format(listed(names))
        for rating, wording in _RATED.items()
        if (names := [chat.catalog.names[i] for i, r in meaning.ratings.items() if r == rating])
    ]


def _wish(
    chat: Chat,
    meaning: Meaning,
    said: str | None = None,
    answered: dict[int, Reply] | None = None,
) -> list[str]:
    notes = [_WANTED[wanted].format(topic) for topic, wanted in meaning.purposes.items()]
    # Questions are asked within the latest purpose, and a sentence names its main one first.
    for topic, wanted in reversed(meaning.purposes.items()):
        chat.want(topic, wanted)
    for limit in meaning.limits:
        chat.limit(limit.measure, limit.low, limit.high)
        notes.append(f"Keeping to {limit.describe(chat.catalog.wording.items)}.")
    phrases: dict[Reply, list[str]] = {}
    wishes, names, text = meaning.wishes | (answered or {}), chat.catalog.attributes, said or ""
    either = alternatives(text, [names[at] for at in wishes if wishes[at] == "yes"])
    places = {at: found.start() if (found := mention(text, names[at])) else -1 for at in wishes}
    for attribute in sorted(wishes, key=places.__getitem__) if answered else wishes:
        name, reply = names[attribute], wishes[attribute]
        # An earlier answer that is said again as part of a wish becomes a wish too.
        restated = [name] * (name in chat.answers and len(wishes) + len(meaning.limits) > 1)
        chat.prefer(name, reply, among=either.get(name, restated))
        if attribute in meaning.wishes:
            phrases.setdefault(reply, []).append(chat.words.phrase(attribute))
    notes += [
        f"{'Leaning towards' if reply == 'yes' else 'Steering clear of'} {listed(things)}."
        for reply, things in phrases.items()
    ]
    return notes + ([unmet] if notes and (unmet := reports.tell_unmet(chat)) else [])


def _reply_to_list(chat: Chat, meaning: Meaning) -> list[str]:
    if meaning.command == "accept" and meaning.item is not None:
        chat.accept(chat.catalog.ids[meaning.item])
        return [f"You chose {chat.catalog.names[meaning.item]}."]
    # "No, something jazzier" corrects the list; only a bare no turns down all that is on it.
    bare = not (meaning.tells or meaning.unknown or meaning.lacking or meaning.guess)
    # A skip asks for a question instead, if there is one.
    refused = meaning.reply == "no" or (meaning.reply == "skip" and not chat.can_ask)
    if meaning.command in ("others", "onward") or (refused and bare):
        chat.reject()
        return ["Setting those aside."]
    if meaning.reply == "yes" and bare and meaning.is_whole and not meaning.command:
        chat.accept()
        return ["Glad you like the list."]
    return []


def _move(chat: Chat, meaning: Meaning, listing: bool, shown: list[int]) -> list[str]:
    """Settle what comes next: a question, a list, the end, or whichever the policy prefers."""
    command, news = meaning.command, meaning.tells
    if chat.planned is None:
        return []
    if command == "finish":
        chat.finish()
        return ["Finished."]
    skipped = listing and meaning.reply == "skip" and not news and not command
    if (command == "ask" or skipped) and chat.can_ask:
        chat.ask()
        return ["Let me ask a little more."]
    notes = ["I have nothing to ask."] if command == "ask" else []
    if not listing and command in ("others", "onward") and not (news or meaning.reply):
        return [_answer(chat, "no" if command == "others" else "skip")]
    from_elsewhere = meaning.ratings.keys() - {*chat.shown}
    wished = meaning.wishes or meaning.purposes or meaning.limits
    corrected = wished or from_elsewhere or (meaning.ratings and meaning.reply == "no")
    if command == "more" and meaning.item is not None:
        return [*_wish(chat, _like_this(chat, meaning.item)), _list_again(chat, shown)]
    if command == "show":
        chat.recommend()
        return ["Here is my list."]
    if listing and (command == "others" or corrected):
        return [*notes, _list_again(chat, shown)]
    if meaning.ratings and not listing:
        chat.rethink()
    return notes


def _list_again(chat: Chat, before: list[int]) -> str:
    chat.recommend()
    return "The list stays the same." if chat.shown == before else "Here is a new list."


def _like_this(chat: Chat, item: int) -> Meaning:
    """One more like barely moves a list, so wish for what is most typical of the item too."""
    fresh = [name for name in cards.describe(chat, item, 20) if name not in chat.answers]
    return Meaning(wishes={chat.find.attribute(name): "yes" for name in fresh[:1]})


def _amend(chat: Chat, meaning: Meaning) -> str:
    if meaning.item is not None:  # a change of mind takes a rating back, and says no opposite
        if meaning.item not in chat.state.ratings:
            raise UnclearError(f"You have not rated {chat.catalog.names[meaning.item]}.")
        return " ".join(_rate(chat, Meaning(ratings={meaning.item: None})))
    replies = chat.replies
    subject = next(reversed(replies), None) if meaning.subject is None else meaning.subject
    if subject is None:
        raise UnclearError("There is no answer to change yet.")
    if subject not in replies:
        raise UnclearError(f"You have not answered about {chat.words.phrase(subject)}.")
    reply = meaning.reply or ("no" if replies[subject] == "yes" else "yes")
    if isinstance(subject, str):
        chat.want(subject, reply)
    else:
        chat.prefer(chat.catalog.attributes[subject], reply)
    return f"Changed {chat.words.phrase(subject)} to {reply}."


def _undo(chat: Chat, count: int) -> str:
    if not count:
        return "There is nothing to undo."
    said, rated = chat.replies, chat.state.ratings
    chat.undo(count)
    undone = [chat.words.phrase(s) for s, reply in said.items() if chat.replies.get(s) != reply]
    undone += [chat.catalog.names[item] for item in sorted(rated.keys() - chat.state.ratings)]
    return f"Took back what you said of {listed(undone)}." if undone else "Took that back."


def _is_filler(text: str) -> bool:
    return text.isascii() and text.isalpha() and text.islower() and not content_words(text)


def _quoted(texts: list[str]) -> str:
    return listed((f"“{shortened(text)}”" for text in dict.fromkeys(texts[:5])), "or")
