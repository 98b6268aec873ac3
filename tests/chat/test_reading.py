"""What must hold for any sentence, on the shipped domains and on a shop with prices."""

from dataclasses import replace

import numpy as np
import pytest

import crschat
from crschat.catalog.catalog import Facts
from crschat.dialogue.cards import describe
from crschat.dialogue.chat import Chat
from crschat.language.names import ItemNames, index_items


@pytest.fixture(scope="module")
def movies():
    return crschat.load_domain(crschat.storage.MODELS / "movies")


@pytest.fixture
def shop(start):
    """The made-up bands, for sale at 10, 11, 12 and so on, with a list on offer."""
    policy = start().policy
    prices = 10.0 + np.arange(len(policy.catalog.ids))
    chat = Chat(type(policy)(replace(policy.catalog, facts=Facts(numbers={"price": prices}))))
    chat.recommend()
    return chat


def liked(chat):
    return [item.name for item in chat.likes]


def years(chat):
    return chat.words.years[chat.outlook.top()]


@pytest.mark.parametrize(
    "text",
    ["I like Zorblatt Kinney", "songs about losing a friend", "a feel-good one", "I love jazz"],
)
def test_only_an_answer_answers_the_question(lastfm, text):
    chat = lastfm.start()
    chat.say(text)
    assert chat.state.evidence.turns == []


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("How much is 1?", "I do not know the price of"),
        ("how long is the first one?", "I do not know the length of"),
        ("what year is the third one from?", "The year of"),
        ("where can I stream number 1?", "https://"),
        ("is 2 a western?", "is not listed under Western"),
        ("should I take 3?", "is listed under"),
        ("are we done?", "Nothing changed"),
    ],
)
def test_a_question_is_answered_and_changes_nothing(movies, text, told):
    chat = movies.start()
    chat.recommend()
    assert told in chat.say(text) and chat.depth == 1


@pytest.mark.parametrize(
    "text",
    ["the first dance", "she's six", "five more", "size 8", "my last answer", "I need 2 pairs"],
)
def test_a_number_in_passing_is_no_item(lastfm, text):
    chat = lastfm.start()
    chat.recommend()
    chat.say(text)
    assert not (chat.likes or chat.state.evidence.dislikes or chat.state.over)


@pytest.mark.parametrize("text", ["like 2", "the second one is great"])
def test_a_number_needs_a_list_that_can_be_seen(chat, text):
    assert "no list on screen" in chat.say(text) and not chat.events
    second = chat.top()[1]
    chat.say("top")
    chat.say(text)
    assert chat.likes == [second]


@pytest.mark.parametrize("text", ["an example", "a birthday party", "low tones", "I love the beat"])
def test_an_ordinary_word_is_no_name(lastfm, text):
    chat = lastfm.start()
    chat.say(text)
    assert chat.likes == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("I loved Up", "Up (2009)"),
        ("I loved Her", "Her (2013)"),
        ("I liked Heat (1995)", "Heat (1995)"),
    ],
)
def test_with_a_cue_it_is_a_title(movies, text, name):
    chat = movies.start()
    chat.say(text)
    assert liked(chat) == [name]


def test_short_forms_find_the_famous(lastfm):
    chat = lastfm.start()
    chat.say("I love Bowie, Mozart and Elvis")
    assert liked(chat) == ["David Bowie", "Wolfgang Amadeus Mozart", "Elvis Presley"]


@pytest.mark.parametrize(
    ("typed", "found", "sure"),
    [
        ("Lorde", None, None),
        ("Post Malone", None, None),
        ("Travis Scott", None, None),
        ("Toy Story 4", None, None),
        ("Alien (2019)", None, None),
        ("Hasley", "Halsey", False),
        ("Mingus", "Charles Mingus", False),
        ("Jackson", "Michael Jackson", False),
        ("portishaed", "Portishead", True),
        ("Portishead's", "Portishead", True),
        ("the matrix", "Matrix, The (1999)", True),
    ],
)
def test_a_similar_name_is_never_taken_for_sure(typed, found, sure):
    famous = ["Loreena McKennitt", "LostAlone", "Travis", "Portishead", "Halsey", "Michael Jackson"]
    famous += ["Janet Jackson", "Toy Story 3 (2010)", "Alien (1979)", "Matrix, The (1999)"]
    names = [*famous, *(f"#{number}" for number in range(200)), "Charles Mingus"]
    match = ItemNames(names, -np.arange(len(names)), index_items(names)).match(typed)
    assert (match and names[match.item], match and match.sure) == (found, sure)


