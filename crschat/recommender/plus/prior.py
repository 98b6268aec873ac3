"""Where a conversation starts: what a person's likes say before any question is asked."""

import numpy as np
from scipy.special import softmax

from crschat.progress import Progress
from crschat.recommender.fitting import minimise, stack, tensor
from crschat.recommender.networks import Array, Network, feed_forward, new_feed_forward
from crschat.recommender.plus.model import Model
from crschat.recommender.plus.signals import ATTRIBUTE_MATCHES, EMBEDDING_MATCH, Signals
from crschat.recommender.policy import Evidence, Weights
from crschat.recommender.simulation import Situation

FLATTENING = 0.6
OBSCURE_SHARE = 0.3
"""The one item that someone seeks may be obscure or new, so their prior is flatter, and this share
of it goes to little-liked items by their attributes alone."""
DISLIKE_REACH = 20
KINSHIP = (6, 1.5)
"""What sharing a favourite's attributes, and its direction, add to the log of an item's odds."""
KINSHIP_WITH_A_PURPOSE = 0.15
"""The most of that which counts then, or one favourite's kin crowd out what suits the purpose."""
NOES_TO_BROADEN = 6
BLOCK = 1024
"""So many items' activations fit the processor's cache."""
LAYERS = (32, 32, 1)
TARGETS = 8
OTHERS = 120
BATCH = 48
EPOCHS = 9

Sample = tuple[np.ndarray, np.ndarray, np.ndarray]


def starting_point(
    signals: Signals, model: Model, person: Evidence, has_purpose: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The first embedding, and the prior over the items that the person does not know yet."""
    liked = np.unique(np.array(person.history + person.likes, np.intp))
    table = signals.of(liked, bool(person.history))
    blocks = (table[first : first + BLOCK] for first in range(0, len(table), BLOCK))
    logits = np.concatenate([feed_forward(model.prior, block)[:, 0] for block in blocks])
    if model.popularity is not None:
        logits += model.popularity
    if person.likes and not person.history:
        share = 1 if model.kinship is None else model.kinship
        logits += share * _kinship(signals, liked, table, has_purpose)
    near_dislikes = signals.near(np.array(person.dislikes, np.intp))
    penalty = np.log1p(DISLIKE_REACH * near_dislikes, dtype=float)
    penalty[liked] = 1e9
    if person.seeking == "one":
        obscure = 2 * table[:, ATTRIBUTE_MATCHES].sum(1) - np.log1p(signals.fans)
        prior = (1 - OBSCURE_SHARE) * softmax(FLATTENING * logits - penalty)
        prior += OBSCURE_SHARE * softmax(obscure - penalty)
    else:
        prior = softmax(logits - penalty)
    return signals.first_embedding(liked), prior


def _kinship(
    signals: Signals, named: np.ndarray, table: np.ndarray, has_purpose: bool
) -> np.ndarray:
    """The network takes named items for a random sample of someone's likes, and so bets on the
    chart. A few items that are alike are meant as examples of a kind."""
    mean = signals.items[named].mean(0)
    likeness = table[:, [ATTRIBUTE_MATCHES.start, EMBEDDING_MATCH]] @ np.array(KINSHIP, np.float32)
    pull = (mean @ mean) ** 2 / len(named)
    return np.asarray(likeness * min(pull, KINSHIP_WITH_A_PURPOSE if has_purpose else 1))


def broadened(signals: Signals, prior: np.ndarray, noes: int) -> np.ndarray:
    """For someone who has only said no. What escapes every no is often some clique's favourite, so
    this leans toward the items that many people of all tastes like."""
    weights = prior * (np.sqrt(prior) * signals.breadth**4) ** min(noes / NOES_TO_BROADEN, 1)
    return np.asarray(weights / max(weights.sum(), 1e-300))


def fit_prior(
    samples: list[Sample], made_up: bool, rng: np.random.Generator, progress: Progress
) -> Weights:
    """Maximise the likelihood of held-out items, by a sampled softmax over the catalogue."""
    signals, corrections, wanted = stack(samples)
    examples = signals[:: 1 + len(samples) // 500, TARGETS:].flatten(0, 1).numpy()
    network = new_feed_forward(rng, examples, *LAYERS)
    if made_up:
        # What made-up people like says nothing of an item but its attributes.
        network["scale"][ATTRIBUTE_MATCHES.stop :] = 0

    def loss(network: Network, step: int) -> Array:
        batch = tensor(rng.integers(len(samples), size=BATCH))
        logits = feed_forward(network, signals[batch])[..., 0]
        everything = (logits + corrections[batch]).logsumexp(1, keepdim=True)
        return ((everything - logits[:, :TARGETS]) * wanted[batch]).sum() / BATCH

    steps = EPOCHS * len(samples) // BATCH + 30
    return minimise(loss, network, steps, 0.01, 0.05, "Learning the prior", progress)


def sample_signals(signals: Signals, case: Situation) -> Sample:
    """Signals of some targets and some other items, how many items each stands for, and weights."""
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
