"""The Textual chat, driven by its pilot. CRSCHAT_UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import os
import threading
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import pytest
from textual import events

from crschat import CrschatError
from crschat.tui.app import ChatApp
from crschat.tui.terminal import cleaned

SNAPSHOTS = Path(__file__).with_name("snapshots")


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def chat(self):
        return self.app.session.chat

    @property
    def text(self):
        return "".join(
            f"{line.text.rstrip()}\n" for line in self.app.screen._compositor.render_strips()
        )

    async def settle(self):
        await self.pilot.pause()
        await self.pilot.pause()

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.settle()

    async def type(self, text):
        """All at once, as a fast typist does: no key waits for the one before it."""
        for char in text:
            key = events.Key("enter", "\r") if char == "\n" else events.Key(char, char)
            self.app.post_message(key)
        await self.settle()

    async def click(self, selector, offset=(1, 0)):
        assert await self.pilot.click(selector, offset=offset)
        await self.settle()

    async def loaded(self):
        while self.app.session is None and self.app.is_running:
            await self.pilot.pause(0.01)
        await self.settle()


@asynccontextmanager
async def playing(open_session, size=(80, 24), introduced=True, wait=True):
    app = ChatApp(open_session, introduced)
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(app, pilot)
        if wait:
            await driver.loaded()
        yield driver


@pytest.mark.parametrize("size", [(80, 24), (140, 40)], ids="{0[0]}x{0[1]}".format)
async def test_every_screen_matches_its_snapshot(sit, size):
    shots = {}
    async with playing(sit, size, introduced=False) as ui:
        await ui.type("glass h\nno dance\nam")
        shots["start"] = ui.text
        await ui.press("ctrl+u", "enter", "right", "left", "ctrl+y")
        shots["question"] = ui.text
        await ui.press("ctrl+o")
        shots["answers"] = ui.text
        await ui.press("escape", "f1")
        shots["help"] = ui.text
        await ui.press("escape", "ctrl+p")
        await ui.app.workers.wait_for_complete()
        await ui.settle()
        shots["palette"] = ui.text
        await ui.press("escape", "ctrl+r", "right", "down", "left", "down", "ctrl+k", "down")
        shots["list"] = ui.text
        await ui.press("enter")
        shots["summary"] = ui.text
    for name, text in shots.items():
        path = SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"
        if os.environ.get("CRSCHAT_UPDATE_SNAPSHOTS"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8"), name


async def test_words_are_never_shortcuts_and_replies_typed_ahead_stay_apart(sit):
    async with playing(sit) as ui:
        await ui.type("yellow nois")
        await ui.press("left", "right", "down")
        assert ui.chat.events == []
        await ui.type("e\nnot really\nyep\n")
        assert [item.name for item in ui.chat.likes] == ["Yellow Noise"]
        assert list(ui.chat.answers.values()) == ["no", "yes"]


@pytest.mark.parametrize("keys", [[], ["ctrl+r"]], ids=["question", "list"])
async def test_a_guess_takes_the_place_of_the_pending_turn(sit, keys):
    async with playing(sit) as ui:
        await ui.press(*keys)
        await ui.type("I love Neon Tarn\n")
        assert "Did you mean Neon Tram?" in ui.text
        assert "Question 1" not in ui.text and "for you" not in ui.text
        await ui.press("right")
        assert [item.name for item in ui.chat.likes] == ["Neon Tram"] and ui.chat.answers == {}
        assert ("for you" if keys else "Question 1") in ui.text


async def test_the_mouse_answers_explains_flips_and_rates(sit):
    async with playing(sit, (140, 40)) as ui:
        await ui.click("#reply-yes")
        assert "✓ something calm" in ui.text and "▲" in ui.text and " new" in ui.text
        await ui.click("#answers")
        assert ui.chat.answers == {"calm": "no"} and "✗ something calm" in ui.text
        await ui.click("#top", (5, 2))
        assert f"Why {ui.chat.top()[1].name}?" in ui.text and "ranks 2nd" in ui.text
        await ui.click("#command-show")
        third = ui.chat.next().items[2]
        await ui.click("#offer", (5, 4))
        await ui.click("#rate-like")
        assert ui.chat.likes == [third]
        await ui.click("#rate-like")
        assert ui.chat.likes == []
        await ui.click("#about-more")
        assert ui.chat.likes == [third] and third not in ui.chat.next().items


async def test_keys_undo_flip_and_move_between_questions_and_lists(sit):
    async with playing(sit) as ui:
        await ui.press("right", "left", "down", "ctrl+z", "ctrl+o", "down", "enter")
        assert list(ui.chat.answers.values()) == ["no", "no"]
        await ui.press("ctrl+r")
        first = ui.chat.next().items
        await ui.press("ctrl+g")
        assert not {*first} & {*ui.chat.next().items}
        await ui.press("ctrl+r")
        assert ui.chat.next().text in ui.text


async def test_the_summary_saves_opens_links_and_leads_back(sit, opened, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with playing(sit) as ui:
        await ui.press("right", "ctrl+f")
        await ui.press("y", "n", "2", "enter")
        assert [path.name for path in tmp_path.iterdir()] == ["crschat-list.csv"]
        assert opened == ["https://example.org/listen/Mila%20S%C3%B8rensen"]
        await ui.press("ctrl+z")
        assert "Question 2" in ui.text
        await ui.press("ctrl+f")
        await ui.press("ctrl+n")
        assert "Question 1" in ui.text


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_keys_shift_the_list_and_open_an_item_where_the_person_chose(
    sit, music, opened, size
):
    async with playing(lambda: sit(start=music, likes=["Mila Sørensen"]), size) as ui:
        await ui.press("ctrl+r", "f2", "f4")
        assert [limit.measure for limit in ui.chat.state.limits] == ["fame", "year"]
        await ui.press("ctrl+z")
        await ui.click("#shift-f3")
        assert ui.chat.state.limits[1].high
        await ui.click("#offer", (5, 2 if size[1] == 40 else 1))
        second = ui.chat.next().items[1]
        card = ui.chat.card(second)
        assert all(part in ui.text for part in (card.facts, card.reason, card.start))
        await ui.press("ctrl+e", "escape")
        assert opened == []
        await ui.press("ctrl+e", "down", "enter")
        assert opened == [ui.chat.card(second).link] and "youtube.com" in opened[0]
        await ui.press("ctrl+f", "down", "enter")
        assert len(opened) == 2 and "youtube.com" in opened[1]


async def test_odd_input_shows_as_text_and_a_huge_paste_is_refused(sit):
    async with playing(sit) as ui:
        ui.app.post_message(events.Paste("[/b] [red]\x1b[2J 🎸\nx"))
        await ui.settle()
        await ui.press("enter")
        assert "[/b] [red]\ufffd[2J 🎸 x" in ui.text
        ui.app.post_message(events.Paste("yes " * 250_000))
        await ui.settle()
        await ui.settle()
        assert "over 500 characters" in ui.text
        assert ui.chat.events == [] and ui.app.focused.value == ""


async def test_it_survives_any_size_and_either_theme(sit):
    async with playing(sit) as ui:
        dark = ui.app.screen.styles.background
        await ui.press("ctrl+t")
        assert ui.app.screen.styles.background.brightness > 0.9 > dark.brightness
        for key in ("right", "ctrl+r", "ctrl+f"):
            await ui.press(key)
            for size in [(20, 6), (200, 60), (80, 24)]:
                await ui.pilot.resize_terminal(*size)
            await ui.settle()
            assert "Mila Sørensen" in ui.text


async def test_what_is_typed_while_the_domain_loads_is_kept(sit):
    ready = threading.Event()
    async with playing(lambda: ready.wait() and sit(), introduced=False, wait=False) as ui:
        try:
            await ui.type("neon\n\n")
            assert "Loading" in ui.text
        finally:
            ready.set()
        await ui.loaded()
        assert [item.name for item in ui.chat.likes] == ["Neon Tram"]
        assert "Question 1" in ui.text


async def test_the_start_screen_completes_picks_and_undoes(sit):
    async with playing(sit, introduced=False) as ui:
        await ui.type("amber")
        await ui.press("down", "down", "enter")
        await ui.type("velvte\nvelvet a\nsomething for studying\nI love Qqq\n")
        assert [item.name for item in ui.chat.likes] == ["Amber Lanterns", "Velvet Abacus"]
        assert ui.chat.purposes == {"studying": "yes"} and "I do not know “Qqq”" in ui.text
        await ui.press("ctrl+z")
        assert ui.chat.purposes == {}


async def test_enter_never_takes_a_name_that_only_resembles_the_text(sit):
    async with playing(sit, introduced=False) as ui:
        await ui.type("velvte")
        assert "Velvet Abacus" in ui.text
        await ui.press("enter")
        assert ui.chat.likes == []


def test_a_paste_comes_whole_and_plain_however_it_is_cut():
    typed = "é\x1b[A\x1b[200~\x1b[31mré\x1b[0md\x1b\x1b[201~\x1b\xff".encode()
    for size in range(1, len(typed)):
        read = "".join(cleaned(typed[at : at + size] for at in range(0, len(typed), size)))
        assert read == "é\x1b[A\x1b[200~réd\x1b[201~\x1b\xff"


async def test_a_purpose_is_picked_shown_flipped_and_dropped(sit):
    async with playing(sit, (140, 40), introduced=False) as ui:
        assert "for a dinner party" in ui.text
        await ui.press("down", "down", "enter", "enter")
        assert ui.chat.purposes == {"a dinner party": "yes"}
        assert "for a dinner party?" in ui.text or "For a dinner party" in ui.text
        assert "What it is for" in ui.text and "Not known yet" not in ui.text
        await ui.press("ctrl+o", "enter")
        assert ui.chat.purposes == {"a dinner party": "no"} and "Not known yet" in ui.text
        await ui.press("ctrl+o", "delete")
        assert ui.chat.purposes == {}


async def test_a_resumed_chat_skips_the_start_screen(sit):
    earlier = sit("ana")
    earlier.say("yes")
    earlier.checkpoint()
    earlier.close()
    async with playing(lambda: sit("ana"), introduced=False) as ui:
        assert "Picking up" in ui.text and "Question 2" in ui.text


async def test_a_bad_argument_ends_the_app_with_its_error(sit):
    async with playing(lambda: sit(likes=["Nobody At All"]), wait=False) as ui:
        while ui.app.return_value is None:
            await ui.pilot.pause(0.01)
    assert isinstance(ui.app.return_value, CrschatError)


async def test_lists_that_were_never_on_screen_do_not_count_as_offered(sit, start):
    quick = partial(start, pace="quick")
    async with playing(lambda: sit("ana", start=quick), introduced=False) as ui:
        await ui.type("jazz\nIron Orchard\nno piano\n\n")
        shown = ui.chat.next().items
    (visit,) = ui.app.session.profile.visits().values()
    assert visit.offered == [item.id for item in shown]


async def test_a_profile_that_cannot_be_saved_is_reported_after_a_key(sit, home):
    async with playing(lambda: sit("ana")) as ui:
        home.write_text("in the way")
        await ui.press("right")
        assert "Cannot write" in ui.text


async def test_someone_who_has_seen_everything_is_told_so(sit, start, words):
    async with playing(
        lambda: sit(start=partial(start, history=range(len(words.catalog.ids))))
    ) as ui:
        await ui.press("down", "enter", "ctrl+z")
        await ui.settle()
        assert "You have seen all" in ui.text


async def test_a_guess_on_the_start_screen_is_the_first_question(sit):
    async with playing(sit, introduced=False) as ui:
        await ui.type("no jazz, I love Neon Tarn\n\n")
        assert "Did you mean Neon Tram?" in ui.text and not ui.chat.likes
        await ui.press("right")
        assert [item.name for item in ui.chat.likes] == ["Neon Tram"]


async def test_a_tall_screen_has_the_purpose_panel_from_the_start(sit):
    async with playing(sit, (140, 40)) as ui:
        assert "What it is for" in ui.text
