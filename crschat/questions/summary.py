"""What a build did, in counts and in words."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from crschat.questions.collecting import has_changed
from crschat.questions.filters import Reason


@dataclass(frozen=True)
class Summary:
    bank: Path
    reviews: int
    candidates: int
    dropped: Counter[str]
    """By reason. A sentence with several usages counts once for each."""
    built: int
    attributes: int
    kept: int
    """Questions in the bank that this build did not make."""
    notes: list[str]

    def __str__(self) -> str:
        reasons = self.dropped.copy()
        not_applicable = reasons.pop(Reason.NOT_APPLICABLE, 0)
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        over = f" over {self.attributes:,} attributes" if self.attributes else ""
        keeping = f", keeping {self.kept:,} earlier questions" if self.kept else ""
        rows = [
            (self.reviews, "reviews"),
            (self.candidates, "candidates"),
            (not_applicable, Reason.NOT_APPLICABLE),
            (reasons.total(), f"dropped: {why}" if why else "dropped"),
            (self.built, f"questions{over}"),
        ]
        return "\n".join(
            [
                *(f"{count:>9,} {label}" for count, label in rows),
                f"Wrote {self.bank}{keeping}",
                f"Review it with `crschat questions {self.bank}`; "
                "add --dropped to see what fell out.",
            ]
        )


def summarise(
    db: sqlite3.Connection, sources: Collection[int], bank: Path, size: int, items: Path | None
) -> Summary:
    these = ", ".join(map(str, sources))
    files = db.execute(f"SELECT * FROM sources WHERE id IN ({these})").fetchall()
    [candidates] = db.execute(f"SELECT count(*) FROM candidates WHERE source IN ({these})")
    reasons = db.execute(
        f"""SELECT reason, count(*) FROM outcomes JOIN candidates ON candidate = candidates.id
        WHERE source IN ({these}) AND reason IS NOT NULL GROUP BY reason"""
    )
    dropped = Counter(dict(map(tuple, reasons)))
    [(built, attributes)] = db.execute(
        "SELECT count(*), count(DISTINCT nullif(attribute, '')) FROM staged WHERE fresh"
    )
    notes = [note for file in files for note in json.loads(file["notes"]) if note]
    for earlier in db.execute(f"SELECT * FROM sources WHERE id NOT IN ({these})"):
        if has_changed(earlier["path"], earlier["signature"]):
            name = Path(earlier["path"]).name
            notes.append(f"{name} has changed, and its old sentences stay until it is given again.")
    if items and not any(file["joined"] for file in files):
        notes.append(f"No review's item is in {items}.")
    if dropped[Reason.LOW_RATING] > candidates[0] / 2:
        notes += [
            f"Most reviews were skipped for their rating. {Path(file['path']).name} rates from "
            f"{file['lowest_rating']:g} to {file['highest_rating']:g}, and the bar is "
            f"{file['good_rating']:g}: --min-rating moves it."
            for file in files
            if file["highest_rating"] is not None
        ]
    reviews = sum(file["reviews"] for file in files)
    notes = list(dict.fromkeys(notes))
    return Summary(bank, reviews, candidates[0], dropped, built, attributes, size - built, notes)
