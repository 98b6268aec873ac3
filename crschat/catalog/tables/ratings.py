"""What a column of ratings means, for interactions and reviews alike."""

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crschat.catalog.tables import Table, roles
from crschat.catalog.tables.cells import is_missing
from crschat.errors import CrschatError

LIKED_FROM = 0.7
"""How far up the scale a rating is a like: 3.5 of 5, 7 of 10."""

_TICKS = {*"✓✔☑✅√"}
YES = _TICKS | {*"👍❤♥x+y", "yes", "true", "like", "liked", "love", "loved", "up", "thumbs up"}
YES |= {"recommended", "positive", "pos", "ja", "oui", "sí", "si", "wahr", "vrai"}
NO = {*"👎✗✘❌☐n", "no", "false", "dislike", "disliked", "down", "thumbs down", "not liked"}
NO |= {"not recommended", "negative", "neg", "nein", "non", "falsch", "faux"}
ON, OFF = YES | {"1"}, NO | {"0", "-1"}
"""How a switch is written, such as whether a product is in stock."""
_VERDICTS = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0) | {"neutral": 0.5}

_TOPS = (1, 5, 10, 20, 100)
_ENOUGH_TO_SHOW_SCALE = 30
_NUMBER = r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?)"
_OF = r"(?:/|out of|outof|of|von|sur|de|su)"
_RATING = re.compile(rf"{_NUMBER}\s*(?:stars?|[★⭐*])?\s*(?:(%)|{_OF}\s*{_NUMBER}(?: stars)?)?")
_RANGE_IN_NAME = re.compile(r"(?<![\d.])(-\d+|[01])\s*(?:-|–|\.\.+|to|bis|\s)\s*\+?(\d{1,3})(?!\d)")
_TOP_IN_NAME = re.compile(r"(?:/|\bof|\bmax\.?)\s*(\d{1,3})(?!\d)|%|percent|\bpct")
_UPSIDE_DOWN = re.compile(r"\b1\s*(?:=|is|:)\s*(?:best|top|highest|excellent|very good|sehr gut)")
_SHORT_DATE = r"^\s*(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-]\d\d"
_AGAINST = re.compile(r"(?:dis|un|not ?)(?:like|recommend)|thumbs? ?down")
_TICK_NAME = re.compile(r"like|love|fav|recommend|thumb|vote|label")
_SOUNDS_LIKE_RATING = re.compile(r"rating|rated|score|stars|liked|thumb|favou?rite", re.I)
_ABOUT_RATING = re.compile(
    r"av(era)?g|mean|count|num|date|time|id$|[ _](at|on|by)$|thumbnail|helpful|content", re.I
)


@dataclass(frozen=True)
class Scale:
    values: dict[str, float]
    """By cell. Empty cells and typos are left out."""
    typos: frozenset[str]
    top: float
    liked_from: float
    fair_from: float
    """The middle: a review below it speaks against its item."""

    @property
    def is_yes_or_no(self) -> bool:
        return self.top == 1


@lru_cache(maxsize=4096)
def parse_rating(cell: str) -> tuple[float, float | None] | None:
    """The number, and the top of the scale if the cell gives it. None if empty, else ValueError."""
    text = _plain(cell)
    if is_missing(text):
        return None
    if text in _VERDICTS:
        return _VERDICTS[text], 1
    if not text.strip("★⭐*☆ "):
        filled = sum(map(text.count, "★⭐*"))
        return filled, filled + text.count("☆") if "☆" in text else None
    if found := _RATING.fullmatch(text):
        number, top = (float(n.replace(",", ".")) if n else None for n in (found[1], found[3]))
        if number is not None and math.isfinite(number) and top != 0:
            return number, 100 if found[2] else top
    raise ValueError(f"the rating {cell[:40]!r} is not a number")


def find_rating(table: Table, cure: str = "name it with --rating-column") -> None:
    """Also take a column such as "My Rating": if it were missed, every row would be a like."""
    if "rating" not in table.mapping:
        names = (name for name in table.header if not table.is_used(name))
        likely = [n for n in names if _SOUNDS_LIKE_RATING.search(n) and not _ABOUT_RATING.search(n)]
        if len(likely) > 1:
            raise CrschatError(f"{table.path}: choose one of {', '.join(likely)}, and {cure}.")
        table.choose("rating", roles.RATING.named(*likely))


