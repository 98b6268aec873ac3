from textual.widgets import Button, Input, Static

from crschat.study.reception import Visitor, new_key
from crschat.study.terminal import Lab


def text(app):
    return " ".join(str(widget.content) for widget in app.query(Static))


async def press(pilot, *keys):
    await pilot.press(*keys)
    await pilot.pause()
    return pilot.app.view.page


async def test_a_participant_gets_to_the_code_by_keyboard(make):
    bench = make(conversation__max_turns=2, conversation__design="between")
    bench.edit(tasks=[{"name": "one", "text": "[bold]Find[/b] a band"}])
    comment = {"name": "comment", "type": "text", "text": "Anything else?"}
    bench.edit(questionnaires=[{"name": "closing", "items": [comment]}]).open()
    async with Lab(bench.desk, Visitor(new_key()), "").run_test(size=(80, 24)) as pilot:
        await press(pilot, "enter")
        assert "Please answer: Your participant ID" in text(pilot.app)
        await press(pilot, "a", "n", "n", "enter")
        assert "[bold]Find[/b] a band" in text(pilot.app)
        assert (await press(pilot, *["enter"] * 3)).kind == "question"
        # Letters typed into the box are not shortcuts.
        assert (await press(pilot, "tab", "tab", "tab", "n", "o")).kind == "question"
        page = await press(pilot, "enter")
        await press(pilot, "enter", "down", "enter")
        assert pilot.app.export_screenshot().count("●") == 1
        await press(pilot, "tab", "enter")
        assert f"You chose {page.fields[0].options[1].label}." in text(pilot.app)
        assert (await press(pilot, "enter", "tab", "enter")).kind == "questionnaire"
        # Enter in a comment begins a new line.
        page = await press(pilot, "a", "enter", "b", "tab", "enter")
        assert page.code in text(pilot.app)
    (person,) = bench.data().analysed
    assert person.recruit.external_id == "ann"
    assert bench.data().events[person.id][-1].reply.values == {"q1": "a\nb"}


async def test_the_researcher_resumes_someone_and_only_the_researcher_can_leave(make):
    bench = make().open()
    left_at = bench.page(bench.until(bench.join("ann"), "question"))
    app = Lab(bench.desk, bench.desk.hand_over("ANN"), "42")
    async with app.run_test() as pilot:
        assert (await press(pilot, "ctrl+p")) == left_at
        assert len(app.screen_stack) == 1
        for key in ("ctrl+c", "ctrl+q"):
            assert (await press(pilot, key, "7", "enter")).kind == "lock"
            assert (await press(pilot, "tab", "tab", "enter")) == left_at
        assert (await press(pilot, "n")).transcript[-1].text == "No"
        await press(pilot, "ctrl+q", "4", "2", "enter")
        assert (await press(pilot, "tab", "enter")).kind == "consent"
        await press(pilot, "ctrl+q", "4", "2", "enter")
        await pilot.press("enter")
    assert app.return_code == 0


async def test_a_shortcut_takes_typed_text_along_and_a_list_fits_the_smallest_screen(make):
    bench = make(conversation__max_turns=2).open()
    app = Lab(bench.desk, bench.until(bench.join("ann"), "question"), "")
    async with app.run_test(size=(80, 24)) as pilot:
        app.query_one(Input).value = "I like Band B1"
        page = await press(pilot, "y")
        assert "You like Band B1" in text(app) and len(page.exits) == 3
        assert all(app.view.region.contains_region(each.region) for each in app.query(Button))
