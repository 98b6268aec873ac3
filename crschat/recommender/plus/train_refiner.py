"""Fitting the refiner to what the belief leaves out: that a person's wanted items go together."""

from typing import cast

import numpy as np

from crschat.progress import Progress
from crschat.recommender.plus.policy import UpsRecPlus
from crschat.recommender.plus.refiner import taste_shift
from crschat.recommender.policy import Weights
from crschat.recommender.simulation import Case, Situation, practise

ANSWERS = 8
TARGETS = 4
OTHERS = 60
BATCH = 128
MOST_STEPS = 120
PENALTY = 0.02


def train_refiner(
    policy: UpsRecPlus, cases: list[Case], rng: np.random.Generator, progress: Progress
) -> Weights:
    """Rank targets above items drawn from the belief, so that only its errors are left to learn."""
    import torch

    from crschat.recommender.fitting import minimise, new_refiner, stack, trainable

    samples = practise(policy, cases, _sample, "Simulating answers", progress)
    starts, liked, said, signs, items = stack(samples)
    item_vectors = torch.tensor(policy.signals.items)
    attribute_vectors = torch.tensor(policy.attribute_vectors)
    network = new_refiner(rng, item_vectors.shape[1])
    network["refiner.pulls"] = trainable(np.log([0.2, 0.3]))
    network["refiner.update.weight"].data *= 0.1

    def loss() -> torch.Tensor:
        batch = torch.from_numpy(rng.integers(len(samples), size=min(BATCH, len(samples))))
        answers = attribute_vectors[said[batch]]
        shift = taste_shift(torch, network, starts[batch], liked[batch], answers, signs[batch])
        logits: torch.Tensor = (item_vectors[items[batch]] @ shift[..., None])[..., 0]
        misfit = (logits[:, TARGETS:].logsumexp(1) - logits[:, :TARGETS].mean(1)).mean()
        # The belief leaves little to learn, so the network would soon learn noise.
        return misfit + PENALTY * network["refiner.update.weight"].square().sum()

    steps = min(MOST_STEPS, len(samples))
    return minimise(loss, network, steps, 0.01, 0, "Learning the refiner", progress)


def _sample(case: Situation) -> tuple[np.ndarray, ...]:
    """A conversation cut short. Its questions come from likely items, to spare the selector."""
    policy, rng = cast(UpsRecPlus, case.policy), np.random.default_rng([case.user.seed, 1])
    evidence = case.user.open(case.evidence) if rng.random() < 0.8 else case.evidence
    chances = policy.consider(evidence).chances
    likely = [policy.catalog.attributes_of(item) for item in _draw(chances, ANSWERS, rng)]
    options = np.setdiff1d(np.concatenate(likely), [a.attribute for a in evidence.answers])
    for attribute in rng.permutation(options)[: rng.integers(1, ANSWERS)].tolist():
        evidence = evidence.after(case.user.answer(attribute))
    outlook = policy.consider(evidence)
    said, signs = np.zeros(ANSWERS, np.intp), np.zeros(ANSWERS, np.float32)
    for place, answer in enumerate(evidence.answers):
        said[place], signs[place] = answer.attribute, 1 if answer.reply == "yes" else -1
    targets = np.resize(rng.permutation(sorted(case.user.targets)), TARGETS)
    items = np.concatenate([targets, _draw(outlook.chances, OTHERS, rng)])
    liked = np.array(len(evidence.history + evidence.likes), np.float32)
    return outlook.start, liked, said, signs, items


def _draw(odds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    cumulative = odds.cumsum()
    return np.asarray(cumulative.searchsorted(rng.random(count) * cumulative[-1]))
