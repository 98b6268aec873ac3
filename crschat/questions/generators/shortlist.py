"""The tokens that T5's decoder chooses among: common ones, and forms of those in its input.

Scoring the whole vocabulary at each step would take as long as the decoder's layers do.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

from crschat.language.english import stem

_FILE = "vmap.txt"
"""CTranslate2's vocabulary map: a source token, a tab, and the target tokens that it allows."""
_WORD_START = "▁"
_COMMON_TOKENS = 1000
"""T5's vocabulary is ordered by frequency."""
_QUESTION_WORDS = """N/A Are you looking after interested in? Do you want, need? Would Will Is How
    Have Can that is are great perfect ideal suitable for when you're feeling yourself having taking
    doing getting listening playing running shopping sitting swimming putting"""


def write_shortlist(tokenizer: Any, folder: Path) -> None:
    tokens = [tokenizer.id_to_token(at) for at in range(tokenizer.get_vocab_size())]

    def pieces(text: str) -> list[str]:
        return list(tokenizer.encode(text, add_special_tokens=False).tokens)

    forms = defaultdict(list)
    for token in tokens:
        forms[stem(token.lstrip(_WORD_START))].append(token)
    lines = ["\t" + " ".join([*tokens[:_COMMON_TOKENS], *pieces(_QUESTION_WORDS)])]
    for token in tokens[_COMMON_TOKENS // 10 :]:
        word = token.lstrip(_WORD_START)
        written = pieces(f"{word.lower()} {word.lower()}ing") if word.isalpha() else []
        lines.append(f"{token}\t{' '.join([*forms[stem(word)], *written])}")
    (folder / _FILE).write_text("\n".join(lines), encoding="utf-8", newline="")


class Shortlist:
    def __init__(self, folder: Path) -> None:
        lines = (folder / _FILE).read_text(encoding="utf-8").split("\n")
        self._allowed = dict(line.partition("\t")[::2] for line in lines if line)
        self._always = set(self._allowed[""].split())

    def allows(self, source: list[str], output: list[str]) -> bool:
        own = " ".join(self._allowed.get(token, "") for token in source).split()
        return not set(output).difference(own, self._always)
