"""Whole messages in a natural voice, varied so that the model learns their sense and not them.

The files in messages/ are model-written, one message to a line, in the notation of replies.txt.
"""

import re
import zlib
from pathlib import Path
from random import Random

DOMAINS = ("music", "film", "shop")
_SWAPS = [
    (r"<name [^>]*>", "<name $item>", 0.6),
    (r"<wish (?!no |without )[^>]*>", "<wish $attribute>", 0.5),
    (r"<mood [^>]*>", "<mood $feeling>", 0.5),
    (r"(?<=\bfor )<purpose [^>]*>", "<purpose $for>", 0.4),
    (r"(?<=\bto )<purpose [^>]*>", "<purpose $to>", 0.3),
    (r"<place \d+>", "<place $digit>", 0.9),
    (r"<place (first|second|third|[a-z]+th|last)>", "<place $nth>", 0.9),
]
"""A span, what may stand in its place, and how often."""


def read(domain: str, unseen: bool) -> list[str]:
    """A tenth of the messages is kept `unseen`, for calibration.py."""
    lines = (Path(__file__).parent / f"messages/{domain}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if (zlib.crc32(line.encode()) % 10 == 0) == unseen]


def _is_statement(line: str) -> bool:
    """What only states a wish or a verdict means the same beside another such message."""
    return "<" in line and not re.search(r"[@?]|\[take", line)


class Messages:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._own = {domain: read(domain, unseen=False) for domain in DOMAINS}
        self._all = [line for lines in self._own.values() for line in lines]
        self._asides = [line for line in self._all if re.fullmatch("<aside [^>]*>", line)]
        self._statements = [line for line in self._all if _is_statement(line)]

    def draw(self, domain: str) -> str:
        """A message, as a pattern for the grammar. Ways of speaking carry over between domains."""
        random = self._random
        text = random.choice(self._own[domain] if random.random() < 0.7 else self._all)
        if _is_statement(text) and random.random() < 0.3:
            other = random.choice([random.choice(self._statements), random.choice(self._asides)])
            text = random.choice(
                [f"{text}$join {other}", f"{other}$join {text}", f"$plain_answer, {text}"]
            )
        elif random.random() < 0.3:
            text = "{$um}" + text + "$bye"
        for pattern, slot, share in _SWAPS:
            text = re.sub(
                pattern, lambda m, s=slot, p=share: s if random.random() < p else m[0], text
            )
        return text
