"""What is read by exact rules: the short commands, and corrections to what the model finds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from crschat.language.english import NUMBERS, fold
from crschat.language.limits import BOUNDS, OPPOSITES, SHIFTS, WAYS
from crschat.language.meaning import Command, Context, Meaning, UnclearError
from crschat.language.minilm import LIKELY, NAMES, SURE, WISHES, Span, shipped
from crschat.recommender.policy import Reply

_REPLIES: dict[Reply, str] = {
    "yes": "y, yes, yeah, yep, yup, sure, ok, k, +, +1",
    "no": "n, no, nope, nah, -, -1",
    "skip": "s, skip, pass, dunno, idk, maybe",
}
_COMMANDS: dict[Command, str] = {
    "show": "show, show me, list, results", "ask": "ask, ask me more", "others": "others",
    "onward": "next, keep going", "finish": "q, quit, exit, done, finish, stop, bye",
    "restart": "restart, start over", "undo": "undo, back, oops", "flip": "flip", "why": "why",
    "top": "top", "answers": "answers", "taste": "taste", "repeat": "repeat", "help": "help",
}  # fmt: skip
_REPLY_TO = {word: reply for reply, words in _REPLIES.items() for word in words.split(", ")}
_COMMAND_TO = {word: command for command, words in _COMMANDS.items() for word in words.split(", ")}
_WHAT = "(?: (?:it|this|that|these|(?:the|my) list))?"
_SAVE = re.compile(rf"(?:save|export){_WHAT}(?: (?:as|to))?(?: (\w+|.+\.\w+))?", re.I)
_PLACE = rf"(?:the |number |#)?(\d\d?|{'|'.join(NUMBERS)})(?: one)?"
_OPEN = re.compile(
    rf"(?:(?:can|could) you |please )*(?:(?:open|play|listen to) {_PLACE}|open(?: (.+?))??)"
    r"(?: (?:on|in|with) ([\w.]+(?: music)?))?(?:,? please)?[.!?]*",
    re.I,
)
_NUMBERED = re.compile(r"(?:(like|know|not|take|more like|why|undo|flip) )?#?(\d{1,3})")
_STANCES = {"know": "known", "not": "against", "like": "for", "more like": "similar"}
_MENTION = {"mention": 1.0}
_ECHO = re.compile(r"i(?:['’]?m| am) in the mood for (.+?)\.?", re.I)
"""The words of the chat's own question."""
_NAME_CUE = re.compile(r"([Mm]ore like )|[Ii] (?:really )?(?:liked?|loved?) ")
_LACK = re.compile(
    r"""\b(?: (?:not|isn['’]?t|aren['’]?t|none\ of\ \w+\ (?:is|are))\ (?:nearly\ |quite\ )?
              (?:enough|((?:well\ )?[\w-]+)\ enough)
            | too\ (?:few|little) | lack(?:s|ing)(?:\ in)? | hardly\ any )\b""",
    re.I | re.X,
)
_LEADS_A_REMARK = re.compile(
    r"(?:^|[.,!] )(?:(?:that|this|these|those|they|it|there)(?:['’]s|['’]re| is| are) (?:\w+ ){0,2}"
    r"|(?:a bit|a little|kind of|kinda|so much|so many|nothing but) )$",
    re.I,
)
_ENDS_A_REMARK = re.compile(r" (?:again\b|(?:[io]n )?(?:here|(?:this|that|the) list)\b)", re.I)
_DEGREE = re.compile(r"\b(?:too|more|less|fewer|want|need)\b", re.I)
_TASTE = r"\b(?:i|we) (?:(?!would)\w+ )?(?:like|love|enjoy)\b|\bfan of\b|\bfavou?rites?\b"


def exact(text: str) -> Meaning | None:
    word = " ".join(text.lower().rstrip(".!").split())
    for known, reply in _REPLY_TO.items():
        if word[:1] == known[0] and sorted(word) == sorted(known):  # fast fingers swap letters
            return Meaning(reply=reply)
    if word in _COMMAND_TO or word == "why?":
        return Meaning(command=_COMMAND_TO.get(word, "why"))
    if meant := re.fullmatch("(?:oops,? )?i meant (yes|no|skip)", word):
        return Meaning(command="meant", reply=_REPLY_TO[meant[1]])
    if text and not text.strip("?"):
        return Meaning(command="help")
    if saving := _SAVE.fullmatch(text):
        return Meaning(command="save", file=saving[1] or "md")
    return None


