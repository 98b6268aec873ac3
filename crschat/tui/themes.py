"""How things look: the two themes, the sizes at which the layout changes, and safe text."""

import re

from textual.content import Content
from textual.theme import Theme

from crschat.language.text import printable

WIDE, TALL = 112, 32

DARK = Theme(
    name="crschat-dark",
    primary="#b4a0ff",
    secondary="#7cc7e8",
    accent="#ffb86b",
    success="#7fd99a",
    warning="#f2cd6b",
    error="#ff8b94",
    foreground="#e4e2f0",
    background="#15141f",
    surface="#1f1e2e",
    panel="#2e2c44",
    variables={"footer-background": "#1f1e2e", "quiet": "#9794b0", "frame": "#413e5c"},
)
LIGHT = Theme(
    name="crschat-light",
    primary="#5b3fd0",
    secondary="#0b6a92",
    accent="#a85400",
    success="#18763a",
    warning="#8a6400",
    error="#bd2b3c",
    foreground="#24222f",
    background="#fbfaf7",
    surface="#f0eee9",
    panel="#e2dfee",
    dark=False,
    variables={"footer-background": "#f0eee9", "quiet": "#66637a", "frame": "#c5c1d6"},
)
DEFAULTS = {"quiet": "#8a8a8a", "frame": "#6a6a6a"}
"""Our own variables, for Textual's other themes."""


_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(f"{_LETTER}(?:[^A-Za-z]*{_LETTER})?")


def plain(text: str, style: str = "") -> Content:
    """Data as something that a widget can show. Textual would read a bare string as markup."""
    # The left-to-right mark keeps a terminal from pulling the next column into such a name.
    lines = (_RIGHT_TO_LEFT.sub("\\g<0>\u200e", printable(line)) for line in text.split("\n"))
    return Content.styled("\n".join(lines), style)


def cell(text: str, width: int, style: str = "") -> Content:
    """One line of just this width."""
    return plain(printable(text), style).truncate(max(width, 1), ellipsis=True, pad=True)
