"""Live user studies. Each module uses only those above it.

config      what `study.toml` may say
pages       what is on a participant's screen, and what it accepts
store       what is kept about each participant, in SQLite
kinds/      conversations, ratings and collections, each from its pages to its analysis
folder      where things are in a study's folder, and writing a new one
privacy     keeping IDs out of what people type, and erasing a person
flow        a participant's way through a study, which must not change while it runs
reception   who a visitor is, and whether they may come in
web         the study in a browser
terminal    the study on a lab terminal
pilot       simulated participants
results     the report and the exports
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

STARTERS = Path(__file__).with_name("starters")
KINDS = tuple(sorted(file.stem for file in STARTERS.glob("*.toml") if file.stem != "common"))
"""Each has a starter, and a module of the same name in `kinds`."""

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[KINDS]