def by_rule(text: str, context: Context) -> Meaning | Span | None:
    """A command with a number, or a name that is hard to tell for one, such as "!!!" or "Her".

    A span is all that the text says, and is then read as if the model had found it.
    """
    if numbered := _NUMBERED.fullmatch(text.lower()):
        verb, number = numbered[1], int(numbered[2])
        if verb == "undo":
            return Meaning(command="undo", count=max(number, 1))
        if verb == "flip":
            return Meaning(command="flip", subject=at(number, context.answered))
        if verb == "why":
            return Meaning(command="why", item=at(number, context.ranking))
        if number < 100:
            if not (verb or context.listing):
                raise UnclearError("I could not place that number.")
            return Span(numbered[2], "place", 1, {_STANCES.get(verb, "take"): 1})
    if way := WAYS.get(text.lower()):
        return Span(text, way, 1, {"for": 1})
    if opening := _opening(text, context):
        return opening
    if (echo := _ECHO.fullmatch(text)) and context.wishes.named(echo[1]) is not None:
        return Span(echo[1], "wish", 1, {"for": 1})
    cue = _NAME_CUE.match(text)
    name = text[cue.end() :].removesuffix(".") if cue else text
    item = context.lexicon.items.exact(name) if name else None
    if item is None or context.wishes.named(name) is not None:
        return None
    if re.search("[a-z0-9]", fold(name)) and not (cue and name.istitle()):
        return None
    return Span(name, "name", 1, {"similar" if cue and cue[1] else "for": 1})


def _opening(text: str, context: Context) -> Meaning | None:
    """ "Open 3", "open Björk on Spotify" or "open on Spotify", but not the film "Open Water"."""
    items, found = context.lexicon.items, _OPEN.fullmatch(text)
    if not found or (found[2] and items.exact(text) is not None):
        return None
    place, name, service = found.groups()
    if service and (item := items.exact(text[len("open ") :])) is not None:
        return Meaning(command="open", item=item)
    opening = Meaning(command="open", service=service)
    if place:
        return replace(opening, item=at(numbers(place)[0], context.on_screen()))
    if not name or name.lower() == "it":
        if not service:
            raise UnclearError("Open which one? Give its number or name.")
        return opening
    match = items.match(name, context.ranking if context.visible else ())
    return replace(opening, item=match.item) if match and match.sure else None


def as_wish(text: str) -> str:
    """The model takes "not enough jazz" for a refusal, so it is given "I want more jazz"."""
    return _LACK.sub(lambda lack: f"I want more {lack[1] or ''}".strip(), text)


def corrected(text: str, spans: list[Span], context: Context) -> list[Span]:
    """The model's spans, put right by the catalogue and by the words around them."""
    vouched = (_vouched(span, context) for span in _joined(text, spans, context))
    spans = [part for span in vouched for part in _parted(span, context)]
    # The word after "too" or "more" says what of, as in "too slow".
    idle = [s for s in spans if s.kind in (*SHIFTS, *BOUNDS) and s.text.lower() in ("too", "more")]
    return [_as_meant(text, span, spans, context) for span in spans if span not in idle]


def is_ordinary(text: str) -> bool:
    """Whether it is all in common English words."""
    return all(map(shipped().pieces.is_common, fold(text).split() or [text]))


def _joined(text: str, spans: list[Span], context: Context) -> list[Span]:
    """Neighbours that together are one name: "Simon" and "Garfunkel", "indie" "rock"."""
    finders = {"name": context.lexicon.items.exact, "wish": context.wishes.attribute}
    joined: list[Span] = []
    for span in spans:
        if joined and (last := joined[-1]).kind == span.kind and span.kind in finders:
            both = text[last.start : span.end]
            # "No pop country" refuses one thing, and not country as a whole.
            refused = span.kind == "wish" and last.stance == span.stance == "against"
            if finders[span.kind](both) is not None or (refused and span.start == last.end + 1):
                span = replace(joined.pop(), text=both, end=span.end)
        joined.append(span)
    return joined


def _parted(span: Span, context: Context) -> list[Span]:
    """The other way round: an unknown name that is two known ones."""
    exact, parts = context.lexicon.items.exact, re.split(" and | or |, ", span.text)
    # A duo's entry may lead to just one of the two.
    items = [*map(exact, parts)]
    if span.kind != "name" or exact(span.text) not in (None, *items) or None in items:
        return [span]
    return [replace(span, text=part) for part in parts]


