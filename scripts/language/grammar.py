"""Drawing labelled sentences from replies.txt, whose header explains its notation."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from crschat.language.minilm import LABELS, WORD

Node = str | tuple[str, str, list]
"""Literal text, or a mark ("{", "<", "[", "$" or "@") with its name and its parts."""
_TOKEN = re.compile(r"[$@][a-z_]+|<(?!3)[a-z]+ |\[[a-z]+ |[{}|>\]]|.")


@dataclass
class Word:
    text: str
    kind: set[str] = field(default_factory=lambda: {"none"})
    begins: set[str] = field(default_factory=set)
    stance: set[str] = field(default_factory=set)
    """Each holds the labels that may be right. An empty set means that any may be."""


@dataclass
class Sentence:
    words: list[Word]
    reply: set[str] = field(default_factory=lambda: {"none"})
    command: set[str] = field(default_factory=lambda: {"none"})


def span(text: str, kind: str, stance: set[str]) -> list[Word]:
    words = enumerate(WORD.findall(text))
    return [Word(word, {kind}, {"no" if place else "yes"}, stance) for place, word in words]


class Grammar:
    def __init__(self, file: Path) -> None:
        self._rules: dict[str, list[list[Node]]] = {}
        for line in file.read_text("utf-8").splitlines():
            if head := re.match(r"([a-z_.]+):", line):
                rule, line = self._rules.setdefault(head[1], []), line[head.end() :]
            if line.strip() and not line.startswith("#"):
                for choice in line.strip().split(" ; "):
                    weight, text = re.fullmatch(r"(?:(\d+)\* )?(.*)", choice).groups()
                    rule += [_parse(iter(_TOKEN.findall(text)))[0]] * int(weight or 1)

    def draw(
        self, pattern: str, domain: str, fill: Callable[[str], str], random: Random
    ) -> Sentence:
        """`fill` gives the text for a rule that the file lacks."""
        sentence, letters = Sentence([]), []

        def expand(nodes: list[Node], kind: str, stance: str, identity: object) -> None:
            for node in nodes:
                match node:
                    case str():
                        letters.extend((letter, kind, stance, identity) for letter in node)
                    case ("{", _, choices):
                        expand(random.choice(choices), kind, stance, identity)
                    case ("<", name, [parts]):
                        expand(parts, name, stance, object())
                    case ("[", name, [parts]):
                        expand(parts, kind, name, identity)
                    case ("@", name, _):
                        setattr(sentence, "reply" if name in LABELS["reply"] else "command", {name})
                    case ("$", name, _):
                        choices = self._rules.get(name, []) + self._rules.get(
                            f"{name}.{domain}", []
                        )
                        parts = random.choice(choices) if choices else [fill(name)]
                        expand(parts, kind, stance, identity)

        expand(_parse(iter(_TOKEN.findall(pattern)))[0], "none", "for", None)
        previous = None
        for word in WORD.finditer("".join(letter[0] for letter in letters).replace("›", ">")):
            _, kind, stance, identity = letters[word.start()]
            begins = {"no" if identity is previous else "yes"} if identity else set()
            sided = identity and kind != "aside"
            sentence.words.append(Word(word[0], {kind}, begins, {stance} if sided else set()))
            previous = identity
        return sentence


def _parse(tokens) -> list[list[Node]]:
    """The alternatives up to the next closing mark."""
    choices: list[list[Node]] = [[]]
    for token in tokens:
        if token in "}>]":
            break
        if token == "|":
            choices.append([])
        elif token == "{" or (token[0] in "<[" and len(token) > 1):
            choices[-1].append((token[0], token[1:].strip(), _parse(tokens)))
        else:
            choices[-1].append((token[0], token[1:], []) if len(token) > 1 else token)
    return choices
