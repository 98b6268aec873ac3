"""What can be done with a list: read its reasons, move it, open an item and take it elsewhere."""

import csv
import json

import numpy as np
import pytest

from crschat import CrschatError
from crschat.cli.lines import JsonChat, PlainChat
from crschat.language.names import title


def values(chat, fact):
    return [chat.catalog.facts.numbers[fact][chat.find.item(i)] for i in chat.recommend().items]


@pytest.fixture
def films(start_with, words):
    names = ["Matrix, The (1999)", "Open Water (2003)", *words.catalog.names[2:]]
    texts = {"director": ["Ann Lee"] * len(names), "cast": ["Bo Day, Cy Ray"] * len(names)}
    return start_with("films", texts, {}, names=names)


def test_a_card_holds_the_facts_and_what_brought_the_item(music, films):
    chat = music(likes=["Iron Orchard", "Mila Sørensen"], purposes=["a dinner party"])
    chat.prefer("piano")
    card = chat.card("Amber Foxes")
    assert card.facts == "piano, jazz · Norway · known since 1980"
    assert card.reason.startswith("Suits a dinner party; you asked for piano; close to Mila Sør")
    assert card.start_with == "Song 14"
    assert chat.card("Neon Tram").reason == "A popular choice."
    assert films().card("The Matrix").facts.endswith(" · by Ann Lee · with Bo Day, Cy Ray")


@pytest.mark.parametrize("seed", range(5))
def test_a_reason_says_only_what_holds(music, seed):
    rng, chat = np.random.default_rng(seed), music(likes=["Neon Tram"])
    for _ in range(4):
        chat.ask()
        chat.answer(str(rng.choice(["yes", "no"])))
    for item in chat.top(40):
        reason = chat.card(item).reason.lower()
        wished = [name for name in item.attributes if chat.answers.get(name) == "yes"]
        assert reason and ("you asked for" in reason) == bool(wished) and "secret" not in reason
        assert "neon tram" not in reason or {"electronic", "dance"} & {*item.attributes}


@pytest.mark.parametrize(
    ("name", "spoken"),
    [
        ("Matrix, The (1999)", "The Matrix"),
        ("(500) Days of Summer (2009)", "(500) Days of Summer"),
        ("Avventura, L' (Adventure, The) (1960)", "L'Avventura"),
        ("Sunn O))) (live)", "Sunn O))) (live)"),
    ],
)
def test_titles_are_written_as_services_write_them(name, spoken):
    assert title(name) == spoken


@pytest.mark.parametrize(
    ("way", "fact", "sign"),
    [("less famous", "fame", -1), ("newer", "year", 1), ("older", "year", -1)],
)
def test_a_list_moves_the_same_way_by_words_and_by_the_api(music, way, fact, sign):
    typed, called = music(), music()
    before = np.median(values(typed, fact))
    called.recommend()
    typed.say(way.capitalize())
    called.shift(way)
    assert values(typed, fact) == values(called, fact)
    assert all(sign * (value - before) > 0 for value in values(called, fact))


def test_a_shift_that_cannot_be_made_is_refused(chat):
    for way, cause in (("newer", "do not know the year"), ("louder", "choose from less famous")):
        with pytest.raises(CrschatError, match=cause):
            chat.shift(way)
    assert chat.events == []


def test_stated_fame_counts_before_likes_and_an_undated_item_is_not_new(start_with):
    places = np.arange(44.0)
    chat = start_with("music", {}, {"fame": places, "year": np.where(places, 2000, np.nan)})()
    chat.limit("fame", high=3)
    assert sorted(values(chat, "fame")) == [41, 42, 43]
    chat.undo(chat.depth)
    chat.limit("year", low=1990)
    assert "Glass Harbour" not in [item.name for item in chat.top(44)]


def test_the_last_place_goes_to_a_discovery_that_agrees_with_the_answers(start_with, words):
    calm = [i for i in range(44) if "calm" in words.catalog.item(i).attributes]
    fame = np.ones(44)
    fame[[1, *calm[-2:]]] = 0
    start = start_with("music", {}, {"fame": fame})
    chat = start()
    chat.prefer("calm")
    offered = chat.recommend().items
    assert offered[:9] == chat.top(9) and chat.find.item(offered[9]) == calm[-2]
    assert "lesser known" in chat.card(offered[-1]).reason
    for other in (start(history=[0]), start(seeking="one"), start_with("music", {}, {})()):
        other.prefer("calm")
        assert other.recommend().items == other.top()


def test_the_service_is_asked_once_and_kept_in_the_profile(sit, music, opened):
    session = sit("ana", start=music)
    session.say("show me")
    session.say("open 1")
    assert "1 Spotify" in session.chat.next().text and opened == []
    assert session.say("spotify").startswith("Opened Glass Harbour")
    assert opened == ["https://open.spotify.com/search/Glass%20Harbour%20Song%200"]
    session.say("start over")
    session.close()
    assert sit("ana", start=music).say("open neon tram").startswith("Opened Neon Tram")
    assert "spotify" in opened[1]
    (other := sit("bo", start=music)).say("open neon tram")
    assert "Where" in other.chat.next().text


