"""Give each baseline five trials on a validation cut. The test items are thrown away unseen.

python benchmarks/tune_baselines.py DATA [POLICY...]

The first trial is the published setting. Each later one changes one thing, and is kept if it raises
NDCG@10 under the multi protocol. The baselines' class attributes hold what won on LastFM.
"""

import sys
from pathlib import Path

import numpy as np

from crschat.catalog.sources import read_folder
from crschat.evaluation.protocols import Experiment, cases_for, play, split_off_test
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
# Without its hints, unicorn does as well with several targets, and far worse with one.
TRIALS_FOR_ONE_TARGET = {"unicorn": [{"hints": False}, {"hints": True}]}


def main(folder: str, *names: str) -> None:
    data = read_folder(Path(folder), silent, as_published=True)
    for name in names or TRIALS:
        tune(name, TRIALS[name], split_off_test(data, "random", 0, validation=True), Experiment())
        if trials := TRIALS_FOR_ONE_TARGET.get(name):
            cut = split_off_test(data, "official", 0, validation=True)
            tune(name, trials, cut, Experiment(protocol="single", sample=800))


def tune(name: str, trials: list[dict], cut: tuple, setting: Experiment) -> None:
    training, cases = cut[0], cases_for(*cut, setting, 0)
    metric = "SR@15" if setting.protocol == "single" else "NDCG@10"
    kept, best = {}, -1.0
    for change in trials:
        settings = kept | change
        only_needed = {"seekings": (cases[0].evidence.seeking,)}
        variant = type(name, (policy_class(name),), settings | only_needed)
        policy = variant(training.catalog, variant.train(training, 0, silent))
        played = [play(policy, case, setting) for case in cases]
        quality, turns = np.mean([(scores[metric], scores["AT"]) for scores in played], 0)
        print(f"{name} {change}: {metric} {quality:.3f} in {turns:.2f} turns", flush=True)
        if quality > best:
            kept, best = settings, quality
    print(f"{name} keeps {kept}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
