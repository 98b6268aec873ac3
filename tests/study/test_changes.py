"""What may change while a study runs, and what happens when something else does."""

import shutil
from dataclasses import replace

import pytest

from crschat import storage
from crschat.dialogue import conversation
from crschat.domain import load_domain
from crschat.errors import CrschatError
from crschat.questions.bank import write_bank
from crschat.study import results
from crschat.study.kinds import rating
from crschat.study.kinds.conversation_results import conversations
from crschat.study.pages import SUBMIT, PageReply
from crschat.study.results import build_report


@pytest.fixture
def bench(make, domain):
    bench = make(conditions__0__domain="bands", conditions__1__domain="bands")
    shutil.copytree(domain, bench.folder / "bands")
    return bench


def reword(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def change_the_code(monkeypatch):
    """As an upgrade might: the version stays, and lists come in another order."""
    plan = conversation.plan

    def other(*arguments):
        turn = plan(*arguments)
        return replace(turn, items=turn.items[::-1]) if hasattr(turn, "items") else turn

    monkeypatch.setattr(conversation, "plan", other)


@pytest.mark.parametrize(
    ("kind", "file", "old", "new", "named"),
    [
        ("conversation", "study.toml", '"balanced"', '"quick"', "conditions in study.toml"),
        ("rating", "study.toml", "five minutes", "ten minutes", "consent in study.toml"),
        ("rating", "questions.csv", "snow", "rain", "questions to rate"),
        ("collection", "sentences.csv", "snow", "rain", "sentences"),
    ],
)
def test_a_change_of_settings_or_materials_is_refused(make, kind, file, old, new, named):
    bench = make(kind).open()
    bench.join("ann")
    original = (bench.folder / file).read_bytes()
    reword(bench.folder / file, old, new)
    with pytest.raises(CrschatError, match=named):
        bench.open(accept_change=True)
    (bench.folder / file).write_bytes(original)
    bench.edit(participants__max_at_once=5, completion__code="NEW")
    bench.edit(questionnaires__0__validated=True).open().join("bob")


def test_two_processes_with_different_settings_cannot_both_recruit(make):
    bench = make("rating").open()
    earlier = bench.desk
    bench.edit(title="Changed before anyone came").open().join("ann")
    with pytest.raises(CrschatError, match="title in study"):
        earlier.reply(bench.visitor("bob"), 0, PageReply(action=SUBMIT))


def test_a_study_keeps_the_domain_that_its_first_participant_met(bench):
    manifest = bench.folder / "bands" / "domain.json"
    bench.open()
    reword(manifest, "in the mood for", "up for")
    ann = bench.open().until(bench.join("ann"), "question")
    (copy,) = (bench.folder / "domains").iterdir()
    assert "up for" in (copy / "domain.json").read_text("utf-8")
    shutil.rmtree(bench.folder / "bands")
    bench.open().until(ann)
    bench.until(bench.join("bob"))
    assert len(bench.data().analysed) == 2


def test_a_ban_in_a_shipped_bank_does_not_reach_a_running_study(make):
    bench = make(conditions__0__domain="lastfm", conditions__1__domain="lastfm").open()
    bench.join("ann")
    shipped = load_domain("lastfm")
    banned = [replace(question, status="banned") for question in shipped.bank]
    write_bank(storage.bank_to_write(shipped.folder), banned)
    assert not load_domain("lastfm").purposes
    kept = bench.open().desk.study.activity.conditions.domains["purpose"]
    assert (kept.bank, kept.purposes) == (shipped.bank, shipped.purposes)
    bench.join("bob")


def test_an_altered_copy_is_made_again_or_else_closes_the_study(bench):
    bench.open().join("ann")
    (bank,) = bench.folder.glob("domains/*/questions.jsonl")
    original = bank.read_bytes()
    reword(bank, "Do you want", "Would you like")
    assert not bench.open().desk.study.objection and bank.read_bytes() == original
    bank.unlink()
    reword(bench.folder / "bands" / "questions.jsonl", "Do you want", "Would you like")
    assert "copy of bands" in bench.open().desk.study.objection


def test_changed_code_closes_a_study_but_lets_those_under_way_finish_apart(bench, monkeypatch):
    bench.open().until(bench.join("ann"))
    bob = bench.until(bench.join("bob"), "recommendation")
    with monkeypatch.context() as patch:
        change_the_code(patch)
        assert "--accept-change" in bench.open().desk.study.objection
        assert bench.page(bench.visitor("cat")).kind == "closed"
        bench.send(bob, item="1")
        assert bench.page(bob).kind == "recommendation", "an unseen list was answered"
        assert bench.page(bench.until(bob)).code
        with pytest.raises(CrschatError, match="this crschat shows"):
            bench.open()
    bench.open().until(bench.join("cat"))
    statuses = [row["status"] for row in results.participants(bench.data())]
    assert statuses == ["complete", "changed", "complete"]


def test_an_accepted_change_is_marked_in_the_results(bench, monkeypatch):
    bench.open().until(bench.join("ann"))
    bob = bench.until(bench.join("bob"), "question")
    change_the_code(monkeypatch)
    bench.now += 1
    bench.open(accept_change=True).until(bob)
    bench.open().until(bench.join("cat"))
    assert [row["wave"] for row in results.participants(bench.data())] == ["1", "1 to 2", "2"]
    assert "changed while it ran" in build_report(bench.data()).warning


def test_reworded_instructions_count_as_a_change(make, monkeypatch):
    bench = make("rating").open()
    bench.until(bench.join("ann"))
    monkeypatch.setitem(rating.ASPECTS, "grammar", ("Is it good?", "Which is better?"))
    with pytest.raises(CrschatError, match="“Is it good"):
        bench.open()


def test_a_conversation_that_no_longer_fits_its_domain_begins_again(bench):
    ann = bench.open().join("ann")
    bench.start(ann, like1="Band B1")
    store = bench.stores[-1]
    with store.transaction():
        (person,) = store.participants()
        person.state["events"] = [{"type": "rate", "item": "withdrawn", "rating": "like"}]
        store.update(person)
    bench.step(ann)
    assert "begins again" in bench.page(ann).text
    bench.until(ann)
    assert len(list(conversations(bench.data()))) == 2


@pytest.mark.parametrize("changed", [False, True])
def test_a_study_without_a_rehearsal_is_judged_by_its_own_conversations(
    bench, monkeypatch, changed
):
    bench.open().until(bench.join("ann"))
    bench.join("bob")
    with bench.stores[-1].transaction():
        bench.stores[-1].record_setup(rehearsal=None, domains=None)
    if changed:
        change_the_code(monkeypatch)
    assert bool(bench.open().desk.study.objection) == changed
