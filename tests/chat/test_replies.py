"""Typed replies against their expected meanings, with the shipped domain's names.

development.tsv was written with the code. replies.tsv was written apart from it. Run with -s to
see the figures.
"""

import csv
from pathlib import Path

from crschat.dialogue.language.clauses import UnclearError
from crschat.dialogue.language.context import Context
from crschat.dialogue.language.understanding import understand

OPPOSITES = {"yes": "no", "want": "avoid", "like": "dislike", "accept": "dislike"}


def read_as(text, context):
    try:
        meaning = understand(text, context)
    except UnclearError:
        return {"unclear"}
    catalog, shown = context.words.catalog, context.shown if context.turn.kind != "question" else []

    def name(item):
        return f"#{shown.index(item) + 1}" if item in shown else catalog.names[item]

    command = f"accept:{name(meaning.item)}" if meaning.command == "accept" else meaning.command
    return {
        *filter(None, (meaning.reply, command)),
        *(
            f"{'want' if r == 'yes' else 'avoid'}:{catalog.attributes[a]}"
            for a, r in meaning.wishes.items()
        ),
        *(f"for:{topic}" for topic in meaning.purposes),
        *(f"{rating}:{name(item)}" for item, rating in meaning.ratings.items()),
    }


def contradicts(one, other):
    parts = (part.partition(":") for part in one)
    return any(OPPOSITES.get(kind, "") + colon + what in other for kind, colon, what in parts)


def score(domain, file):
    """The number of replies, those not read exactly as expected, and those read as the opposite."""
    chat = domain.start()
    offer = chat.recommend()
    shown = [chat.find.item(item) for item in offer.items]
    turns = {"list": offer, "question": chat.words.plain_question(chat.find.attribute("rock"))}
    with Path(__file__).with_name(file).open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    missed, opposite = [], []
    for row in rows:
        context = Context(chat.words, chat.find, turns[row["context"]], shown, [0, 1])
        got, expected = read_as(row["text"], context), set(row["expected"].split("; "))
        if got != expected:
            missed.append(row["text"])
            print(f"{row['text']!r}: expected {row['expected']}, read as {'; '.join(sorted(got))}")
        if contradicts(got, expected) or contradicts(expected, got):
            opposite.append(row["text"])
    print(f"{file}: {len(rows) - len(missed)} of {len(rows)} understood, {len(opposite)} opposite")
    return len(rows), missed, opposite


def test_replies_written_apart_from_the_code(lastfm):
    count, missed, opposite = score(lastfm, "replies.tsv")
    assert opposite == []
    assert len(missed) <= 0.05 * count


def test_development_replies(lastfm):
    assert score(lastfm, "development.tsv")[1] == []