def test_a_guess_is_done_only_after_a_yes(start):
    for reply, likes in [("yes", ["Neon Tram"]), ("no", []), ("jazz", [])]:
        chat = start()
        assert "?" not in chat.say("I love Neon Tarn") and not chat.events
        assert chat.next().text == "Did you mean Neon Tram?"
        chat.say(reply)
        assert liked(chat) == likes and chat.state.evidence.turns == []
        assert chat.next().attribute


@pytest.mark.parametrize(
    ("reply", "likes", "answers"),
    [
        ("yes, and some jazz", ["Neon Tram"], {"jazz": "yes"}),
        ("no, I want jazz", [], {"jazz": "yes"}),
        ("next", [], {}),
        ("skip", [], {}),
    ],
)
def test_no_reply_to_a_guess_answers_the_question_behind_it(chat, reply, likes, answers):
    chat.say("I love Neon Tarn")
    chat.say(reply)
    assert (liked(chat), chat.answers) == (likes, answers) and chat.depth <= 1


@pytest.mark.parametrize("reply", ["yes", "no", "sounds good"])
def test_a_reply_to_a_guess_neither_takes_nor_drops_the_list(chat, reply):
    chat.recommend()
    chat.say("I love Neon Tarn")
    assert "Nothing changed" in chat.say("") and chat.next().text == "Did you mean Neon Tram?"
    chat.say(reply)
    assert chat.next().kind == "recommendation" and not chat.state.evidence.turns
    assert liked(chat) == ["Neon Tram"] * (reply != "no")


def test_a_chat_that_cannot_wait_for_a_yes_asks_no_second_question(chat):
    chat.remembers, pending = False, chat.next()
    told = chat.say("I love Neon Tarn")
    assert (told, chat.next()) == ("If you meant Neon Tram, type just that.", pending)


def test_one_unknown_name_does_not_sink_a_sentence(lastfm):
    chat = lastfm.start()
    told = chat.say("I love Zorblatt Kinney and Portishead, but no metal")
    assert (liked(chat), chat.answers) == (["Portishead"], {"metal": "no"})
    assert "I do not know “Zorblatt Kinney”" in told


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("something for a party", {"a party": "yes"}),
        ("Christmas music", {"Christmas": "yes"}),
        ("metal for working out", {"metal": "yes", "working out": "yes"}),
        ("not for a party", {"a party": "no"}),
        ("I'm training for a half marathon", {"running": "yes"}),
        ("my boyfriend dumped me", {"a break-up": "yes"}),
        ("something for my tax audit", {}),
    ],
)
def test_everyday_words_reach_a_purpose_and_the_chat_says_which(lastfm, text, said):
    chat = lastfm.start()
    chat.recommend()
    told = chat.say(text)
    assert chat.answers | chat.purposes == said and all(name in told for name in said)


def test_corrections(chat):
    chat.say("jazz")
    asked = chat.next().attribute
    chat.answer("yes")
    chat.say("change my last answer to no")
    chat.say("I changed my mind about jazz")
    assert chat.answers == {"jazz": "no", asked: "no"}
    chat.say("stop asking and show me")
    assert chat.next().kind == "recommendation"


def test_a_limit_on_the_year_holds_until_it_is_undone(movies):
    chat = movies.start()
    before = years(chat)
    assert "2000 or later" in chat.say("nothing older than 2000")
    chat.answer("yes")
    assert years(chat).min() >= 2000 > before.min()
    resumed = movies.start()
    resumed.replay(chat.events)
    assert resumed.top() == chat.top()
    chat.say("undo 2")
    assert list(years(chat)) == list(before)


