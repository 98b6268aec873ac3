"""Fitting the network that blends the signals into a prior over items."""

import numpy as np

from crschat.progress import Progress
from crschat.recommender.networks import feed_forward
from crschat.recommender.plus.signals import ATTRIBUTE_MATCHES, Signals
from crschat.recommender.policy import Weights
from crschat.recommender.simulation import Situation

LAYERS = (64, 32, 1)
TARGETS = 8
OTHERS = 120
BATCH = 48
EPOCHS = 9

Sample = tuple[np.ndarray, np.ndarray, np.ndarray]


def train_prior(
    samples: list[Sample], made_up: bool, rng: np.random.Generator, progress: Progress
) -> Weights:
    """Maximise the likelihood of held-out items, by a sampled softmax over the catalogue."""
    import torch

    from crschat.recommender.fitting import minimise, new_feed_forward, stack

    signals, corrections, wanted = stack(samples)
    network = new_feed_forward(rng, "prior", signals[:, TARGETS:].flatten(0, 1).numpy(), *LAYERS)
    if made_up:
        # What made-up people like says nothing of an item but its attributes.
        network["prior.scale"][ATTRIBUTE_MATCHES.stop :] = 0

    def loss() -> torch.Tensor:
        batch = torch.from_numpy(rng.integers(len(samples), size=BATCH))
        logits = feed_forward(network, "prior", signals[batch])[..., 0]
        everything = torch.logsumexp(logits + corrections[batch], 1, keepdim=True)
        return ((everything - logits[:, :TARGETS]) * wanted[batch]).sum() / BATCH  # type: ignore[no-any-return]

    steps = EPOCHS * len(samples) // BATCH + 50
    return minimise(loss, network, steps, 0.01, 0.05, "Learning the prior", progress)


def prior_sample(case: Situation) -> Sample:
    """Signals of some targets and some other items, how many items each stands for, and weights."""
    signals: Signals = case.policy.signals  # type: ignore[attr-defined]
    rng = np.random.default_rng(case.user.seed)
    liked = np.array(case.evidence.ruled_out, np.intp)
    every_target = np.array(sorted(case.user.targets))
    targets = rng.permutation(every_target)[:TARGETS]
    # Hard cases are drawn more often, and the correction undoes that.
    shares = [np.ones(len(signals.fans)), signals.fans**1.5, signals.near(liked) ** 2]
    odds = sum(share / (share.sum() + 1e-9) for share in shares) + np.zeros(len(signals.fans))
    odds[liked] = odds[every_target] = 1e-12
    cumulative = odds.cumsum()
    others = cumulative.searchsorted((np.arange(OTHERS) + rng.random()) / OTHERS * cumulative[-1])
    used = np.arange(TARGETS) < len(targets)
    items = np.concatenate([np.resize(targets, TARGETS), others])
    stands_for = np.concatenate(
        [used * len(every_target) / len(targets) + 1e-30, cumulative[-1] / OTHERS / odds[others]]
    )
    return (
        signals.of(liked, bool(case.evidence.history), items),
        np.log(stands_for).astype(np.float32),
        (used / np.sqrt(len(targets))).astype(np.float32),
    )
