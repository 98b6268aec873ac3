"""Attributes from outside an item's own cells: tables of tags, and descriptions."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from crschat.catalog.kinds import load_kind
from crschat.catalog.raw import ItemFinder, RawItems, Report
from crschat.catalog.tables import open_table, roles
from crschat.catalog.tables.cells import label_of, list_of, number_of, text_of
from crschat.catalog.tables.roles import Column, name_key
from crschat.catalog.vocabulary import spelling_key
from crschat.errors import CrschatError
from crschat.progress import Progress

MOST_TAGS = 20
"""For one item, from a table that weighs its tags."""
FEW_ATTRIBUTES = 3
"""With fewer, an item's description supplies more."""

_NOUNS = ("tag", "genre", "category", "keyword", "label", "shelf", "attribute")
_TAG = Column((*(f"{noun}_name" for noun in _NOUNS), *roles.ATTRIBUTES.names, "keyword", "shelf"))
_TAG_ID = Column(tuple(f"{noun}_id" for noun in _NOUNS))
_WEIGHT = Column(("count", "weight", "votes", "relevance", "score"))
_MARKUP = re.compile(r"<(script|style)\b.*?</\1>|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_BREAK = re.compile(r"<(?:p|br|li|div)\b[^<>]*>|\\n", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;:!?()]|\bbut\b|\byet\b")
_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_DENIAL = re.compile(r"no|not|non|never|nor|without|free|unlike|than|instead|less|\w+n['’]t")
_COMPOUND = re.compile(r"\w+(?:proof|-friendly|-free|-resistant|-safe)")
_LONGEST_READ = 2000


def add_tags(items: RawItems, paths: Sequence[Path], report: Report, progress: Progress) -> None:
    """Each table gives items' tags, by name or by number, or else the names of those numbers."""
    names: dict[str, str] = {}
    taggings: list[tuple[int, str, bool, float]] = []
    own = Column((*(key for key in items.keys if name_key(key).endswith("id")), *roles.ITEM.names))
    own = replace(own, names=tuple(n for n in own.names if name_key(n) not in ("id", "name")))
    for path in paths:
        columns = {"item": own, "tag": _TAG, "tag id": _TAG_ID, "weight": _WEIGHT}
        with open_table(path, columns, progress) as table:
            if "item" not in table.mapping:
                table.choose("tag id", Column((*_TAG_ID.names, "id"), required=True))
                table.choose("tag", Column((*_TAG.names, "name"), required=True))
            elif "tag id" not in table.mapping:
                table.choose("tag", replace(_TAG, required=True))
            rows = [record for _, record in table]
        report.table(table, len(rows))
        if "item" not in table.mapping:
            names |= {text_of(row["tag id"]): label_of(row["tag"]) for row in rows}
            continue
        cells = [text_of(row["item"]) for row in rows]
        found = ItemFinder(items).positions(cells, table.mapping["item"][0], path)
        report.count(
            f"Rows of {path.name} dropped, as their item is unknown", sum(i < 0 for i in found)
        )
        is_id = "tag" not in table.mapping
        for item, row in zip(found, rows, strict=True):
            weight = number_of(row["weight"]) if "weight" in table.mapping else None
            for tag in list_of(row["tag id" if is_id else "tag"]) if item >= 0 else ():
                taggings.append((item, tag, is_id, float("inf") if weight is None else weight))
    if not names and any(is_id for _, _, is_id, _ in taggings):
        raise CrschatError(
            f"The tags in {paths[0]} are numbers: add --tags for a table of their names."
        )
    taken: Counter[int] = Counter()
    for item, tag, is_id, weight in sorted(taggings, key=lambda tagging: -tagging[3]):
        if is_id and not names.get(tag):
            report.add("Tags dropped, as they have no name", [tag])
        elif weight > 0 and (taken[item] < MOST_TAGS or weight == float("inf")):
            taken[item] += 1
            items.attributes[item].append(names[tag] if is_id else tag)


def add_described(items: RawItems, descriptions: Sequence[str], report: Report) -> None:
    """Give thinly tagged items the other items' attributes that their descriptions mention.

    If most items are so, plain qualities such as "smoky" count too, once two items have them."""
    thin = [at for at, found in enumerate(items.attributes) if len(set(found)) < FEW_ATTRIBUTES]
    known = {
        spelling_key(name): name for found in items.attributes for name in dict.fromkeys(found)
    }
    kind, wants_new = load_kind("general"), 2 * len(thin) > len(items.ids)

    @lru_cache(maxsize=100_000)
    def attribute(phrase: str) -> str | None:
        is_quality = wants_new and (kind.knows(phrase) or _COMPOUND.fullmatch(phrase))
        found = known.get(spelling_key(phrase), phrase if is_quality else None)
        return found if len(phrase) > 2 else None

    holders: dict[str, list[int]] = defaultdict(list)
    for at in thin:
        for name in dict.fromkeys(_mentions(descriptions[at], attribute)):
            if name not in items.attributes[at]:
                holders[name].append(at)
    most = max(2, len(items.ids) // 2)
    for name, found in holders.items():
        if spelling_key(name) in known or 2 <= len(found) <= most:
            report.add("Attributes found in descriptions", [f"{name} ×{len(found)}"])
            for at in found:
                items.attributes[at].append(name)


def _mentions(description: str, attribute: Callable[[str], str | None]) -> Iterator[str]:
    """The longest names first. Not one that is denied ("not too sweet", "sugar free"), or that is
    part of a proper name ("by Ann Brown")."""
    text = html.unescape(_MARKUP.sub(" ", _BREAK.sub(". ", description[: 5 * _LONGEST_READ])))[
        :_LONGEST_READ
    ]
    for clause in _CLAUSE_END.split(text):
        written, start = _WORD.findall(clause), 0
        words = [word.lower() for word in written]
        while start < len(words):
            for end in range(min(start + 3, len(words)), start, -1):
                if name := attribute(" ".join(words[start:end])):
                    break
            if name and words[end : end + 1] != ["free"]:
                is_name = start and written[start].istitle() and end == start + 1
                is_name = is_name and not load_kind("general").keeps_capital(words[start])
                if not (is_name or any(map(_DENIAL.fullmatch, words[max(start - 4, 0) : start]))):
                    yield name
            start = end
