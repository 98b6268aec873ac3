"""The two themes, and the sizes at which the layout changes."""

from textual.theme import Theme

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