@pytest.mark.parametrize("reply", ["no", "yes", "9"])
def test_a_reply_about_the_service_is_not_one_to_the_list(sit, music, opened, reply):
    session = sit(start=music)
    for line in ("show me", "open 2", reply):
        session.say(line)
    assert session.chat.depth == 1 and opened == []


@pytest.mark.parametrize(
    "line",
    ["open the third one", "Can you open #3?", "play 3 please", "listen to three on spotify"],
)
def test_opening_can_be_asked_for_in_several_ways(music, line):
    chat = music()
    assert chat.recommend().items[2].name in chat.say(line) and chat.depth == 1
    assert chat.interpret(line).command == "open"


def test_a_service_can_be_named_and_changed(sit, films, opened):
    session = sit(start=films)
    assert "choose Letterboxd" in session.say("open The Matrix on Zorblatt")
    assert "no list on screen" in session.say("open 1")
    for line in ("open The Matrix on letterboxd", "open on JustWatch", "open Open Water"):
        session.say(line)
    assert opened == [
        "https://letterboxd.com/search/films/The%20Matrix%201999/",
        "https://www.justwatch.com/us/search?q=Open%20Water",
    ]
    assert session.chat.interpret("Open Water").command != "open"


def test_an_own_link_wins_if_it_is_a_web_address(sit, start_with, opened):
    links = ["https://example.org/own", "file:///notes.txt", *[""] * 42]
    session = sit(start=start_with("products", {"link": links}, {}))
    session.say("show me")
    assert session.say("open 1").startswith("Opened") and "no link" in session.say("open 2")
    assert opened == links[:1]


def test_the_api_gives_the_link_and_opens_nothing(music, opened):
    chat = music()
    assert "bandcamp.com/search?q=Neon%20Tram" in chat.say("open Neon Tram on bandcamp")
    assert chat.service == "Bandcamp" and opened == []


@pytest.mark.parametrize("shell", [JsonChat, PlainChat])
def test_the_line_chats_give_reasons_and_only_the_plain_one_opens(
    sit, music, opened, shell, capsys, monkeypatch
):
    lines = iter(["jazz", "show me", "open 2", "2", "done"])
    monkeypatch.setattr("crschat.cli.lines.read_line", lambda: next(lines, None))
    shell(sit(start=music)).run()
    out = capsys.readouterr().out
    assert out.count("You asked for jazz") >= 20 and "youtube.com" in out
    assert len(opened) == (shell is PlainChat)
    if shell is JsonChat:
        offer = next(m for m in map(json.loads, out.splitlines()) if m["kind"] == "recommendation")
        assert {"facts", "reason", "start_with", "link"} <= offer["items"][0].keys()


@pytest.mark.parametrize("shell", [JsonChat, PlainChat])
@pytest.mark.parametrize("line", ["I love Neon Tarn", "open Neon Tram"])
def test_the_line_chats_ask_one_question_at_a_time(sit, music, shell, line, capsys, monkeypatch):
    lines, screens = iter([line, "no"]), []

    def read_line():
        screens.append(capsys.readouterr().out)
        return next(lines, None)

    monkeypatch.setattr("crschat.cli.lines.read_line", read_line)
    session = sit(start=music)
    pending = session.chat.next().text
    shell(session).run()
    assert [screen.count("?") for screen in screens] == [1, 1, 1]
    assert [pending in screen for screen in screens] == [True, False, True]
    assert session.chat.events == []


def test_save_also_writes_a_playlist_once(sit, music, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = sit(start=music)
    session.chat.rate("=SUM(1)", "like")
    session.chat.rate("Mila Sørensen", "like")
    assert "11 of the 12 artists for Soundiiz" in session.say("save")
    session.say("save csv")
    (playlist,) = tmp_path.glob("*playlist*")
    rows = playlist.read_text(encoding="utf-8").splitlines()
    assert rows[:2] == ["title,artist,album,isrc", "Song 11,'=SUM(1),,"]
    with (tmp_path / "crschat-list.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert "Norway" in first["facts"] and first["reason"] and first["start_with"] == "Song 11"
    assert "Start with “Song 11”" in (tmp_path / "crschat-list.md").read_text(encoding="utf-8")


def test_films_are_saved_for_letterboxd(sit, films, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sit(start=films).say("save letterboxd")
    (path,) = tmp_path.glob("*.csv")
    rows = path.read_text(encoding="utf-8").splitlines()
    assert rows[:2] == ["Title,Year,Directors", "The Matrix,1999,Ann Lee"]
