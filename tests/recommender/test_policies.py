"""The contract that every policy keeps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog, Dataset, row
from crschat.evaluation.protocols import Setting, cases_for, play
from crschat.evaluation.splits import split_off_test
from crschat.recommender.policy import PACES, Answer, Evidence, Rejection
from crschat.recommender.registry import POLICIES, load_policy, train_policy


@pytest.fixture(scope="module", params=POLICIES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def split(scenes):
    return split_off_test(scenes, "random", 0)


@pytest.fixture(scope="module")
def policy(name, split):
    return train_policy(name, split[0])


@pytest.fixture(params=["known", "names some", "names none"])
def person(request, split):
    liked = tuple(row(split[0].likes, 3).tolist())
    return {
        "known": Evidence(history=liked, user=3),
        "names some": Evidence(likes=liked[:3], dislikes=(0,), hidden=(9,)),
        "names none": Evidence(),
    }[request.param]


def test_finds_held_out_likes_far_better_than_chance(policy, split):
    setting = Setting("budget", questions=3)
    found = [play(policy, case, setting)["HT@10"] for case in cases_for(*split, setting, 0)]
    assert np.mean(found) > 0.3  # chance is 0.06


def test_a_strangers_likes_lead_to_their_scene(policy):
    top = policy.consider(Evidence(likes=(2, 8, 14))).top()
    assert (top % 6 == 2).sum() >= 7


def test_questions_never_repeat_and_run_out(policy, person):
    asked = []
    while questions := policy.consider(person).questions():
        asked.append(questions[0].attribute)
        person = person.after(Answer(asked[-1], ["yes", "no", "skip"][len(asked) % 3]))
    assert len(set(asked)) == len(asked)
    assert policy.catalog.askable[asked].all()
    assert len(policy.consider(person).top()) == 10


def test_paging_shows_every_allowed_item_once(policy, person):
    allowed, shown = set(range(180)) - set(person.ruled_out), []
    person = person.after(Answer(1, "yes", volunteered=True)).after(Answer(7, "no"))
    while len(items := (outlook := policy.consider(person)).top()):
        assert {outlook.prefers_asking(pace) for pace in PACES} <= {True, False}
        assert np.isfinite(outlook.embedding).all()
        shown += items.tolist()
        person = person.after(Rejection(tuple(items.tolist())))
    assert sorted(shown) == sorted(allowed)


def test_stored_weights_serve_a_stranger_without_the_users(name, policy):
    shared = {key: value for key, value in policy.weights.items() if not key.startswith("user.")}
    evidence = Evidence(likes=(5, 11)).after(Answer(8, "yes"))
    before = policy.consider(evidence)
    after = load_policy(name, policy.catalog, shared).consider(evidence)
    assert after.top().tolist() == before.top().tolist()
    assert after.questions() == before.questions()


def test_the_same_seed_trains_the_same_weights(name, policy, split):
    again = train_policy(name, split[0])
    assert all(np.array_equal(again.weights[key], value) for key, value in policy.weights.items())


@pytest.mark.parametrize("attributes", [0, 3])
def test_trains_on_a_tiny_catalogue_that_nobody_has_used(name, attributes):
    has = csr_array(np.arange(7)[:, None] % 4 == np.arange(attributes), dtype=np.float32)
    catalog = Catalog(list("abcdefg"), list("ABCDEFG"), list("xyz")[:attributes], has)
    policy = train_policy(name, Dataset(catalog, [], csr_array((0, 7), dtype=np.float32)))
    assert sorted(policy.consider(Evidence()).top()) == list(range(7))
    assert 2 not in policy.consider(replace(Evidence(), likes=(2,))).top()
