"""What sets each published method apart, on weights that are set by hand."""

import numpy as np
import pytest
from crschat.baselines.ear import Ear
from crschat.baselines.maxent import MaxEntropy
from crschat.baselines.mf import MatrixFactorization
from crschat.baselines.scpr import Scpr
from crschat.baselines.unicorn import ACTIONS, Unicorn, fit_transe, layer_shapes, pruned
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog
from crschat.progress import silent
from crschat.recommender.baselines import rewards_for
from crschat.recommender.embeddings import Embeddings
from crschat.recommender.policy import Answer, Evidence, Rejection
from crschat.recommender.simulation import SimulatedUser, Situation, rollout

ITEMS = np.arange(64)
LOW, EVEN, TOP, SIXTH = range(4)
KNOWN = Evidence(history=(63,), user=0)


def build(kind, **settings):
    """The user likes low numbers far more than the rest. Even items lie off to one side."""
    has = np.stack([ITEMS < 32, ITEMS % 2 == 0, ITEMS >= 60, ITEMS % 16 < 3], 1)
    has[:, SIXTH] &= ITEMS < 32
    names = list(map(str, ITEMS))
    catalog = Catalog(names, names, list("abcd"), csr_array(has, dtype=np.float32))
    items = np.stack([np.where(ITEMS < 32, 5, -5) - ITEMS / 100, ITEMS % 2 == 0], 1)
    embeddings = Embeddings(items, np.zeros((4, 2)), np.zeros(2), np.eye(2), users=np.eye(2)[:1])
    return type(kind.__name__, (kind,), settings)(catalog, embeddings.weights)


def test_items_that_fail_fewer_answers_come_first():
    evidence = KNOWN.after(Answer(TOP, "yes")).after(Answer(EVEN, "no"))
    assert build(MaxEntropy).consider(evidence).top(3).tolist() == [61, 1, 3]
    as_published = build(MaxEntropy, noes_filter=False).consider(evidence)
    assert as_published.top(4).tolist() == [60, 61, 62, 0]


def test_a_subclass_changes_one_part_of_a_published_method():
    changed = build(Scpr, worth=lambda policy, now: np.array([0, 0, 1, 0]))
    assert changed.consider(KNOWN).questions()[0].attribute == TOP
    assert build(Scpr).consider(KNOWN).questions()[0].attribute != TOP
    assert changed.consider(KNOWN).top(3).tolist() == [0, 1, 2]


def test_mf_ignores_answers():
    outlook = build(MatrixFactorization).consider(KNOWN.after(Answer(TOP, "yes")))
    assert outlook.top(3).tolist() == [0, 1, 2]
    assert not outlook.questions()


def test_maxent_asks_the_evenest_split_until_few_are_left():
    policy, low = build(MaxEntropy), KNOWN.after(Answer(LOW, "yes"))
    assert policy.consider(low).questions()[0].attribute == EVEN
    assert policy.consider(low).questions()[0].gain == pytest.approx(1)
    assert policy.consider(low).prefers_asking("balanced")
    assert not policy.consider(low.after(Answer(SIXTH, "yes"))).prefers_asking("balanced")


def test_scpr_weighs_entropy_by_appeal_and_keeps_to_adjacent_attributes():
    def order(kind, evidence):
        return [question.attribute for question in build(kind).consider(evidence).questions()]

    plain, weighted = order(MaxEntropy, KNOWN), order(Scpr, KNOWN)
    assert plain.index(LOW) < plain.index(SIXTH)
    assert weighted.index(LOW) > weighted.index(SIXTH)
    assert TOP not in order(Scpr, KNOWN.after(Answer(LOW, "yes")))


def test_ears_reflection_turns_away_from_items_like_the_rejected_ones():
    evidence = Evidence(history=(1, 3), user=0).after(Rejection((0, 2, 4)))
    assert build(Ear, reflection_rate=0).consider(evidence).top(2).tolist() == [5, 6]
    assert build(Ear, reflection_rate=0.1).consider(evidence).top(2).tolist() == [5, 7]


def test_unicorn_scores_only_pruned_actions_and_reads_the_graph():
    rng, policy = np.random.default_rng(0), build(Unicorn, hints=False)
    outlook, network = policy.consider(KNOWN.after(Answer(LOW, "yes"))), {}
    for name, shape in layer_shapes(outlook.state).items():
        network |= {f"{name}.weight": rng.normal(0, 0.2, shape), f"{name}.bias": np.zeros(shape[1])}
    values = policy.values(outlook, network)
    assert pruned(outlook).tolist() == [EVEN, SIXTH]
    assert (values > -1000).tolist() == [True] * 2 + [False] * (ACTIONS - 2) + [True] * ACTIONS
    outlook.state.items[-1] += 5  # a candidate that is no action
    assert not np.allclose(policy.values(outlook, network)[:2], values[:2])


def test_transe_puts_a_user_near_their_items(scenes):
    fitted = fit_transe(scenes.likes, scenes.catalog.has, None, 0, silent)
    nearest = (fitted.users @ fitted.items.T).argmax(1)
    assert np.mean(nearest % 6 == np.arange(120) % 6) > 0.9


@pytest.mark.parametrize(("seeking", "reward"), [("several", 0.5), ("one", 1)])
def test_success_earns_ndcg_with_several_targets_and_one_as_published(seeking, reward):
    policy, rewards = build(Scpr), rewards_for(seeking, 0.01, 0.1, 1)
    third = SimulatedUser(policy.catalog, np.array([2]), 0)
    (turn,) = rollout(Situation(policy, third, KNOWN), 0)
    assert turn.is_last and rewards.of(turn) == reward