def test_a_limit_that_leaves_nothing_is_refused(movies):
    chat = movies.start()
    assert "Nothing that I know of" in chat.say("only films from before 1900") and not chat.events


def test_comparisons(movies):
    chat = movies.start()
    chat.say("like Alien but funnier, and newer")
    assert liked(chat) == ["Alien (1979)"] and years(chat).min() > 1979
    assert chat.answers == {"Comedy": "yes"} or chat.purposes


def test_less_famous(lastfm):
    chat = lastfm.start()
    chat.recommend()
    chat.say("these are all too mainstream")
    assert chat.find.names.rank[chat.outlook.top()].min() > 100


def test_prices_are_used_where_they_are_known(shop, chat):
    assert "I do not know the price of any band" in chat.say("under $30") and not chat.events
    assert shop.say("how much is the second one?") == "The price of Iron Orchard is 11."
    shop.say("nothing over $13")
    assert [item.id for item in shop.next().items] == ["1", "2", "3", "4"]


def test_refusing_a_name_does_not_answer_the_question(lastfm):
    chat = lastfm.start()
    chat.say("do not give me Coldplay under any circumstances")
    assert len(chat.state.evidence.dislikes) == 1 and chat.state.evidence.turns == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("love metalica", "Metallica"),
        ("I have loved Madonna since I was a child", "Madonna"),
        ("I'd take Muse over Coldplay", "Muse"),
    ],
)
def test_only_the_name_that_is_praised_is_taken(lastfm, text, name):
    chat = lastfm.start()
    chat.say(text)
    assert (liked(chat), chat.answers, chat.purposes) == ([name], {}, {})


def test_a_title_is_not_taken_for_the_same_title_with_an_article():
    names = ["The Heat (2013)", "Heat (1995)"]
    items = ItemNames(names, np.array([2, 1]), index_items(names))
    assert [items.exact(name) for name in ("heat", "the heat")] == [1, 0]


def test_a_reason_is_no_purpose(movies):
    chat = movies.start()
    chat.say("no horror please, it gives me bad dreams")
    assert (chat.answers, chat.purposes) == ({"Horror": "no"}, {})


def test_a_purpose_that_is_only_near_is_asked_about(lastfm):
    chat = lastfm.start()
    chat.say("something for marking essays")
    assert chat.next().text.startswith("Did you mean for ") and not chat.events
    chat.say("yes")
    assert list(chat.purposes.values()) == ["yes"]


def test_asking_for_the_list_again_does_not_set_it_aside(lastfm):
    chat = lastfm.start()
    shown = chat.recommend().items
    chat.say("could I see that list again")
    assert chat.next().items == shown


def test_the_chats_own_phrase_is_a_wish_and_a_filler_word_is_not_reported(lastfm):
    assert lastfm.start().say("I'm in the mood for jazz") == "Leaning towards jazz."
    assert lastfm.start().say("music for my commute") == "Looking for something for a commute."


@pytest.mark.parametrize("remark", ["These are mostly country.", "That's not country."])
def test_a_remark_about_a_list_is_no_wish(lastfm, remark):
    chat = lastfm.start()
    chat.recommend()
    chat.say(f"{remark} More like Bing Crosby")
    assert (chat.answers, [item.name for item in chat.likes]) == ({}, ["Bing Crosby"])


def test_two_names_are_not_their_duo_and_a_refused_compound_spares_its_parts(lastfm):
    chat = lastfm.start()
    chat.say("I like Johnny Cash and Willie Nelson, none of that new pop country")
    assert [item.name for item in chat.likes] == ["Johnny Cash", "Willie Nelson"]
    assert "country" not in chat.answers


def test_an_attributes_exact_name_needs_no_confirming():
    chat = crschat.load_domain("movies").start()
    chat.say("something with Tom Hanks")
    assert chat.answers == {"Tom Hanks": "yes"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("music for painting a room", {}),
        ("music for skiing", {}),
        ("music for woodworking", {}),
        ("sleeping after night shifts", {"sleeping": "yes"}),
        ("something for sleeping, I work night shifts", {"sleeping": "yes"}),
        ("music for a dinner party before clubbing", {"a dinner party": "yes"}),
        ("running after work", {"running": "yes"}),
        ("music for studying or the gym", {"studying": "yes", "working out": "yes"}),
    ],
)
def test_a_far_off_purpose_is_not_guessed_and_a_circumstance_is_no_rival(lastfm, text, said):
    chat = lastfm.start()
    told = chat.say(text)
    assert chat.answers | chat.purposes == said and chat.aside is None
    assert said or "I do not know" in told


