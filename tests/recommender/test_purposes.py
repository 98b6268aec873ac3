"""Purposes: their fit, the belief about them, and how the shipped music follows them."""

from dataclasses import replace

import numpy as np
import pytest

import crschat
from crschat import CrschatError
from crschat.catalog.purpose_fit import estimate, read_labels
from crschat.catalog.purposes import SUITS, Labels, Purposes, Reviewed, Space
from crschat.catalog.raw import Report
from crschat.dialogue.reports import nearest_attributes
from crschat.recommender.policy import PurposeAnswer
from crschat.recommender.simulation import Seeker
from crschat.recommender.wishes import open_topics, purpose_chances

FLAT = Space(np.zeros(180), np.zeros((180, 4), np.float32))


@pytest.fixture(scope="module")
def lastfm():
    return crschat.load_domain("lastfm")


def names(chat):
    return {item.name for item in chat.top(10)}


def holders(chat, attribute):
    return sum(attribute in item.attributes for item in chat.top(10))


def test_an_items_own_reviews_count_most_and_then_what_it_is_like(scenes):
    def reviews(scene):
        return [Reviewed({f"i{scene}": 4, f"i{scene + 6 * part}": 1}, {}, 5) for part in (1, 2, 3)]

    purposes = estimate(scenes.catalog, FLAT, Labels(), {"rowing": reviews(0), "naps": reviews(1)})
    rowing = purposes.fit[purposes.names.index("rowing")]
    assert rowing[0] > rowing[6] > rowing[24::6].mean() > rowing[25::6].mean()


def test_a_source_that_held_out_reviews_contradict_loses_weight(scenes):
    labels = Labels(attributes={"rowing": {"scene 0": 2}, "naps": {"scene 1": 2}})

    def lead(reviewed_scene):
        parts = [
            Reviewed({f"i{item}": 1 for item in range(reviewed_scene + 6 * part, 120, 18)}, {}, 7)
            for part in range(3)
        ]
        naps = estimate(scenes.catalog, FLAT, labels, {"rowing": parts}).fit[1]
        return naps[121::6].mean() - naps[123::6].mean()

    assert lead(0) > lead(2) > 0


def test_a_purposes_file_names_items_by_id_or_name_and_reports_what_it_lacks(scenes, tmp_path):
    rows = "Rowing;i1;;1,5;sport;\nrowing;band 1;;0,5;;\n"
    rows += "naps;;Scene 2;-2;sport;dozing\nnaps;Nobody;;1;;"
    (tmp_path / "p.csv").write_text(f"Purpose;Item;Attribute;Fit;group;alias\n{rows}\n")
    labels = read_labels([tmp_path / "p.csv"], scenes.catalog, report := Report())
    assert (labels.items, labels.attributes) == ({"Rowing": {"i1": 1}}, {"naps": {"scene 2": -2}})
    assert (labels.groups, labels.aliases) == ({"sport": ["Rowing", "naps"]}, {"dozing": "naps"})
    assert "Nobody" in "".join(report.lines())


@pytest.mark.parametrize(
    ("row", "cause"),
    [("naps,i1,,3", "-2 to 2"), ("naps,i1,scene 1,1", "either"), ("naps,nobody,,1", "no item")],
)
def test_a_bad_purposes_file_is_refused_with_its_cause(scenes, tmp_path, row, cause):
    (tmp_path / "p.csv").write_text(f"purpose,item,attribute,fit\n{row}\n")
    with pytest.raises(CrschatError, match=cause):
        read_labels([tmp_path / "p.csv"], scenes.catalog, Report())


@pytest.mark.parametrize("seed", range(20))
def test_truthful_answers_never_make_the_true_purpose_less_likely_or_a_rival_askable(seed):
    rng = np.random.default_rng(seed)
    groups = {f"g{n}": tuple(rng.permutation(9)[: rng.integers(2, 6)].tolist()) for n in range(5)}
    purposes = Purposes([*"abcdefghi"], np.zeros((9, 1)), rng.random(9) + 0.1, groups)
    true, answers = int(rng.integers(9)), []
    while topics := open_topics(purposes, answers):
        topic, before = str(rng.choice(topics)), purpose_chances(purposes, answers)[true]
        answers.append(PurposeAnswer(topic, "yes" if true in purposes.topics[topic] else "no"))
        assert purpose_chances(purposes, answers)[true] >= before
    assert answers[-1] == PurposeAnswer(purposes.names[true], "yes")


def test_a_genre_with_a_purpose_keeps_both(lastfm):
    chats = [lastfm.start(purposes=[purpose]) for purpose in ("working out", "sleeping")]
    for chat in chats:
        chat.prefer("metal")
        assert holders(chat, "metal") >= 8
    assert len(names(chats[0]) & names(chats[1])) <= 3


@pytest.mark.parametrize("purpose", ["studying", "yoga", "a wedding", "working out"])
def test_the_taste_names_only_what_the_leading_items_have(lastfm, purpose):
    chat = lastfm.start(purposes=[purpose])
    chat.prefer("country")
    held = {name for item in chat.top(60) for name in item.attributes}
    assert set() < {name for name, _ in nearest_attributes(chat, 20)} <= held


def test_taste_and_purpose_both_count(lastfm):
    lists = [names(lastfm.start([fan], purposes=["studying"])) for fan in ("Radiohead", "Drake")]
    assert len(lists[0] & lists[1]) <= 3
    assert len(lists[0] & names(lastfm.start(["Radiohead"]))) <= 6


