"""What a participant can do in a conversation, and what the data then say."""

from random import Random

import pytest

from crschat.study import results
from crschat.study.kinds.conversation_results import conversations, dialogues
from crschat.study.pages import SUBMIT, InvalidReply


def at(make, kind, **changes):
    """A participant in the plain condition, at their first page of this kind."""
    bench = make(conditions__0__wording="plain", **changes).open()
    return bench, bench.until(bench.join("ann"), kind)


def row(bench):
    (only,) = conversations(bench.data())
    return only


def last_facts(bench):
    (events,) = bench.data().events.values()
    return events[-1].facts


def test_the_last_turn_is_a_list_and_then_the_conversation_fails(make):
    bench, ann = at(make, "question", conversation__max_turns=2)
    bench.send(ann, "skip")
    bench.send(ann, "reject")
    assert [row(bench)[key] for key in ("success", "turns", "questions", "skips")] == [0, 2, 1, 1]


def test_the_item_chosen_and_the_list_rated_are_those_that_were_on_screen(make):
    bench, ann = at(make, "recommendation")
    names = [option.label for option in bench.page(ann).fields[0].options]
    bench.send(ann, item="3")
    assert bench.page(ann).quotes[-1].text.split(" · ") == names
    bench.send(ann, list="4")
    assert [row(bench)[key] for key in ("success", "chosen", "list_rating")] == [1, names[2], 4]


def test_typed_text_reveals_no_ranking_and_counts_only_when_it_changes_something(make):
    bench, ann = at(make, "question", conversation__max_turns=5)
    asked = bench.page(ann).prompt
    for text in ("xqzzy wibble", "why", "top", "like 1-10", "like 1", "more like 2", "I know 3"):
        bench.send(ann, text=text)
        assert bench.page(ann).prompt == asked
        assert "Band" not in bench.page(ann).transcript[-1].text
    bench.send(ann, text="dunno")
    bench.until(ann, "outcome")
    assert row(bench)["skips"] == 1 and row(bench)["turns"] <= 5


@pytest.mark.parametrize("most", [2, 15])
def test_the_last_answer_can_be_corrected_from_a_list(make, most):
    bench, ann = at(make, "question", conversation__max_turns=most)
    assert "undo" not in [each.value for each in bench.page(ann).exits]
    questions = 0
    while (page := bench.page(ann)).kind == "question":
        asked, questions = page.prompt, questions + 1
        bench.send(ann, "skip" if most == 2 else "yes")
    bench.send(ann, "undo")
    assert bench.page(ann).prompt == asked
    bench.send(ann, "yes")
    bench.send(ann, item="1")
    counts = [row(bench)[key] for key in ("turns", "questions", "skips", "undos")]
    assert counts == [questions + 1, questions, 0, 1]


@pytest.mark.parametrize("stop", [{"action": "give-up"}, {"text": "that's enough"}])
def test_stopping_shows_a_list_first_and_can_be_taken_back(make, stop):
    bench, ann = at(make, "question")
    bench.send(ann, **stop)
    listed = bench.page(ann)
    assert listed.kind == "recommendation"
    bench.send(ann, "give-up")
    assert row(bench)["success"] == 0
    bench.send(ann, "undo")
    assert bench.page(ann).fields == listed.fields
    assert not list(conversations(bench.data()))
    bench.send(ann, item="2")
    assert (row(bench)["success"], row(bench)["turns"]) == (1, 2)


def test_text_typed_before_a_button_is_taken_with_it_unless_it_says_otherwise(make):
    bench, ann = at(make, "question")
    with pytest.raises(InvalidReply, match="pressed Yes but typed"):
        bench.send(ann, "yes", text="no")
    with pytest.raises(InvalidReply, match="Clear this box"):
        bench.send(ann, "give-up", text="no")
    bench.send(ann, "no", text="I like Band B1")
    assert last_facts(bench)["acts"][:2] == ["no", "rate"]
    bench.send(ann, "skip", text="xqzzy wibble")
    assert last_facts(bench)["acts"] == ["skip"]
    assert "did not follow" in bench.page(ann).transcript[-1].text


def test_doubtful_favourites_are_asked_about_together_and_exported_as_understood(make):
    bench, ann = at(make, "start")
    typed = {"like1": "band b1", "like2": "Bandd C28", "like3": "Zzyzx Orchestra"}
    bench.start(ann, **typed)
    page = bench.page(ann)
    assert [quote.text for quote in page.quotes[1:]] == ["Band B1", "“Zzyzx Orchestra”"]
    bench.send(ann, "retype")
    assert typed.items() <= {field.name: field.value for field in bench.page(ann).fields}.items()
    bench.start(ann, **typed | {"like3": "Bnad D29"})
    second, third = bench.page(ann).fields
    assert (second.options[0].label, third.options[0].label) == ("Band C28", "Band D29")
    bench.send(ann, like2="1", like3="none")
    bench.until(ann, "outcome")
    understood = [each["understood"] for each in results.events(bench.data())]
    assert row(bench)["likes"] == "Band B1 | Band C28" and row(bench)["likes"] in understood


def test_ones_own_situation_stays_on_screen_and_is_kept_from_the_recommender(make):
    own = [{"name": "own", "text": "Think of an occasion.", "own": True}]
    bench = make(tasks=own, conversation__design="between").open()
    ann = bench.join("ann")
    with pytest.raises(InvalidReply, match="Your situation"):
        bench.send(ann)
    bench.send(ann, situation="cooking")
    assert "“cooking”" in bench.page(ann).quotes[0].text
    assert bench.data().participants[0].state["events"] == []
    bench.until(ann, "outcome")
    assert row(bench)["situation"] == "cooking"


@pytest.mark.parametrize("seed", range(8))
def test_whatever_is_pressed_a_conversation_ends_on_a_list_within_its_turns(make, seed):
    bench = make(conversation__max_turns=4).open()
    ann, random = bench.until(bench.join("ann"), "question"), Random(seed)
    for _ in range(14):
        if (page := bench.page(ann)).kind == "questionnaire":
            break
        action = random.choice([*(b.value for b in (*page.buttons, *page.exits * 2)), SUBMIT])
        said = random.choice(["undo", "start over", "hm", "jazz", "show me", "done"])
        values = {"text": said, "item": "1", "list": "3"} if action == SUBMIT else {}
        bench.send(ann, action, **values)
    assert bench.page(ann).kind == "questionnaire"
    ended = row(bench)
    assert ended["list_rating"] == 3 and ended["questions"] < ended["turns"] <= 4
    (dialogue,) = dialogues(bench.data())
    assert dialogue["metadata"]["turns"] == ended["turns"]
