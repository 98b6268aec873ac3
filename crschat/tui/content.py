"""Data as something that a widget can show. Textual would read a bare string as markup."""

import re

from textual.content import Content

from crschat.language.text import printable

_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(f"{_LETTER}(?:[^A-Za-z]*{_LETTER})?")


def plain(text: str, style: str = "") -> Content:
    # The left-to-right mark keeps a terminal from pulling the next column into such a name.
    lines = (_RIGHT_TO_LEFT.sub("\\g<0>\u200e", printable(line)) for line in text.split("\n"))
    return Content.styled("\n".join(lines), style)


def cell(text: str, width: int, style: str = "") -> Content:
    """One line of just this width."""
    return plain(printable(text), style).truncate(max(width, 1), ellipsis=True, pad=True)
