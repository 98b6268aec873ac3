"""A catalogue's attributes: spellings merged, a crowd's tags sifted, and overrides obeyed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from crschat.catalog.catalog import Catalog, Dataset, ones_by_row
from crschat.catalog.kinds import Kind, load_kind
from crschat.catalog.raw import RawData, Report
from crschat.catalog.raw.facts import add_bands
from crschat.catalog.tables import open_table
from crschat.catalog.tables.cells import text_of
from crschat.catalog.tables.roles import Column
from crschat.catalog.vocabulary import merge_spellings, spelling_key, why_unsuitable
from crschat.errors import CrschatError

OVERRIDES_TEMPLATE = """\
# One rule a row; then train again. Actions: keep / hide / drop / merge (into value) / phrase.
attribute,action,value
"""
ACTIONS = ("keep", "hide", "drop", "merge", "phrase")

_COLUMNS = {
    "attribute": Column(("attribute", "tag"), required=True),
    "action": Column(("action",), required=True),
    "value": Column(("value", "into")),
}


FEW_TAGGERS = 4
"""Up to this many people tagged an item: one person's word is all there is to go on."""
MIN_SHARE = 0.08
"""Of a better known item's taggers, this share, and at least two, must agree."""


@dataclass
class Overrides:
    rules: dict[str, dict[str, str]] = field(default_factory=dict)
    """Action -> attribute as the user spelled it -> value."""

    def spelled(self, action: str) -> dict[str, str]:
        return self.rules.get(action, {})

    def by_key(self, action: str) -> dict[str, str]:
        return {spelling_key(name): value for name, value in self.spelled(action).items()}

    def unused(self, spellings: Collection[str]) -> list[str]:
        """The attributes that rules name and the data lack, each with a likely cure."""
        named = dict.fromkeys(name for rules in self.rules.values() for name in rules)
        known = set(
            map(spelling_key, [*spellings, *self.spelled("merge").values()] if named else ())
        )
        return [
            name + "".join(f" ({close}?)" for close in get_close_matches(name, spellings, n=1))
            for name in named
            if spelling_key(name) not in known
        ]


def read_overrides(path: Path) -> Overrides:
    overrides = Overrides()
    with open_table(path, _COLUMNS) as table:
        for line, record in table:
            name, action = text_of(record["attribute"]), text_of(record["action"]).lower()
            value = text_of(record["value"])
            if name.startswith("#") and action not in ACTIONS:
                continue
            if not name or action not in ACTIONS:
                table.broken.add(line, f"give an attribute and one of {', '.join(ACTIONS)}")
            elif action in ("merge", "phrase") and not value:
                table.broken.add(line, f"{action} needs a value in the third column")
            else:
                overrides.rules.setdefault(action, {})[name] = value
    if table.broken.count:
        raise CrschatError(f"{path}, {table.broken}.")
    return overrides


def clean(raw: RawData, overrides: Overrides | None = None) -> Dataset:
    """Merge spellings and set aside what should not be asked, noting it all in `raw.report`."""
    overrides, kind, report = overrides or Overrides(), load_kind(raw.kind), raw.report
    add_bands(raw.items, report)
    uses = Counter(name for names in raw.items.attributes for name in dict.fromkeys(names))
    uses.update(tag for _, _, tag in raw.taggings)
    report.add("Overrides that match no attribute", overrides.unused(uses))
    names = _merged_names(uses, raw, kind, overrides)
    judge = _Judge(raw, kind, overrides)

    holders: dict[str, set[int]] = defaultdict(set)
    for item, spellings in enumerate(raw.items.attributes):
        for spelling in spellings:
            holders[names[spelling]].add(item)
    taggings = ((user, item, names[tag]) for user, item, tag in raw.taggings)
    listed = set(holders)
    described = described_items(
        taggings,
        kind,
        cache(lambda tag: None if tag in listed else judge.crowd_tag(tag)),
        judge.is_kept,
        report,
    )
    for tag, items in described.items():
        if tag not in listed:  # a crowd does not overrule the catalogue's own labels
            holders[tag] = items

    attributes, unspoken = [], set()
    for name in sorted(holders, key=lambda name: (-len(holders[name]), name)):
        if judge.is_dropped(name):
            report.add("Attributes dropped by an override", [name])
            continue
        attributes.append(name)
        if reason := judge.attribute(name, len(holders[name])):
            report.add(f"Attributes used but never asked or shown, as {reason}", [name])
            unspoken.add(name)
    if len(unspoken) == len(attributes):
        raise CrschatError(
            "No item has an attribute to ask about: name a column of genres, tags or "
            "categories with --attribute-column."
        )

    kept = set(attributes)
    aliases = {old: new for old, new in names.items() if old != new and new in kept}
    report.add("Spellings merged", (f"{old} → {new}" for old, new in sorted(aliases.items())))
    typed = {word: name for word, name in kind.everyday.items() if name in kept - unspoken}
    taken = set(map(spelling_key, [*attributes, *aliases]))
    aliases |= {word: name for word, name in typed.items() if spelling_key(word) not in taken}
    has = ones_by_row([list(holders[name]) for name in attributes], len(raw.items.ids)).T.tocsr()
    wording = kind.wording([name for name in attributes if name not in unspoken])
    given = {n: p for n, p in raw.items.phrases.items() if n in names} | overrides.spelled("phrase")
    phrases = {spelling_key(names.get(n, n)): phrase for n, phrase in given.items()}
    wording.phrases.update({n: phrases[k] for n in attributes if (k := spelling_key(n)) in phrases})
    catalog = Catalog(
        raw.items.ids,
        raw.items.names,
        attributes,
        has,
        frozenset(unspoken),
        aliases,
        wording,
        facts=raw.items.facts,
    )
    index = catalog.item_index
    named = [[index[other] for other in others] for others in raw.items.kin]
    kin = ones_by_row(named, len(index)) if any(named) else None
    return Dataset(catalog, raw.users, raw.likes, raw.official_split, kin, raw.rated_low)