def read_scale(uses: Mapping[str, int], column: str, path: Path, bar: float | None) -> Scale:
    """`uses` counts a column's readable cells. A `bar` of the user's own settles any doubt."""

    def doubt(why: str) -> None:
        if bar is None:
            raise CrschatError(
                f"{path}: in {column[:60]!r}, {why}. Put the scale in the column's name, as in "
                "'rating (1-5)', or say what counts as good with --min-rating."
            )

    name = _plain(column).replace("_", " ")
    if _UPSIDE_DOWN.search(name):
        raise CrschatError(f"{path}: in {column[:60]!r} low is good: turn the scale round.")
    parsed = {cell: found for cell in uses if (found := parse_rating(cell))}
    if _TICKS & {*map(_plain, parsed)}:  # beside ticks, a cross is a no
        parsed |= {cell: (0, 1) for cell in parsed if _plain(cell) == "x"}
    if _AGAINST.search(name):
        if any(number not in (0, 1) for number, _ in parsed.values()):
            raise CrschatError(f"{path}: {column[:60]!r} must hold only yes or no, or be renamed.")
        parsed = {cell: (1 - parsed.get(cell, (0,))[0], 1) for cell in uses}
    stated: Counter[float] = Counter()
    for cell, (_, of) in parsed.items():
        stated.update({of: uses[cell]} if of and of != 1 else {})
    bare = {cell: number for cell, (number, of) in parsed.items() if of is None}
    numbers = np.repeat(list(bare.values()), [uses[cell] for cell in bare])

    low, top = _scale_in_name(name)
    if not top and stated:
        top = stated.most_common(1)[0][0]
        if bare and (len(stated) > 1 or (top == 100 and numbers.max() <= 10)):
            doubt(f"{next(iter(bare))!r} does not say what it is out of, as the others do")
    elif not top:
        # A lone -1 or -99 marks "not rated"; a scale around zero has several steps below it.
        below = np.unique(numbers[(numbers < 0) & (numbers >= -2 * numbers.max(initial=0))])
        top = float(max(-below[0], numbers.max())) if len(below) > 1 else _top_of(numbers, doubt)
        low = -top if len(below) > (top > 1) else 0

    values = {c: number * top / of if of else number for c, (number, of) in parsed.items()}
    if bar is not None and (top > 1 or bare or bar <= 1):  # a yes passes any bar
        return Scale(values, frozenset(), top, bar, bar)
    typos = frozenset(c for c, v in values.items() if v > top or (top > 1 and _plain(c) == "x"))
    values = {cell: value for cell, value in values.items() if cell not in typos}
    fair = (low + top) / 2 if low < 0 or top == 1 else math.ceil(top / 2)
    if top == 1 and {*values.values()} == {1}:
        if _TICK_NAME.search(name) or not bare:  # ticks only, so an empty cell is a no
            values |= {cell: 0 for cell in uses if cell not in parsed}
        else:
            fair = 3  # reviews with one star each
    return Scale(values, typos, top, round(low + LIKED_FROM * (top - low), 2), fair)


def are_latest(times: Any, rows: np.ndarray, pairs: np.ndarray, path: Path) -> np.ndarray:
    """Which of these rows of an Arrow column are the latest of their pair. No date is oldest."""
    import pyarrow.compute as pc

    cells, group = (
        times.take(rows).fill_null("").to_pylist(),
        np.unique(pairs, return_inverse=True)[1],
    )
    short = pc.extract_regex(times, _SHORT_DATE).drop_null()
    days = [pc.unique(pc.struct_field(short, part)).to_pylist() for part in ("first", "second")]
    day_first, month_first = (any(int(number) > 12 for number in part) for part in days)
    answers = []
    for order in {day_first or not month_first, day_first and not month_first}:
        by_cell = {cell: _moment(cell.strip(), order, path) for cell in set(cells)}
        moments, latest = np.array(list(map(by_cell.get, cells))), np.full(len(rows), -np.inf)
        np.maximum.at(latest, group, moments)
        answers.append(np.asarray(moments == latest[group]))
    for row in np.flatnonzero(answers[0] != answers[-1]):
        raise _unclear_date(path, f"{cells[row]!r} may have the day or the month first")
    return answers[0]


def is_tick_column(column: str) -> bool:
    name = _plain(column)
    return bool(_TICK_NAME.search(name) and not _AGAINST.search(name))


def _moment(cell: str, day_first: bool, path: Path) -> float:
    from dateutil import parser

    if is_missing(cell):
        return -math.inf
    with suppress(ValueError):
        return float(cell)
    day_first = bool(re.match(r"\d\d?\.\d", cell) or (day_first and re.match(_SHORT_DATE, cell)))
    try:
        with warnings.catch_warnings(action="ignore"):  # about time zones that it does not know
            moment: datetime = parser.parse(cell[:100], dayfirst=day_first)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError) as error:
        raise _unclear_date(path, f"{cell[:40]!r} is not a date") from error


def _unclear_date(path: Path, why: str) -> CrschatError:
    cause = f"someone rated an item twice, and {why}"
    return CrschatError(f"{path}: {cause}: write the dates as 2024-12-31.")


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-").strip()
    return re.sub("[\ufe0f\U0001f3fb-\U0001f3ff]", "", text).replace("thumbs_", "thumbs ")


def _scale_in_name(name: str) -> tuple[float, float | None]:
    if (found := _RANGE_IN_NAME.search(name)) and float(found[2]) >= 1:
        return min(float(found[1]), 0), float(found[2])
    found = _TOP_IN_NAME.search(name)
    return 0, found and float(found[1] or 100)


def _top_of(numbers: np.ndarray, doubt: Callable[[str], None]) -> float:
    """The smallest usual scale that holds the ratings. A few typos do not move it."""
    for top in _TOPS:
        above, within = numbers[numbers > top], numbers[numbers <= top]
        share, is_lone = len(above) / max(len(numbers), 1), len(np.unique(above)) == 1
        # In a short file one typo is a large share, but it tends to lie far off: 55 for 5.
        far = top in (5, 10) and (above > 4 * top).all()
        if share <= 0.05 or (far and share <= (0.34 if is_lone else 0.2)):
            highest = float(within.max(initial=0))
            unusual = len(numbers) >= _ENOUGH_TO_SHOW_SCALE and 1 < highest <= LIKED_FROM * top
            return highest if unusual else top  # out of 3, 7 or 50
        if is_lone and share <= 0.25 and (top > 1 or 0 in within):
            doubt(f"only the rating {above[0]:g} is above {top}, so the scale is not clear")
    doubt(f"the ratings reach {numbers.max():g}")
    return float(numbers.max())
