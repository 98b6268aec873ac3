"""The protocols that play what real people wrote: reviews, and whole conversations."""

import json
from random import Random

import pytest

from crschat import CrschatError
from crschat.evaluation.people import (
    ANOTHER,
    FIRST,
    NOTHING,
    SO_FAR,
    STATED,
    Plan,
    play_purposes,
    play_requests,
)
from crschat.progress import silent

USAGES = ["winter camping", "music festivals", "the beach", "long hikes"]


def write(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def gain_from_stating_the_purpose(path, item_for):
    random = Random(0)
    said = [(item, "It arrived on time.") for item in range(80) for _ in range(3)]
    for number in range(240):
        usage = USAGES[number % 4]
        said.append((item_for(number % 4, random), f"Great for {usage}. Order {number}."))
    colours = ["Red", "Green", "Blue", "Grey", "Black"]
    rows = [
        {"text": text, "item": f"t{item}", "title": f"{colours[item % 5]} Tent"}
        for item, text in said
    ]
    means = play_purposes(write(path, rows), None, Plan(questions=0), silent).as_json()["results"]
    return means[STATED] - max(means[NOTHING], means[ANOTHER])


def test_a_purpose_helps_where_reviews_tie_it_to_items_and_a_held_out_review_does_not_leak(
    tmp_path,
):
    tied = gain_from_stating_the_purpose(tmp_path / "a.jsonl", lambda u, r: 20 * u + r.randrange(8))
    loose = gain_from_stating_the_purpose(tmp_path / "b.jsonl", lambda u, r: r.randrange(80))
    assert tied > 0.2 and loose < 0.05


def playlist(key, request, artists):
    liked = [{"title": "A song", "artists": [artist]} for artist in artists]
    return {"id": key, "turns": [{"user": request, "liked": liked, "disliked": []}]}


def test_an_artist_that_the_request_names_is_no_target_and_an_unknown_one_is_a_miss(tmp_path):
    def score(*artists):
        rows = [playlist("a", "I love Metallica", artists)]
        played = play_requests(write(tmp_path / "r.jsonl", rows), None, Plan(), silent)
        return played.as_json()["results"][FIRST]

    found = score("Megadeth")
    assert found > 0.3
    assert score("Megadeth", "Metallica") == found
    assert score("Megadeth", "Zorblatt") == pytest.approx(found / (1 + 1 / 1.585), abs=1e-3)


def test_only_the_seeker_is_heard_and_each_new_film_counts_once(tmp_path):
    films = {"1": "Toy Story (1995)", "2": "Toy Story 2 (1999)", "3": "Zorblatt (1950)"}
    said = [
        ("seeker", "I loved @1"),
        ("recommender", "@1 is great. Try @2"),
        ("recommender", "Or @3, or again @2"),
    ]
    messages = [{"role": role, "text": text} for role, text in said]
    path = write(tmp_path / "r.jsonl", [{"id": 1, "films": films, "messages": messages}])
    played = play_requests(path, None, Plan(), silent).as_json()
    assert (played["recommendations"], played["results"][SO_FAR]) == (2, 0.5)


def test_another_kind_of_file_is_refused(tmp_path):
    with pytest.raises(CrschatError, match="line 1: not a conversation"):
        play_requests(write(tmp_path / "r.jsonl", [{"id": 1, "turns": [3]}]), None, Plan(), silent)
