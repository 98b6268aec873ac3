"""Putting vectors into words: what is typical of an item, and of a person's taste."""

from dataclasses import replace

import numpy as np

from crschat.dialogue.conversation import Conversation
from crschat.recommender.policy import Reply, best, commonest

TASTE_ATTRIBUTES = 100
"""The taste is told in this many of the commonest attributes, whose vectors are the surest."""
_OPPOSITE: dict[Reply, Reply] = {"yes": "no", "no": "yes", "skip": "skip"}


def describe(chat: Conversation, item: int, count: int = 4) -> list[str]:
    """An item's attributes: those wished for, then those that are most like the rest of them."""
    catalog, own = chat.catalog, chat.catalog.attributes_of(item)
    spoken = own[catalog.askable[own]]
    wished = chat.state.evidence.replied("yes")
    vectors = chat.policy.attribute_vectors[spoken]
    typical = spoken[np.argsort(-cosines(vectors, vectors.sum(0)).round(6), kind="stable")]
    return [catalog.attributes[a] for a in sorted(typical, key=lambda a: a not in wished)[:count]]


def nearest_attributes(chat: Conversation, count: int) -> list[tuple[str, float]]:
    """The attributes nearest to the embedding, with their cosines; none before a yes or a like."""
    evidence, catalog = chat.state.evidence, chat.catalog
    wished = evidence.replied("yes")
    affirmed = wished or evidence.affirmed
    if not (evidence.likes or evidence.history or (affirmed and _answers_move_it(chat))):
        return []
    common = np.union1d(commonest(catalog, TASTE_ATTRIBUTES), np.array(wished, dtype=int))
    common = common[catalog.askable[common]]
    nearness = cosines(chat.policy.attribute_vectors[common], _personal(chat))
    nearest = (place for place in best(nearness, count) if nearness[place] > 0)
    return [(catalog.attributes[common[place]], float(nearness[place])) for place in nearest]


def _answers_move_it(chat: Conversation) -> bool:
    """Some policies only filter by the answers, and leave a stranger's embedding as it was."""
    unasked = chat.policy.consider(replace(chat.state.evidence, steps=())).embedding
    return not np.array_equal(unasked, chat.outlook.embedding)


def _personal(chat: Conversation) -> np.ndarray:
    """The embedding, less the drift that a refiner adds whichever way the answers went."""
    evidence, embedding = chat.state.evidence, chat.outlook.embedding
    if not evidence.answers:
        return embedding
    aims = tuple(evidence.purposes)
    opposite = tuple(replace(a, reply=_OPPOSITE[a.reply]) for a in evidence.answers)
    contrary = chat.policy.consider(replace(evidence, steps=aims + opposite)).embedding
    unasked = chat.policy.consider(replace(evidence, steps=aims)).embedding
    return np.asarray(unasked + (embedding - contrary) / 2)


def cosines(vectors: np.ndarray, vector: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(vector)
    return np.asarray(vectors @ vector / np.maximum(lengths, 1e-9))
