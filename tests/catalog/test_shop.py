"""A small shop, from its files to a chat."""

from itertools import combinations

import pytest

from crschat import load_domain
from crschat.recommender.wishes import stated


@pytest.fixture(scope="module")
def shop(trained_shop):
    return load_domain(trained_shop)


@pytest.mark.parametrize("user", [None, "u0"])
def test_what_meets_every_wish_comes_first_though_nobody_bought_it(shop, user):
    chat = shop.start(user=user)
    assert "Only 3 products meet all of that" in chat.say("a green shirt")
    assert {item.id for item in chat.top(3)} == {"s66", "s69", "s72"}
    assert all("Shirts" in item.attributes for item in chat.top(9))
    assert chat.top(100)[:10] == chat.top(10) == chat.recommend().items
    assert len(chat.top(100)) == len(shop.start(user=user).top(100))


def test_any_two_wishes_put_their_matches_first(shop):
    items = shop.start().top(100)
    for first, second in combinations(shop.catalog.attributes[:12], 2):
        for reply in ("yes", "no"):
            chat = shop.start()
            chat.prefer(first)
            chat.prefer(second, reply)
            matches = {
                item
                for item in items
                if first in item.attributes and (second in item.attributes) == (reply == "yes")
            }
            assert set(chat.top(len(matches))) == matches


def test_the_chat_says_which_wish_gave_way(shop):
    chat = shop.start()
    chat.prefer("Lingerie")
    assert "meets all of that, so “Lingerie” gave way." in chat.say("a shirt")
    assert all("Shirts" in item.attributes for item in chat.top(9))


def test_alternatives_do_not_combine_and_survive_a_replay(shop):
    chat, again = shop.start(), shop.start()
    assert "Only 6 products" in chat.say("a green or blue shirt")
    assert {item.id for item in chat.top(6)} == {"s65", "s66", "s68", "s69", "s71", "s72"}
    again.replay(chat.events)
    assert again.top() == chat.top()


def test_a_known_user_is_never_offered_what_they_rated_low(shop):
    chat = shop.start(user="u0")
    assert "s1" in {item.id for item in shop.start().top(100)}
    chat.prefer("Sports Bras")
    chat.limit("fame", high=80)
    assert "s1" not in {item.id for item in chat.top(100)}


@pytest.mark.parametrize(
    ("said", "most"), [("under $30", 30), ("something under $30", 30), ("something cheap", 35)]
)
def test_a_price_is_a_limit(shop, said, most):
    chat, prices = shop.start(), shop.catalog.facts.numbers["price"]
    chat.say(said)
    assert [limit.measure for limit in chat.state.limits] == ["price"]
    assert max(prices[shop.catalog.item_index[item.id]] for item in chat.top(100)) <= most


@pytest.mark.parametrize(
    ("said", "wishes"),
    [("I like vests and caps", 1), ("I would like something green and military", 2)],
)
def test_a_list_of_tastes_is_one_wish(shop, said, wishes):
    chat = shop.start()
    chat.say(said)
    assert (len(chat.answers), len(stated(chat.state.evidence))) == (2, wishes)


@pytest.mark.parametrize("user", [None, "u0"])
def test_wishes_combine_with_a_limit(shop, user):
    chat = shop.start(user=user)
    chat.say("I want a green shirt under $30")
    assert chat.top()[0].name == "Alder Shirt 3"