def _merged_names(
    uses: Counter[str], raw: RawData, kind: Kind, overrides: Overrides
) -> dict[str, str]:
    # A user's own spellings survive; only a crowd's tags take the spelling that the kind prefers.
    synonyms = dict(kind.synonyms) if raw.taggings or raw.crowd_tagged else {}
    if raw.taggings:
        own = {spelling_key(n): n for n in sorted(set().union(*raw.items.attributes))}
        synonyms = {k: own.get(spelling_key(n), n) for k, n in synonyms.items()} | own
    names = merge_spellings(uses, synonyms, overrides.spelled("keep"))
    # The target is spelled as the user typed it, so a merge can also rename.
    targets = {}
    for old, new in overrides.spelled("merge").items():
        targets[spelling_key(names.get(old, old))] = new
        targets.setdefault(spelling_key(names.get(new, new)), new)
    for spelling, name in names.items():
        chain = [name]
        while targets and (name := targets.get(spelling_key(name), name)) not in chain:
            chain.append(name)
        names[spelling] = min(chain[chain.index(name) :])  # one name, unless the rules go round
    return names


class _Judge:
    def __init__(self, raw: RawData, kind: Kind, overrides: Overrides) -> None:
        self._kind = kind
        self._crowd_tagged = raw.crowd_tagged
        self._kept = overrides.by_key("keep")
        self._hidden = overrides.by_key("hide")
        self._dropped = overrides.by_key("drop")
        crowd = raw.taggings or raw.crowd_tagged
        self._item_names = set(map(spelling_key, raw.items.names if crowd else ()))

    def is_kept(self, name: str) -> bool:
        return spelling_key(name) in self._kept

    def is_dropped(self, name: str) -> bool:
        return spelling_key(name) in self._dropped

    def crowd_tag(self, name: str) -> str | None:
        key = spelling_key(name)
        if key in self._kept:
            return None
        if reason := why_unsuitable(name):
            return reason
        if key in self._kind.ignored or re.fullmatch(r"\d+|\W+", key):
            return "too vague to ask about"
        if key in self._item_names and not self._kind.knows(name):
            return "the name of an item"
        return None

    def attribute(self, name: str, items: int) -> str | None:
        if spelling_key(name) in self._hidden:
            return "an override says so"
        if self.is_kept(name):
            return None
        if not self._crowd_tagged:
            return why_unsuitable(name)
        # Without their taggers, one person's many labels cannot be told from a shared word.
        familiar = self._kind.knows(name) and self._kind.is_established(name, items, users=items)
        return self.crowd_tag(name) or (None if familiar else "rare or unfamiliar")


def described_items(
    taggings: Iterable[tuple[str, int, str]],
    kind: Kind,
    why_dropped: Callable[[str], str | None],
    protected: Callable[[str], bool],
    report: Report,
) -> dict[str, set[int]]:
    """Tag -> the items that it describes, from (user, item, tag) with spellings merged."""
    given: dict[str, set[tuple[str, int]]] = defaultdict(set)
    for user, item, tag in taggings:
        given[tag].add((user, item))
    votes: dict[str, set[tuple[str, int]]] = defaultdict(set)
    for tag in sorted(given, key=lambda tag: (-len(given[tag]), tag)):
        if reason := why_dropped(tag):
            report.add(f"Tags dropped as {reason}", [tag])
            continue
        for name in (tag, *kind.broader(tag)):
            if name in given and not why_dropped(name):
                votes[name] |= given[tag]

    taggers = Counter(item for _, item in set().union(*votes.values()))
    holders, strays = {}, 0
    for tag, cast in votes.items():
        agreeing = Counter(item for _, item in cast)
        items = {item for item, count in agreeing.items() if _agreed(count, taggers[item])}
        users = {user for user, item in cast if item in items}
        if items and (protected(tag) or kind.is_established(tag, len(items), len(users))):
            holders[tag] = items
            strays += len(agreeing) - len(items)
        else:
            report.add("Tags dropped as too few people or items share them", [tag])
    report.count("Tags taken off an item, as too few of its taggers agree", strays)
    return holders


def _agreed(votes: int, taggers: int) -> bool:
    return taggers <= FEW_TAGGERS or votes >= max(2, MIN_SHARE * taggers)
