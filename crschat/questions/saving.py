"""The last stage: joining the built questions to the bank, and keeping a curator's decisions."""

import sqlite3
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from crschat.catalog.catalog import Catalog
from crschat.catalog.spelling import respeller
from crschat.errors import CrschatError
from crschat.questions.bank import (
    Question,
    from_line,
    respelled,
    stream_bank,
    to_line,
    write_in_order,
)
from crschat.questions.places import BankFiles

_KEY = "attribute, category, usage, named"


def save(
    db: sqlite3.Connection, files: BankFiles, built: Iterable[Question], catalog: Catalog | None
) -> int:
    """Returns the size of the bank. The questions meet in the temporary table `staged`, so that
    no bank is too big, and the old ones are read last, as a curator may be at work."""
    with db:
        db.execute(f"CREATE TEMP TABLE staged ({_KEY}, fresh, curated, line)")
        found = _stage(db, built, fresh=True)
        earlier: Iterable[Question] = stream_bank(files.current) if files.current else ()
        if catalog:  # Retraining may have changed what the items and their attributes are called.
            category = catalog.wording.category
            earlier = (replace(q, category=category) for q in respelled(earlier, catalog))
            db.create_function("respelled", 1, respeller(catalog.attributes, catalog.aliases))
            query = "UPDATE OR REPLACE built SET attribute = respelled(attribute), category = ?"
            db.execute(query, [category])
        if _stage(db, earlier, fresh=False) and not found:
            raise CrschatError(
                f"These reviews gave no question, so {files.current} stays as it was: "
                f"`crschat questions {files.target} --dropped` says why."
            )
        db.execute("DELETE FROM sources WHERE id NOT IN chosen")
        db.execute("UPDATE sources SET judged = 1")
        # Claimed before they are written: after a kill they must not pass for someone else's.
        db.execute(
            f"""INSERT OR IGNORE INTO built SELECT {_KEY} FROM staged GROUP BY {_KEY}
            HAVING min(fresh) OR (attribute = '' AND NOT ?)""",
            [catalog is not None],
        )
    size = write_in_order(files.target, _joined(db, banned_usages(files)))
    with db:
        db.execute(
            f"DELETE FROM built WHERE ({_KEY}) NOT IN (SELECT {_KEY} FROM staged WHERE fresh)"
        )
    return size


def banned_usages(files: BankFiles, purposes: bool = False) -> dict[str, str]:
    """Each wording of a usage of which a curator has banned every question -> that usage.

    With `purposes`, a ban on the question about the usage alone is enough."""
    wordings, allowed = dict[str, str](), set()
    for question in stream_bank(files.current) if files.current else ():
        if question.status == "banned":
            wordings |= dict.fromkeys([*question.aliases, question.usage], question.usage)
        elif not (purposes and question.attribute):
            allowed.add(question.usage)
    return {wording: usage for wording, usage in wordings.items() if usage not in allowed}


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


def _stage(db: sqlite3.Connection, questions: Iterable[Question], fresh: bool) -> int:
    rows = ((*q.key, fresh, q.curated, to_line(q)) for q in questions)
    return db.executemany("INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?, ?)", rows).rowcount


def _joined(db: sqlite3.Connection, banned: Container[str]) -> Iterator[Question]:
    rows = db.execute(
        f"""SELECT {_KEY}, fresh, line, built.usage IS NOT NULL AS lapsed
        FROM staged LEFT JOIN built USING ({_KEY})
        ORDER BY {_KEY}, fresh, curated DESC, staged.rowid"""
    )
    for _, group in groupby(rows, lambda row: row[:4]):
        alike = list(group)
        old: list[Question | None] = [from_line(row["line"]) for row in alike]
        fresh = old.pop() if alike[-1]["fresh"] else None
        if fresh and not old and fresh.usage in banned:
            fresh = replace(fresh, status="banned")
        # A hand-edited bank may have several under one key; the first takes the new evidence.
        for earlier in old or [None]:
            if kept := carry_over(earlier, fresh, alike[0]["lapsed"]):
                yield kept
            fresh = None
