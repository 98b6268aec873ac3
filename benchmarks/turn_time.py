"""How long the Python API takes from an answer to the next question and the new top ten.

python benchmarks/turn_time.py [DOMAIN]
"""

import sys
import time

import numpy as np

import crschat

CONVERSATIONS = 30
TURNS = 15


def main(name: str = "lastfm") -> None:
    domain, rng = crschat.load_domain(name), np.random.default_rng(0)
    for policy in domain.policies:
        for label, yes_share in (("mixed answers", 0.5), ("only yeses", 1)):
            times = []
            for _ in range(CONVERSATIONS):
                chat = domain.start(rng.choice(domain.catalog.ids, 3).tolist(), policy=policy)
                chat.next()
                for _ in range(TURNS):
                    if chat.outlook.questions() and chat.ask():
                        began = time.perf_counter()
                        chat.answer("yes" if rng.random() < yes_share else "no")
                        chat.next()
                        chat.top(10)
                        times.append(1000 * (time.perf_counter() - began))
            median, high = np.percentile(times, [50, 95])
            print(f"{policy}, {label}: median {median:.1f} ms, p95 {high:.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
