"""The short commands, which are read by exact rules and need no model."""

import re

from crschat.language.meaning import Command, Meaning
from crschat.language.text import NUMBERS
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
OPEN = re.compile(
    rf"(?:(?:can|could) you |please )*(?:(?:open|play|listen to) {_PLACE}|open(?: (.+?))??)"
    r"(?: (?:on|in|with) ([\w.]+(?: music)?))?(?:,? please)?[.!?]*",
    re.I,
)
NUMBERED = re.compile(r"(?:(like|know|not|take|more like|why|undo|flip) )?#?(\d{1,3})")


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