def _vouched(span: Span, context: Context) -> Span:
    """The model may not know what kind of thing "metalica" is, but the catalogue does."""
    items, wishes = context.lexicon.items, context.wishes
    if wishes.named(span.text) is not None:
        likely = span.kind in ("wish", "other") and span.chance > LIKELY
        is_attribute = likely and wishes.attribute(span.text) is not None
        return replace(span, chance=1) if is_attribute else span
    open_to_doubt = span.kind in WISHES or (span.kind in NAMES and span.chance < SURE)
    if not open_to_doubt or is_ordinary(span.text):
        return span
    if wishes.misspelt(span.text) is not None:
        return replace(span, chance=1) if span.kind in WISHES else span
    match = items.misspelt(span.text) if items.exact(span.text) is None else None
    is_name = match is not None and items.is_famous(match.item)
    return replace(span, kind="name", chance=1) if is_name else span


def _as_meant(text: str, span: Span, spans: list[Span], context: Context) -> Span:
    """A remark or a circumstance asks for nothing, and "too short" asks for longer."""
    mentioned = replace(span, kind=span.kind if span.kind in WISHES else "aside", stances=_MENTION)
    if (context.listing and _is_remark(text, span)) or _is_circumstance(text, span, spans, context):
        return mentioned
    if span.kind in SHIFTS and f"too {span.kind.removesuffix('er')}" in text.lower():
        return replace(span, kind=OPPOSITES[span.kind]) if span.kind in OPPOSITES else mentioned
    return span


def _is_circumstance(text: str, span: Span, spans: list[Span], context: Context) -> bool:
    """Beside a purpose that is given by name, "after the gym" or "I work nights" is none."""
    named, before = context.wishes.named, text[: span.start].lower()
    others = (named(other.text) for other in spans if other is not span and other.stance == "for")
    if (span.kind, span.stance) != ("purpose", "for") or str not in map(type, others):
        return False
    is_second = re.search(r"(\b(for|and|or|while)|,) $", before) and span.text[:2] != "I "
    return before.endswith((" after ", " before ")) or not (is_second or named(span.text))


def _is_remark(text: str, span: Span) -> bool:
    """Said to a list, "it's all rock" or "no jazz here" does not tell which way to go."""
    before = text[: span.start]
    if _DEGREE.search(re.split("[.,!]", before)[-1] + span.text):
        return False
    is_trait = span.kind in ("wish", "mood")
    if _ENDS_A_REMARK.match(text, span.end):
        return is_trait or span.kind in SHIFTS
    is_comparison = before.lower().endswith(("bit ", "little ")) and span.text.endswith("er")
    return is_trait and not is_comparison and _LEADS_A_REMARK.search(before) is not None


def at(number: int, among: Sequence[int]) -> int:
    if not 1 <= number <= len(among):
        raise UnclearError(f"There is no number {number}." if among else "There is none yet.")
    return among[number - 1]


def numbers(text: str) -> list[int]:
    """The numbers in a text, as digits or as words."""
    words = re.findall(r"[^\W_]+", text.lower())
    found = (int(word[:9]) if word.isdecimal() else NUMBERS.get(word) for word in words)
    return [number for number in found if number is not None]


def places(text: str, count: int) -> list[int]:
    """The places, from 1, that "3", "1-3", "last" or "first two" pick from a list of `count`."""
    found, text = numbers(text), text.lower()
    if re.search("last|bottom|final", text):
        return list(range(count + 1 - (found[-1] if found else 1), count + 1))
    if re.match("first|top", text):
        return list(range(1, (found[-1] if found else 1) + 1))
    if len(found) == 2 and re.search("-|to|through", text):
        return list(range(found[0], min(found[1], count + 1) + 1))
    return list(range(1, count + 1)) if re.search("all|every|whole", text) else found


def mention(text: str, name: str) -> re.Match[str] | None:
    """Where a word begins as the name does, so that "Italian" mentions Italy."""
    return re.search(rf"\b{re.escape(name[:4])}", text, re.IGNORECASE)


def alternatives(text: str, names: list[str]) -> dict[str, list[str]]:
    """For each name that "or" joins to others, all of those: "a red, green or blue shirt".

    Someone who tells their taste lists alternatives with "and" too: "I like action and comedy".
    """
    text = text.casefold()
    joiner = r"\b(?:or|and)\b|[,&/]" if re.search(_TASTE, text) else r"\bor\b"
    if len(names) < 2 or not re.search(joiner, text):
        return {}
    found = {name: mention(text, name) for name in names}
    starts = sorted((match.start(), name) for name, match in found.items() if match)
    if len(starts) < len(names):  # some are in other words, so any may be an alternative
        return dict.fromkeys(names, names)
    groups = [[starts[-1][1]]]
    for (end, _), (start, name) in pairwise(reversed(starts)):
        between = text[start:end]
        if re.search(joiner, between) or ("," in between and len(groups[-1]) > 1):
            groups[-1].append(name)
        else:
            groups.append([name])
    return {name: group for group in groups if len(group) > 1 for name in group}
