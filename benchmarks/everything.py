"""Time every command and API call, cold and warm, on small and large inputs, with peak memory.

python benchmarks/everything.py DATA [--seed N] [--size small|large] [--only WORD] [--work DIR]

The seed makes a new catalogue and draws other music reviews from DATA, so no input has been tuned
to. Large is ten times small. Cold is the first run with empty data and cache folders, and warm the
next; downloads and the system's file cache are not counted. With --work, inputs and trained
domains are kept, so that --only can repeat one step.
"""

import argparse
import csv
import gzip
import os
import pty
import random
import re
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
import termios
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

SIZES = {"small": 1, "large": 10}
ITEMS, PAIRS, REVIEWS, ROWS, PARTICIPANTS, TURNS = 1000, 10_000, 1000, 30, 20, 10
"""In the small inputs."""
PATIENCE = 30


@dataclass(frozen=True)
class Step:
    arguments: str
    until: str = ""
    """For a screen or a server: it runs on a terminal, and is timed until it shows this."""
    typed: str = ""
    repeatable: bool = True
    status: int = 0


def steps(scale: int) -> list[Step]:
    replies = "yes\nno\nshow me\nno\nask me more\n" * (TURNS * scale // 5)
    compare = "evaluate --data shop --policy maxent --policy mf --report report.html"
    return [
        Step("--help"),
        Step("play --pace slow", status=2),
        Step("train shop --data shop", repeatable=False),
        Step("update shop --items revised.csv --complete", repeatable=False),
        Step("domains"),
        Step("profiles list"),
        Step("play --like Radiohead", until="Question 1"),
        Step("play --domain shop --user 1", until="Question 1|for you"),
        Step("play --plain", typed=replies),
        Step("play --domain shop --json", typed=replies),
        Step(compare),
        Step("build-questions reviews.jsonl --domain lastfm"),
        Step("questions", until="Are you"),
        Step("train-questions rows.csv --epochs 1 --out generator", repeatable=False),
        Step("evaluate-questions rows.csv --model nsqg --model tqg"),
        Step("study init study", repeatable=False),
        Step("study size study"),
        Step(f"study pilot study --participants {PARTICIPANTS * scale}"),
        Step("study run study --preview", until="agree"),
        Step("study serve study --port 0", until="http://"),
        Step("study report study --pilot"),
        Step("study export study --pilot"),
        Step("study forget study nobody", status=2),
    ]


def write_inputs(data: Path, folder: Path, scale: int, seed: int) -> None:
    from make_catalogue import write_catalogue

    with redirect_stdout(sys.stderr):
        write_catalogue(folder / "shop", ITEMS * scale, PAIRS * scale, 30 * scale, seed)
    header, *items = (folder / "shop" / "items.csv").read_text().splitlines(keepends=True)
    added = [f"new{item}" for item in items[::50]]
    (folder / "revised.csv").write_text("".join([header, *items[len(added) :], *added]))
    rng = random.Random(seed)
    with gzip.open(data / "reviews" / "music.jsonl.gz") as lines:
        (folder / "reviews.jsonl").write_bytes(b"".join(rng.sample(list(lines), REVIEWS * scale)))
    with (folder / "rows.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["category", "sentence", "question1"])
        for number in range(ROWS * scale):
            use = f"{rng.choice(['carrying', 'storing', 'drying'])} {number + 2} towels"
            rows.writerow(["bag", f"It is great for {use}.", f"Do you want a bag for {use}?"])


def measure(step: Step, folder: Path) -> str:
    command = [sys.executable, "-m", "crschat", *shlex.split(step.arguments)]
    with tempfile.TemporaryFile() as typed, tempfile.TemporaryFile() as output:
        typed.write(step.typed.encode())
        typed.seek(0)
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, 120))
        stdin, stdout = (terminal, terminal) if step.until else (typed, output)
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdin=stdin, stdout=stdout, stderr=stdout)
        os.close(terminal)
        if step.until:
            shown = b""
            while not re.search(step.until.encode(), shown, re.IGNORECASE):
                if not select.select([screen], [], [], PATIENCE)[0]:
                    process.kill()
                    raise SystemExit(f"{step.arguments} did not show {step.until!r}.")
                shown += os.read(screen, 65536)
            process.kill()
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        os.close(screen)
        if not step.until and process.returncode != step.status:
            output.seek(0)
            raise SystemExit(f"{step.arguments} failed:\n{output.read()[-2000:].decode()}")
    return f"{seconds:.2f} s, {used.ru_maxrss / 1024:.0f} MB"


def run(arguments: argparse.Namespace, size: str, folder: Path) -> None:
    if not folder.exists():
        # Apart, because a command's peak memory is never less than that of what started it.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, arguments.data, folder, SIZES[size], arguments.seed).result()
    shutil.rmtree(folder / "cache", ignore_errors=True)
    shutil.rmtree(folder / "home" / "cache", ignore_errors=True)
    os.environ.update(CRSCHAT_HOME=str(folder / "home"), CRSCHAT_CACHE=str(folder / "cache"))
    print(f"\n| {size} | cold | warm |\n|---|---|---|", flush=True)
    for step in steps(SIZES[size]):
        if re.search(arguments.only, step.arguments):
            cold, warm = measure(step, folder), measure(step, folder) if step.repeatable else ""
            print(f"| `{step.arguments}` | {cold} | {warm} |", flush=True)
    if re.search(arguments.only, "api"):
        script = Path(__file__).with_name("api_calls.py")
        subprocess.run([sys.executable, script, "shop", str(ROWS * SIZES[size])], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument("--only", default="", help="the steps that match this, or `api`")
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size in [arguments.size] if arguments.size else SIZES:
            run(arguments, size, (arguments.work or Path(scratch)).resolve() / size)


if __name__ == "__main__":
    main()
