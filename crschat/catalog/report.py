"""What reading and cleaning did to the user's data, and why."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from crschat.catalog.cells import text_of
from crschat.catalog.tables import Table

_TOLERATED_SHARE = 0.05
_TOLERATED_ROWS = 2


@dataclass
class Report:
    notes: list[str] = field(default_factory=list)
    changes: dict[str, list[str]] = field(default_factory=dict)
    """What was done and why -> everything that it was done to."""

    def note(self, text: str) -> None:
        self.notes.append(text)

    def count(self, what: str, number: int) -> None:
        if number:
            self.note(f"{what}: {number:,}")

    def add(self, what: str, subjects: Iterable[str]) -> None:
        for subject in subjects:
            self.changes.setdefault(what, []).append(subject)

    def table(self, table: Table, rows: int) -> None:
        """Record a finished table's columns and broken rows. Too many of those stop the work."""
        broken = table.broken
        if broken.count > max(_TOLERATED_ROWS, _TOLERATED_SHARE * rows) or (broken.count > rows):
            raise broken.too_many()
        self.notes += [f"{table.path.name}: {note}" for note in table.notes]
        found = [(role, table.mapping[role]) for role in table.columns if role in table.mapping]
        roles = ", ".join(f"{role} = {' + '.join(names)}" for role, names in found)
        unused = ", ".join(name for name in table.header if name and not table.is_used(name))
        self.note(
            f"{table.path.name}: {rows:,} rows; {roles}"
            + (f"; not used: {unused}" if unused else "")
        )
        if broken.count:
            self.note(f"{table.path.name}: skipped {broken.count:,} broken rows ({broken})")

    def lines(self, examples: int | None = None) -> Iterator[str]:
        """The report as text, with each list cut to `examples` if that is given."""
        yield from map(text_of, self.notes)
        for what, subjects in self.changes.items():
            if examples is None:
                yield f"{what}: {len(subjects):,}"
                yield from (f"  {text_of(subject)}" for subject in subjects)
            else:
                shown = "; ".join(subject[:60] for subject in subjects[:examples])
                more = "; ..." if len(subjects) > examples else ""
                yield text_of(f"{what}: {len(subjects):,} ({shown}{more})")
