"""The contract that every policy keeps, the manual's plug-in too."""

import json
import os
import re
import subprocess
import sys
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog, Dataset, row
from crschat.domain import load_domain, save_domain
from crschat.errors import CrschatError
from crschat.evaluation.protocols import Experiment, cases_for, play, split_off_test
from crschat.recommender import registry
from crschat.recommender.policy import PACES, Answer, Evidence, Rejection
from crschat.recommender.registry import POLICIES, load_policy, train_policy, weights_owner

MANUAL = Path(__file__).parents[2] / "docs" / "own-policy.md"
PLUGIN = "halving"
OWNERS = [name for name in POLICIES if weights_owner(name) == name]


@pytest.fixture(scope="module", autouse=True)
def site(tmp_path_factory):
    """The manual's package as pip would install it, with three more that are broken."""
    code, project = re.findall(r"```(?:python|toml)\n(.*?)```", MANUAL.read_text("utf-8"), re.S)
    [(group, points)] = tomllib.loads(project)["project"]["entry-points"].items()
    points |= {"absent": "no_such_module:X", "idle": "halving:Halves", "a/b": "halving:Halving"}
    folder = tmp_path_factory.mktemp("site")
    (folder / "halving.py").write_text(code)
    (info := folder / "halving-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: halving\nVersion: 1\n")
    lines = [f"[{group}]", *(f"{name} = {address}" for name, address in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        registry._plugins.cache_clear()
        yield folder
    registry._plugins.cache_clear()


@pytest.fixture(scope="module", params=[*POLICIES, PLUGIN])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def split(scenes):
    return split_off_test(scenes, "random", 0)


@pytest.fixture(scope="module")
def trained(split):
    return cache(lambda owner: train_policy(owner, split[0]))


@pytest.fixture(scope="module")
def policy(name, split, trained):
    return load_policy(name, split[0].catalog, trained(weights_owner(name)).weights)


@pytest.fixture(scope="module")
def domain(name, split, trained, tmp_path_factory):
    folder, owner = tmp_path_factory.mktemp("scenes"), weights_owner(name)
    save_domain(folder, split[0], {owner: trained(owner)}, "made up")
    return load_domain(folder)


@pytest.fixture(params=["known", "names some", "names none"])
def person(request, split):
    liked = tuple(row(split[0].likes, 3).tolist())
    return {
        "known": Evidence(history=liked, user=3),
        "names some": Evidence(likes=liked[:3], dislikes=(0,), hidden=(9,)),
        "names none": Evidence(),
    }[request.param]


def test_finds_held_out_likes_far_better_than_chance(policy, split):
    setting = Experiment(protocol="budget", questions=(3,))
    found = [play(policy, case, setting)["HT@10"] for case in cases_for(*split, setting, 0)]
    assert np.mean(found) > 0.3  # chance is 0.06


@pytest.mark.parametrize("seeking", ["several", "one"])
def test_conversations_soon_end_in_a_hit(policy, split, seeking):
    setting = Experiment(protocol="multi" if seeking == "several" else "single", sample=40)
    turns = [play(policy, case, setting)["AT"] for case in cases_for(*split, setting, 0)]
    assert np.mean(turns) < 7.5  # lists at random would take 9


@pytest.mark.parametrize("own", POLICIES)
def test_a_strangers_likes_lead_to_their_scene(own, split, trained):
    policy = load_policy(own, split[0].catalog, trained(weights_owner(own)).weights)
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


@pytest.mark.parametrize("likes", [(), ("Band 2", "Band 8")])
def test_a_person_can_chat_with_it_and_take_turns_back(name, domain, likes):
    chat, shown = domain.start(likes, policy=name), []
    for reply in ["yes", "no", "skip"] * 6:
        turn = chat.next()
        if turn.kind == "question":
            chat.answer(reply)
        else:
            shown += [item.id for item in turn.items]
            chat.reject()
    chat.undo()
    assert chat.next() == turn
    assert len(set(shown)) == len(shown) >= 10


@pytest.mark.parametrize("owner", OWNERS)
def test_the_same_seed_trains_the_same_weights(owner):
    rng = np.random.default_rng(0)
    has, likes = (csr_array(rng.random(s) < 0.3, dtype=np.float32) for s in ((24, 5), (25, 24)))
    names = list(map(str, range(25)))
    data = Dataset(Catalog(names[:24], names[:24], names[:5], has), names, likes)
    first, again = (train_policy(owner, data, seed=1).weights for _ in range(2))
    assert all(np.array_equal(again[key], value) for key, value in first.items())


@pytest.mark.parametrize("owner", [*OWNERS, PLUGIN])
@pytest.mark.parametrize("attributes", [0, 3])
def test_trains_on_a_tiny_catalogue_that_nobody_has_used(owner, attributes):
    has = csr_array(np.arange(7)[:, None] % 4 == np.arange(attributes), dtype=np.float32)
    catalog = Catalog(list("abcdefg"), list("ABCDEFG"), list("xyz")[:attributes], has)
    policy = train_policy(owner, Dataset(catalog, [], csr_array((0, 7), dtype=np.float32)))
    assert sorted(policy.consider(Evidence()).top()) == list(range(7))
    assert 2 not in policy.consider(replace(Evidence(), likes=(2,))).top()


def test_playing_any_policy_from_the_command_line_needs_no_torch(split, trained, site, tmp_path):
    policies = {owner: trained(owner) for owner in (*OWNERS, PLUGIN)}
    save_domain(tmp_path / "all", split[0], policies, "made up")
    script = f"""
import io, sys
from crschat.cli.app import app
for name in {[*POLICIES, PLUGIN]}:
    sys.stdin = io.TextIOWrapper(io.BytesIO(b"scene 2\\njust show me\\n"))
    app(["play", "--domain", "all", "--json", "--policy", name], standalone_mode=False)
assert "torch" not in sys.modules
"""
    path = os.pathsep.join([str(site), *sys.path])
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}
    )
    ends = "".join(json.loads(line)["kind"][0] for line in output.splitlines()).split("e")[:-1]
    assert len(ends) == len(POLICIES) + 1
    assert all("r" in kinds for kinds in ends)  # each chat reached a recommendation


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("absent", "No module named 'no_such_module'"),
        ("idle", "no `train` method"),
        ("a/b", "cannot name a policy"),
        ("unheard-of", "choose from .*unicorn.*halving"),
    ],
)
def test_a_broken_plug_in_gets_one_line(split, broken, cause):
    with pytest.raises(CrschatError, match=cause):
        train_policy(broken, split[0])
