from itertools import product

import pytest
from textual.widgets import DataTable, OptionList

from crschat.questions.bank import BankFiles, Question, read_bank, write_bank
from crschat.questions.build import Options, build_bank
from crschat.questions.curation import Curation
from crschat.tui.bank import BankApp


@pytest.fixture
def bank(tmp_path):
    write_bank(
        tmp_path / "bank.jsonl",
        [
            Question("Jazz for [bold]dinner[/]?", "some music", "dinner", "jazz", support=5),
            Question("Folk for camping?", "some music", "camping", "folk", support=3),
            Question("Punk for parties?", "some music", "a party", "punk"),
        ],
    )
    return tmp_path / "bank.jsonl"


def statuses(path):
    return {q.attribute: q.status for q in read_bank(path)}


def shown(app):
    table = app.query_one(DataTable)
    return [table.get_row_at(row)[2].plain for row in range(table.row_count)]


async def test_decisions_are_saved_at_once_and_can_be_undone(bank):
    async with BankApp(Curation(BankFiles(bank))).run_test() as pilot:
        await pilot.press("a", "b")
        assert statuses(bank) == {"jazz": "approved", "folk": "banned", "punk": "new"}
        await pilot.press("u")
        assert statuses(bank)["folk"] == "new"
        await pilot.press("s", "s")
        assert shown(pilot.app) == ["Jazz for [bold]dinner[/]?"]


@pytest.fixture
def crossed(tmp_path):
    pairs = product(["jazz", "[red]folk", None], ["camping", "dinner"])
    write_bank(
        tmp_path / "bank.jsonl", [Question(f"{a} for {u}?", "music", u, a) for a, u in pairs]
    )
    return tmp_path / "bank.jsonl"


def having(status, path):
    return {q.text for q in read_bank(path) if q.status == status}


async def test_a_search_a_usage_or_a_subject_is_decided_at_once(crossed):
    async with BankApp(Curation(BankFiles(crossed))).run_test() as pilot:
        await pilot.press("slash", *"folk", "enter", "A", "enter")
        assert having("approved", crossed) == {"[red]folk for camping?", "[red]folk for dinner?"}

        await pilot.press("B")
        assert [
            option.prompt.plain for option in pilot.app.screen.query_one(OptionList).options
        ] == [
            "The matches of “folk”: 2 questions (2 now approved)",
            "With the usage “camping”: 3 questions (1 now approved)",
            "With the subject “[red]folk”: 2 questions (2 now approved)",
        ]
        await pilot.press("down", "enter")
        assert having("banned", crossed) == {
            f"{a} for camping?" for a in ("jazz", "[red]folk", None)
        }

        await pilot.press("escape", "B", "down", "enter")
        assert having("new", crossed) == {"jazz for dinner?"}
        table = pilot.app.query_one(DataTable)
        assert "".join(table.get_row_at(row)[0].plain for row in range(6)) == "✗✗✗✓✗ "


async def test_a_bulk_decision_can_be_cancelled_and_is_undone_in_one_step(crossed):
    async with BankApp(Curation(BankFiles(crossed))).run_test() as pilot:
        await pilot.press("a", "b")
        before = crossed.read_text()
        await pilot.press("B", "a", "escape")
        assert crossed.read_text() == before
        await pilot.press("B", "end", "enter")
        assert len(having("banned", crossed)) == 6
        await pilot.press("u")
    assert crossed.read_text() == before


async def test_search_then_edit(bank):
    async with BankApp(Curation(BankFiles(bank))).run_test() as pilot:
        await pilot.press("slash", *"camps", "enter")
        assert shown(pilot.app) == ["Folk for camping?"]
        await pilot.press("e", "backspace", *" in a barn?", "enter")
        assert shown(pilot.app) == ["Folk for camping in a barn?"]
        await pilot.press("e", *"xyz", "escape", "e", "ctrl+u", "enter")
    assert [(q.text, q.status) for q in read_bank(bank) if q.edited] == [
        ("Folk for camping in a barn?", "new")
    ]


async def test_keys_do_nothing_when_nothing_matches(bank):
    before = bank.read_text()
    async with BankApp(Curation(BankFiles(bank))).run_test() as pilot:
        await pilot.press("slash", *"zzz", "enter", "a", "b", "A", "B", "e", "u")
        assert shown(pilot.app) == []
        await pilot.press("escape")
        assert len(shown(pilot.app)) == 3
    assert bank.read_text() == before


async def test_a_shipped_bank_is_copied_not_changed(bank, tmp_path):
    before, copy = bank.read_text(), tmp_path / "mine" / "questions.jsonl"
    async with BankApp(Curation(BankFiles(copy, start=bank))).run_test() as pilot:
        await pilot.press("b", "b")
    assert bank.read_text() == before
    assert statuses(copy) == {"jazz": "banned", "folk": "banned", "punk": "new"}


async def test_the_evidence_is_shown_as_it_was_written(write_reviews, tmp_path):
    bank = tmp_path / "built.jsonl"
    build_bank(
        [write_reviews(["My [red]hat[/red] is great for hiking."])],
        BankFiles(bank),
        Options(model="tqg"),
    )
    async with BankApp(Curation(BankFiles(bank))).run_test() as pilot:
        await pilot.pause()
        text = pilot.app.query_one("#details").content.plain
    assert "“My [red]hat[/red] is great for hiking.” reviews.jsonl:1" in text
