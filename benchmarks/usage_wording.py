"""How often `lastfm` asks about usage, and what that wording costs when usages put people off.

python benchmarks/usage_wording.py HETREC_FOLDER

The simulated user says no to a share of the usage questions whose attribute they do want.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import crschat
from crschat.catalog.sources import read_folder
from crschat.cli.progress import show_progress
from crschat.domain import Domain, save_domain
from crschat.evaluation.protocols import Setting, cases_for
from crschat.evaluation.splits import split_off_test
from crschat.evaluation.trained import trained_policy
from crschat.progress import track
from crschat.recommender.simulation import Case

CONDITIONS = [("plain", 0), ("usage", 0), ("usage", 0.1), ("usage", 0.25)]


def converse(domain: Domain, case: Case, wording: str, put_off: float, asked: Counter) -> float:
    catalog, rng = domain.catalog, np.random.default_rng(case.user.seed)
    unnamed = {question.text for question in domain.questions if not question.named}
    chat = domain.start([catalog.ids[item] for item in case.evidence.likes], wording=wording)
    for opening in case.evidence.answers:
        chat.prefer(catalog.attributes[opening.attribute])
    usages = []
    for _ in range(Setting().questions):
        turn = chat.ask()
        reply = case.user.answer(catalog.attribute_index[turn.attribute]).reply
        if turn.style == "usage":
            asked["unnamed" if turn.text in unnamed else "named"] += 1
            usages.append(turn.usage)
        asked["all"] += 1
        chat.answer("no" if turn.style == "usage" and rng.random() < put_off else reply)
    asked["repeated"] += len(usages) - len(set(usages))
    return case.user.ndcg(np.array([catalog.item_index[item.id] for item in chat.top(10)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    training, test = split_off_test(read_folder(parser.parse_args().data), "random", 0)
    cases = cases_for(training, test, Setting(named=3, sample=1000), 0)
    asked = [Counter() for _ in CONDITIONS]
    with show_progress() as progress, tempfile.TemporaryDirectory() as folder:
        # Trained without the test items; its name gives it the shipped bank.
        policies = {"upsrec-plus": trained_policy("upsrec-plus", training, 0, progress)}
        save_domain(Path(folder, "lastfm"), training, policies, "benchmark")
        domain = crschat.load_domain(Path(folder, "lastfm"))
        ndcg = np.array(
            [
                [
                    converse(domain, case, *how, count)
                    for how, count in zip(CONDITIONS, asked, strict=True)
                ]
                for case in track(cases, "Playing", progress)
            ]
        )
    for (wording, put_off), count, scores in zip(CONDITIONS, asked, ndcg.T, strict=True):
        change = scores - ndcg[:, 0]
        print(
            f"{wording}, put off {put_off:.0%}: NDCG@10 {scores.mean():.3f} "
            f"({change.mean():+.3f} ± {1.96 * change.std() / len(change) ** 0.5:.3f}); "
            f"named {count['named'] / count['all']:.0%}, "
            f"unnamed {count['unnamed'] / count['all']:.0%}, repeats {count['repeated']}"
        )


if __name__ == "__main__":
    main()
