"""From a typed reply to its meaning. What is in doubt is asked about or reported, never done.

`rules` reads the short commands. Any other text is tagged by `minilm`, and corrected by `rules`.
`_Reading` then looks each span up in the domain, and decides whether it is sure enough to act on.
"""

import re
from dataclasses import replace
from typing import cast

from crschat.language import limits, minilm, rules
from crschat.language.english import MAX_LENGTH, TOO_LONG, fold, plural
from crschat.language.meaning import INQUIRIES, Command, Context, Meaning, Rating, UnclearError
from crschat.language.minilm import CERTAIN, LIKELY, NAMES, SURE, WISHES, WORD, Span, Tagged, tag
from crschat.language.names import Match
from crschat.language.wishes import Linked, Target
from crschat.recommender.policy import Reply

SURE_OF_SPAN = 0.85
"""Spans are misread more often than replies and commands, so they need more."""
MAY_CHOOSE = 0.3
"""An item that may be chosen is asked about, since liking it would only bring another list."""
STANDING_FOR = 3
"""So many of an actor's best known films are offered in their place."""
EVERYDAY_PIECES = 5000
_SYMBOLS = str.maketrans(
    dict.fromkeys("👍👌✅✔✓", " yes, ")
    | dict.fromkeys("👎❌✖✗🚫🙅⛔", " no, ")
    | dict.fromkeys("🤷🤔", " dunno, ")
    | {"|": ".", "\n": ". "}
)
_DECORATION = re.compile("[\u200d\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]")
_NEGATION = re.compile(r"\b(no|not|none|nothing|neither|hate)\b|n['’]t\b", re.I)
_SEQUEL = re.compile(r" (part )?([2-9]|II|III|IV)\b(?= *($|[,.!?]|and |is |was ))", re.I)
_ASKING = (*INQUIRIES, "why", "question")
_HARMLESS = ("ask", "top", "answers", "taste", "repeat", "help")
"""These tell or ask something and lose nothing, so they need only be likely."""
_AMENDING = ("undo", "flip", "meant")
_RATINGS: dict[str, Rating] = {"against": "dislike", "known": "known"}


def understand(text: str, context: Context) -> Meaning:
    """Raises UnclearError, with what to tell the person, if no part of it is understood."""
    if len(text) > MAX_LENGTH:
        raise UnclearError(TOO_LONG)
    text = text.strip()
    plain = _DECORATION.sub("", text.translate(_SYMBOLS)).strip(" ,")
    found = rules.exact(plain) or rules.by_rule(text, context)
    if isinstance(found, Span):
        return _Reading(text, context, Tagged({"none": 1}, {"none": 1}, [found])).meaning()
    if found:
        return found
    words = len(WORD.findall(plain))
    if words > minilm.MAX_PIECES // 2:
        raise UnclearError("That is too much at once. A short sentence is plenty.")
    if not words:
        raise UnclearError("I did not catch that.")
    wish = rules.as_wish(plain)
    tagged = tag(wish, context.lexicon, minilm.shipped())
    if wish != plain:  # "not good enough" is no yes
        tagged.reply["yes"] = 0
    return _Reading(wish, context, tagged).meaning()


def _likeliest(chances: dict[str, float], least: float) -> str | None:
    label = max(chances, key=lambda label: chances[label])
    return label if label != "none" and chances[label] >= least else None


