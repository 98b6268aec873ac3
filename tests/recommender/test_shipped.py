"""How the shipped `lastfm` domain follows a person's answers."""

import numpy as np
import pytest

import crschat
from crschat.recommender.plus.selector import SETTLED
from crschat.recommender.policy import Answer, Evidence
from crschat.storage import MODELS


@pytest.fixture(scope="module")
def domain():
    return crschat.load_domain(MODELS / "lastfm")


def holders(items, attribute):
    return sum(attribute in item.attributes for item in items)


@pytest.mark.parametrize("likes", [[], ["Radiohead"], ["Slayer", "Miles Davis", "Britney Spears"]])
@pytest.mark.parametrize("skipped", range(4))
def test_a_first_answer_is_obeyed(domain, likes, skipped):
    chat = domain.start(likes=likes, wording="plain")
    for _ in range(skipped):
        chat.ask()
        chat.answer("skip")
    attribute = chat.ask().attribute
    chat.answer("yes")
    assert holders(chat.top(10), attribute) >= 7
    chat.undo()
    chat.answer("no")
    assert holders(chat.top(10), attribute) <= 2


@pytest.mark.parametrize("likes", [[], ["Metallica", "Slayer"]])
def test_yes_to_metal_and_to_jazz_shows_both(domain, likes):
    chat = domain.start(likes=likes)
    chat.prefer("metal")
    chat.prefer("jazz")
    assert holders(chat.top(10), "metal") >= 2
    assert holders(chat.top(10), "jazz") >= 2


def test_each_answer_moves_the_embedding_and_no_question_is_settled(domain):
    policy, rng = domain.policy(), np.random.default_rng(0)
    outlook = policy.consider(evidence := Evidence())
    for _ in range(20):
        assert all(SETTLED <= c.yes_chance <= 1 - SETTLED for c in outlook.questions())
        answer = Answer(outlook.questions()[0].attribute, "yes" if rng.random() < 0.6 else "no")
        before, outlook = outlook, policy.consider(evidence := evidence.after(answer))
        assert not np.allclose(outlook.embedding, before.embedding, atol=1e-4)


def test_a_disliked_artist_pushes_similar_ones_down(domain):
    policy, position = domain.policy(), domain.catalog.names.index
    before = policy.consider(Evidence()).scores
    after = policy.consider(Evidence(dislikes=(position("Metallica"),))).scores
    change = after - before
    assert change[position("Megadeth")] < change[position("Miles Davis")] - 0.5


def test_a_slower_pace_asks_more_before_the_first_list(domain):
    def questions_before_a_list(pace, seed):
        chat, rng = domain.start(pace=pace), np.random.default_rng(seed)
        while chat.next().kind == "question":
            chat.answer("yes" if rng.random() < 0.5 else "no")
        return len(chat.answers) + len(chat.purposes)

    quick, balanced, thorough = (
        np.mean([questions_before_a_list(pace, seed) for seed in range(20)])
        for pace in ("quick", "balanced", "thorough")
    )
    assert 1 <= quick < balanced < thorough <= 12


@pytest.mark.parametrize("pace", ["quick", "balanced", "thorough"])
@pytest.mark.parametrize("policy", ["upsrec-plus", "upsrec"])
@pytest.mark.parametrize("wording", ["plain", "usage"])
def test_a_stranger_meets_neither_endless_lists_nor_endless_questions(
    domain, pace, policy, wording
):
    chat, kinds = domain.start(likes=["Slayer"], pace=pace, policy=policy, wording=wording), ""
    while len(kinds) < 25 and chat.outlook.questions():
        kinds += chat.next().kind[0]
        chat.reject() if kinds[-1] == "r" else chat.answer("yes" if len(kinds) % 3 else "no")
    assert kinds[0] == "q"
    assert kinds.count("q") > len(kinds) / 3
    assert "rrr" not in kinds
    assert "q" * 12 not in kinds


def test_a_wish_fills_the_whole_list_and_a_volunteered_no_empties_it(domain):
    chat = domain.start(likes=["Metallica", "Slayer"])
    chat.prefer("metal", "no")
    assert holders(chat.top(10), "metal") == 0
    chat.prefer("jazz")
    assert holders(chat.top(10), "jazz") == 10
