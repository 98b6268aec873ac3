"""The cost of build-questions alone and on two local Ray nodes, and whether the banks are equal.

python benchmarks/question_cluster.py REVIEWS... [--kill] [build-questions' options]

With --kill the second node is killed once a third of the questions are written.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from local_cluster import local_cluster


def build(arguments: list[str], bank: Path, watch: Callable[[str], None]) -> tuple[int, float]:
    """The reviews read, and the command's own core-seconds."""
    command = [sys.executable, "-m", "crschat", "build-questions", *arguments, "--out", str(bank)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        for line in run.stderr:
            print(line, end="", file=sys.stderr)
            watch(line)
        seconds = sum(psutil.Process(run.pid).cpu_times()[:2])
        summary = run.stdout.read()
    if run.returncode:
        sys.exit(run.returncode)
    print(summary.partition("Wrote")[0], end="")
    return int(summary.split()[0].replace(",", "")), seconds


def on_cluster(arguments: list[str], bank: Path, kill: bool) -> tuple[float, float]:
    """The core-seconds of the driver, and of the nodes from their start."""
    used: dict[int, float] = {}
    ended = threading.Event()
    with local_cluster(nodes=2) as cluster:

        def meter() -> None:
            while not ended.wait(1):
                with suppress(psutil.Error):
                    for process in (each for node in cluster.nodes for each in node.processes()):
                        used[process.pid] = sum(process.cpu_times()[:2])

        def watch(line: str) -> None:
            written = re.match(r"Writing questions: (\d+)/(\d+)", line)
            victim = cluster.nodes[1]
            if kill and written and 3 * int(written[1]) >= int(written[2]) and victim.processes():
                victim.kill()
                print(f"Killed a node at {written[1]} of {written[2]} sentences")

        threading.Thread(target=meter, daemon=True).start()
        _, driver = build([*arguments, "--ray", cluster.address], bank, watch)
        ended.set()
    return driver, sum(used.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kill", action="store_true")
    options, arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        one, spread = Path(scratch, "one.jsonl"), Path(scratch, "spread.jsonl")
        reviews, alone = build(arguments, one, lambda line: None)
        driver, nodes = on_cluster(arguments, spread, options.kill)
        for name, seconds in (("alone", alone), ("driver", driver), ("nodes", nodes)):
            hours = seconds / 3600 * 1e6 / reviews
            print(f"{name:8}{seconds:5.0f} core-seconds, {hours:.2f} core-hours a million reviews")
        if one.read_bytes() != spread.read_bytes():
            sys.exit("The banks differ.")
        print("The banks are equal, byte for byte.")


if __name__ == "__main__":
    main()
