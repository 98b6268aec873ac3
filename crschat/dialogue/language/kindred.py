"""The stand-ins of kindred.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Kindred:
    words: list[str]
    stand_ins: list[str]
    is_mood: bool

    def usage(self, word: str) -> str:
        """What follows "for" when the person is told what was understood."""
        return f"something {word}" if self.is_mood else word


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


KINDRED = [
    Kindred(_listed(words), _listed(stand_ins), table == "moods")
    for table, entries in tomllib.loads(
        Path(__file__).with_name("kindred.toml").read_text("utf-8")
    ).items()
    for words, stand_ins in entries.items()
]
