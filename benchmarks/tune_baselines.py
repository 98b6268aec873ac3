"""Give each baseline five trials on a validation cut. The test items are thrown away unseen.

python benchmarks/tune_baselines.py DATA [POLICY...]

The first trial is the published setting. Each later one changes one thing, and is kept if it raises
NDCG@10 under the multi protocol. The baselines' class attributes hold what won on LastFM.
"""

import sys
import time
from pathlib import Path

import numpy as np

from crschat.catalog.sources import read_folder
from crschat.evaluation.protocols import Setting, cases_for, play
from crschat.evaluation.splits import split_off_test
from crschat.progress import silent
from crschat.recommender.registry import policy_class

AS_PUBLISHED, NOES = {"noes_filter": False}, {"noes_filter": True}
TRIALS = {
    "mf": [{"penalty": penalty} for penalty in (0.001, 0.003, 0.01, 0.03, 0.06)],
    # Its best penalty also serves those below, which share its embeddings.
    "maxent": [
        AS_PUBLISHED | {"few": 10, "penalty": 0.02},
        NOES,
        {"penalty": 0.005},
        {"penalty": 0.06},
        {"few": 100},
    ],
    "crm": [
        AS_PUBLISHED | {"rate": 0.001, "discount": 0.95},
        NOES,
        {"rate": 0.004},
        {"rate": 0.012},
        {"discount": 1},
    ],
    "ear": [
        AS_PUBLISHED | {"rate": 0.001, "discount": 0.7, "reflection_rate": 0.1},
        NOES,
        {"discount": 0.95},
        {"rate": 0.004},
        {"reflection_rate": 0.02},
    ],
    "scpr": [
        AS_PUBLISHED | {"discount": 0.999, "turn_cost": 0.1},
        NOES,
        {"turn_cost": 0.03},
        {"turn_cost": 0.01},
        {"discount": 0.95},
    ],
    "unicorn": [
        AS_PUBLISHED | {"transe": True, "hints": False, "turn_cost": 0.1},
        {"transe": False},
        NOES,
        {"hints": True},
        {"turn_cost": 0.03},
    ],
}


def main(folder: str, *names: str) -> None:
    data = read_folder(Path(folder), silent, as_published=True)
    training, validation = split_off_test(data, "random", 0, validation=True)
    cases = cases_for(training, validation, Setting(), 0)
    for name in names or TRIALS:
        kept, best = {}, -1.0
        for change in TRIALS[name]:
            began, settings = time.process_time(), kept | change
            variant = type(name, (policy_class(name),), settings | {"seekings": ("several",)})
            policy = variant(training.catalog, variant.train(training, 0, silent))
            played = [play(policy, case, Setting()) for case in cases]
            ndcg, turns = np.mean([(scores["NDCG@10"], scores["AT"]) for scores in played], 0)
            spent = time.process_time() - began
            print(f"{name} {change}: {ndcg:.3f} in {turns:.2f} turns ({spent:.0f} s)", flush=True)
            if ndcg > best:
                kept, best = settings, ndcg
        print(f"{name} keeps {kept}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
