"""Where a conversation starts: what a person's likes say before any question is asked."""

import numpy as np
from scipy.special import softmax

from crschat.recommender.networks import feed_forward
from crschat.recommender.plus.signals import ATTRIBUTE_MATCHES, Signals
from crschat.recommender.policy import Evidence, Weights

FLATTENING = 0.6
OBSCURE_SHARE = 0.3
"""The one item that someone seeks may be obscure or new, so their prior is flatter, and this share
of it goes to little-liked items by their attributes alone."""
DISLIKE_REACH = 20
BLOCK = 1024
"""So many items' activations fit the processor's cache."""


def starting_point(
    signals: Signals, weights: Weights, person: Evidence
) -> tuple[np.ndarray, np.ndarray]:
    """The first embedding, and the prior over the items that the person does not know yet."""
    liked = np.unique(np.array(person.history + person.likes, np.intp))
    table = signals.of(liked, bool(person.history))
    blocks = (table[first : first + BLOCK] for first in range(0, len(table), BLOCK))
    logits = np.concatenate([feed_forward(weights, "prior", block)[:, 0] for block in blocks])
    logits += weights.get("popularity", 0)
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