class _Reading:
    def __init__(self, text: str, context: Context, tagged: Tagged) -> None:
        self._text, self._context, self._tagged = text, context, tagged
        self._spans = rules.corrected(text, tagged.spans, context)
        self._meaning, self._guess = Meaning(), Meaning()
        self._misplaced: UnclearError | None = None
        """Why a place in a list could not be found."""
        self._is_question = text.endswith("?")

    def meaning(self) -> Meaning:
        meaning, chances = self._meaning, self._tagged.command
        command = _likeliest(chances, LIKELY)
        command = command if command in _HARMLESS else _likeliest(chances, SURE)
        if sum(chances.get(name, 0) for name in _ASKING) >= LIKELY:
            return self._inquiry(max(_ASKING, key=lambda name: chances[name]))
        reply = cast(Reply | None, _likeliest(self._tagged.reply, SURE))
        if command in _AMENDING and (amended := self._amendment(command, reply)):
            return amended
        # The no of "make that a no" is not for the pending question.
        amends = sum(chances.get(name, 0) for name in _AMENDING) > 1 - SURE
        meaning.reply = None if amends else reply
        for span in self._spans:
            self._take_in(span)
        meaning.reply = None if self._misplaced and self._context.listing else meaning.reply
        if "yes" in meaning.purposes.values():
            self._guess.purposes.clear()  # it would be a doubtful rival
        self._command(command)
        if self._guess == Meaning() and not meaning.ratings:
            self._look_in_facts()
        if self._guess == Meaning() == replace(meaning, passed_over=[]) and not self._misplaced:
            self._wonder()
        meaning.guess = self._guess if self._guess != Meaning() else None
        if replace(meaning, passed_over=[]) == Meaning():
            raise self._misplaced or UnclearError("I did not catch that.")
        return meaning

    def _look_in_facts(self) -> None:
        """A name that the domain lacks may be in its items' facts, as an actor or a track is."""
        meaning, items, wishes = self._meaning, self._context.lexicon.items, self._context.wishes
        # With nothing else to go by, "my dad loves John Wayne" is worth asking about too.
        stances = ("for",) if meaning.tells or meaning.reply else ("for", "mention")
        for span in self._spans:
            text, is_name = span.text, span.kind in (*NAMES, "wish") and span.stance in stances
            missed = meaning.unknown if text in meaning.unknown else meaning.passed_over
            if not is_name or text not in missed or (" " not in text and rules.is_ordinary(text)):
                continue
            if (items.exact(text), wishes.person(text)) != (None, None):
                continue  # it is known, and was only mentioned
            if best := items.best_known_first(wishes.credited(text))[:STANDING_FOR]:
                self._guess.ratings, self._guess.credit = dict.fromkeys(best, "like"), text
                return missed.remove(text)
            if " " in text and text.istitle():
                missed.remove(text)
                meaning.unknown.append(text)

    def _wonder(self) -> None:
        """What the model makes nothing of may still be a name, or if it is longer, a need."""
        words = len(fold(self._text).split())
        may_hint = words > 2 and not (self._is_question or self._context.has_purpose)
        if may_hint and (purpose := self._context.wishes.hinted_purpose(self._text)):
            self._meaning.passed_over = []
            self._wish(self._guess, purpose, "yes")
        if words not in (1, 2) or rules.is_ordinary(self._text):
            return
        self._meaning.passed_over = []
        if match := self._context.lexicon.items.match(self._text):
            self._guess.ratings[match.item] = "like"
        else:
            self._meaning.unknown.append(self._text)

    def _inquiry(self, command: str) -> Meaning:
        """A question changes nothing, whatever else the sentence holds."""
        items: list[int] = []
        meaning = Meaning(command=cast(Command, command))
        for span in self._spans:
            if span.kind == "place":
                items += self._places(span)
            elif span.kind == "name":
                item = self._surely(span)
                items += [] if item is None else [item]
                meaning.unknown += [span.text] if item is None else []
            elif span.kind in WISHES:
                linked = self._link(span, wanted=False)
                if linked.targets and not isinstance(meaning.subject, int):  # an attribute wins
                    meaning.subject = linked.targets[0]
                meaning.unknown += [linked.unknown] if linked.unknown else []
        meaning.item, meaning.rival, *_ = [*items, None, None]
        if not items and meaning.unknown:
            return Meaning(unknown=meaning.unknown)
        if not items and command == "about" and isinstance(meaning.subject, int):
            meaning.command = "why"
        elif not items and command != "why":
            vague = command == "question" or not self._context.listing
            raise UnclearError("I cannot answer that." if vague else "Which one? Give its number.")
        elif command == "question":
            meaning.command = "detail"
        return meaning

    def _amendment(self, command: str, reply: Reply | None) -> Meaning | None:
        """None if it is a new wish after all, as in "I meant jazz"."""
        things = [span for span in self._spans if span.kind in ("name", *WISHES)]
        if command == "flip" and things:
            meaning, span = Meaning(command="flip"), things[0]
            if span.kind == "name":
                meaning.item = self._surely(span)
            elif (tagged := self._context.wishes.attribute(span.text)) in self._context.answered:
                meaning.subject = tagged
            else:
                meaning.subject = next(iter(self._link(span, wanted=False).targets), None)
            return Meaning(unknown=[span.text]) if meaning == Meaning(command="flip") else meaning
        if things:
            return None
        if command == "undo":
            said = " ".join(span.text for span in self._spans if span.kind == "count")
            count = 2 if said.lower() == "twice" else max([*rules.numbers(said), 1])
            return Meaning(command="undo", count=count)
        if command == "meant" and not reply:
            raise UnclearError("Should that answer be yes, no or skip?")
        return Meaning(command="meant", reply=reply) if reply else Meaning(command="flip")

    def _command(self, command: str | None) -> None:
        meaning, listing = self._meaning, self._context.listing
        if meaning.command or command in (None, *_AMENDING):
            pass
        elif command in ("finish", "restart"):
            sure = self._tagged.command[command] >= CERTAIN and not self._is_question
            (meaning if sure else self._guess).command = cast(Command, command)
            meaning.reply = None
        elif command == "others" and not listing:
            # "None of those" answers a question, but "some more" does not.
            refuses = self._context.asked is not None and _NEGATION.search(self._text)
            meaning.reply = "no" if refuses and not meaning.tells else meaning.reply
            meaning.command = None if refuses else "show"
        else:
            meaning.command = cast(Command, command)
        if listing and meaning.reply == "yes" and not meaning.command:
            # A bare yes to a list ends the chat.
            sure = self._tagged.reply.get("yes", 0) >= CERTAIN and not self._is_question
            if not ((sure and meaning.is_whole) or meaning.tells or meaning.unknown):
                meaning.reply, self._guess.reply = None, "yes"

    def _take_in(self, span: Span) -> None:
        """Into the meaning if the model is sure of it, and else into the guess."""
        noun = self._context.lexicon.noun
        is_noun = span.kind in ("wish", "other") and fold(span.text) in (noun, plural(noun))
        if is_noun and self._context.wishes.attribute(span.text) is None:
            return  # "a floral tea", in a shop that sells only tea
        into = self._meaning if span.certainty >= SURE_OF_SPAN else self._guess
        reply: Reply = "no" if span.stance == "against" else "yes"
        if span.kind in limits.SHIFTS or span.kind in limits.BOUNDS:
            self._limit(span)
        elif span.certainty < LIKELY or span.stance == "mention":
            self._meaning.passed_over.append(span.text)
        elif span.kind == "place":
            self._rate_places(into, span)
        elif span.kind == "name":
            self._rate_named(into, span, reply)
        elif span.kind == "other" and span.stance != "known":
            if (person := self._context.wishes.person(span.text)) is not None:
                self._wish(into, person, reply)
            else:
                self._meaning.unknown.append(span.text)
        elif span.kind in WISHES and span.stance != "known":
            self._wish_for(into, span, reply)
        else:
            self._meaning.passed_over.append(span.text)

    def _places(self, span: Span) -> list[int]:
        among = self._context.on_screen()
        if re.search("rest|other", span.text.lower()):
            return [item for item in among if item not in self._meaning.ratings]
        return [rules.at(place, among) for place in rules.places(span.text, len(among))]

    def _rate_places(self, into: Meaning, span: Span) -> None:
        try:
            items = self._places(span)
        except UnclearError as error:
            items, self._misplaced = [], error
        if not items or (self._is_question and span.stances.get("similar", 0) < SURE):
            self._meaning.passed_over.append(span.text)
            return
        for item in items:
            self._rate(into, item, span, alone=len(items) == 1)
        if span.stance == "known" and len(into.ratings) == len(self._context.ranking) > 1:
            into.command = "others" if self._context.listing else None

    def _rate_named(self, into: Meaning, span: Span, reply: Reply) -> None:
        match, wishes = self._match(span), self._context.wishes
        target = wishes.named(span.text, genre=True)
        if target is None and not (match and match.sure):
            target = wishes.person(span.text)
        is_cued = fold(span.text) != fold(self._text)
        if target is not None and not (match and match.sure and is_cued):
            self._wish(into, target, reply)
        elif match and match.sure and (is_cued or self._stands_alone(span.text, match.item)):
            self._rate(into, match.item, span, alone=True)
        elif match and not is_cued and (occasion := wishes.purpose(span.text).targets):
            self._wish(into, occasion[0], "yes")  # "date night"
        elif match and not (" " in span.text and reply == "yes" and wishes.credited(span.text)):
            self._guess.ratings[match.item] = _RATINGS.get(span.stance, "like")
        else:
            self._meaning.unknown.append(span.text)

    def _stands_alone(self, name: str, item: int) -> bool:
        """Ordinary words with no cue are a name only if it is famous, or typed as one."""
        titled = name[0].isupper() and not name[1:].islower()
        return not rules.is_ordinary(name) or titled or self._context.lexicon.items.is_famous(item)

    def _surely(self, span: Span) -> int | None:
        match = self._match(span)
        return match.item if match and match.sure else None

    def _match(self, span: Span) -> Match | None:
        context, text = self._context, span.text.strip('"“” ')
        items = context.lexicon.items
        if sequel := _SEQUEL.match(self._text, span.end):
            text += sequel[0]
        match = items.match(text, context.ranking if context.visible else ())
        if match is None:
            return None
        famous = None if items.is_famous(match.item) else items.shortened(text)
        if famous and famous.sure:  # "Dylan" is also the whole name of someone obscure
            return replace(famous, sure=False)
        # One word that touches another name may be half of it, as Prince is of Prince Apollo.
        touches = any(
            other.kind == "name"
            and (other.end + 1 == span.start or span.end + 1 == other.start)
            and items.exact(other.text) is None
            for other in self._spans
        )
        # "I like silence" is not short for Suicide Silence, nor "I love the beat" about The Beat.
        words, pieces = text.split(), minilm.shipped().pieces
        everyday = text.islower() and all(pieces.is_common(word, EVERYDAY_PIECES) for word in words)
        if items.exact(text) is None:
            everyday &= len(words) == 1
        else:
            obscure = not (items.is_famous(match.item) or match.item in context.ranking)
            cued = span.stances.get("similar", 0) >= SURE
            cued |= any(other.kind == "other" for other in self._spans)
            everyday &= len(words) < 3 and obscure and not cued
        return replace(match, sure=False) if everyday or (touches and len(words) == 1) else match

    def _rate(self, into: Meaning, item: int, span: Span, alone: bool) -> None:
        context = self._context
        things = sum(other.kind in ("name", "place", *WISHES) for other in self._spans)
        only = alone and things == 1 and context.listing
        take, similar = (span.stances.get(stance, 0) for stance in ("take", "similar"))
        if only and take >= MAY_CHOOSE and item in context.ranking and not self._is_question:
            chosen = into if take >= CERTAIN and len(self._spans) == 1 else self._guess
            chosen.command, chosen.item = "accept", item
            return
        into.ratings[item] = _RATINGS.get(span.stance, "like")
        at_hand = item in context.ranking or "more like" in self._text.lower()
        if only and similar >= SURE and at_hand and into is self._meaning:
            into.command, into.item = "more", item

    def _link(self, span: Span, wanted: bool) -> Linked:
        wishes = self._context.wishes
        if span.kind == "wish":
            return wishes.wish(span.text, wanted)
        if not wanted and isinstance(tagged := wishes.named(span.text, span.kind == "mood"), int):
            return Linked([tagged])
        if (mended := wishes.misspelt(span.text)) is not None:
            return Linked([mended])
        if span.kind == "purpose":
            return wishes.purpose(span.text)
        # Beside a stated purpose, a mood describes the thing: "upbeat music for cleaning".
        stated = self._context.has_purpose or any(s.kind == "purpose" for s in self._spans)
        return wishes.mood(span.text, as_purpose=wanted and not stated)

    def _wish_for(self, into: Meaning, span: Span, reply: Reply) -> None:
        meaning, asked = self._meaning, self._context.asked
        if re.fullmatch(r"(19|20)\d\d", span.text):
            return self._limit(span) if reply == "yes" else meaning.passed_over.append(span.text)
        if asked is not None and self._context.wishes.attribute(span.text) == asked:
            return self._wish(into, asked, reply)
        linked = self._link(span, wanted=reply == "yes")
        for target in linked.targets:
            self._wish(into, target, reply)
        if linked.guess is not None:
            self._wish(self._guess, linked.guess, reply)
        meaning.unknown += [linked.unknown] if linked.unknown else []

    def _wish(self, meaning: Meaning, target: Target, reply: Reply) -> None:
        if target == self._context.asked and meaning is self._meaning:
            earlier = meaning.reply = meaning.reply or reply
            meaning.echoes = True
        elif isinstance(target, str):
            earlier = meaning.purposes.setdefault(target, reply) or reply
        else:
            earlier = meaning.wishes.setdefault(target, reply)
        if earlier != reply:
            raise UnclearError("That could go either way.")

    def _limit(self, span: Span) -> None:
        meaning, context = self._meaning, self._context
        measure = limits.SHIFTS.get(span.kind) or limits.measure_of(span.text)
        values = context.measure(measure) if measure else None
        bare = span.kind in limits.BOUNDS and span.text == self._text  # which way is a guess
        if measure is None or bare or span.chance < SURE:
            return meaning.passed_over.append(span.text)
        if values is None:
            return meaning.lacking.append(measure)
        liked = [item for item, rating in meaning.ratings.items() if rating == "like"]
        limit = (
            limits.shifted(span.kind, values, liked or list(context.ranking))
            if span.kind in limits.SHIFTS
            else limits.bounded(span.text, measure, span.kind)
        )
        if limit is None:
            return meaning.passed_over.append(span.text)
        for earlier in [other for other in meaning.limits if other.measure == measure]:
            meaning.limits.remove(earlier)
            limit = limits.Limit(measure, limit.low or earlier.low, limit.high or earlier.high)
        meaning.limits.append(limit)