@pytest.mark.parametrize(
    ("complaint", "done"),
    [
        ("these are all too old", "or later"),
        ("not recent enough", "or later"),
        ("not old enough", "or earlier"),
        ("too mainstream", "outside the"),
        ("not obscure enough", "outside the"),
        ("not famous enough", "best known artists"),
        ("none of these, too slow", "Setting those aside. Steering clear of something mellow"),
        ("too much rap", "Steering clear of rap"),
        ("not enough jazz", "Leaning towards jazz"),
        ("there's not enough rap in here", "Leaning towards rap"),
        ("too few women", "Leaning towards female vocalists"),
        ("hardly any metal", "Leaning towards metal"),
        ("a bit heavier", "Leaning towards heavy metal"),
        ("more jazz again", "Leaning towards jazz"),
        *((text, "Nothing changed") for text in ("not good enough", "it's all rock", "a bit slow")),
        *((text, "Nothing changed") for text in ("no jazz here", "rap again?", "nothing new here")),
    ],
)
def test_a_complaint_about_a_list_is_met_or_reported_but_never_reversed(lastfm, complaint, done):
    chat = lastfm.start()
    chat.recommend()
    assert done in chat.say(complaint) and not chat.state.over


@pytest.mark.parametrize(
    ("complaint", "sign"),
    [("too short", 1), ("too long", -1), ("not long enough", 1), ("not short enough", -1)],
)
def test_too_short_asks_for_longer(start_with, complaint, sign):
    lengths = 60.0 + np.arange(44) * 7 % 44
    chat = start_with("films", {}, {"runtime": lengths})()
    chat.recommend()
    before = np.median(lengths[chat.shown])
    chat.say(complaint)
    assert all(sign * (lengths[chat.shown] - before) > 0)


def test_an_item_is_told_by_one_mood_at_most_and_by_that_which_was_asked_for(lastfm, movies):
    for domain, opposed in ((lastfm, ("happy", "sad")), (movies, ("funny", "sad"))):
        chat = domain.start()
        both = [item for item in chat.top(2000) if {*opposed} <= {*item.attributes}]
        assert both
        for item in both:
            assert not {*opposed} <= {*describe(chat, chat.find.item(item), 99)}
    chat = lastfm.start()
    assert "mellow" not in chat.card("Drake").facts
    chat.prefer("happy")
    assert chat.card("Harry Styles").facts.startswith("happy, ")
    assert "sad" not in chat.card("Harry Styles").facts


@pytest.mark.parametrize(
    "text", ["my dad loves John Wayne", "I love Audrey Hepburn", "I like Bruce Lee, no horror"]
)
def test_someone_who_is_only_in_the_facts_is_asked_about_and_is_no_namesake(movies, text):
    chat = movies.start()
    chat.say(text)
    person = chat.next().text.removeprefix("Did you mean ").split(", as in ")[0]
    assert person in text and not chat.likes and "yes" not in chat.answers.values()
    chat.say("yes")
    assert chat.likes and all(person in chat.card(item).facts for item in chat.likes)


def test_a_track_leads_to_its_artist_and_a_surname_to_its_attribute(lastfm, movies):
    chat = lastfm.start()
    chat.say("I love the song Bohemian Rhapsody")
    assert chat.next().text == "Did you mean Bohemian Rhapsody, as in Queen?"
    chat = movies.start()
    chat.say("something by Spielberg")
    assert chat.answers == {"Steven Spielberg": "yes"}


@pytest.mark.parametrize("text", ["my mum loves Agatha Christie", "I like John le Carré"])
def test_a_person_whom_the_domain_lacks_is_reported(movies, text):
    chat = movies.start()
    assert "I do not know “" in chat.say(text) and not chat.events and not chat.aside
