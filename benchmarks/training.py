"""Time training and evaluating, each from a cold start, beside the ALS of `implicit`.

pip install implicit
python benchmarks/training.py DATA

To time another checkout's commands, put it on PYTHONPATH and pass --only-commands.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

BASELINES = ("mf", "maxent", "crm", "ear", "scpr", "unicorn")


def write_shop(folder: Path) -> None:
    """82 items with four tags each, and 60 customers who liked six."""
    rng = np.random.default_rng(0)
    tags = ("|".join(f"style {t}" for t in rng.choice(24, 4, replace=False)) for _ in range(82))
    items = [f"i{n},Item {n},{cell}" for n, cell in enumerate(tags)]
    likes = [f"u{user},i{item}" for user in range(60) for item in rng.choice(82, 6, replace=False)]
    (folder / "items.csv").write_text("\n".join(["id,name,tags", *items]))
    (folder / "interactions.csv").write_text("\n".join(["user,item", *likes]))


def timed(name: str, folder: Path, *arguments: str | Path) -> None:
    home = {"CRSCHAT_HOME": tempfile.mkdtemp(dir=folder)}
    command = [sys.executable, "-m", "crschat", *map(str, arguments)]
    load, before = os.getloadavg()[0], os.times()
    subprocess.run(command, cwd=folder, env=os.environ | home, check=True, capture_output=True)
    _, _, user, system, wall = np.subtract(os.times(), before)
    print(f"{name:36}{wall:6.1f} s{user + system:7.1f} s of processor, load {load:.1f}", flush=True)


def beside_implicit(lastfm: Path) -> None:
    """Both rank for known users who have said nothing. ALS's settings won on validation items."""
    import threadpoolctl
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    from crschat.catalog.sources import read_folder
    from crschat.evaluation.protocols import Experiment, cases_for, split_off_test
    from crschat.recommender.policy import Evidence
    from crschat.recommender.registry import train_policy

    threadpoolctl.threadpool_limits(1, "blas")  # as implicit advises
    training, test = split_off_test(read_folder(lastfm, as_published=True), "random", 0)
    cases, likes = cases_for(training, test, Experiment(), 0), csr_matrix(training.likes)

    def report(name: str, seconds: float, lists: list[np.ndarray]) -> None:
        ndcg = np.mean([case.user.ndcg(items) for case, items in zip(cases, lists, strict=True)])
        print(f"{name:36}{seconds:6.1f} s, NDCG@10 {ndcg:.3f} before anything is said")

    start = time.perf_counter()
    als = AlternatingLeastSquares(128, regularization=50, alpha=15, iterations=10, random_state=0)
    als.fit(likes, show_progress=False)
    seconds, people = time.perf_counter() - start, [case.person for case in cases]
    report("implicit's ALS", seconds, list(als.recommend(people, likes[people])[0]))

    ends, start = {}, time.perf_counter()
    policy = train_policy(
        "upsrec-plus", training, 0, lambda stage, *_: ends.update({stage: time.perf_counter()})
    )
    lists = [policy.consider(Evidence(case.evidence.history)).top() for case in cases]
    report("the prior of upsrec-plus", ends["Learning the prior"] - start, lists)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds scpr/lastfm")
    parser.add_argument("--only-commands", action="store_true", help="leave implicit out")
    parser.add_argument("--baselines", action="store_true", help="also evaluate the six baselines")
    arguments = parser.parse_args()
    lastfm = (arguments.data / "scpr" / "lastfm").resolve()
    with tempfile.TemporaryDirectory() as name:
        write_shop(folder := Path(name))
        timed("train, 82 items", folder, "train", "shop", "--data", folder)
        timed("train, LastFM", folder, "train", "music", "--data", lastfm)
        timed("evaluate, LastFM", folder, "evaluate", "--data", lastfm)
        if arguments.baselines:
            policies = [f"--policy={policy}" for policy in BASELINES]
            timed("evaluate, six baselines", folder, "evaluate", "--data", lastfm, *policies)
    if not arguments.only_commands:
        beside_implicit(lastfm)


if __name__ == "__main__":
    main()
