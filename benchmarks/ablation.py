"""What each part of upsrec-plus adds: the same weights, with one part taken out at a time.

python benchmarks/ablation.py DATA [--named 3]
"""

import argparse
from functools import cached_property
from pathlib import Path

import numpy as np

from crschat.catalog.sources import read_folder
from crschat.cli import show_progress
from crschat.evaluation.protocols import Experiment, cases_for, play, split_off_test
from crschat.evaluation.runs import trained_policy
from crschat.progress import track
from crschat.recommender.plus.belief import Belief
from crschat.recommender.plus.outlook import PlusOutlook
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.policy import Candidate, Evidence, Pace, best


class NoRefiner(PlusOutlook):
    def _refine(self) -> tuple[np.ndarray, np.ndarray]:
        return self.start, self.belief.chances


class NoBelief(PlusOutlook):
    """Answers reach the ranking through the refiner and the list's quotas alone."""

    def _believe(self, prior: np.ndarray) -> Belief:
        prior[self.ruled_out] = 0
        return Belief(prior, prior * (self.prior.wanted(self.evidence) - 1), [], 1)


class NoSelector(PlusOutlook):
    """The field's usual rule: ask what splits the likely items most evenly."""

    @cached_property
    def _questions(self) -> list[Candidate]:
        share = self.catalog.holders @ self.chances / self.chances.sum()
        evenness = np.where(self.catalog.askable, -abs(share - 0.5), -np.inf)
        evenness[[answer.attribute for answer in self.evidence.answers]] = -np.inf
        return [Candidate(attribute, 0) for attribute in best(evenness, 1).tolist()]


class NoQNetwork(PlusOutlook):
    """Four questions and then lists, which takes about as many turns as `balanced`."""

    def prefers_asking(self, pace: Pace) -> bool:
        return len(self.evidence.turns) < 4


class Variant(UpsRecPlus):
    outlook = PlusOutlook

    def consider(self, evidence: Evidence) -> PlusOutlook:
        return self.outlook(self.prior, evidence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--named", type=int, help="meet users as strangers who name so many items")
    arguments = parser.parse_args()
    training, test = split_off_test(read_folder(arguments.data, as_published=True), "random", 0)
    budget, multi = (
        Experiment(protocol=protocol, named=arguments.named) for protocol in ("budget", "multi")
    )
    runs = [(outlook, budget) for outlook in (PlusOutlook, NoRefiner, NoBelief, NoSelector)]
    runs += [(outlook, multi) for outlook in (PlusOutlook, NoQNetwork) if arguments.named is None]
    scores: list[list[dict[str, float]]] = [[] for _ in runs]
    with show_progress() as progress:
        policy = Variant(
            training.catalog, trained_policy("upsrec-plus", training, 0, progress).weights
        )
        for case in track(cases_for(training, test, budget, 0), "Playing", progress):
            for (policy.outlook, setting), played in zip(runs, scores, strict=True):
                played.append(play(policy, case, setting))
    for (outlook, setting), played in zip(runs, scores, strict=True):
        ndcg = np.array([score["NDCG@10"] for score in played])
        if outlook is PlusOutlook:
            whole = ndcg
        margin = 1.96 * (ndcg - whole).std() / len(ndcg) ** 0.5
        turns = f", AT {np.mean([s['AT'] for s in played]):.2f}" if setting is multi else ""
        print(
            f"{setting.protocol:7}{outlook.__name__:12} NDCG@10 {ndcg.mean():.3f} "
            f"({(ndcg - whole).mean():+.3f} ± {margin:.3f}){turns}"
        )


if __name__ == "__main__":
    main()
