import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from crschat.errors import CrschatError
from crschat.study import KINDS, pages, reception
from crschat.study.pages import SUBMIT, InvalidReply, PageReply
from crschat.study.reception import StaleReply, Visitor, new_key
from crschat.study.store import database

SESSION = "5f3a9c0e1b7d2a4c6e8f0a1b"


def test_nothing_is_stored_before_consent_or_after_declining(make):
    bench = make().open()
    visitor = bench.visitor("curious1", SESSION)
    assert bench.page(visitor).kind == "consent"
    with pytest.raises(StaleReply):
        bench.desk.reply(visitor, 3, PageReply(action="yes"))
    assert "return your submission" in bench.send(visitor, "decline", id="typed").text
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
    assert screen.page.code == bench.load().config.completion.code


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


def test_a_repeated_reply_counts_once_and_a_stale_one_is_told_so(make):
    bench = make().open()
    visitor = bench.until(bench.join("ann"), "question")
    turn = bench.desk.show(visitor).turn
    for sent, action in ((turn, "yes"), (turn, "yes"), (0, SUBMIT)):
        assert bench.desk.reply(visitor, sent, PageReply(action=action)) is None
    with pytest.raises(StaleReply, match=r"out of date, so your answer \(“No; not jazz”\)"):
        bench.desk.reply(visitor, turn, PageReply(action="no", values={"text": "not jazz"}))
    with pytest.raises(StaleReply):
        bench.desk.reply(visitor, turn + 5, PageReply(action="no"))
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
    assert bench.page(bench.visitor("ann")) == pages.TAKEN
    assert bench.send(bench.visitor("ANN")) == pages.TAKEN
    with pytest.raises(InvalidReply, match="already been used"):
        bench.send(Visitor(new_key()), id=" ann ")
    with pytest.raises(InvalidReply, match="participant ID"):
        bench.send(Visitor(new_key()))
    assert bench.page(Visitor(first.key, bench.visitor("bob").link)) == pages.OTHER_PERSON
    assert len(bench.data().participants) == 1


def test_only_a_long_session_id_of_ones_own_resumes_in_another_browser(make):
    bench = make("rating").open()
    page = bench.page(bench.join("ann", SESSION))
    assert bench.page(bench.visitor("ann", SESSION)) == page
    bench.join("bob", "short")
    assert bench.page(bench.visitor("bob", "short")) == pages.TAKEN
    for name in ("cat", "dan"):
        bench.join(name, "the-same-for-everyone")
    assert bench.page(bench.visitor("cat", "the-same-for-everyone")) == pages.TAKEN


def test_guessing_a_session_id_closes_that_way_in_for_a_while(make):
    bench = make("rating").open()
    owner = bench.join("ann", SESSION)
    for guess in range(reception.MAX_WRONG_LINKS):
        assert bench.page(bench.visitor("ann", f"{guess:024}")) == pages.TAKEN
    assert bench.page(bench.visitor("ann", SESSION)) == pages.TAKEN
    assert bench.page(owner).kind == "rate"
    bench.now += reception.WRONG_LINK_SECONDS + 1
    assert bench.page(bench.visitor("ann", SESSION)).kind == "rate"


@pytest.mark.parametrize("session", ["", "0" * 24])
def test_reloading_a_refusal_does_not_lock_the_owner_out(make, session):
    bench = make("rating").open()
    bench.join("ann", SESSION)
    for _ in range(3 * reception.MAX_WRONG_LINKS):
        assert bench.page(bench.visitor("ann", session)) == pages.TAKEN
    assert bench.page(bench.visitor("ann", SESSION)).kind == "rate"


def test_declining_in_an_old_tab_offers_to_withdraw(make, crschat):
    bench = make("rating").open()
    visitor = bench.join("second-thoughts1")
    bench.step(visitor)
    left_at = bench.page(visitor)
    crschat("study", "export", bench.folder, "--identified")
    assert bench.desk.reply(visitor, 0, PageReply(action="decline")) == pages.SECOND_THOUGHTS
    assert bench.desk.reply(visitor, 0, PageReply(action="stay")) is None
    assert bench.page(visitor) == left_at
    gone = bench.desk.reply(visitor, 0, PageReply(action="withdraw"))
    assert "erased" in gone.text and "return your submission" in gone.text
    assert b"second-thoughts1" not in bench.bytes_on_disk()
    assert bench.page(visitor).kind == "consent"


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("conversation", {"participants__wanted": 2}),
        ("rating", {"rating__raters": 1, "rating__per_participant": 99}),
    ],
)
def test_a_full_study_says_so_before_consent_until_someone_drops_out(make, kind, change):
    bench = make(kind, completion__return_url="https://example.org/back", **change).open()
    late = bench.visitor("late")
    assert bench.page(late).kind == "consent"
    bench.join("ann"), bench.join("bob")
    for page in (bench.page(late), bench.desk.reply(late, 0, PageReply(action=SUBMIT))):
        assert (page.kind, page.link) == ("closed", "https://example.org/back")
        assert "return your submission" in page.text
    bench.now += 3600
    assert bench.page(late).kind == "consent"


def test_every_field_at_fault_is_named_at_once(make):
    bench = make("rating").open()
    with pytest.raises(InvalidReply) as refusal:
        bench.send(bench.join("ann"), usefulness="3", answerability="9")
    assert [*refusal.value.fields] == ["grammar", "answerability"]


def test_the_cap_makes_people_wait_until_someone_finishes_or_idles(make):
    bench = make("rating", participants__max_at_once=1).open()
    ann, bob = bench.join("ann"), bench.visitor("bob")
    left_at = bench.page(ann)
    assert bench.page(bob) == bench.open().page(bob) == pages.WAITING
    bench.now += 601
    bench.send(bob)
    assert bench.page(bob).kind == "rate"
    assert bench.page(ann) == pages.WAITING
    bench.until(bob)
    assert bench.page(ann) == left_at


def test_a_flood_of_enrolments_is_refused(make, monkeypatch):
    monkeypatch.setattr(reception, "MAX_ENROLMENTS_A_MINUTE", 2)
    bench = make("rating").open()
    bench.join("ann"), bench.join("bob")
    with pytest.raises(InvalidReply, match="Too many"):
        bench.join("cat")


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


@pytest.mark.parametrize("kind", KINDS)
def test_a_server_loads_neither_the_analysis_nor_another_kind_of_study(make, kind):
    script = """import pathlib, sys
from crschat.study import flow, web
flow.open_study(pathlib.Path(sys.argv[1]))
print(*sys.modules)"""
    command = [sys.executable, "-c", script, make(kind).folder]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert [each for each in KINDS if f"crschat.study.kinds.{each}" in loaded] == [kind]
    assert not loaded & {"scipy.stats", "matplotlib", "rich", "torch"}
