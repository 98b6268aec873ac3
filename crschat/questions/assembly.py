"""From the usages that passed the filters to a bank's entries."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from crschat.catalog.catalog import Catalog
from crschat.progress import Progress
from crschat.questions.attributes import AttributeFinder, attribute_phrase
from crschat.questions.bank import Question
from crschat.questions.embedding import Embedder
from crschat.questions.filters import Reason
from crschat.questions.linking import Link, Linker, Weights, named_links, unnamed_links
from crschat.questions.phrasing import Phrasing
from crschat.questions.words import stems
from crschat.questions.workspace import unpack_subject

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
        alike = list(group)
        yield _question(alike, category, category, worded_by=alike)


def linked_questions(
    db: sqlite3.Connection, catalog: Catalog, embed: Embedder, progress: Progress
) -> list[Question]:
    finder = AttributeFinder(catalog)

    def weights(row: sqlite3.Row) -> Weights:
        return finder.weights(unpack_subject(row["subject"]), row["context"])

    stating = db.execute(
        """SELECT subject, context, min(hash) FROM candidates WHERE id IN
        (SELECT candidate FROM outcomes WHERE reason IS NULL) GROUP BY review"""
    )
    linker = Linker(catalog, map(weights, stating), embed)
    query = "SELECT count(DISTINCT merged) FROM outcomes WHERE reason IS NULL"
    total = db.execute(query).fetchone()[0]
    links = []
    for done, (usage, rows) in enumerate(_by_usage(db), 1):
        links += linker.links(usage, [weights(row) for row in _one_a_review(rows)])
        progress("Linking", done, total)

    chosen: dict[str, list[tuple[Link, bool]]] = {}
    for named, some in ((True, named_links(links)), (False, unnamed_links(links))):
        for link in some:
            chosen.setdefault(link.usage, []).append((link, named))
    questions = [
        _linked(catalog, link, _one_a_review(rows), named)
        for usage, rows in _by_usage(db)
        for link, named in chosen.get(usage, ())
    ]
    with db:
        db.execute("CREATE TEMP TABLE linked (usage TEXT PRIMARY KEY)")
        db.executemany("INSERT INTO linked VALUES (?)", zip(chosen))
        db.execute(
            "UPDATE outcomes SET reason = ? WHERE reason IS NULL AND merged NOT IN linked",
            [Reason.UNLINKED],
        )
    return questions


def _one_a_review(rows: Rows) -> Rows:
    return list({row["review"]: row for row in rows}.values())


def _kept(db: sqlite3.Connection, *columns: str) -> sqlite3.Cursor:
    return db.execute(
        f"""SELECT {", ".join([_WORDING, *columns])}
        FROM outcomes JOIN candidates ON candidate = candidates.id
        JOIN sources ON source = sources.id
        WHERE reason IS NULL ORDER BY merged, category, hash, review, outcomes.rowid"""
    )


def _by_usage(db: sqlite3.Connection) -> Iterator[tuple[str, Rows]]:
    rows = _kept(db, "subject", "context")
    return ((usage, list(alike)) for usage, alike in groupby(rows, itemgetter("merged")))


def _linked(catalog: Catalog, link: Link, reviews: Rows, named: bool) -> Question:
    attribute, rows = catalog.attributes[link.attribute], [reviews[at] for at in link.reviews]
    category, votes = Counter(row["category"] for row in rows).most_common(1)[0]
    # Reviews of several kinds of thing, or of a kind that is just the attribute over again.
    if votes < 0.8 * len(rows) or link.lift is None or stems(attribute) & stems(category):
        category = catalog.wording.category
    in_slot = named and not link.repeats  # Not "Christmas music for Christmas".
    return _question(
        rows,
        catalog.wording.category,
        attribute_phrase(catalog, attribute, category) if in_slot else category,
        worded_by=reviews,
        attribute=attribute,
        named=named,
        lift=link.lift and round(link.lift, 2),
        similarity=round(link.similarity, 2),
    )


def _question(rows: Rows, category: str, asked_as: str, worded_by: Rows, **link: Any) -> Question:
    """The commonest spelling of the usage, in the commonest frame that the generator gave it."""
    votes = Counter(row["usage"] for row in worded_by)
    plain = {row["usage"] for row in worded_by if row["plain"]}
    usage = max(votes, key=lambda each: (each in plain, votes[each], each == rows[0]["merged"]))
    exact = [row for row in rows if row["usage"] == usage]
    frames = Counter(
        Phrasing(row["opening"], row["link"], usage)
        for row in exact or worded_by
        if row["usage"] == usage
    )
    return Question(
        text=frames.most_common(1)[0][0].about(asked_as),
        category=category,
        usage=rows[0]["merged"],
        support=len({row["review"] for row in rows}),
        model=rows[0]["model"],
        evidence=tuple(dict.fromkeys(row["hash"] for row in [*exact, *rows]))[:EVIDENCE_KEPT],
        **link,
    )
