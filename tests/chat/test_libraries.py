"""Starting from a person's own export. The files are made up, in the services' layouts."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from crschat import CrschatError
from crschat.dialogue.libraries import read_library

PLAYS = ["Neon Tram"] * 5 + ["MILA SORENSEN"] * 3 + ["Iron Orchard", *["Neon Trams"] * 4]
SAVED = [name for name in PLAYS if name != "Iron Orchard"]
FILM = "Date,Name,Year,Letterboxd URI"
LETTERBOXD = {
    "ratings.csv": f"{FILM},Rating\n2024-01-01,The Matrix,1999,u,4\n2024-01-02,Dune,2021,u,1.5\n"
    "2024-01-03,Heat,1995,u,3\n2024-01-04,Se7en,1996.0,u,5\n2024-01-05,Alien,2024,u,5\n",
    "likes/films.csv": f"{FILM}\n2024-01-01,Heat,1995,u\n2024-01-01,Up,2009,u\n",
    "watched.csv": f"{FILM}\n2024-01-01,Dune,1984,u\n2024-01-01,The Matrix,1999,u\n",
    "watchlist.csv": f"{FILM}\n2024-01-01,Alien,1979,u\n",
    "deleted/likes/films.csv": f"{FILM}\n2024-01-01,Alien,1979,u\n",
}


def spread(value):
    return json.dumps(value, indent=2)


def history(artist, length):
    plays = [(name, 200_000) for name in PLAYS] + [("Glass Harbour", 900)] * 9 + [(None, 90_000)]
    return spread([{"ts": "2024-01-01", artist: name, length: ms} for name, ms in plays])


EXPORTS = {
    "StreamingHistory_music_0.json": history("artistName", "msPlayed"),
    "Streaming_History_Audio_2024.json": history("master_metadata_album_artist_name", "ms_played"),
    "YourLibrary.json": spread(
        {
            "tracks": [{"artist": name, "track": "x"} for name in SAVED],
            "bannedTracks": [{"artist": "Iron Orchard", "track": "x"}],
        }
    ),
    "Playlist1.json": spread(
        {
            "playlists": [
                {"name": "x", "items": [{"track": {"artistName": name}}, {"track": None}]}
                for name in SAVED
            ]
        }
    ),
    "exportify.csv": '"Track Name","Artist URI(s)","Artist Name(s)","Album Artist Name(s)"\n'
    'x,"a, b","Neon Tram, Mila Sørensen",Iron Orchard\nx,a,Neon Tram,\nx,c,Neon Trams,\n',
    "semicolons.csv": "Track,Artist Name(s)\nx,Neon Tram;Mila Sørensen\nx,Neon Tram;Neon Trams",
    "recenttracks.csv": "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
    + "".join(f'1,"01 Jan 2024, 00:00",{name},,,,x,\n' for name in PLAYS),
    "headerless.csv": "".join(f"{name},Time,Time,01 Jan 2024 00:00\n" for name in PLAYS),
    "pages.json": json.dumps(
        [{"track": [{"artist": {"#text": name}, "date": {"uts": "1"}} for name in PLAYS]}]
    ),
}


@pytest.fixture
def films(words):
    names = ["Matrix, The (1999)", "Dune (1984)", "Dune (2021)", "Heat (1995)", "Up (2009)"]
    names += ["Seven (a.k.a. Se7en) (1995)", "Alien (1979)"]
    return replace(words.catalog, names=names, ids=names)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def zipped(folder, files):
    with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return folder / "export.zip"


@pytest.mark.parametrize("name", EXPORTS)
def test_each_music_export_gives_the_same_favourites(words, tmp_path, name):
    library = read_library(write(tmp_path, {name: EXPORTS[name]}), words.catalog)
    assert library.ratings == {"4": "like", "3": "like"} and library.likes == ["4", "3"]
    assert library.missing == ["Neon Trams"] and "did not find 1 of its" in library.report


def test_spotifys_whole_zip_is_read(words, tmp_path):
    files = {f"Spotify Account Data/{name}": text for name, text in EXPORTS.items()}
    files |= {"Spotify Account Data/StreamingHistory_music_1.json": "[]", "Userdata.json": "?"}
    assert read_library(zipped(tmp_path, files), words.catalog).likes == ["4", "3"]


def test_a_comma_in_one_name_does_not_make_two(words, tmp_path):
    text = 'Artist URI(s),Artist Name(s)\na,"Neon Tram, Wind & Fire"\nb,Iron Orchard\n'
    assert read_library(write(tmp_path, {"a.csv": text}), words.catalog).likes == ["2"]


@pytest.mark.parametrize("packed", [True, False])
def test_letterboxds_low_ratings_and_watchlist_are_never_likes(films, tmp_path, packed):
    write(tmp_path, LETTERBOXD)
    library = read_library(zipped(tmp_path, LETTERBOXD) if packed else tmp_path, films)
    assert library.likes == ["Seven (a.k.a. Se7en) (1995)", "Up (2009)", "Matrix, The (1999)"]
    assert library.dislikes == ["Dune (2021)"]
    assert sorted(library.known) == ["Dune (1984)", "Heat (1995)"]
    assert library.missing == ["Alien (2024)"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("watchlist.csv", LETTERBOXD["watchlist.csv"], "does not say what you liked"),
        ("ratings.csv", f"{FILM},Rating\n2024-01-01,Up,2009,u,8\n", "line 2: a rating must"),
        ("songs.csv", "artist,rating\nUp,1\n", "not an export"),
        ("songs.csv", "artist\nUp\n", "none of this domain's"),
        ("notes.csv", "a,b\n1,2\n", "not an export"),
        ("ratings.csv", f"{FILM},Rating\n", "names nothing"),
        ("empty.csv", "", "empty"),
        ("export.zip", "PK", "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(films, tmp_path, name, text, cause):
    with pytest.raises(CrschatError, match=cause):
        read_library(write(tmp_path, {name: text}), films)


def test_a_zip_without_an_export_or_that_swells_is_refused(films, tmp_path):
    for files, cause in (({"a": ""}, "no export"), ({"ratings.csv": " " * 9_000_000}, "unpacks")):
        with pytest.raises(CrschatError, match=cause):
            read_library(zipped(tmp_path, files), films)


def test_what_a_profile_holds_wins_over_an_export(sit, words, tmp_path):
    earlier = sit("ana")
    earlier.chat.rate("Neon Tram", "dislike")
    earlier.say("done")
    earlier.checkpoint()
    library = read_library(write(tmp_path, EXPORTS), words.catalog)
    session = sit("ana", library=library)
    assert [item.name for item in session.chat.likes] == ["Mila Sørensen"]
    assert library.report in session.greeting


def test_play_starts_from_an_export(tmp_path):
    path = write(tmp_path, {"liked.csv": "Artist Name(s)\nPortishead\nZorblatt Nine\n"})
    command = [sys.executable, "-m", "crschat", "play", "--json", "--like-from", path]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    greeting, *_, end = map(json.loads, done.stdout.splitlines())
    assert "1 like. I did not find 1 of its 2 names: Zorblatt Nine." in greeting["text"]
    assert any("Portishead" in item["reason"] for item in end["items"])
