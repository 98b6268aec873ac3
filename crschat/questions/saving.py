"""The last stage: joining the built questions to the bank, and keeping a curator's decisions."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from crschat.questions.bank import Question, from_line, stream_bank, to_line, write_in_order
from crschat.questions.places import BankFiles

_KEY = "attribute, category, usage, named"


def save(db: sqlite3.Connection, files: BankFiles, built: Iterable[Question], adding: bool) -> int:
    """Returns the size of the bank. The questions meet in the temporary table `staged`, so that
    no bank is too big, and the old ones are read last, as a curator may be at work."""
    with db:
        db.execute(f"CREATE TEMP TABLE staged ({_KEY}, fresh, line)")
        _stage(db, built, fresh=True)
        _stage(db, stream_bank(files.current) if files.current else (), fresh=False)
        # Claimed before they are written: after a kill they must not pass for someone else's.
        db.execute(
            f"""INSERT OR IGNORE INTO built SELECT {_KEY} FROM staged GROUP BY {_KEY}
            HAVING min(fresh) OR (attribute = '' AND NOT ?)""",
            [adding],
        )
    size = write_in_order(files.target, _joined(db))
    with db:
        db.execute(
            f"DELETE FROM built WHERE ({_KEY}) NOT IN (SELECT {_KEY} FROM staged WHERE fresh)"
        )
    return size


def carry_over(earlier: Question | None, fresh: Question | None, lapsed: bool) -> Question | None:
    """What stands under one key after a build. A `lapsed` question is this build's to replace."""
    if earlier is None:
        return fresh
    if fresh is None:
        return None if lapsed and not earlier.curated else earlier
    if not lapsed and earlier.support > fresh.support:
        return earlier  # It rests on other reviews, and on more of them.
    if not earlier.curated:
        return fresh
    wording = replace(fresh, text=earlier.text, wordings=earlier.wordings)
    return replace(wording, status=earlier.status, edited=earlier.edited)


def _stage(db: sqlite3.Connection, questions: Iterable[Question], fresh: bool) -> None:
    rows = ((*question.key, fresh, to_line(question)) for question in questions)
    db.executemany("INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?)", rows)


def _joined(db: sqlite3.Connection) -> Iterator[Question]:
    rows = db.execute(
        f"""SELECT {_KEY}, fresh, line, built.usage IS NOT NULL AS lapsed
        FROM staged LEFT JOIN built USING ({_KEY}) ORDER BY {_KEY}, fresh, staged.rowid"""
    )
    for _, group in groupby(rows, lambda row: row[:4]):
        alike = list(group)
        old: list[Question | None] = [from_line(row["line"]) for row in alike]
        fresh = old.pop() if alike[-1]["fresh"] else None
        # A hand-edited bank may have several under one key; the first takes the new evidence.
        for earlier in old or [None]:
            if kept := carry_over(earlier, fresh, alike[0]["lapsed"]):
                yield kept
            fresh = None
