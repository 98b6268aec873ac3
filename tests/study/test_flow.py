import shutil
import sqlite3
from contextlib import closing

import pytest

from crschat.errors import CrschatError
from crschat.study import notices, reception
from crschat.study.analysis import tables
from crschat.study.folder import database
from crschat.study.pages import SUBMIT, InvalidReply, Reply
from crschat.study.reception import Visitor, new_key

SESSION = "5f3a9c0e1b7d2a4c6e8f0a1b"


def test_nothing_is_stored_before_consent_or_after_declining(make):
    bench = make().open()
    visitor = bench.visitor("curious1", SESSION)
    assert bench.page(visitor).kind == "consent"
    assert bench.desk.reply(visitor, 3, Reply(action="yes")) is None
    assert bench.send(visitor, "decline") == notices.DECLINED
    assert b"curious1" not in bench.bytes_on_disk()
    assert SESSION.encode() not in bench.bytes_on_disk()


def test_every_reply_is_stored_with_its_page_and_survives_a_restart(make):
    bench = make().open()
    visitor, seen = bench.join("ann"), []
    while (screen := bench.desk.show(visitor)).page.kind != "done":
        assert bench.open().desk.show(visitor) == screen
        seen.append(screen.page)
        bench.step(visitor)
    (events,) = bench.data().events.values()
    assert [event.page for event in events[1:]] == seen
    assert {event.seconds for event in events[1:]} == {2}
    assert screen.page.code == bench.load()[0].completion.code


def test_wording_follows_the_condition_whose_name_is_never_on_screen(make):
    bench = make(conditions__0__name="zebra", conditions__1__name="yak").open()
    bench.until(bench.join("ann"))
    (events,) = bench.data().events.values()
    styles = {"zebra": set(), "yak": set()}
    for event in events:
        assert not any(word in event.page.model_dump_json() for word in (*styles, "upsrec"))
        if event.page.kind == "question":
            styles[event.step.condition].add(event.facts["style"])
    assert "usage" in styles["zebra"]
    assert styles["yak"] == {"plain"}


def test_a_repeated_or_stale_reply_counts_once(make):
    bench = make().open()
    visitor = bench.until(bench.join("ann"), "question")
    turn = bench.desk.show(visitor).turn
    for sent, action in ((turn, "yes"), (turn, "no"), (0, SUBMIT), (turn + 5, "no")):
        bench.desk.reply(visitor, sent, Reply(action=action))
    (events,) = bench.data().events.values()
    assert [event.reply.action for event in events[turn:]] == ["yes"]


def test_a_failed_write_leaves_the_turn_as_it_was(make, monkeypatch):
    bench = make().open()
    visitor = bench.until(bench.join("ann"), "question")
    before = bench.desk.show(visitor)

    def full(person):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(CrschatError, match="disk is full"):
        patch.setattr(bench.stores[0], "update", full)
        bench.send(visitor, "yes")
    assert bench.desk.show(visitor) == before
    bench.until(visitor)


def test_the_last_turn_is_a_list_and_then_the_conversation_fails(make):
    bench = make(conversation__max_turns=2).open()
    visitor = bench.until(bench.join("ann"), "question")
    bench.send(visitor, "skip")
    bench.send(visitor, "reject")
    (row,) = tables.conversations(bench.data())
    assert (row["success"], row["turns"], row["questions"], row["skips"]) == (0, 2, 1, 1)


def test_the_item_chosen_is_the_one_that_was_on_screen(make):
    bench = make().open()
    visitor = bench.until(bench.join("ann"), "recommendation")
    third = bench.page(visitor).fields[0].options[2].label
    bench.send(visitor, item="3")
    (row,) = tables.conversations(bench.data())
    assert (row["success"], row["chosen"]) == (1, third)


def test_typed_replies_count_only_when_they_change_something(make):
    bench = make(conversation__max_turns=3).open()
    visitor = bench.until(bench.join("ann"), "question")
    asked = bench.page(visitor).prompt
    for text in ("xqzzy wibble", "why", "top"):
        bench.send(visitor, text=text)
        assert bench.page(visitor).prompt == asked
        assert "Band" not in bench.page(visitor).transcript[-1].text
    bench.send(visitor, text="dunno")
    bench.send(visitor, "give-up")
    (row,) = tables.conversations(bench.data())
    assert (row["success"], row["turns"], row["skips"]) == (0, 2, 1)


def test_an_unknown_favourite_is_asked_for_again(make):
    bench = make().open()
    visitor = bench.join("ann")
    with pytest.raises(InvalidReply, match="don't know"):
        bench.send(visitor, like1="Zzyzx Orchestra")
    bench.send(visitor, like2="band b1")
    (events,) = bench.data().events.values()
    assert events[-1].facts["likes"] == ["Band B1"]


@pytest.mark.parametrize(
    ("action", "values"),
    [("yes", {}), (SUBMIT, {"q1": "9"}), (SUBMIT, {}), (SUBMIT, {"q1": "2", "q2": "x" * 2001})],
)
def test_a_page_takes_only_what_it_offers(make, action, values):
    bench = make("rating").open()
    visitor = bench.until(bench.join("ann"), "questionnaire")
    with pytest.raises(InvalidReply):
        bench.send(visitor, action, **values)
    assert bench.page(visitor).kind == "questionnaire"


