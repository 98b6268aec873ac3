"""Deciding which of a crowd's tags really describe an item."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from crschat.catalog.kinds import Kind
from crschat.catalog.report import Report

FEW_TAGGERS = 4
"""Up to this many people tagged an item: one person's word is all there is to go on."""
MIN_SHARE = 0.08
"""Of a better known item's taggers, this share, and at least two, must agree."""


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
