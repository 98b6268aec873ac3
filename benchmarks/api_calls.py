"""Time each call of the Python API: its first use, and the 95th percentile of later ones.

python benchmarks/api_calls.py [DOMAIN [SENTENCES]]
"""

import random
import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import crschat

CONVERSATIONS = 30
TURNS = 14

times: dict[str, list[float]] = defaultdict(list)


def timed(name: str, call: Callable[..., Any], *arguments: Any) -> Any:
    began = time.perf_counter()
    result = call(*arguments)
    times[name].append(1000 * (time.perf_counter() - began))
    return result


def converse(domain: Any, rng: random.Random) -> None:
    catalog = domain.catalog
    likes = rng.sample(catalog.ids, 3)
    attributes = [name for name in catalog.attributes if name not in catalog.unspoken]
    chat = timed("start", domain.start, likes)
    timed("prefer", chat.prefer, rng.choice(attributes))
    for _ in range(TURNS):
        if timed("next", chat.next).kind == "question":
            timed("answer", chat.answer, rng.choice(["yes", "yes", "no"]))
        else:
            timed("reject", chat.reject)
        timed("top", chat.top, 10)
    timed("say", chat.say, f"nah, more like {rng.choice(catalog.names)}")
    timed("undo", chat.undo)
    timed("rate", chat.rate, rng.choice(catalog.ids), "dislike")
    if chat.can_ask:
        timed("ask", chat.ask)
    timed("replay", domain.start(likes).replay, chat.events)
    timed("accept", chat.accept, timed("recommend", chat.recommend).items[0])


def main(name: str = "lastfm", sentences: str = "30") -> None:
    rng = random.Random(0)
    for _ in range(3):
        domain = timed("load_domain", lambda: crschat.load_domain(name))
    for _ in range(CONVERSATIONS):
        converse(domain, rng)
    peaks = {"chatting": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
    for batch in range(3):
        uses = (
            f"It is great for {batch + 2} nights with {n} friends." for n in range(int(sentences))
        )
        pairs = [("tent", use) for use in uses]
        timed("generate_questions", lambda pairs=pairs: crschat.generate_questions(pairs))
    peaks["generating"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for call, (first, *later) in times.items():
        high = statistics.quantiles(later, n=20, method="inclusive")[-1]
        print(f"| `{call}()` | {first:.1f} ms | {high:.1f} ms |")
    print("| peak |", " | ".join(f"{size / 1024:.0f} MB {job}" for job, size in peaks.items()), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
