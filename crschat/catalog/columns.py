"""Finding the wanted columns among a file's column names."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from crschat.catalog.cells import text_of

# RecBole writes "user_id:token"; people write "Rating (1-5)".
_ANNOTATION = re.compile(r":(?:token|float)(?:_seq)?$|(?<=\w)\s*[(\[].*[)\]]$")


@dataclass(frozen=True)
class Column:
    names: tuple[str, ...]
    """What files call it, best first. Case, accents, spaces and punctuation do not count."""
    required: bool = False
    flag: str | None = None
    """The option that names it, for the message when it is missing."""
    every: bool = False
    """Take every column that matches, as a list in the order of `Table.mapping`."""

    def named(self, *names: str | None) -> "Column":
        """This column under the names that the user gave, if they gave any."""
        given = tuple(name for name in names if name)
        return replace(self, names=given, required=True) if given else self


Columns = Mapping[str, Column]


def name_key(name: Any) -> str:
    plain = _ANNOTATION.sub("", text_of(name)[:200])
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", plain.casefold())))


def locate(columns: Columns, header: Sequence[Any]) -> dict[str, list[int]]:
    """The positions of each column that is there. One that is not `every` may be there twice."""
    places: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        places.setdefault(name_key(name), []).append(at)
    found = {}
    for role, column in columns.items():
        matches = []
        for name in column.names:
            alike = places.get(name_key(name), [])
            matches.append([at for at in alike if header[at] == name] or alike)
        if matches := [positions for positions in matches if positions]:
            chosen = matches if column.every else matches[:1]
            found[role] = list(dict.fromkeys(at for positions in chosen for at in positions))
    return found
