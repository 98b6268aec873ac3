"""The parts of the pipeline that need no generator."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat.questions.candidates import find_candidates, is_negated, load_cues
from crschat.questions.filters import Reason, judge, reason_to_drop
from crschat.questions.generators.base import CUES, SHIPPED
from crschat.questions.generators.t5 import PASSAGE_WORDS, passages
from crschat.questions.phrasing import parse, simple_phrasings, split_usage
from crschat.questions.store import Written
from crschat.questions.subjects import noun_phrase

cues = load_cues(SHIPPED / CUES)


@pytest.mark.parametrize(
    "sentence",
    [
        "The tyres are made for climbing hills.",
        "This record is great to run to.",
        "It could be played at a wedding.",
        "Perfect for date night!",
        "A lovely place to read a book.",
        "I use it to grind spices.",
        "Make me a playlist to listen to while I iron.",
        "A great road trip album.",
        "You can't beat it for jogging.",
        "It is not only great for hiking.",
        "Not cheap, but great for hiking.",
        "Great for hiking but not for running.",
    ],
)
def test_ways_of_stating_a_usage(sentence):
    [found] = find_candidates(f"It came on Monday.{sentence} Five stars.", cues)
    assert (found.sentence, found.negated) == (sentence, False)


@pytest.mark.parametrize(
    "sentence",
    [
        "It is not for parties, or for dancing.",
        "This isn’t good for running.",
        "Far too heavy for backpacking.",
        "Not so good for running.",
        "Useless for cutting bread.",
        "I wish it were good for climbing.",
        "Pretty, but I wouldn't use it for camping.",
    ],
)
def test_a_denied_usage_is_marked(sentence):
    assert is_negated(sentence.replace("’", "'"), sentence.index(" for ") + 5)
    assert all(found.negated for found in find_candidates(sentence, cues))


@pytest.mark.parametrize("sentence", ["Thanks for reading.", "Great for the price.", ""])
def test_no_usage_no_candidate(sentence):
    assert find_candidates(sentence, cues) == []


def test_what_only_looks_like_a_usage_is_left_to_the_generator():
    assert cues.is_plain("It works well for camping.")
    assert not cues.is_plain("It works well for me.")


@pytest.mark.parametrize(
    ("usage", "parts"),
    [
        ("hiking and camping", ["hiking", "camping"]),
        ("breakfast, lunch, or dinner", ["breakfast", "lunch", "dinner"]),
        ("a date or a night out", ["a date", "a night out"]),
        ("frothing milk or making soups and stews", ["frothing milk", "making soups and stews"]),
        ("home or studio use", ["home or studio use"]),
        ("rock and roll", ["rock and roll"]),
        ("cleaning and oiling chains", ["cleaning and oiling chains"]),
    ],
)
def test_several_usages_are_split_only_where_each_stands_alone(usage, parts):
    assert split_usage(usage) == parts


def test_a_question_is_about_the_listener_and_can_change_its_category():
    written = "Do you want a bag that is great for my books or our walks, but it leaks?"
    asked = [p.about("some boots") for p in simple_phrasings(parse(written, "a bag"))]
    assert asked == [
        "Do you want some boots that are great for your books?",
        "Do you want some boots that are great for your walks?",
    ]


@pytest.mark.parametrize(
    ("category", "usage", "source", "reason"),
    [
        ("a tent", "winter camping", "Great for winter camping.", None),
        ("some music", "running", "Great to run to.", None),
        ("some music", "studying", "Great to study to.", None),
        ("something", "gigging", "Great for gigging.", None),
        ("a tent", "camping", "Great for campng.", None),
        ("some music", "a Sunday morning", "Great for a Sunday morning.", None),
        ("a tent", "winter camping", "Great For Winter Camping", None),
        ("a blender", "blending", "Great for blending.", Reason.GENERIC),
        ("a baby gate", "babies", "Great for babies.", Reason.GENERIC),
        ("a car", "a small car", "Roomy for a small car.", Reason.GENERIC),
        ("a stand", "a 45lb amp", "Great for my 45lb amp.", Reason.NARROW),
        ("a tent", "a b c d e f g h walk", "For a b c d e f g h walk.", Reason.NARROW),
        ("a tent", "putting it in", "Great for putting it in bags.", Reason.INCOMPLETE),
        ("a tent", "hiking with", "Great for hiking with.", Reason.INCOMPLETE),
        ("a tent", "kayaking", "Great for hiking.", Reason.UNFAITHFUL),
        ("some music", "parties", "Great for studying, not for parties.", Reason.NEGATED),
        ("a strap", "a gibsen", "perfect for a gibsen", Reason.MISSPELT),
        ("a tent", "campng", "Great for campng.", Reason.MISSPELT),
        ("a tent", "backpaking trips", "For backpaking trips.", Reason.MISSPELT),
        ("some music", "sex", "Great for sex.", Reason.OFFENSIVE),
    ],
)
def test_reasons_to_drop(category, usage, source, reason):
    assert reason_to_drop(usage, category, source) == reason


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Tents", "a tent"),
        ("TENT", "a tent"),
        ("Jazz", "some jazz"),
        ("Hip-Hop", "some hip-hop"),
        ("Thai Restaurants", "a Thai restaurant"),
        ("a Thai restaurant", "a Thai restaurant"),
        ("Espresso_Machines", "an espresso machine"),
        ("USB Cables", "a USB cable"),
        ("LED Lamps", "an LED lamp"),
        ("Ukuleles", "a ukulele"),
        ("Kitchen Knives", "a kitchen knife"),
        ("Headphones", "some headphones"),
        ("Sports > Tents & Shelters", "a tent"),
        ("Camping & Hiking", "some hiking gear"),
        ("", "something"),
        ("1234", "something"),
    ],
)
def test_a_category_reads_as_a_noun_phrase(written, said):
    assert noun_phrase(written) == said


@pytest.mark.parametrize(
    ("confidence", "sentence", "reason", "enough"),
    [
        (0.99, "Good for hiking.", None, True),
        (0.99, "He was dressed for hiking.", None, False),
        (0.6, "Good for hiking.", None, False),
        (0.05, "Good for hiking.", Reason.DOUBTFUL, False),
        (None, "Good for hiking.", None, True),
    ],
)
def test_one_review_is_enough_if_it_is_plain_and_the_model_sure(
    confidence, sentence, reason, enough
):
    question = "Are you looking for a tent for hiking?"
    [outcome] = judge(
        (), cues, [Written(1, "a tent", sentence, question, confidence, False, False)]
    )
    assert (outcome.reason, outcome.plain) == (reason, enough)


pieces = st.sampled_from(["great for ", "not ", "hiking", " or ", " and ", ", ", ". ", "my ", "a "])
texts = st.lists(pieces | st.text(max_size=5), max_size=12).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(texts)
def test_no_text_breaks_the_rules_or_lets_the_reviewer_through(text):
    category = noun_phrase(text)
    assert noun_phrase(category) == category
    assert all(len(passage.split()) <= PASSAGE_WORDS for passage in passages(text * 20))
    for found in find_candidates(text, cues):
        assert set(found.excerpt.split()) <= set(found.sentence.split())
    if phrasing := parse(f"Are you looking for a tent for {text}?", "a tent"):
        for simple in simple_phrasings(phrasing):
            if reason_to_drop(simple.usage, "a tent", text) is None:
                assert "my" not in simple.usage.lower().split()
                assert simple.usage.isprintable()


def test_the_us_is_not_the_reviewer():
    question = "Are you looking for a bag for taking us around the US?"
    assert parse(question, "a bag").usage == "taking you around the US"
