"""Moods and purposes that a domain has no word for, or too few items for."""

import pytest

import crschat
from crschat.dialogue.language.kindred import KINDRED
from crschat.dialogue.text import fold


def wishes(chat, text):
    """With a list on offer, so that no wish is taken for the answer to a question."""
    chat.recommend()
    chat.say(text)
    return chat.answers | chat.purposes


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("something for the gym", {"working out": "yes"}),
        ("some gym music", {"working out": "yes"}),
        ("something for coding", {"studying": "yes"}),
        ("music for a barbecue", {"dance": "yes"}),  # no usage fits, so an attribute stands in
        ("something angry", {"metal": "yes"}),
        ("for yoga", {}),  # nothing here stands in for it
        ("show me, my train is late", {}),
        ("show me, I have a barbecue", {}),
    ],
)
def test_a_word_reaches_what_stands_in_for_it(chat, text, answers):
    assert wishes(chat, text) == answers


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("something for yoga", {"yoga": "yes"}),
        ("music for coding", {"coding": "yes"}),
        ("something for work", {"working": "yes"}),
        ("something sad", {"melancholic": "yes", "mellow": "yes"}),
        ("nothing sad", {"sad": "no"}),
        ("something happy", {"happy": "yes"}),
    ],
)
def test_on_the_shipped_domain(lastfm, text, answers):
    assert wishes(lastfm.start(), text) == answers


def test_the_gym_is_working_out(lastfm):
    assert wishes(lastfm.start(), "for the gym") == wishes(lastfm.start(), "for working out") != {}


def test_something_sad_is_not_one_taggers_country_music(lastfm):
    def country(chat):
        return sum("country" in item.attributes for item in chat.top())

    literal, typed = lastfm.start(), lastfm.start()
    literal.prefer("sad")
    assert typed.say("something sad").startswith("Leaning towards")
    assert country(literal) >= 5 and country(typed) == 0


def test_a_purpose_is_no_slip_for_a_name(lastfm):
    chat = crschat.load_domain(lastfm.folder.with_name("movies")).start()
    assert (wishes(chat, "for the kids"), chat.likes) == ({"Children": "yes"}, [])


def test_no_word_is_listed_twice():
    words = [fold(word) for group in KINDRED for word in group.words]
    assert len(words) == len(set(words))
