import errno
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy

from crschat import CrschatError, load_domain, training
from crschat.cli.train import domains_table
from crschat.domain import save_domain
from crschat.questions.bank import Question, write_bank
from crschat.storage import installed

GENRES = ["jazz", "metal", "folk", "Hip-Hop"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Twenty items, really trained."""
    root = tmp_path_factory.mktemp("trained")
    items = [f"{n:03},Band {n},{GENRES[n % 4]}|{80 + n % 2 * 10}s" for n in range(18)]
    items += ["018,Band 0,hip hop|seen live", "019,Bare,"]
    pairs = [f"u{u},{n:03}" for u in range(12) for n in range(u % 4, 16, 4)] + ["u0,404", "u0,000"]
    (root / "items.csv").write_text("\n".join(["item,name,tags", *items]))
    (root / "interactions.csv").write_text("\n".join(["user,item", *pairs]))
    prepared = training.prepare(
        training.TrainingRequest("bands", data=str(root), out=root / "bands")
    )
    training.train(prepared)
    return prepared


@pytest.fixture
def folder(trained, home):
    return shutil.copytree(trained.request.folder, home / "domains" / "bands")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def with_weights(**weights):
    return {"upsrec-plus": SimpleNamespace(weights=weights)}


def test_a_domain_comes_back_as_it_was_saved(trained, folder):
    domain, data = load_domain("bands"), trained.data
    for part in ("ids", "names", "attributes", "unspoken", "aliases", "wording"):
        assert getattr(domain.catalog, part) == getattr(data.catalog, part)
    assert (domain.catalog.has != data.catalog.has).nnz == 0
    assert domain.history("u1") == (1, (1, 5, 9, 13))
    assert domain.policy("upsrec-plus") is domain.policy()


def test_it_plays_at_once_with_plain_questions(folder):
    chat = load_domain(folder).start()
    assert chat.ask().style == "plain"
    chat.prefer("hip hop")
    assert all("Hip-Hop" in item.attributes for item in chat.top(3))


def test_a_known_user_is_not_shown_their_history(folder):
    shown = {item.id for item in load_domain(folder).start(user="u1").top(20)}
    assert len(shown) == 16 and not shown & {"001", "005", "009", "013"}
    with pytest.raises(CrschatError, match="No user 'u01'"):
        load_domain(folder).start(user="u01")


def test_an_untrained_policy_names_its_command(trained, folder):
    command = f"crschat train bands --data {trained.request.data} --out .* --policy upsrec`"
    with pytest.raises(CrschatError, match=command):
        load_domain(folder).policy("upsrec")


def test_saving_again_keeps_the_users_files_and_only_the_policies_that_fit(trained, folder):
    question = Question("Jazz for dinner?", "some jazz", "dinner", "jazz")
    write_bank(folder / "questions.jsonl", [question])
    (folder / "overrides.csv").write_text("attribute,action\nmetal,hide\n")
    save_domain(folder, trained.data, {}, "same data")
    assert load_domain(folder).policies == ["upsrec-plus"]

    changed = training.prepare(replace(trained.request, out=folder))
    save_domain(folder, changed.data, {}, "other data")
    domain = load_domain(folder)
    assert "metal" in domain.catalog.unspoken
    assert (domain.policies, domain.questions) == ([], [question])
    assert not list(folder.glob("upsrec-plus.*"))


def test_a_shared_domain_holds_nothing_about_users(trained, tmp_path):
    transposed = np.arange(6.0).reshape(2, 3).T
    policies = with_weights(**{"user.vectors": np.ones(3), "items": transposed})
    command = replace(trained.request, histories=False).command()
    save_domain(tmp_path / "d", trained.data, policies, "", keep_users=False, command=command)
    saved = b"".join(contents(tmp_path / "d").values())
    assert b'"u11"' not in saved and trained.request.data.encode() not in saved
    weights = safetensors.numpy.load_file(next((tmp_path / "d").glob("upsrec-plus.*")))
    assert list(weights) == ["items"] and (weights["items"] == transposed).all()
    with pytest.raises(CrschatError, match="no users' histories"):
        load_domain(tmp_path / "d").history("u1")


@pytest.mark.parametrize("failing_write", range(6))
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_domain(
    build, folder, monkeypatch, failing_write, failure
):
    before, data, writes = contents(folder), build(interactions="user,item\na,7\n").data, []

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) > failing_write:
            raise failure

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises((CrschatError, KeyboardInterrupt)):
        save_domain(folder, data, with_weights(w=np.ones(1)), "new")
    after = contents(folder)
    assert after == before if isinstance(failure, OSError) else after.items() >= before.items()
    assert len(load_domain(folder).start(user="u1").top(10)) == 10


KILLED_WHILE_SAVING = """
import os, signal, sys
from pathlib import Path
from crschat.catalog.sources import read_folder
from crschat.domain import save_domain

def kill_at_manifest(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("domain.json"):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_at_manifest)
save_domain(Path(sys.argv[1]), read_folder(Path(sys.argv[2])), {}, "new")
"""


def test_a_kill_at_the_last_moment_leaves_the_earlier_domain(folder, write):
    other = write("other/items.csv", "id,tags\n1,a\n").parent
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, folder, other])
    assert killed.returncode == -9
    assert len(load_domain(folder).start(user="u1").top(10)) == 10


@pytest.mark.parametrize("part", ["domain", "catalog", "has", "users", "likes", "upsrec-plus"])
@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-2] + b"!" + b[-1:]])
def test_damage_gets_a_clear_message_and_can_be_trained_over(trained, folder, part, damage):
    path = next(folder.glob(f"{part}.*"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(CrschatError, match=f"damaged \\({part}"):
        load_domain(folder).start(user="u1")
    save_domain(folder, trained.data, {}, "again")
    assert load_domain(folder).history("u1")[1] == (1, 5, 9, 13)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format": 99}, "upgrade crschat"),
        ({"parts": {"catalog": "../catalog.0123456789abcdef.json"}}, "damaged"),
        ({"wording": {"question": 5}}, "damaged"),
    ],
)
def test_a_newer_or_edited_manifest(folder, edit, message):
    path = folder / "domain.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | edit))
    with pytest.raises(CrschatError, match=message):
        load_domain(folder)


@pytest.mark.parametrize("manifest", ['{"format": 99}', '{"made by": "another program"}'])
def test_what_we_did_not_write_is_not_overwritten(trained, write, manifest):
    path = write("out/domain.json", manifest)
    with pytest.raises(CrschatError):
        save_domain(path.parent, trained.data, {}, "")
    assert contents(path.parent) == {"domain.json": manifest.encode()}


def test_the_listing_survives_a_damaged_domain(folder):
    (shutil.copytree(folder, folder.with_name("hurt")) / "domain.json").write_text("{")
    listed = domains_table(installed()).splitlines()
    assert next(line for line in listed if "bands" in line).split()[:4] == [
        "bands",
        "20",
        "7",
        "12",
    ]
    assert "damaged" in next(line for line in listed if line.startswith("hurt"))
