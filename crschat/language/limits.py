"""Limits on a measure of the items: "nothing older than 2000", "less famous"."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np

from crschat.catalog.catalog import YEAR, Catalog
from crschat.language.english import NUMBERS, fold
from crschat.language.names import YEAR_IN_NAME

BOUNDS = ("min", "max", "above", "below")
SHIFTS = {
    "newer": "year", "older": "year", "obscure": "fame", "famous": "fame",
    "cheaper": "price", "shorter": "length", "longer": "length",
}  # fmt: skip
OPPOSITES = {
    "newer": "older", "older": "newer", "obscure": "famous", "famous": "obscure",
    "shorter": "longer", "longer": "shorter",
}  # fmt: skip
WAYS = {"less famous": "obscure", "more famous": "famous", "newer": "newer", "older": "older"}
"""The shifts that have a fixed name, for keys and programs."""
_DECADE = re.compile(r"\b(19|20)?(\d)0['’]?s\b")
_DECADES = "twenties thirties forties fifties sixties seventies eighties nineties"
_UNITS = {"price": r"[$£€]|dollar|buck|pound|euro|quid", "length": r"min|hour|hr|page"}
_COLUMNS = {
    "price": ("price", "cost"),
    "length": ("runtime", "length", "duration", "minutes", "pages"),
}


@dataclass(frozen=True)
class Limit:
    measure: str
    """ "year", "price", "length", or "fame": an item's place when the best known comes first."""
    low: float | None = None
    high: float | None = None

    def excludes(self, values: np.ndarray, dated: bool = False) -> np.ndarray:
        """Items without a value too. Unless a domain is `dated`, people tagged only the old."""
        if self.measure == "year" and not dated:
            values = np.nan_to_num(values, nan=np.inf)
        low, high = (
            -np.inf if self.low is None else self.low,
            np.inf if self.high is None else self.high,
        )
        return ~((low <= values) & (values <= high))

    def describe(self, items: str) -> str:
        low, high = (None if end is None else f"{end:g}" for end in (self.low, self.high))
        if self.measure == "fame":
            return (
                f"{items} outside the {self.low - 1:g} best known"
                if self.low
                else f"the {high} best known {items}"
            )
        dated = self.measure == "year"
        lead = f"{items} from" if dated else f"{items} with a {self.measure} of"
        if low and high:
            return f"{lead} {low}" + f" to {high}" * (high != low)
        more, less = ("later", "earlier") if dated else ("more", "less")
        return f"{lead} {low or high} or {more if low else less}"


def column(catalog: Catalog, measure: str) -> np.ndarray | None:
    """The facts that hold the items' price or length."""
    words = _COLUMNS.get(measure, (measure,))
    columns = catalog.facts.numbers.items()
    return next((own for name, own in columns if {*fold(name).split()} & {*words}), None)


def years(catalog: Catalog) -> np.ndarray:
    """Each item's year, from its facts, its name or the middle of its decades; else NaN."""
    spans = (_years_of(name) if len(name) < 7 else None for name in catalog.attributes)
    middles = np.array([sum(span) / 2 if span else 0 for span in spans])
    with np.errstate(invalid="ignore"):
        found = np.ceil(catalog.has @ middles / (catalog.has @ (middles > 0)))
    for item, name in enumerate(catalog.names):
        if name.endswith(")") and (year := YEAR_IN_NAME.search(name)):
            found[item] = int(year[1])
    stated = catalog.facts.number(YEAR, len(found))
    return np.asarray(np.where(np.isnan(stated), found, stated))


def measure_of(amount: str) -> str | None:
    units = (name for name, unit in _UNITS.items() if re.search(unit, amount.lower()))
    return next(units, "year" if _years_of(amount) else None)


def bounded(amount: str, measure: str, bound: str) -> Limit | None:
    """The limit that an amount, a year or a period sets as one of BOUNDS, or else as it stands."""
    if not (span := _years_of(amount) if measure == "year" else _amount_of(amount)):
        return None
    (first, last), step = span, measure == "year"
    ends = {
        "min": (first, None), "above": (last + step, None),
        "max": (None, last), "below": (None, first - step),
    }  # fmt: skip
    return Limit(measure, *ends.get(bound, span))


def shifted(way: str, values: np.ndarray, compared: list[int]) -> Limit:
    """One of SHIFTS, away from the items `compared`, but never so far that little is left."""
    known, own = (part[~np.isnan(part)] for part in (values, values[compared]))
    usual, count = np.median(own if len(own) else known), len(known)
    if way == "obscure":
        return Limit("fame", low=1 + min(max(3 * int(usual), count // 40), count * 2 // 3))
    if way == "famous":
        return Limit("fame", high=max(int(usual) // 2, count // 20, min(count // 2, 30)))
    least, most = np.quantile(known, [0.05, 0.95], method="nearest")
    if way in ("newer", "longer"):
        return Limit(SHIFTS[way], low=float(known[known > usual].min(initial=most)))
    return Limit(SHIFTS[way], high=float(known[known < usual].max(initial=least)))


def _amount_of(text: str) -> tuple[float, float] | None:
    """Hours count in minutes."""
    text = text.lower().replace(",", "")
    words = (NUMBERS.get("one" if word == "an" else word) for word in text.split())
    digits = re.search(r"\d+(?:\.\d+)?", text)
    if (amount := float(digits[0]) if digits else next(filter(None, words), None)) is None:
        return None
    if re.search("hour|hr", text):
        amount = 60 * amount + 30 * ("half" in text)
    return amount, amount


def _years_of(text: str) -> tuple[int, int] | None:
    text, now = text.lower(), date.today().year
    if decade := _DECADE.search(text):
        start = int(decade[1] or (20 if decade[2] in "012" else 19)) * 100 + 10 * int(decade[2])
        return start, start + 9
    if year := re.search(r"\b(?:19|20)\d\d\b", text):
        return int(year[0]), int(year[0])
    for number, word in enumerate(_DECADES.split(), 2):
        if word in text:
            return 1900 + 10 * number, 1909 + 10 * number
    if past := re.search(r"(?:last|past) (?:(\w+) years|decade)", text):
        count = past[1] or "10"
        return now - (int(count[:3]) if count.isdecimal() else NUMBERS.get(count, 3)), now
    return None
