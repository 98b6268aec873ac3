"""`unicorn`: Deng et al., Unified Conversational Recommendation Policy Learning (SIGIR 2021).

The state is a weighted graph of the user, the candidates and their attributes. Two graph
convolutions and a Transformer layer encode it, and one dueling Q-network scores a pruned set of
actions: the ten likeliest items, and the ten attributes with the highest weighted entropy.
"""

from functools import partial
from types import ModuleType
from typing import NamedTuple, cast

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from crschat.catalog.catalog import Catalog
from crschat.progress import Progress
from crschat.recommender.baselines import Filtered, Learner, episode, rewards_for
from crschat.recommender.embeddings import Embeddings, Table, Vectors, fit_embeddings, for_strangers
from crschat.recommender.networks import (
    Array,
    Network,
    linear,
    masked_softmax,
    minimise,
    new_linear,
    stack,
    tensor,
)
from crschat.recommender.policy import LIST_SIZE, MAX_TURNS, Evidence, Weights, best
from crschat.recommender.simulation import Case, Situation, practise

ACTIONS = 10
"""Of each kind. Attributes come first."""
ITEM_NODES = 16
"""The second convolution samples the likeliest candidates; the first one sums over them all."""
PATH_NODES = 6
"""The user, and the latest yeses."""
HIDDEN = 64
MARGIN = 1.0
"""TransE's."""
ROUNDS = 4
EXPLORATION = np.linspace(1, 0.1, ROUNDS) ** 2 * 0.9 + 0.1
DISCOUNT = 0.999
BATCH = 128
STEPS_PER_EPISODE = 0.4
TARGET_REFRESH = 15
"""In steps. The target network is the learning one as it stood at the last refresh."""
PRIORITY, CORRECTION = 0.6, 0.5
RATE = 0.002

GraphTransition = tuple[Array, ...]
"""A graph's parts, then the action, its reward, and whether the next move follows from it."""


class Graph(NamedTuple):
    """What of the state's graph reaches the path. Each node comes summed with its neighbours."""

    items: Array
    path: Array
    on_path: Array
    links: Array
    """Path nodes x item nodes, divided by the number of item nodes."""
    situation: Array
    actions: Array
    allowed: Array


