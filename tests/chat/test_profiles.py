import json
from dataclasses import replace
from functools import partial

import pytest

from crschat import CrschatError
from crschat.dialogue.chat import Chat
from crschat.dialogue.profiles import Profile


def talk(session, *lines):
    for line in lines:
        session.say(line)
        assert session.checkpoint() == ""
    return session


def liked(session):
    return sorted(item.name for item in session.chat.likes)


def test_without_a_profile_nothing_is_stored(sit, home):
    talk(sit(likes=["Neon Tram"]), "yes", "show me", "like 1", "done")
    assert not home.exists()


def test_a_profile_remembers_ratings_and_may_offer_again_what_it_only_showed(sit):
    first = talk(sit("Ana", likes=["Neon Tram"]), "show me")
    offered = first.chat.next().items
    talk(first, "like 1, not 2", "others")
    offered += first.chat.next().items
    talk(first, "done").close()
    second = sit("ana")
    assert "2 likes and 1 dislike" in second.greeting
    assert liked(second) == sorted(["Neon Tram", offered[0].name])
    assert second.chat.state.evidence.dislikes == (second.chat.find.item(offered[1]),)
    assert second.chat.answers == {}
    assert {*offered} - {*second.chat.top(100)} == {*offered[:2]}


def test_a_chat_that_was_cut_off_resumes_at_the_same_turn_and_can_be_undone(sit):
    first = talk(sit("ana"), "yes", "no, more like Neon Tram", "show me", "like 2")
    first.close()
    second = sit("ana")
    assert "Picking up" in second.greeting
    assert (second.chat.next(), liked(second)) == (first.chat.next(), liked(first))
    talk(second, "undo 3", "done").close()
    assert liked(sit("ana")) == []


def test_starting_over_keeps_what_the_profile_has_learnt(sit):
    session = talk(sit("ana"), "yes", "I like Neon Tram", "start over")
    assert (session.chat.answers, liked(session)) == ({}, ["Neon Tram"])


def test_a_later_rating_replaces_an_earlier_one(sit):
    talk(sit("ana"), "I like Neon Tram", "done").close()
    talk(sit("ana"), "I hate Neon Tram", "done").close()
    assert "0 likes and 1 dislike" in sit("ana").greeting


def test_two_chats_at_once_lose_nothing(sit):
    one = talk(sit("ana"), "I like Neon Tram")
    two = sit("ana")
    assert two.chat.events == []
    talk(two, "I like Velvet Abacus")
    talk(one, "I like Iron Orchard", "done").close()
    talk(two, "I like Glass Harbour", "done").close()
    assert liked(sit("ana")) == ["Glass Harbour", "Iron Orchard", "Neon Tram", "Velvet Abacus"]


def test_an_id_that_has_come_to_mean_another_item_is_not_liked(sit, chat):
    talk(sit("ana"), "I like Neon Tram and Iron Orchard").close()
    names = ["Somebody Else" if name == "Neon Tram" else name for name in chat.catalog.names]
    policy = type(chat.policy)(replace(chat.catalog, names=names))
    assert liked(sit("ana", start=partial(Chat, policy))) == ["Iron Orchard"]


def test_a_chat_left_open_does_not_reverse_a_later_rating(sit):
    stale = talk(sit("ana"), "I like Neon Tram")
    talk(sit("ana"), "I hate Neon Tram", "done").close()
    talk(stale, "yes").close()
    assert liked(later := sit("ana")) == []
    assert "0 likes and 1 dislike" in later.greeting


def test_a_rating_said_again_is_the_latest(sit):
    talk(sit("ana"), "I like Neon Tram", "done").close()
    first = sit("ana")
    talk(sit("ana"), "I hate Neon Tram", "done").close()
    first.chat.rate("Neon Tram", "like")
    talk(first, "done").close()
    assert liked(sit("ana")) == ["Neon Tram"]


@pytest.mark.parametrize(
    ("name", "is_same"),
    [
        ("Neon Tram (live)", True),
        ("NEON-TRAM", True),
        ("Tram, Néon", True),
        ("Neon Tramm", True),
        ("Neon", True),
        ("Neon Bus", False),
    ],
)
def test_a_rating_outlives_a_touched_up_name(sit, chat, name, is_same):
    talk(sit("ana"), "I like Neon Tram", "done").close()
    names = [name if old == "Neon Tram" else old for old in chat.catalog.names]
    policy = type(chat.policy)(replace(chat.catalog, names=names))
    assert liked(sit("ana", start=partial(type(chat), policy))) == [name] * is_same


def test_a_rating_follows_its_item_to_a_new_id(sit, chat):
    talk(sit("ana"), "I like Neon Tram").close()
    policy = type(chat.policy)(replace(chat.catalog, ids=chat.catalog.ids[::-1]))
    assert liked(sit("ana", start=partial(type(chat), policy))) == ["Neon Tram"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:20], "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"names": {}}), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"events": 3}), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"saved": float("nan")}), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"saved": 1e18}), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"finished": "no"}), "is damaged"),
        (lambda text: text.replace('"like"}', '"love"}'), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format": 3}), "newer crschat"),
    ],
)
def test_a_damaged_or_newer_profile_is_named_and_left_alone(sit, home, damage, message):
    talk(sit("ana"), "I like Neon Tram").close()
    (path,) = home.rglob("*.json")
    path.write_text(damaged := damage(path.read_text()))
    with pytest.raises(CrschatError, match=message):
        sit("ana")
    assert path.read_text() == damaged


@pytest.mark.parametrize("name", ["", "..", "a/b", "../x", " ", "x" * 41, "a\n"])
def test_a_name_cannot_be_a_path(name):
    with pytest.raises(CrschatError, match="profile's name"):
        Profile(name)


def test_a_profile_in_use_is_not_deleted(sit, home):
    session = talk(sit("ana"), "yes")
    with pytest.raises(CrschatError, match="in use"):
        Profile("ana").delete()
    session.close()
    Profile("Ana").delete()
    assert list((home / "profiles").iterdir()) == []


def test_a_profile_that_cannot_be_written_says_so_and_the_chat_goes_on(sit, home):
    session = sit("ana")
    home.write_text("in the way")
    session.say("yes")
    assert "Cannot write" in session.checkpoint()
    assert list(session.chat.answers.values()) == ["yes"]
