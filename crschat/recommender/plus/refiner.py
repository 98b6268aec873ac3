"""How answers move the user embedding."""

from types import ModuleType

import numpy as np

from crschat.progress import Progress
from crschat.recommender.networks import (
    Array,
    Network,
    minimise,
    new_refiner,
    refine,
    stack,
    tensor,
)
from crschat.recommender.plus.model import PlusModel
from crschat.recommender.policy import Weights
from crschat.recommender.simulation import Situation

LIKES_THAT_HALVE_A_SHIFT = 8
ANSWERS = 8
TARGETS = 4
OTHERS = 60
BATCH = 128
MOST_STEPS = 120
PENALTY = 0.02

RefinerSample = tuple[np.ndarray, ...]


def taste_shift(
    xp: ModuleType, network: Network, start: Array, liked: Array, attributes: Array, signs: Array
) -> Array:
    """How answers move an embedding that came from `liked` items: the more items, the less.

    `signs` are 1 for a yes, -1 for a no and 0 for padding. Each answer pulls toward or away from
    its attribute, and UpsRec's attention network corrects the sum.
    """
    pull_of_yes, pull_of_no = xp.exp(network["pulls"])
    pulls = pull_of_yes * signs.clip(min=0) + pull_of_no * signs.clip(max=0)
    said = pulls[..., None] * attributes
    correction = refine(xp, network, start, said, abs(signs))
    return (said.sum(1) + correction) / (1 + liked[:, None] / LIKES_THAT_HALVE_A_SHIFT)


def fit_refiner(
    model: PlusModel, samples: list[RefinerSample], rng: np.random.Generator, progress: Progress
) -> Weights:
    """Rank targets above items drawn from the belief, so that only its errors are left to learn."""
    import torch

    starts, liked, said, signs, items = stack(samples)
    item_vectors, attribute_vectors = tensor(model.items), tensor(model.attributes)

    def loss(network: Network, step: int) -> Array:
        batch = tensor(rng.integers(len(samples), size=min(BATCH, len(samples))))
        answers = attribute_vectors[said[batch]]
        shift = taste_shift(torch, network, starts[batch], liked[batch], answers, signs[batch])
        logits = (item_vectors[items[batch]] @ shift[..., None])[..., 0]
        misfit = (logits[:, TARGETS:].logsumexp(1) - logits[:, :TARGETS].mean(1)).mean()
        # The belief leaves little to learn, so the network would soon learn noise.
        return misfit + PENALTY * network["update.weight"].square().sum()

    network = new_refiner(rng, item_vectors.shape[1], of_start=0) | {"pulls": np.log([0.2, 0.3])}
    steps = min(MOST_STEPS, len(samples))
    return minimise(loss, network, steps, 0.01, 0, "Learning the refiner", progress)


def sample_answers(case: Situation) -> RefinerSample:
    """A conversation cut short. Its questions come from likely items, to spare the selector."""
    policy, rng = case.policy, np.random.default_rng([case.user.seed, 1])
    evidence = case.user.open(case.evidence) if rng.random() < 0.8 else case.evidence
    likely = map(policy.catalog.attributes_of, _draw(case.outlook.scores, ANSWERS, rng))
    options = np.setdiff1d(np.concatenate(list(likely)), [a.attribute for a in evidence.answers])
    for attribute in rng.permutation(options)[: rng.integers(1, ANSWERS)].tolist():
        evidence = evidence.after(case.user.answer(attribute))
    said, signs = np.zeros(ANSWERS, np.intp), np.zeros(ANSWERS, np.float32)
    for place, answer in enumerate(evidence.answers):
        said[place], signs[place] = answer.attribute, 1 if answer.reply == "yes" else -1
    targets = np.resize(rng.permutation(sorted(case.user.targets)), TARGETS)
    items = np.concatenate([targets, _draw(policy.consider(evidence).scores, OTHERS, rng)])
    liked = np.array(len(evidence.history + evidence.likes), np.float32)
    return case.outlook.embedding, liked, said, signs, items


def _draw(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    cumulative = np.exp(scores).cumsum()
    return np.asarray(cumulative.searchsorted(rng.random(count) * cumulative[-1]))
