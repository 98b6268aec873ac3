"""Load a study server over loopback, optionally killing it, then check what it stored.

    python benchmarks/study_load.py                 latency and memory
    python benchmarks/study_load.py --kills 20      SIGKILL at random moments

Scripted participants use the real pages, from the link to the completion code. Whoever finishes
is replaced. Prints JSON, and exits with 1 if an answer was lost or doubled or balance broke.
"""

import argparse
import asyncio
import json
import random
import re
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from crschat.study.folder import create, open_store
from crschat.study.kinds import Data
from crschat.study.results import read_data

TYPED = ["yep", "not really", "dunno", "something mellow", "no, anything but metal"]
Form = dict[str, str]


class Server:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder, self.peak_bytes = folder, 0

    async def start(self) -> None:
        command = ["-m", "crschat", "study", "serve", str(self.folder), "--port", str(self.port)]
        self.process = await asyncio.create_subprocess_exec(
            sys.executable, *command, stdout=asyncio.subprocess.PIPE
        )
        assert self.process.stdout
        if not await self.process.stdout.readline():
            sys.exit("The server did not start.")

    async def kill(self) -> None:
        process = psutil.Process(self.process.pid)
        used = sum(each.memory_info().rss for each in (process, *process.children(True)))
        self.peak_bytes = max(self.peak_bytes, used)
        self.process.kill()
        await self.process.wait()


class Crowd:
    def __init__(self, address: str, pause: float, seed: int) -> None:
        self.address, self.pause, self.random = address, pause, random.Random(seed)
        self.names = (f"sim{number}" for number in count())
        self.acknowledged: dict[tuple[str, int], Form] = {}
        self.sent: dict[tuple[str, int], Form] = {}
        self.latencies: list[float] = []
        self.counts: Counter[str] = Counter()
        self.posting = asyncio.Event()
        self.stopping = False

    async def seat(self) -> None:
        await asyncio.sleep(self.random.uniform(0, self.pause))
        while not self.stopping:
            name = next(self.names)
            async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
                await self._take_part(browser, name, f"{self.address}?PROLIFIC_PID={name}")

    async def _take_part(self, browser: aiohttp.ClientSession, name: str, link: str) -> None:
        page = await self._open(browser, link)
        while not self.stopping and 'id="code"' not in page:
            await asyncio.sleep(self.pause)
            turn = _turn(page)
            form = self.sent.setdefault((name, turn), self._fill_in(page))
            began = time.perf_counter()
            if await self._post(browser, link, form):
                self.acknowledged[name, turn] = form
            page = await self._open(browser, link)
            self.latencies.append(time.perf_counter() - began)
            moved = 1 if 'id="code"' in page else _turn(page) - turn
            self.counts["lost"] += moved < ((name, turn) in self.acknowledged)
            self.counts["doubled"] += moved > 1

    async def _post(self, browser: aiohttp.ClientSession, link: str, form: Form) -> bool:
        """After a failure, some people send the form again and others reopen the link."""
        while True:
            self.posting.set()
            try:
                async with browser.post(link, data=form, allow_redirects=False) as response:
                    assert response.status == 303, await response.text()
                    return True
            except aiohttp.ClientError as error:
                self.counts["cut_off"] += not isinstance(error, aiohttp.ClientConnectorError)
                await self._open(browser, link)
                if self.random.random() < 0.5:
                    return False
                self.counts["sent_again"] += 1

    async def _open(self, browser: aiohttp.ClientSession, link: str) -> str:
        while True:
            try:
                async with browser.get(link) as response:
                    assert response.status == 200, await response.text()
                    return await response.text()
            except aiohttp.ClientError:
                await asyncio.sleep(0.2)

    def _fill_in(self, page: str) -> Form:
        form = {"_turn": str(_turn(page)), "_action": "submit"}
        if 'value="yes"' in page:
            if self.random.random() < 0.2:
                return form | {"text": self.random.choice(TYPED)}
            return form | {"_action": self.random.choice(["yes", "no", "no", "skip"])}
        if 'value="reject"' in page and self.random.random() < 0.5:
            return form | {"_action": "reject"}
        if 'name="situation"' in page:
            form["situation"] = "A long train ride"
        # The second option passes the attention check.
        return form | dict(re.findall(r'type="radio" name="(\w+)" value="(2)"', page))


def _turn(page: str) -> int:
    return int(re.findall(r'name="_turn" value="(\d+)"', page)[0])


def audit(data: Data, crowd: Crowd) -> dict[str, object]:
    stored: dict[tuple[str, int], Form] = {}
    doubled = crowd.counts["doubled"]
    for person in data.participants:
        for event in data.events[person.id]:
            key = (person.recruit.external_id, event.turn)
            form = {"_turn": str(event.turn), "_action": event.reply.action, **event.reply.values}
            doubled += key in stored or crowd.sent.get(key) != form
            stored[key] = form
    lost = sum(stored.get(key) != form for key, form in crowd.acknowledged.items())
    first = Counter({condition.name: 0 for condition in data.config.conditions})
    first.update(person.plan[0].condition for person in data.participants)
    return {
        "enrolled": len(data.participants),
        "finished": len(data.analysed),
        "acknowledged": len(crowd.acknowledged),
        "lost": lost + crowd.counts["lost"],
        "doubled": doubled,
        "first_condition": dict(first),
        "imbalance": max(first.values()) - min(first.values()),
    }


async def measure(options: argparse.Namespace, folder: Path) -> dict[str, object]:
    create(folder, "conversation", options.domain)
    settings = folder / "study.toml"
    text = settings.read_text("utf-8").replace("max_at_once = 50", "max_at_once = 10000")
    settings.write_text(text.replace('design = "within"', f'design = "{options.design}"'), "utf-8")
    server, chance = Server(folder), random.Random(options.seed)
    crowd = Crowd(f"http://127.0.0.1:{server.port}/", options.pause, options.seed)
    await server.start()
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(options.participants):
                group.create_task(crowd.seat())
            stretch = options.seconds / (options.kills + 1)
            for kill in range(options.kills):
                await asyncio.sleep(chance.uniform(0, 2 * stretch))
                if kill % 2:  # the server is mostly idle, so aim every other kill at an answer
                    crowd.posting.clear()
                    await crowd.posting.wait()
                    await asyncio.sleep(chance.uniform(0, 0.008))
                await server.kill()
                await server.start()
            await asyncio.sleep(stretch)
            crowd.stopping = True
    finally:
        if server.process.returncode is None:
            await server.kill()
    with closing(open_store(folder)) as store:
        result = audit(read_data(store), crowd)
    if options.kills:
        return result | {key: crowd.counts[key] for key in ("cut_off", "sent_again")}
    times = np.percentile(crowd.latencies, [50, 95, 100]) * 1000
    return result | {
        "answer_to_next_page_ms": dict(zip(("p50", "p95", "max"), times.round(1), strict=True)),
        "server_mb": round(server.peak_bytes / 1e6),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--domain", default="lastfm")
    parser.add_argument("--design", choices=["within", "between"], default="within")
    parser.add_argument("--participants", type=int, default=40)
    parser.add_argument("--pause", type=float, default=3, help="seconds before each answer")
    parser.add_argument("--seconds", type=float, default=60, help="of service, besides restarts")
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--on", type=Path, help="a folder on the disk to test")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.on) as folder:
        result = asyncio.run(measure(options, Path(folder)))
    print(json.dumps(result, indent=1))
    sys.exit(bool(result["lost"] or result["doubled"] or result["imbalance"] not in (0, 1)))


if __name__ == "__main__":
    main()
