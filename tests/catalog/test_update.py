"""`crschat update`."""

import shutil
from pathlib import Path

import pytest

from crschat import CrschatError, load_domain, training
from crschat.catalog.raw import FileOptions
from crschat.dialogue.profiles import Recognizer
from crschat.updating import update

CASES = Path(__file__).parents[1] / "cases"
ITEMS = (CASES / "shop" / "items.csv").read_text()
HEADER = ITEMS.splitlines()[0] + "\n"
SCARF = "n1,Elm Scarf,Clothing|Women|Scarves|Green,12\n"
BRA = "n2,Elm Sports Bra,Clothing|Women|Lingerie|Sports Bras|Blue,22\n"


@pytest.fixture
def folder(trained_shop, tmp_path):
    return shutil.copytree(trained_shop, tmp_path / "shop")


@pytest.fixture
def updated(folder, write):
    def updated(items, interactions=None, **flags):
        pairs = interactions and write("new.csv", interactions)
        report = update(str(folder), write("now.csv", items), pairs, **flags)
        return load_domain(folder), report.changes

    return updated


def offered(chat):
    return [item.id for item in chat.top(1000)]


def test_the_same_file_changes_nothing(folder, updated):
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    _, changes = updated(ITEMS, (CASES / "shop" / "ratings.csv").read_text())
    assert not [what for what in changes if what.startswith("Items")]
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_items_are_added_changed_withdrawn_and_brought_back(updated):
    now = ITEMS.replace("Men|Shirts|Black,15", "Men|Shirts|Red,99")
    now = "".join(line for line in now.splitlines(True) if not line.startswith("s10,"))
    domain, changes = updated(now + SCARF + BRA)
    counts = {what: len(changes[f"Items {what}"]) for what in ("added", "changed", "withdrawn")}
    assert counts == {"added": 2, "changed": 1, "withdrawn": 1}
    for wish, first in (("a scarf", "n1"), ("a red shirt", "s64")):
        chat = domain.start()
        chat.say(wish)
        assert offered(chat)[0] == first
    chat.say("under $50")
    assert "s64" not in offered(chat)
    assert "s10" not in offered(domain.start())
    assert domain.catalog.item_index["s10"] in domain.history("u0")[1]

    domain, changes = updated(ITEMS)
    assert {"s10"} == {"s10", "n1", "n2"} & {*offered(domain.start())}
    assert not domain.catalog.askable[domain.catalog.attribute_index["Red"]]


def test_a_new_item_ranks_higher_for_those_who_like_its_kind(updated):
    domain, _ = updated(HEADER + BRA, partial=True)
    fan, other = (offered(domain.start(likes=likes)) for likes in (["s2", "s5"], ["s58", "s61"]))
    assert fan.index("n2") < other.index("n2")


def test_a_file_of_few_items_is_not_guessed_at(folder, updated):
    with pytest.raises(CrschatError, match=r"lacks 82 of the 82 .* --partial"):
        updated(HEADER + SCARF)
    updated(HEADER + SCARF, partial=False, dry_run=True)
    assert len(offered(load_domain(folder).start())) == 82
    sold_out = "id,name,categories,in_stock\ns2,Alder Sports Bra 2,Clothing,0\n"
    assert len(offered(updated(sold_out, partial=True)[0].start())) == 81
    assert offered(updated(HEADER + SCARF, partial=False)[0].start()) == ["n1"]


def test_new_ratings_are_laid_over_the_old(updated):
    domain, _ = updated(ITEMS + SCARF, "user,item,rating\nu0,s13,1\nu0,s2,2\nzoe,n1,5\n")
    liked = {domain.catalog.ids[item] for item in domain.history("u0")[1]}
    assert {"s10", "s13"} & liked == {"s10"}
    assert not {"s1", "s2", "s13"} & {*offered(domain.start(user="u0"))}
    assert domain.history("zoe")[1] == (domain.catalog.item_index["n1"],)


def test_a_dislike_follows_an_item_to_its_new_id(updated):
    domain, _ = updated(ITEMS.replace("s2,", "b2,"))
    remembered = Recognizer(domain.catalog)("s2", "Alder Sports Bra 2")
    assert "b2" in offered(domain.start())
    assert "b2" not in offered(domain.start(dislikes=[remembered]))


def test_a_released_domain_keeps_its_bank_and_says_which_policy_went(crschat, tmp_path):
    released = CASES.parent / "released" / "0.1.0" / "home" / "domains" / "teas"
    folder = shutil.copytree(released, tmp_path / "teas")
    before = load_domain(folder)
    questions, purposes = before.bank, before.purposes
    done = crschat("update", folder, "--items", CASES / "stored" / "teas-more.csv")
    assert done.returncode == 0, done.stderr
    assert "Items added: 3" in done.stdout
    assert "(upsrec)" in done.stdout
    after = load_domain(folder)
    assert (after.bank, after.purposes) == (questions, purposes)
    assert len(offered(after.start())) == 15


def test_a_domain_for_sharing_reads_files_as_before_and_keeps_no_history(write, tmp_path):
    items = write("a.csv", "id,name,Acidity\n1,Ash,High\n2,Birch,Low\n3,Cob,High\n")
    pairs = write("b.csv", "user,item\nsecret-ana,1\nsecret-ana,3\n")
    flags = {"options": FileOptions(attribute_columns=("Acidity",)), "histories": False}
    request = training.TrainingRequest(
        "c", items=items, interactions=pairs, out=tmp_path / "c", **flags
    )
    training.train(training.prepare(request))
    update(str(request.out), write("a.csv", items.read_text() + "4,Elm,Low\n"), pairs)
    assert load_domain(request.out).catalog.item(3).attributes == ("low acidity",)
    stored = b"".join(path.read_bytes() for path in request.out.iterdir())
    assert b"secret" not in stored
    assert str(tmp_path).encode() not in stored


def test_a_shipped_domain_is_left_alone(write):
    with pytest.raises(CrschatError, match="ships with crschat"):
        update("movies", write("a.csv", ITEMS))
