"""From attributes as files spell them to a catalogue."""

import re
from collections import Counter, defaultdict
from functools import cache

from crschat.catalog.catalog import Catalog, Dataset
from crschat.catalog.folksonomy import described_items
from crschat.catalog.kinds import Kind, load_kind
from crschat.catalog.measures import add_bands
from crschat.catalog.overrides import Overrides
from crschat.catalog.raw import RawData, ones_by_row
from crschat.catalog.spelling import merge_spellings, spelling_key
from crschat.catalog.suitability import why_unsuitable
from crschat.errors import CrschatError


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
