"""What typed text does to a conversation, and what is said back."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat.recommender.policy import Answer


def test_one_reply_does_several_things_and_is_undone_at_once(chat):
    turn = chat.next()
    told = chat.say("Nah, more like neon trma but no METAL")
    assert told == "No to something calm. You like Neon Tram. Steering clear of metal."
    assert chat.answers == {turn.attribute: "no", "metal": "no"}
    assert chat.say("oops") == "Took back what you said of something calm, metal and Neon Tram."
    assert (chat.next(), chat.answers, chat.likes) == (turn, {}, [])


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("something for studying", {"studying": "yes"}),
        ("music to study to", {"studying": "yes"}),
        ("I'm going to work out", {"working out": "yes"}),
        ("help me study", {"studying": "yes"}),
        ("I can't study", {"studying": "yes"}),
        ("for dinner", {"a dinner party": "yes"}),
        ("something heavier", {"heavy": "yes"}),
        ("electronica please", {"electronic": "yes"}),
        ("nothing for a dinner party", {"a dinner party": "no"}),
    ],
)
def test_wishes_reach_attributes_and_purposes(chat, text, answers):
    chat.say(text)
    assert chat.answers | chat.purposes == answers


@pytest.mark.parametrize(
    "text",
    ["", "asdf", "yes no", "more like Xyzzy", "something for spying", "secret", "like 11"],
)
def test_when_unsure_it_says_so_and_changes_nothing(chat, text):
    assert "Nothing changed" in chat.say(text)
    assert chat.events == []


def test_a_huge_paste_is_refused(chat):
    assert "over 500 characters" in chat.say("yes " * 250_000)
    assert chat.events == []


@pytest.mark.parametrize("name", ["[unknown]", "東京夜曲楽団", "להקת הירח", "No Worries"])
def test_any_name_can_be_typed(chat, name):
    chat.say(f"more like {name}")
    assert ([item.name for item in chat.likes], chat.answers) == ([name], {})


def test_replies_to_a_list(chat):
    first = chat.recommend().items
    chat.say("like 1, not 2, know the third")
    assert [chat.state.ratings.get(int(item.id) - 1) for item in first[:4]] == [
        "like",
        "dislike",
        "known",
        None,
    ]
    chat.say("yes, I like 4")
    assert chat.next().items == first
    chat.say("none of these")
    assert not {*first} & {*chat.top(100)}
    second = chat.recommend().items
    assert chat.say("I'll take 2") == f"You chose {second[1].name}."
    assert chat.next() is None


def test_correcting_a_list_keeps_its_items_in_play(chat):
    chat.recommend()
    chat.say("no, something jazzier")
    assert chat.next().items[0].name == "Mila Sørensen"


def test_changing_ones_mind(chat):
    for text in ("yes", "no", "skip"):
        chat.say(text)
    for text, replies in [
        ("flip 1", "no no skip"),
        ("oops, I meant yes", "no no yes"),
        (f"flip {list(chat.answers)[1]}", "no yes yes"),
        ("undo 4", "yes no"),
        ("start over", ""),
    ]:
        chat.say(text)
        assert list(chat.answers.values()) == replies.split()


def test_why_this_question_gives_the_policys_own_numbers(chat):
    told, attribute = chat.say("why?"), chat.find.attribute(chat.next().attribute)
    chance = next(c.yes_chance for c in chat.outlook.questions() if c.attribute == attribute)
    supposed = chat.policy.consider(chat.state.evidence.after(Answer(attribute, "yes")))
    changed = len({*supposed.top()} - {*chat.outlook.top()})
    assert f"{chance:.0%}" in told
    assert f"A yes would change {changed} of your top 10" in told


def test_why_this_item_gives_the_rank_that_it_would_really_have(start):
    chat, without = start(likes=["Neon Tram"]), start(likes=["Neon Tram"])
    chat.prefer("jazz")
    chat.prefer("piano")
    without.prefer("jazz")
    item = chat.top()[1]
    told = chat.say("why 2")
    assert told.startswith(item.name) and "now ranks 2nd." in told
    rank = re.search(r"(\d+)\w\w without your yes to piano", told)[1]
    assert without.top(100)[int(rank) - 1] == item


@pytest.mark.parametrize("negation", ["not", "I don't", "never", "definitely not", "I do nto"])
def test_negating_a_word_of_approval_is_never_a_yes(start, negation):
    approval = "sure, really, like it, love that, want that, think so, into it, good, for me, ok"
    for phrase in approval.split(", "):
        chat = start()
        chat.say(f"{negation} {phrase}")
        assert "yes" not in chat.answers.values(), phrase


def test_no_text_breaks_it(start):
    words = "yes no not like more why take undo flip first last rest under before 1990 $5 ? , -"
    word = st.sampled_from(
        [*words.split(), "jazz", "Neon Tram", "2", "0", "zzz", "²", "for studying"]
    )

    @settings(max_examples=250, derandomize=True, deadline=None, database=None)
    @given(st.text(max_size=30) | st.lists(word, max_size=7).map(" ".join), st.booleans())
    def check(text, listing):
        chat = start()
        chat.answer("yes")
        if listing:
            chat.recommend()
        before = len(chat.events)
        told = chat.say(text)
        assert told
        assert len(chat.events) == before or "Nothing changed" not in told

    check()


def test_someone_who_has_named_a_purpose_is_not_asked_about_others(start):
    chat = start(pace="thorough")
    chat.say("something for dinner")
    usages = set()
    while (turn := chat.next()).kind == "question":
        usages.add(turn.usage)
        chat.answer("skip")
    assert usages == {None, "a dinner party"}


def test_the_taste_follows_the_answers_not_a_drift_that_any_answer_brings(chat, monkeypatch):
    consider, metal = chat.policy.consider, chat.find.attribute("metal")

    def drifting(evidence):
        outlook = consider(evidence)
        outlook.embedding[metal] += 9 * bool(evidence.answers)
        return outlook

    monkeypatch.setattr(chat.policy, "consider", drifting)
    chat.prefer("jazz")
    assert chat.say("taste") == "Your taste is nearest to jazz (1.00), on a scale up to 1."


def test_a_trouble_brings_a_question_about_the_purpose_that_it_hints_at(start_with, words):
    purposes = replace(
        words.catalog.purposes, names=["oily hair", "stairs", "pancakes"], aliases={}
    )
    chat = start_with("products", {}, {}, purposes=purposes)()
    assert "I did not catch that" in chat.say("my brother is a dentist")
    chat.say("my hair gets greasy by noon")
    assert (chat.next().text, chat.purposes) == ("Did you mean for oily hair?", {})
    chat.answer("yes")
    assert chat.purposes == {"oily hair": "yes"}


def test_more_like_this_brings_its_kind_to_the_top(chat):
    chat.prefer("metal")
    chat.recommend()
    assert "Leaning towards dance" in chat.say("more like Neon Tram")
    assert {"dance", "electronic"} <= {*chat.next().items[0].attributes}


def test_what_was_not_followed_is_quoted_as_it_was_typed(chat):
    assert "“the flat is too small”" in chat.say("no, the flat is too small")


def test_a_reply_of_hundreds_of_words_is_refused(chat):
    assert "too much at once" in chat.say("1-" * 200)
