"""What training `upsrec-plus` achieves, and the parts that it is built from."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array, vstack

from crschat.evaluation.protocols import Experiment, cases_for, split_off_test
from crschat.progress import silent
from crschat.recommender import simulation
from crschat.recommender.plus import model
from crschat.recommender.plus.belief import sample_answers
from crschat.recommender.plus.model import PlusModel
from crschat.recommender.plus.pacing import MEAN_TURNS, REACH, PaceSetting
from crschat.recommender.plus.policy import fit_plus
from crschat.recommender.policy import PACES, Answer, Evidence, Move
from crschat.recommender.registry import train_policy
from crschat.recommender.simulation import Situation, length, practise, rollout


@pytest.fixture(scope="module")
def trained(scenes):
    training, test = split_off_test(scenes, "random", 0)
    return train_policy("upsrec-plus", training), cases_for(training, test, Experiment(), 0)


@pytest.fixture(scope="module")
def starts(trained):
    policy, cases = trained
    return [Situation(policy, case.user, case.evidence) for case in cases]


def test_its_questions_beat_random_ones_and_none(starts):
    rng = np.random.default_rng(0)

    def at_random(now):
        if len(now.evidence.turns) == 3:
            return now.move(asks=False)
        unasked = np.flatnonzero(now.policy.catalog.askable)
        unasked = np.setdiff1d(unasked, [answer.attribute for answer in now.evidence.answers])
        return Move(attributes=(int(rng.choice(unasked)),))

    chosen, random, none = (
        np.mean([rollout(start, rule, until_a_list=True)[-1].ndcg for start in starts])
        for rule in (3, at_random, 0)
    )
    assert chosen > random + 0.08
    assert random > none + 0.05  # so answers count, whoever chose the question


@pytest.mark.parametrize("pace", PACES)
def test_a_pace_is_near_its_setting_even_on_little_data(starts, pace):
    turns = np.mean([length(rollout(start, pace)) for start in starts])
    assert turns == pytest.approx(MEAN_TURNS[pace], abs=1)


@pytest.mark.parametrize("advantage", [-100, 100])
def test_no_q_network_can_take_a_pace_further_than_its_reach(advantage):
    setting, evidence = PaceSetting(0, aim=5), Evidence()
    while setting.asks(np.array([advantage]), evidence):
        evidence = evidence.after(Answer(len(evidence.steps), "no"))
    assert len(evidence.steps) == 5 + REACH * np.sign(advantage)


def test_practice_on_two_cores_equals_that_on_one(trained, monkeypatch):
    policy, cases = trained
    monkeypatch.setattr(simulation, "FEWEST_ITEMS_TO_SPREAD", 0)
    cases, played = [replace(case, evidence=Evidence(case.evidence.history)) for case in cases], []
    for cores in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        played.append(practise(policy, cases[:9], sample_answers, "", silent))
    np.testing.assert_equal(*played)
    assert len(played[0]) == 9


def test_simulated_people_stay_out_of_the_validation_report(scenes):
    real = replace(scenes, users=scenes.users[:40], likes=csr_array(vstack([scenes.likes] * 2)))
    assert fit_plus(real, 0, silent)[1].people == 4


def test_packing_the_item_arrays_loses_little_and_nothing_more_a_second_time(scenes):
    exact = model.summarise(scenes.catalog.has, 0, scenes.likes)
    packed = PlusModel.of(exact.weights)
    for name in ("spectrum", "closeness", "factors"):
        before, after = getattr(exact, name).astype(float), getattr(packed, name)
        assert (abs(after - before).max(1) <= 0.01 * abs(before).max(1)).all()
        np.testing.assert_array_equal(packed.weights[name], exact.weights[name])


def test_typed_weights_are_stored_as_they_were_read(trained):
    weights = trained[0].weights
    typed = PlusModel.of(weights)
    assert typed.dials.shape == typed.aims.shape == (2, len(PACES))
    assert typed.q.keys() == typed.q_for_one.keys()
    assert typed.weights.keys() == weights.keys() >= {"q.dials", "one.q.mean"}


def test_conjugate_gradients_reach_the_least_squares_solution(monkeypatch):
    rng = np.random.default_rng(0)
    confidences, others = 9.0 * (rng.random((5, 30)) < 0.3), rng.normal(size=(30, 4))
    own, gram = np.zeros((5, 4)), others.T @ others + np.eye(4)
    monkeypatch.setattr(model, "CONJUGATE_STEPS", 4)
    model._improve(own, csr_array(confidences), others, gram)
    for found, liked in zip(own, confidences, strict=True):
        normal = others.T * np.maximum(liked, 1) @ others + np.eye(4)
        np.testing.assert_allclose(found, np.linalg.solve(normal, liked @ others), atol=1e-6)