def test_stars_do_not_crowd_a_niche_purpose(lastfm):
    stars = {item.name for item in lastfm.start().top(30)}
    for purpose in ("yoga", "a baby's bedtime", "meditation"):
        assert len(names(lastfm.start(purposes=[purpose])) & stars) <= 2


def test_a_refused_list_leads_to_questions_and_not_to_the_next_ten(lastfm):
    chat = lastfm.start(purposes=["working"])
    while chat.next().kind == "question":
        chat.answer("no")
    chat.reject()
    for _ in range(2):
        chat.answer("no")


def test_a_mood_describes_the_music_once_the_purpose_is_known(lastfm):
    chat = lastfm.start(purposes=["a baby's bedtime"])
    chat.say("something relaxing")
    assert (chat.purposes, chat.answers) == ({"a baby's bedtime": "yes"}, {"relaxing": "yes"})


def test_questions_follow_the_purpose_that_was_last_insisted_on(lastfm):
    chat = lastfm.start(purposes=["studying", "relaxing"])
    chat.want("studying")
    assert chat.next().usage == "studying"


def test_a_guess_is_asked_before_the_next_question(lastfm):
    chat = lastfm.start(purposes=["studying"])
    chat.say("no, more like Mingus")
    assert chat.next().text == "Did you mean Charles Mingus?"
    chat.answer("yes")
    assert [*chat.answers.values(), chat.likes[0].name] == ["no", "Charles Mingus"]


def test_what_is_unfit_for_children_stays_out_even_for_its_fans(lastfm):
    chat = lastfm.start(["Eminem", "Cardi B"], purposes=["kids"])
    assert all(lastfm.labels.items["kids"].get(item.id, 0) > -2 for item in chat.top(10))


@pytest.mark.parametrize("purpose", ["a party", "working out", "a wedding"])
def test_a_purpose_never_brings_back_what_was_refused(lastfm, purpose):
    first = lastfm.start(purposes=[purpose]).top(1)[0]
    chat = lastfm.start(dislikes=[first])
    chat.prefer("pop", "no")
    chat.want(purpose)
    assert holders(chat, "pop") == 0 and first.name not in names(chat)


@pytest.mark.parametrize("policy", ["upsrec-plus", "upsrec"])
def test_plain_wording_asks_no_purpose_and_every_policy_honours_one(lastfm, policy):
    chat = lastfm.start(wording="plain", policy=policy)
    fit, index = lastfm.catalog.purposes.fit_to("sleeping"), lastfm.catalog.item_index
    before = np.mean([fit[index[item.id]] for item in chat.top(10)])
    chat.want("sleep")
    assert chat.purposes == {"sleeping": "yes"}
    assert np.mean([fit[index[item.id]] for item in chat.top(10)]) > before + 0.5
    for _ in range(4):
        assert (chat.ask().style, chat.ask().purposes) == ("plain", ())
        chat.answer("no")


@pytest.mark.parametrize(("likes", "least"), [([], 45), (["Radiohead"], 35)])
def test_the_purpose_is_found_first_and_attributes_are_asked_within_it(lastfm, likes, least):
    styles, shared, suiting, found = [], [], [], 0
    for purpose in lastfm.purposes:
        wanted = lastfm.start(likes, purposes=[purpose]).outlook.top()
        chat, seeker = lastfm.start(likes), Seeker(lastfm.catalog, purpose, wanted)
        while (turn := chat.next()).kind == "question":
            before = chat.embedding
            chat.answer(seeker.reply(turn.attribute, turn.purposes))
            assert not np.allclose(before, chat.embedding)
            styles.append(turn.style)
        found += chat.purposes.get(purpose) == "yes"
        shared.append(len({*chat.outlook.top()} & {*wanted}))
        suiting += list(lastfm.catalog.purposes.fit_to(purpose)[chat.outlook.top()] > SUITS)
    assert found >= least
    assert np.mean(suiting) >= 0.75
    assert styles.count("usage") >= 0.7 * len(styles)
    assert np.mean(shared) >= 4.5


def test_a_known_purpose_leads_to_genres_before_decades_and_countries(lastfm):
    for purpose in ("relaxing", "working", "a road trip", "Christmas"):
        asked = lastfm.start(purposes=[purpose]).next().attribute
        assert asked not in ("british", "american", "00s", "10s", "20s")


def test_a_known_purpose_has_no_rival_and_can_be_flipped_dropped_and_replayed(lastfm):
    chat = lastfm.start(purposes=["studying"])
    for _ in range(8):
        assert not chat.ask().purposes and chat.ask().usage in (None, "studying")
        chat.answer("skip")
    assert "suits studying" in chat.say("why 1")
    chat.flip("studying")
    assert chat.purposes == {"studying": "no"}
    chat.want("studying", None)
    again = lastfm.start(purposes=["studying"])
    again.replay(chat.events)
    assert (again.purposes, again.top()) == ({}, lastfm.start().top())


def test_a_purpose_that_the_domain_lacks_is_not_guessed(lastfm):
    with pytest.raises(CrschatError, match="did you mean studying"):
        lastfm.start(purposes=["studing"])
    with pytest.raises(CrschatError, match="No purpose called 'welding'"):
        lastfm.start().want("welding")


def test_banning_a_purposes_question_removes_it_from_its_groups(lastfm):
    domain = crschat.load_domain("lastfm")
    domain.bank = [
        replace(q, status="banned") if (q.usage, q.attribute) == ("running", None) else q
        for q in lastfm.bank
    ]
    assert "running" not in domain.purposes
    assert "running" not in domain.catalog.purposes.allowed_by("being active")
