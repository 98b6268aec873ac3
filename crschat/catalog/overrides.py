"""The file in which a user overrules the cleaning of attributes."""

from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from crschat.catalog.cells import text_of
from crschat.catalog.spelling import spelling_key
from crschat.catalog.tables import Column, open_table
from crschat.errors import CrschatError

TEMPLATE = """\
# One rule a row; then train again. Actions: keep / hide / drop / merge (into value) / phrase.
attribute,action,value
"""
ACTIONS = ("keep", "hide", "drop", "merge", "phrase")

_COLUMNS = {
    "attribute": Column(("attribute", "tag"), required=True),
    "action": Column(("action",), required=True),
    "value": Column(("value", "into")),
}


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