class Unicorn(Learner):
    episodes = 2400
    turn_cost: float = 0.1
    transe: bool = False
    """Whether to start from TransE, as the paper does, or from EAR's machine, its other choice."""
    hints: bool = True
    """Whether the Q-network also sees the turns, the candidates' number and the pruning scores."""

    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        super().__init__(catalog, weights)
        self.item_degrees = np.diff(catalog.has.indptr).astype(np.float32) + 2
        holders = np.diff(catalog.holders.indptr).astype(np.float32) + 1
        self.attribute_messages = catalog.has @ (self.attribute_vectors / holders[:, None] ** 0.5)

    @classmethod
    def embed(
        cls,
        likes: csr_array,
        has: csr_array,
        start: Embeddings | None,
        seed: int,
        progress: Progress,
    ) -> Embeddings:
        embed = fit_transe if cls.transe else super().embed
        return embed(likes, has, start, seed, progress)

    def affinity(self, evidence: Evidence, wish: np.ndarray) -> np.ndarray:
        affinity = super().affinity(evidence, wish)
        for attribute in () if self.noes_filter else evidence.replied("no"):
            refused = self.catalog.items_with(attribute)
            affinity[refused] -= expit(self.items[refused] @ self.attribute_vectors[attribute])
        return affinity

    def worth(self, now: Filtered) -> np.ndarray:
        worth, attributes = np.full(len(self.catalog.attributes), -np.inf), pruned(now)
        worth[attributes] = now.values[: len(attributes)]
        return worth

    def asks(self, now: Filtered) -> bool:
        return len(now.candidates) > LIST_SIZE and bool(now.values.argmax() < ACTIONS)

    def values(self, now: Filtered, network: Weights) -> np.ndarray:
        return np.asarray(q_values(np, network, Graph(*(part[None] for part in now.state)))[0])

    def state(self, now: Filtered) -> Graph:
        candidates, weights = now.candidates, now.appeal
        yeses = now.evidence.replied("yes")[1 - PATH_NODES :]
        path = np.vstack([self.first_embedding(now.evidence), self.attribute_vectors[yeses]])
        edges = np.vstack([weights, np.ones((len(yeses), len(candidates)), np.float32)])
        degrees = edges.sum(1, keepdims=True) + 1
        links = edges / np.sqrt(degrees * self.item_degrees[candidates])
        places = best(weights, ITEM_NODES)
        nodes = candidates[places]
        own = self.items[nodes] / self.item_degrees[nodes, None] ** 0.5
        around = (own + self.attribute_messages[nodes]) / self.item_degrees[nodes, None] ** 0.5
        # Scaled so that a large graph's sums stay of the size that a small one's have.
        path_sums = links @ self.items[candidates] / np.sqrt(degrees) + path
        turn = min(len(now.evidence.turns), MAX_TURNS) / MAX_TURNS
        return Graph(
            _padded(around + links[0, places, None] * path[0], ITEM_NODES),
            _padded(path_sums, PATH_NODES),
            _padded(np.ones(len(path)), PATH_NODES),
            _padded(_padded(edges[:, places].T / ITEM_NODES, ITEM_NODES).T, PATH_NODES),
            np.append(now.size_code(), np.float32(turn)) * self.hints,
            *self._actions(now, nodes[:ACTIONS]),
        )

    def _actions(self, now: Filtered, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each one's embedding, its kind and the score that it was chosen by; and which exist."""
        attributes = pruned(now)
        odds = np.exp(now.affinity[now.candidates] - now.affinity[items].max(initial=-np.inf))
        kinds = [
            (self.attribute_vectors[attributes], now.weighted_entropies[attributes], 1),
            (self.items[items], np.sort(odds)[::-1][: len(items)].cumsum() / odds.sum(), -1),
        ]
        actions = [
            np.column_stack([vectors, np.full(len(scores), kind), scores * self.hints])
            for vectors, scores, kind in kinds
        ]
        allowed = np.concatenate([np.arange(ACTIONS) < len(part) for part in actions])
        allowed[ACTIONS] = True  # a list can always be tried
        return np.vstack([_padded(part, ACTIONS) for part in actions]), allowed.astype(np.float32)

    def learn(self, cases: list[Case], rng: np.random.Generator, progress: Progress) -> Weights:
        """Double Q-learning with prioritized replay."""
        network: Weights = {}
        for name, shape in layer_shapes(self.consider(cases[0].evidence).state).items():
            network |= new_linear(rng, name, *shape)
        memory: list[GraphTransition] = []
        for number, exploration in enumerate(EXPLORATION):
            episodes, stage = cases[number::ROUNDS], f"Learning the policy, round {number + 1}"
            explore = partial(_explore, network, exploration)
            for moves in practise(self, episodes, explore, stage, progress):
                memory += moves
            network = _replay(network, memory, round(len(episodes) * STEPS_PER_EPISODE), rng)
        return network


def pruned(now: Filtered) -> np.ndarray:
    """The attributes that are actions."""
    return best(now.weighted_entropies, ACTIONS)


def layer_shapes(graph: Graph) -> dict[str, tuple[int, int]]:
    square = ("second", "query", "key", "attended", "expand", "contract", "value", "context")
    return dict.fromkeys(square, (HIDDEN, HIDDEN)) | {
        "first": (graph.items.shape[-1], HIDDEN),
        "state": (HIDDEN + graph.situation.shape[-1], HIDDEN),
        "action": (graph.actions.shape[-1], HIDDEN),
        "state_value": (HIDDEN, 1),
        "advantage": (HIDDEN, 1),
    }


def q_values(xp: ModuleType, weights: Network, graph: Graph) -> Array:
    """For a batch of graphs. `xp` is numpy or torch. Actions that do not exist score far below."""

    def layer(name: str, inputs: Array) -> Array:
        return linear(weights, name, inputs)

    def relu(name: str, inputs: Array) -> Array:
        return layer(name, inputs).clip(min=0)

    nodes = relu("second", graph.links @ relu("first", graph.items) + relu("first", graph.path))
    affinity = layer("query", nodes) @ layer("key", nodes).swapaxes(-1, -2) / HIDDEN**0.5
    attention = masked_softmax(xp, affinity, graph.on_path[:, None, :])
    nodes = _normalised(nodes + attention @ layer("attended", nodes))
    nodes = _normalised(nodes + layer("contract", relu("expand", nodes)))
    pooled = (nodes * graph.on_path[..., None]).sum(1) / graph.on_path.sum(1)[:, None]
    state = relu("state", xp.concatenate([pooled, graph.situation], -1))
    paired = (layer("context", state)[:, None] + layer("action", graph.actions)).clip(min=0)
    advantages = layer("advantage", paired)[..., 0]
    mean = (advantages * graph.allowed).sum(1) / graph.allowed.sum(1)
    value = layer("state_value", relu("value", state))
    return value + advantages - mean[:, None] - 1e4 * (1 - graph.allowed)


def _explore(network: Weights, exploration: float, start: Situation) -> list[GraphTransition]:
    rng, policy = np.random.default_rng(start.user.seed), cast(Unicorn, start.policy)

    def choose(now: Filtered) -> int:
        if rng.random() < exploration:
            return int(rng.choice(np.flatnonzero(now.state.allowed)))
        return int(policy.values(now, network).argmax())

    rewards = rewards_for(start.evidence.seeking, 0.01, policy.turn_cost, DISCOUNT)
    turns = episode(start, pruned, choose, rewards)
    last = turns[-1][0]
    return [(*now.state, action, reward, now is not last) for now, action, reward in turns]


def _replay(
    start: Weights, memory: list[GraphTransition], steps: int, rng: np.random.Generator
) -> Weights:
    import torch

    *parts, actions, rewards, goes_on = stack(memory)
    errors, target = np.ones(len(memory)), {}

    def values(network: Network, moves: Array) -> Array:
        return q_values(torch, network, Graph(*(part[moves] for part in parts)))

    def loss(network: Network, step: int) -> Array:
        if step % TARGET_REFRESH == 0:
            target.update({name: part.detach().clone() for name, part in network.items()})
        chances = (errors + 0.01) ** PRIORITY
        batch = tensor(drawn := rng.choice(len(memory), BATCH, p=chances / chances.sum()))
        with torch.no_grad():
            following = batch + goes_on[batch]
            chosen = values(network, following).argmax(1, keepdim=True)
            future = values(target, following).gather(1, chosen)[:, 0] * goes_on[batch]
        taken = values(network, batch).gather(1, actions[batch, None])[:, 0]
        misses = taken - rewards[batch] - DISCOUNT * future
        errors[drawn] = misses.detach().abs().numpy()
        importance = tensor(chances[drawn] ** -CORRECTION)
        return (importance / importance.mean() * misses.square()).mean()

    return minimise(loss, start, steps, RATE, decay=0.1)


def fit_transe(
    likes: csr_array, has: csr_array, start: Embeddings | None, seed: int, progress: Progress
) -> Embeddings:
    """TransE (Bordes et al., 2013) over "likes" and "has"."""
    holders, attributes = has.nonzero()

    def unit(vectors: Array) -> Array:
        return vectors / ((vectors**2).sum(-1)[..., None] + 1e-12) ** 0.5

    def loss(
        vectors: Vectors, users: np.ndarray, liked: np.ndarray, rng: np.random.Generator
    ) -> Array:
        def misfit(heads: Array, relation: int, table: Table, tails: np.ndarray) -> Array:
            moved = unit(heads) + vectors("relations", np.array([relation]))
            among = has.shape[relation]  # items or attributes
            pair = vectors(table, np.stack([tails, rng.integers(among, size=len(tails))]))
            true, false = (moved - unit(pair)).square().sum(2)
            return (MARGIN + true - false).relu().sum()

        total = misfit(vectors("users", users), 0, "items", liked)
        if len(holders):
            facts = rng.integers(len(holders), size=len(users) // 2)
            items = vectors("items", holders[facts])
            total = total + misfit(items, 1, "attributes", attributes[facts])
        return total

    fitted = fit_embeddings(loss, likes, has, start, seed, progress, relations=2)
    users, items = unit(fitted.users), unit(fitted.items)
    return for_strangers(likes, users, items, unit(fitted.attributes), fitted.relations)


def _normalised(nodes: Array) -> Array:
    centred = nodes - nodes.mean(-1)[..., None]
    return centred / ((centred**2).mean(-1)[..., None] + 1e-5) ** 0.5


def _padded(rows: np.ndarray, count: int) -> np.ndarray:
    padded = np.zeros((count, *rows.shape[1:]), np.float32)
    padded[: len(rows)] = rows
    return padded
