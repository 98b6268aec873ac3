"""Time `crschat play` in tmux: to its first frame, to its first question, and from key to screen.

Usage: python benchmarks/chat_latency.py [--starts N] [--keys N] [--size WxH] [PLAY OPTIONS...]
tmux's control mode reports each write to the terminal, so nothing is polled.
"""

import argparse
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ESCAPES = re.compile(r"\\033\[[0-9;?]*[A-Za-z]")
PAUSE = 0.15
"""Between keys, in seconds: quicker than anyone reads a question."""


class Terminal:
    def __init__(self, tmux: "subprocess.Popen[str]") -> None:
        assert tmux.stdin and tmux.stdout
        self._commands, self._output = tmux.stdin, tmux.stdout

    def send(self, command: str) -> float:
        now = time.perf_counter()
        print(command, file=self._commands, flush=True)
        return now

    def drain(self) -> None:
        self._output.read()

    def wait_for(self, pattern: str) -> tuple[float, str]:
        seen = ""
        for line in self._output:
            if line.startswith("%output"):
                seen += line.rstrip("\n").split(" ", 2)[2]
                if found := re.search(pattern, ESCAPES.sub("", seen)):
                    return time.perf_counter(), found[0]
        raise SystemExit(f"The chat ended before it showed {pattern!r}.")


@contextmanager
def chat(size: str, play: str) -> Iterator[tuple[Terminal, float]]:
    """A running chat, and when it was launched."""
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-u", "-f", os.devnull, "-S", str(Path(folder) / "socket")]
        width, height = size.split("x")
        session = ["new-session", "-x", width, "-y", height, f"read line; exec {play}"]
        with subprocess.Popen(
            [*tmux, "-C", *session],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"CRSCHAT_HOME": folder},
        ) as process:
            terminal = Terminal(process)
            time.sleep(0.3)
            try:
                yield terminal, terminal.send("send-keys Enter")
            finally:
                # A wrapped chat may never get the hang-up signal, so it is asked to quit.
                # tmux then exits, once all of its output has been read.
                terminal.send("send-keys C-q")
                terminal.drain()


def time_start(size: str, play: str) -> tuple[float, float, float]:
    """The first frame, a key's echo while the domain loads, and the first question."""
    with chat(size, play) as (terminal, launched):
        frame, _ = terminal.wait_for("favourites")
        typed = terminal.send("send-keys Z")
        echo, _ = terminal.wait_for("Z")
        terminal.send("send-keys Enter Enter")
        question, _ = terminal.wait_for("Question 1|for you")
        return frame - launched, echo - typed, question - launched


def time_keys(size: str, play: str, count: int) -> list[float]:
    """Random answers; each list is turned down for more questions."""
    chance, times = random.Random(0), list[float]()
    while len(times) < count:
        with chat(size, play) as (terminal, _):
            terminal.wait_for("favourites")
            terminal.send("send-keys Enter")
            _, shown = terminal.wait_for("Question 1")
            number = 1
            for _ in range(min(25, count - len(times))):
                time.sleep(PAUSE)
                listing = shown == "for you"
                number += not listing
                key = "C-r" if listing else chance.choice(["Left", "Left", "Right", "Down"])
                pressed = terminal.send(f"send-keys {key}")
                now, shown = terminal.wait_for(f"Question {number} " + "|for you" * (not listing))
                times.append(now - pressed)
    return times


def report(what: str, seconds: list[float]) -> None:
    figures = 1000 * np.percentile(seconds, (50, 95, 100))
    print("{:<26}{:>5}{:>9.0f}{:>7.0f}{:>7.0f}".format(what, len(seconds), *figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--keys", type=int, default=100)
    parser.add_argument("--size", default="140x40")
    parser.add_argument("--wrap", default="", help="a command to run the chat under, such as nice")
    arguments, options = parser.parse_known_args()
    play = f"{arguments.wrap} {shlex.join([sys.executable, '-m', 'crschat', 'play', *options])}"
    starts = [time_start(arguments.size, play) for _ in range(arguments.starts)]
    print(f"{'milliseconds':<26}{'n':>5}{'median':>9}{'p95':>7}{'max':>7}")
    names = ("first frame", "echo while loading", "first question")
    for name, seconds in zip(names, zip(*starts, strict=True), strict=True):
        report(name, list(seconds))
    report("key to next turn", time_keys(arguments.size, play, arguments.keys))


if __name__ == "__main__":
    main()
