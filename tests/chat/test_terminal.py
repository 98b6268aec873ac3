"""The `play` and `profiles` commands as processes, on the shipped domain: piped, and in tmux."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest

CRSCHAT = [sys.executable, "-m", "crschat"]


def run(*arguments, typed=b"", **options):
    typed = typed.encode() if isinstance(typed, str) else typed
    done = subprocess.run([*CRSCHAT, *arguments], input=typed, capture_output=True, **options)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_json_gives_one_object_a_line_and_recommends_what_was_asked_for():
    status, out, err = run("play", "--json", typed="gibberish xq\njazz\nshow me\ntake 1\n")
    messages = [json.loads(line) for line in out.splitlines()]
    first, doubt, again, *_, offer, _, end = messages
    assert (status, err) == (0, "")
    assert {"kind", "text", "attribute", "style"} <= first.keys() and first == again
    assert doubt["kind"] == "notice" and "Nothing changed" in doubt["text"]
    assert offer["kind"] == "recommendation"
    assert sum("jazz" in item["attributes"] for item in offer["items"]) >= 8
    assert end["kind"] == "end" and end["items"][0]["id"] == offer["items"][0]["id"]


def test_plain_does_all_that_the_full_screen_does(tmp_path, home):
    lines = ["help", "y", "why", "flip", "undo", "top", "taste", "answers", "show me", "why 2"]
    lines += ["like 1, not 2, know 3", "more like 4", "done", "undo", "done", "save csv", ""]
    status, out, err = run("play", "--like", "bjork", typed="\n".join(lines), cwd=tmp_path)
    assert (status, err) == (0, "")
    for told in ["Starting from Björk", "You can type", "Your taste", "now ranks", "To try:"]:
        assert told in out
    assert "less famous, newer, older," in out
    assert "\x1b" not in out and "https://www.last.fm/" in out
    assert (tmp_path / "crschat-list.csv").exists() and not home.exists()


def test_any_bytes_on_the_input_are_survived():
    typed = b"\xff\xfe\x00\n\x1b[2J[/b]\n" + b"y" * 1_000_000 + b"\nyes\r\nno"
    status, out, err = run("play", typed=typed, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (status, err) == (0, "")
    assert out.count("over 500 characters") == out.count("Yes to") == 1 and "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["play", "--like", "Radio"], "did you mean Radiohead"),
        (["play", "--domain", "nowhere"], "No domain 'nowhere'"),
        (["profiles", "delete", "nobody"], "No profile 'nobody'"),
    ],
)
def test_bad_usage_gets_one_line(arguments, message):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_a_killed_chat_resumes_and_its_profile_is_listed_and_deleted():
    command = [*CRSCHAT, "play", "--json", "--profile", "ana"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as chat:
        chat.stdin.write(b"yes\nI love Portishead\n")
        chat.stdin.flush()
        pending = [chat.stdout.readline() for _ in range(5)][-1]
        chat.send_signal(signal.SIGKILL)
    greeting, turn, _ = map(json.loads, run(*command[3:])[1].splitlines())
    assert "Portishead" in greeting["text"] and turn == json.loads(pending)
    assert run("profiles")[1].startswith("ana: 1 chat, 1 like, 0 dislikes")
    assert run("profiles", "delete", "ana")[0] == 0
    assert run("profiles", "list")[1] == ""


def test_playing_imports_neither_torch_nor_transformers():
    _, _, err = run("play", typed="yes\n", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in err.splitlines()}
    assert "numpy" in imported and not imported & {"torch", "transformers", "textual"}


class Tmux:
    def __init__(self, socket):
        self._command = ["tmux", "-u", "-f", os.devnull, "-S", socket]

    def __call__(self, *arguments, typed=None):
        command = [*self._command, *arguments]
        return subprocess.run(command, input=typed, capture_output=True, text=True).stdout

    def play(self, options="", before=""):
        """Afterwards, the shell says whether the terminal's settings are as they were."""
        play = f"{before} {shlex.join(CRSCHAT)} play {options}"
        script = f'trap : INT; a=$(stty -g); {play}; s=$?; [ $a = $(stty -g) ] && echo "sound $s"'
        self("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", f"{script}; read line")

    def wait_for(self, pattern):
        for _ in range(1200):
            if re.search(pattern, screen := self("capture-pane", "-p", "-J", "-S", "-")):
                return screen
            time.sleep(0.05)
        raise AssertionError(f"No {pattern!r} in:\n{screen}")


@pytest.fixture
def tmux(tmp_path_factory):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    terminal = Tmux(str(tmp_path_factory.mktemp("tmux") / "s"))
    yield terminal
    terminal("kill-server")


def test_a_whole_chat_in_a_real_terminal_without_colour(tmux):
    tmux.play(before="NO_COLOR=1")
    tmux.wait_for("artists you like")
    tmux("send-keys", "portished", "Enter")
    tmux.wait_for("♥.Portishead")
    tmux("send-keys", "Enter")
    tmux.wait_for("Let's find")
    tmux("load-buffer", "-", typed="\x1b[31mred\x1b[0m " * 80_000)
    tmux("paste-buffer", "-p")
    tmux.wait_for("over 500 characters")
    tmux("send-keys", "just show me", "Enter")
    tmux.wait_for("Artists for you")
    colours = re.findall(r"[34]8;2;(\d+);(\d+);(\d+)|[34]8;5;(\d+)", tmux("capture-pane", "-pe"))
    assert all(
        int(n) in (16, 59, 102, 145, 188, *range(231, 256)) if n else r == g == b
        for r, g, b, n in colours
    )
    tmux("send-keys", "Right", "C-f")
    tmux.wait_for("Save Markdown")
    tmux("send-keys", "C-q")
    assert "You liked:\n- Portishead https://" in tmux.wait_for("sound 0")


@pytest.mark.parametrize(
    ("options", "shown", "key", "status"),
    [
        ("", "favourites|you like", "C-c", 0),
        ("--like Muse", "Let's find", "C-d", 0),
        ("--like Qqqqq", "No artist", "", 2),
        ("--plain", r"\?\n>", "C-c", 130),
        ("--plain", r"\?\n>", "C-d", 0),
    ],
)
def test_every_way_out_leaves_the_terminal_sound(tmux, options, shown, key, status):
    tmux.play(options)
    tmux.wait_for(shown)
    tmux("send-keys", key)
    assert "Traceback" not in tmux.wait_for(f"sound {status}")
    assert tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}") == "0 0 1\n"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_the_chat_outlives_a_stray_byte_but_not_its_terminal():
    """The terminal is not the chat's controlling one, so closing it sends no signal."""
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    chat = subprocess.Popen([*CRSCHAT, "play"], **streams, start_new_session=True)
    os.close(theirs)

    def wait_for(text):
        drawn = b""
        while text not in drawn:
            drawn += os.read(ours, 1 << 16)
        assert b"Traceback" not in drawn

    try:
        wait_for(b"to begin")
        os.write(ours, b"\xe9zq")
        wait_for(b"zq")
        os.close(ours)
        assert chat.wait(60) == 129
    finally:
        chat.kill()
