"""A catalogue's attributes: spellings merged, a crowd's tags sifted, and overrides obeyed."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from crschat.catalog.catalog import Catalog, Dataset, ones_by_row
from crschat.catalog.kinds import Kind, load_kind
from crschat.catalog.raw import RawData
from crschat.catalog.raw.facts import add_bands
from crschat.catalog.tables import read_rules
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
    rules: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """Action -> attribute as the user spelled it -> value."""
    _keys: set[tuple[str, str]] = field(default_factory=set)

    def take(self, row: dict[str, str]) -> str | None:
        """Returns what is wrong with a row of the file, if anything is."""
        name, action = row["attribute"], row["action"].lower()
        if name.startswith("#") and action not in ACTIONS:
            return None
        if not name or action not in ACTIONS:
            return f"give an attribute and one of {', '.join(ACTIONS)}"
        if action in ("merge", "phrase") and not row["value"]:
            return f"{action} needs a value in the third column"
        self.rules[action][name] = row["value"]
        self._keys.add((action, spelling_key(name)))
        return None

    def say(self, action: str, name: str) -> bool:
        return (action, spelling_key(name)) in self._keys

    def unused(self, spellings: Collection[str]) -> list[str]:
        """The attributes that rules name and the data lack, each with a likely cure."""
        named = dict.fromkeys(name for rules in self.rules.values() for name in rules)
        known = {*map(spelling_key, [*spellings, *self.rules["merge"].values()] if named else ())}
        return [
            name + "".join(f" ({close}?)" for close in get_close_matches(name, spellings, n=1))
            for name in named
            if spelling_key(name) not in known
        ]


def read_overrides(path: Path) -> Overrides:
    overrides = Overrides()
    read_rules(path, _COLUMNS, overrides.take)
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
    holders |= judge.crowd_holders(names, set(holders))

    attributes, unspoken = [], set()
    for name in sorted(holders, key=lambda name: (-len(holders[name]), name)):
        if overrides.say("drop", name):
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
    given = {n: p for n, p in raw.items.phrases.items() if n in names} | overrides.rules["phrase"]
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
    users, liked, rated_low, official_split = raw.likes
    return Dataset(catalog, users, liked, official_split, kin, rated_low)


def _merged_names(
    uses: Counter[str], raw: RawData, kind: Kind, overrides: Overrides
) -> dict[str, str]:
    # A user's own spellings survive; only a crowd's tags take the spelling that the kind prefers.
    synonyms = dict(kind.synonyms) if raw.taggings or raw.crowd_tagged else {}
    if raw.taggings:
        own = {spelling_key(n): n for n in sorted(set().union(*raw.items.attributes))}
        synonyms = {k: own.get(spelling_key(n), n) for k, n in synonyms.items()} | own
    names = merge_spellings(uses, synonyms, overrides.rules["keep"])
    # The target is spelled as the user typed it, so a merge can also rename.
    targets = {}
    for old, new in overrides.rules["merge"].items():
        targets[spelling_key(names.get(old, old))] = new
        targets.setdefault(spelling_key(names.get(new, new)), new)
    for spelling, name in names.items():
        chain = [name]
        while targets and (name := targets.get(spelling_key(name), name)) not in chain:
            chain.append(name)
        names[spelling] = min(chain[chain.index(name) :])  # one name, unless the rules go round
    return names


class _Judge:
    """Which of a crowd's tags earn a place, and why an attribute is not to be asked about."""

    def __init__(self, raw: RawData, kind: Kind, overrides: Overrides) -> None:
        self._raw, self._kind, self._overrides = raw, kind, overrides
        crowd = raw.taggings or raw.crowd_tagged
        self._item_names = set(map(spelling_key, raw.items.names if crowd else ()))

    def crowd_tag(self, name: str) -> str | None:
        key = spelling_key(name)
        if self._overrides.say("keep", name):
            return None
        if reason := why_unsuitable(name):
            return reason
        if key in self._kind.ignored or re.fullmatch(r"\d+|\W+", key):
            return "too vague to ask about"
        if key in self._item_names and not self._kind.knows(name):
            return "the name of an item"
        return None

    def attribute(self, name: str, items: int) -> str | None:
        if self._overrides.say("hide", name):
            return "an override says so"
        if self._overrides.say("keep", name):
            return None
        if not self._raw.crowd_tagged:
            return why_unsuitable(name)
        # Without their taggers, one person's many labels cannot be told from a shared word.
        familiar = self._kind.knows(name) and self._kind.is_established(name, items, users=items)
        return self.crowd_tag(name) or (None if familiar else "rare or unfamiliar")

    def crowd_holders(self, names: dict[str, str], listed: set[str]) -> dict[str, set[int]]:
        """Tag -> the items that it describes. A crowd does not overrule the `listed` attributes."""
        kind, report = self._kind, self._raw.report
        given: dict[str, set[tuple[str, int]]] = defaultdict(set)
        for user, item, tag in self._raw.taggings:
            given[names[tag]].add((user, item))
        faults = {tag: self.crowd_tag(tag) for tag in given.keys() - listed}
        votes: dict[str, set[tuple[str, int]]] = defaultdict(set)
        for tag in sorted(given, key=lambda tag: (-len(given[tag]), tag)):
            if faults.get(tag):
                report.add(f"Tags dropped as {faults[tag]}", [tag])
                continue
            for name in (tag, *kind.broader(tag)):
                if name in given and not faults.get(name):
                    votes[name] |= given[tag]

        taggers = Counter(item for _, item in set().union(*votes.values()))
        holders, strays = {}, 0
        for tag, cast in votes.items():
            agreeing = Counter(item for _, item in cast)
            items = {item for item, count in agreeing.items() if _agreed(count, taggers[item])}
            users = {user for user, item in cast if item in items}
            is_kept = self._overrides.say("keep", tag)
            if items and (is_kept or kind.is_established(tag, len(items), len(users))):
                holders[tag] = items
                strays += len(agreeing) - len(items)
            else:
                report.add("Tags dropped as too few people or items share them", [tag])
        report.count("Tags taken off an item, as too few of its taggers agree", strays)
        return {tag: items for tag, items in holders.items() if tag not in listed}


def _agreed(votes: int, taggers: int) -> bool:
    return taggers <= FEW_TAGGERS or votes >= max(2, MIN_SHARE * taggers)
