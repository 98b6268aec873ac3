"""From the usages that passed the filters to a bank's entries."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from crschat.questions.bank import Question
from crschat.questions.filters import Reason
from crschat.questions.phrasing import Phrasing

EVIDENCE_KEPT = 5
_WORDING = "merged, usage, opening, link, plain, category, review, hash, model"

Rows = Sequence[sqlite3.Row]


def drop_passing_mentions(db: sqlite3.Connection) -> None:
    with db:
        db.execute(
            """UPDATE outcomes SET reason = ? WHERE rowid IN (
                SELECT id FROM (
                    SELECT outcomes.rowid AS id, max(plain) OVER alike AS plain,
                    min(review) OVER alike = max(review) OVER alike AS alone
                    FROM outcomes JOIN candidates ON candidate = candidates.id
                    WHERE reason IS NULL WINDOW alike AS (PARTITION BY merged, category)
                ) WHERE alone AND NOT plain)""",
            [Reason.PASSING],
        )


def unlinked_questions(db: sqlite3.Connection) -> Iterator[Question]:
    for (_, category), group in groupby(_kept(db), itemgetter("merged", "category")):
        yield _question(list(group), category)


def _kept(db: sqlite3.Connection) -> sqlite3.Cursor:
    return db.execute(
        f"""SELECT {_WORDING}
        FROM outcomes JOIN candidates ON candidate = candidates.id
        JOIN sources ON source = sources.id
        WHERE reason IS NULL ORDER BY merged, category, hash, review, outcomes.rowid"""
    )


def _question(rows: Rows, category: str) -> Question:
    """The commonest spelling of the usage, in the commonest frame that the generator gave it."""
    votes = Counter(row["usage"] for row in rows)
    plain = {row["usage"] for row in rows if row["plain"]}
    usage = max(votes, key=lambda each: (each in plain, votes[each], each == rows[0]["merged"]))
    exact = [row for row in rows if row["usage"] == usage]
    frames = Counter(Phrasing(row["opening"], row["link"], usage) for row in exact)
    return Question(
        text=frames.most_common(1)[0][0].about(category),
        category=category,
        usage=rows[0]["merged"],
        support=len({row["review"] for row in rows}),
        model=rows[0]["model"],
        evidence=tuple(dict.fromkeys(row["hash"] for row in [*exact, *rows]))[:EVIDENCE_KEPT],
    )
