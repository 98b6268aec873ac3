import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat import CrschatError
from crschat.dialogue.conversation import Conversation


def names(items):
    return [item.name for item in items]


def view(chat):
    return chat.next(), chat.answers, chat.likes, chat.top(), chat.embedding.tolist()


def test_a_stranger_is_asked_first_even_when_the_policy_would_recommend(start):
    assert start(pace="quick").next().kind == "question"
    chat = start(pace="quick", likes=["Neon Tram"])
    assert chat.next().kind == "question"
    chat.answer("no")
    assert chat.next().kind == "recommendation"


def test_a_stranger_who_only_says_no_is_asked_on_but_not_for_ever(start):
    chat = start(pace="quick")
    while chat.next().kind == "question":
        chat.answer("no")
    assert len(chat.answers) == 6


def test_the_turn_is_the_same_until_replied_to_and_looking_changes_nothing(chat):
    turn = chat.next()
    chat.top(3), chat.say("why?"), chat.say("top"), chat.say("help")
    chat.embedding[:] = 9
    assert (chat.next(), chat.events, chat.embedding.any()) == (turn, [], False)
    chat.answer("yes")
    assert chat.next() != turn
    assert chat.answers == {turn.attribute: "yes"}
    assert all(turn.attribute in item.attributes for item in chat.top(5))


@pytest.mark.parametrize("like", ["Mila Sørensen", "mila sorensen", "Mila Sorenson"])
def test_a_like_is_found_by_name_forgiving_case_accents_and_typos(start, like):
    chat = start(likes=[like])
    assert names(chat.likes) == ["Mila Sørensen"]
    assert "Mila Sørensen" not in names(chat.top(100))


def test_an_id_wins_in_the_api_and_a_name_on_the_command_line(start, sit):
    assert names(start(likes=["3"]).likes) == ["Mila Sørensen"]
    assert names(sit(likes=["3"]).chat.likes) == ["3"]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda chat: chat.answer("maybe"), "choose from yes, no, skip"),
        (lambda chat: chat.reject(), "A question is waiting"),
        (lambda chat: chat.accept("1"), "A question is waiting"),
        (lambda chat: chat.rate("1", "love"), "choose from like, known, dislike"),
        (lambda chat: chat.rate("Velv", "like"), "did you mean Velvet Abacus"),
        (lambda chat: chat.prefer("polka"), "No attribute called 'polka'"),
        (lambda chat: chat.flip("jazz"), "no answer about"),
        (lambda chat: chat.undo(), "nothing to undo"),
        (lambda chat: chat.replay([{"type": "rate", "item": "x", "rating": "like"}]), "not fit"),
        (lambda chat: chat.replay([{"type": "finish"}, {"type": "dance"}]), "not fit"),
        (lambda chat: Conversation(chat.policy, pace="fast"), "No pace 'fast'"),
    ],
)
def test_misuse_is_named_and_changes_nothing(chat, misuse, message):
    with pytest.raises(CrschatError, match=message):
        misuse(chat)
    assert chat.events == []


def test_a_list_holds_still_while_it_is_rated_and_rated_items_do_not_return(chat):
    turn = chat.recommend()
    for item, rating in zip(turn.items, ["like", "known", "dislike"], strict=False):
        chat.rate(item, rating)
    assert chat.next() == turn
    assert chat.likes == turn.items[:1]
    assert not {*turn.items[:3]} & {*chat.recommend().items}
    with pytest.raises(CrschatError, match="A list is waiting"):
        chat.answer("yes")


def test_accepting_ends_the_chat_and_undo_reopens_it(chat):
    turn = chat.recommend()
    with pytest.raises(CrschatError, match="not on the list"):
        chat.accept("Frost Tide")
    chat.accept(turn.items[2])
    assert (chat.next(), chat.likes) == (None, [turn.items[2]])
    with pytest.raises(CrschatError, match="is over"):
        chat.prefer("jazz")
    chat.undo()
    assert (chat.next(), chat.likes) == (turn, [])


def test_it_runs_through_every_question_and_item_and_then_ends(chat):
    asked, offered = [], []
    while turn := chat.next():
        if turn.kind == "question":
            asked.append(turn)
            chat.answer("skip")
        else:
            offered += turn.items
            chat.reject()
    assert sorted(item.id for item in offered) == sorted(chat.catalog.ids)
    attributes = [question.attribute for question in asked if not question.purposes]
    assert sorted(attributes) == sorted({*chat.catalog.attributes} - {"secret"})
    assert not any("secret" in item.attributes for item in offered)
    assert {question.style for question in asked} == {"plain"}  # no purpose was known


def test_asking_with_nothing_left_to_ask_says_so(chat):
    for attribute in chat.catalog.attributes:
        chat.prefer(attribute, "skip")
    assert chat.next().kind == "recommendation"
    with pytest.raises(CrschatError, match="nothing left to ask"):
        chat.ask()


def test_flipping_changes_one_answer_in_its_place(chat):
    for reply in ("yes", "no", "skip"):
        chat.answer(reply)
    before = chat.state.evidence.steps
    chat.flip(next(iter(chat.answers)))
    assert chat.state.evidence.steps == (replace(before[0], reply="no"), *before[1:])


def test_an_event_that_cannot_be_stored_does_not_take_effect(chat):
    def full_disk(event):
        raise OSError

    before, chat.on_event = view(chat), full_disk
    for act in (lambda: chat.answer("yes"), lambda: chat.say("no, more like Neon Tram")):
        with pytest.raises(OSError):
            act()
    assert (view(chat), chat.events) == (before, [])


def test_a_turn_costs_one_policy_call_and_resuming_costs_none(start):
    chat = start()
    for _ in range(3):
        chat.next(), chat.top(), chat.answer("yes")
    start().replay(chat.events)
    assert chat.policy.calls == 3


SAYINGS = ["yes", "no", "skip", "no, more like Neon Tram", "jazz", "no metal", "show me", "others"]
SAYINGS += ["like 2", "not 1", "know 3", "more like 4", "ask me more", "flip", "undo", "done", "?"]


def test_any_conversation_replays_and_undoes_exactly(start):
    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(SAYINGS), max_size=14))
    def check(sayings):
        chat, heard = start(), []
        chat.on_event, views = heard.append, [view(chat)]
        for text in sayings:
            if chat.next():
                chat.say(text)
                views[chat.depth :] = [view(chat)]
        resumed = start()
        resumed.replay(json.loads(json.dumps(heard)))
        assert view(resumed) == view(chat)
        while chat.depth:
            chat.undo()
            assert view(chat) == views[chat.depth]

    check()


@pytest.mark.parametrize("policy", ["upsrec-plus", "upsrec"])
def test_the_shipped_domain_holds_a_whole_conversation(lastfm, policy):
    chat = lastfm.start(likes=["radiohead"], policy=policy)
    embedding = chat.embedding
    chat.prefer("jazz")
    assert not np.allclose(chat.embedding, embedding)
    assert chat.ask().text.endswith("?")
    assert "Portishead" in chat.say("nah, more like Portishead")
    assert names(chat.likes) == ["Radiohead", "Portishead"]
    first = chat.recommend().items
    chat.reject()
    assert len(first) == 10 and not {*first} & {*chat.recommend().items}
    chat.accept(chat.next().items[0])
    assert chat.next() is None
