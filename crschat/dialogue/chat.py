"""A conversation that takes typed text. The terminal, the API and studies all go through `say`."""

from collections.abc import Callable
from dataclasses import astuple
from functools import partial

from crschat.catalog.kinds import outlets
from crschat.dialogue import cards, reports
from crschat.dialogue.conversation import Conversation
from crschat.dialogue.lookup import ItemRef
from crschat.dialogue.responses import perform
from crschat.dialogue.turns import QuestionTurn, RecommendationTurn
from crschat.errors import CrschatError
from crschat.language.english import content_words
from crschat.language.limits import WAYS
from crschat.language.meaning import Meaning, UnclearError
from crschat.language.tagger import Lexicon
from crschat.language.text import listed, shortened
from crschat.language.understanding import Context, understand

Act = Callable[[Meaning, str], str]
"""Does what a text means, and tells the person."""
_EXAMPLES = {"question": "yes, no or skip", "recommendation": "“like 3”, “others” or “done”"}
_ENDINGS = {"finish": "to finish", "restart": "to start over"}


class Chat(Conversation):
    ranking_on_screen = False
    """Set by a shell that always shows the best items, so that numbers can refer to them."""
    remembers = True
    """Unset by a shell that rebuilds the chat between two replies, where a yes confirms nothing."""
    _guess: tuple[int, Meaning] | None = None
    _ranking_told: int | None = None
    """Both hold for as long as there are this many events."""

    def say(self, text: str, act: Act | None = None) -> str:
        """Act on anything typed, and return what was understood and what was not."""
        guess, self._guess, pending = self._guess, None, self.next()
        try:
            meaning = self.interpret(text)
            if guess and guess[0] == len(self.events) and _is_bare(meaning):
                if "yes" not in (meaning.reply, meaning.guess and meaning.guess.reply):
                    return "Leaving that, then."
                meaning = guess[1]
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
        # A yes to a question that is new is meant for that question.
        asks_anew = isinstance(turn := self.next(), QuestionTurn) and turn != pending
        if meaning.guess and self.remembers and not asks_anew:
            self._guess = (len(self.events), meaning.guess)
        notes = " ".join(filter(None, (told, self.missed(meaning), self._offer(meaning.guess))))
        return notes if acts or meaning.guess else self._unchanged(notes)

    def interpret(self, text: str, opening: bool = False) -> Meaning:
        """What `text` means now, or at the `opening`, before any turn. Changes nothing."""
        turn, asked = None if opening else self.next(), None
        if isinstance(turn, QuestionTurn):
            asked = turn.attribute if turn.purposes else self.find.attribute(turn.attribute)
        listing = isinstance(turn, RecommendationTurn)
        seen = listing or self.state.over or self._ranking_told == len(self.events)
        context = Context(
            Lexicon(self.catalog.wording.item, self.find.names, self.words.wishes.keys),
            self.words.wishes,
            self.find.measure,
            asked,
            listing,
            self.outlook.top().tolist() if opening else reports.shown(self),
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
        return " ".join(notes)

    def _offer(self, guess: Meaning | None) -> str:
        if guess is None:
            return ""
        names, refused = self.catalog.names, {"no": "not ", "dislike": "not "}
        things = [refused.get(r or "", "") + names[item] for item, r in guess.ratings.items()]
        things += [refused.get(r, "") + self.words.phrase(a) for a, r in guess.wishes.items()]
        things += [f"{refused.get(r or '', '')}for {topic}" for topic, r in guess.purposes.items()]
        things += [f"to choose {names[guess.item]}"] if guess.item is not None else []
        things += [_ENDINGS[guess.command]] if guess.command in _ENDINGS else []
        things += ["to finish with this list"] if guess.reply else []
        return f"Did you mean {listed(things)}? Type {'yes' if self._guess else 'just that'} if so."

    def _unchanged(self, cause: str) -> str:
        turn = self.next()
        return f"{cause} Nothing changed.".lstrip() + (
            f" Try {_EXAMPLES[turn.kind]}, or “help”." if turn else ""
        )


def _is_bare(meaning: Meaning) -> bool:
    """Whether it is a yes or a no and nothing else."""
    yes = Meaning(reply="yes")
    return meaning in (yes, Meaning(guess=yes), Meaning(reply="no"))


def _is_filler(text: str) -> bool:
    return text.isascii() and text.isalpha() and text.islower() and not content_words(text)


def _quoted(texts: list[str]) -> str:
    return listed((f"“{shortened(text)}”" for text in dict.fromkeys(texts[:5])), "or")