def test_failing_an_attention_check_earns_the_code_but_not_a_place_in_the_analysis(make):
    bench = make("rating").open()
    assert bench.page(bench.until(bench.join("hasty"), q1="5")).code
    bench.until(bench.join("careful"))
    assert [person.recruit.external_id for person in bench.data().analysed] == ["careful"]


def test_an_id_takes_part_once_however_it_is_given(make):
    bench = make("rating").open()
    first = bench.until(bench.join("Ann"))
    assert bench.page(bench.visitor("ann")) == notices.TAKEN
    assert bench.send(bench.visitor("ANN")) == notices.TAKEN
    with pytest.raises(InvalidReply, match="already been used"):
        bench.send(Visitor(new_key()), id=" ann ")
    with pytest.raises(InvalidReply, match="participant ID"):
        bench.send(Visitor(new_key()))
    assert bench.page(Visitor(first.key, bench.visitor("bob").link)) == notices.OTHER_PERSON
    assert len(bench.data().participants) == 1


def test_only_a_long_session_id_of_ones_own_resumes_in_another_browser(make):
    bench = make("rating").open()
    page = bench.page(bench.join("ann", SESSION))
    assert bench.page(bench.visitor("ann", SESSION)) == page
    bench.join("bob", "short")
    assert bench.page(bench.visitor("bob", "short")) == notices.TAKEN
    for name in ("cat", "dan"):
        bench.join(name, "the-same-for-everyone")
    assert bench.page(bench.visitor("cat", "the-same-for-everyone")) == notices.TAKEN


def test_guessing_a_session_id_closes_that_way_in_but_not_the_owners(make):
    bench = make("rating").open()
    owner = bench.join("ann", SESSION)
    for guess in range(reception.MAX_WRONG_LINKS):
        assert bench.page(bench.visitor("ann", f"{guess:024}")) == notices.TAKEN
    assert bench.page(bench.visitor("ann", SESSION)) == notices.TAKEN
    assert bench.page(owner).kind == "rate"


def test_the_cap_makes_people_wait_until_someone_finishes_or_idles(make):
    bench = make("rating", participants__max_at_once=1).open()
    ann, bob = bench.join("ann"), bench.visitor("bob")
    left_at = bench.page(ann)
    assert bench.page(bob) == bench.open().page(bob) == notices.WAITING
    bench.now += 601
    bench.send(bob)
    assert bench.page(bob).kind == "rate"
    assert bench.page(ann) == notices.WAITING
    bench.until(bob)
    assert bench.page(ann) == left_at


def test_a_flood_of_enrolments_is_refused(make, monkeypatch):
    monkeypatch.setattr(reception, "MAX_ENROLMENTS_A_MINUTE", 2)
    bench = make("rating").open()
    bench.join("ann"), bench.join("bob")
    with pytest.raises(InvalidReply, match="Too many"):
        bench.join("cat")


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("study.toml", 'pace = "balanced"', 'pace = "quick"', "conditions in study.toml"),
        ("study.toml", "ten minutes", "five minutes", "consent in study.toml"),
        ("bands/questions.jsonl", "Do you want", "Would you like", "question bank of bands"),
        ("bands/domain.json", "in the mood for", "up for", "upsrec-plus model of bands"),
    ],
)
def test_a_change_in_mid_study_is_refused(make, domain, file, old, new, named):
    bench = make(conditions__0__domain="bands", conditions__1__domain="bands")
    shutil.copytree(domain, bench.folder / "bands")
    bench.open().join("ann")
    path, original = bench.folder / file, (bench.folder / file).read_text("utf-8")
    path.write_text(original.replace(old, new), "utf-8")
    with pytest.raises(CrschatError, match=named):
        bench.open()
    path.write_text(original, "utf-8")
    bench.edit(participants__max_at_once=5, completion__code="NEW").open()


def test_two_processes_with_different_settings_cannot_both_recruit(make):
    bench = make("rating").open()
    earlier = bench.desk
    bench.edit(title="Changed before anyone came").open().join("ann")
    with pytest.raises(CrschatError, match="title in study"):
        earlier.reply(bench.visitor("bob"), 0, Reply(action=SUBMIT))


def test_a_newer_foreign_or_damaged_database_gets_a_message(make):
    bench = make("rating").open()
    bench.join("ann")
    bench.stores[0].close()
    path = database(bench.folder)
    sound = path.read_bytes()
    for statement, message in (
        ("PRAGMA user_version = 99", "newer crschat"),
        ("PRAGMA application_id = 7", "not a crschat study"),
        ("UPDATE participants SET record = '{'", "damaged"),
        ("DELETE FROM setup", "damaged"),
    ):
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(statement)
        with pytest.raises(CrschatError, match=message):
            bench.data()
        path.write_bytes(sound)
    path.write_bytes(sound[:5000])
    with pytest.raises(CrschatError, match="damaged"):
        bench.data()


def test_a_study_opens_where_sqlite_takes_options_by_name_only(make, monkeypatch):
    """As it does from Python 3.15."""
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, /, **options: connect(path, **options))
    bench = make("rating").open()
    bench.join("ann")
    assert len(bench.data().participants) == 1


def test_a_served_study_that_nobody_joined_points_to_the_pilot(make, crschat):
    status, _, error = crschat("study", "report", make("rating").open().folder)
    assert status == 2 and "--pilot" in error
