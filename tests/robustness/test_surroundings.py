"""A read-only home, a full disk, closed streams, no network, and whatever is typed."""

import json
import os
import random

import pytest

from crschat.domain import save_domain

PLAY = "play --domain bands --policy mf"
RETRAIN = "train bands --items items.csv"
WRITERS = {
    "train": RETRAIN,
    "profile": f"{PLAY} --profile ana",
    "new profile": f"{PLAY} --profile ben",
    "study init": "study init other --kind rating",
    "study pilot": "study pilot study --participants 2",
    "study serve": "study serve writing --port 0",
    "study report": "study report study",
    "study export": "study export study",
    "study forget": "study forget study nobody",
}


@pytest.fixture(autouse=True)
def items(saved):
    (saved / "items.csv").write_text("item,tags\n1,x\n2,y\n3,x|y\n")


@pytest.fixture
def read_only(saved):
    paths = [saved, *saved.rglob("*")]
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    yield
    for path in paths:
        path.chmod(0o755)


@pytest.mark.parametrize("writer", [*WRITERS.values(), "profiles delete ana"])
def test_a_read_only_home(crschat, read_only, writer):
    """Only a write that was really denied gives these words, so root cannot pass by default."""
    outcome = crschat(writer, stdin="typed")
    assert "Permission denied" in outcome.refusal() or "readonly" in outcome.refusal()
    assert not outcome.added


def test_a_read_only_home_can_be_played_from(crschat, saved, request):
    (saved / "typed").write_text("save\nno\n")
    request.getfixturevalue("read_only")
    outcome = crschat(PLAY, stdin="typed")
    assert outcome.status == 0
    assert "Permission denied" in outcome.out and "Setting those aside" in outcome.out


@pytest.mark.parametrize(
    ("writer", "room"),
    # A disk that fills while a domain is saved is tested without training, in test_domain.py.
    [(writer, room) for writer in WRITERS for room in (0, 200) if (writer, room) != ("train", 200)],
)
def test_a_full_disk(crschat, writer, room):
    outcome = crschat(WRITERS[writer], stdin="typed", stdout=os.devnull, disk=room)
    assert "File too large" in outcome.refusal() or "disk" in outcome.refusal()
    assert not [name for name in outcome.added if "sqlite" not in name]


PRINTERS = [PLAY, f"{PLAY} --json", "domains", "profiles", f"{RETRAIN} --dry-run", "--help"]


@pytest.mark.parametrize("printer", PRINTERS)
def test_output_that_cannot_be_written(crschat, printer):
    assert "No space left" in crschat(printer, stdout="/dev/full").refusal()
    unread = crschat(printer, stdout="closed pipe")
    assert unread.status == 2
    assert "pipe" not in unread.err.lower() and "crschat" not in unread.err


@pytest.mark.parametrize("stream", ["stdin", "stdout", "stderr"])
def test_a_stream_may_be_closed(crschat, stream):
    assert crschat(PLAY, **{stream: "closed"}).status == 0


@pytest.mark.parametrize("stderr", ["closed pipe", "/dev/full"])
def test_work_outlives_its_log(crschat, stderr):
    assert crschat(f"{RETRAIN} --dry-run", stderr=stderr).status == 0
    assert crschat("play --domain absent", stderr=stderr).status == 2


def test_no_network(crschat):
    outcome = crschat("train films --data ml-100k")
    assert "Cannot download" in outcome.refusal()
    assert not outcome.added


def test_too_little_memory(crschat, saved):
    (weights,) = saved.glob("home/domains/bands/mf.*")
    os.truncate(weights, 5 << 30)
    assert "Out of memory" in crschat(PLAY).refusal()


LONG = "x" * 100_000


@pytest.mark.parametrize(
    "command",
    [
        "play --pace fast",
        "play --nonsense",
        "pley",
        "train",
        "play --domain ~nobody7",
        "train a --data ~nobody7",
        f"play --domain {LONG}",
        f"{PLAY} --like {LONG}",
        f"{PLAY} --user {LONG}",
        f"{PLAY} --policy {LONG}",
        f"{PLAY} --like \x1b[2J\udcff",
        f"train a --data {LONG}",
        f"train a --items {LONG}",
        f"train a --items items.csv --out {LONG}",
        f"study init {LONG}",
        f"study report {LONG}",
        "study init items.csv",
        "study serve writing --port 0 --host \udcff",
    ],
    ids=lambda command: ascii(command[:40]),
)
def test_bad_arguments(crschat, command):
    assert crschat(command.split(" ")).refusal()


def test_an_id_that_is_not_unicode_is_nobodys(crschat):
    outcome = crschat(["study", "forget", "study", "\udcff"])
    assert (outcome.status, "No participant" in outcome.err) == (2, True)


def test_a_domain_can_quote_a_name_that_is_not_unicode(crschat, saved, scenes):
    save_domain(saved / "home/domains/cafe", scenes, {}, origin="caf\udce9.csv")
    assert "yours: caf\ufffd.csv" in crschat("domains").out


def test_the_plain_chat_suggests_newer_items_only_where_they_have_years(crschat):
    told = crschat(f"{PLAY} --plain", typed=b"show me\n").out
    assert "Or say less famous, others," in told


TYPED = {
    "empty": b"",
    "blank lines": b"\n \n\r\n",
    "truncated": "yes\n語".encode()[:-1],
    "binary": random.Random(0).randbytes(3000),
    "nested": b"(" * 400 + b"\n" + b"not " * 120 + b"\n" + b'{"a":' * 100_000 + b"\n",
    "long": b"y" * 5_000_000 + b"\nsave " + b"a." * 100_000 + b"\n",
    "names in a row": b"band " * 99 + b"\n" + b"1-10 " * 99 + b"\n" + "ﷺ".encode() * 499 + b"\n",
    "odd paths": b"save \0.md\nsave " + b"a" * 400 + b".md\nsave ~nobody7/a.md\nsave typed/a.md\n",
    "odd numbers": "undo 99\nlike ٣\nflip 0\nwhy ²\ntake 11\n".encode(),
}


@pytest.mark.parametrize("typed", TYPED)
@pytest.mark.parametrize("mode", ["--plain", "--json"])
def test_a_chat_goes_on_whatever_is_typed(crschat, mode, typed):
    outcome = crschat(f"{PLAY} {mode}", typed=TYPED[typed])
    assert (outcome.status, outcome.err, outcome.added) == (0, "", set())
    assert outcome.out.replace("\n", "").isprintable()
    if mode == "--json":
        assert [json.loads(line) for line in outcome.out.splitlines()][-1]["kind"] == "end"
    else:
        assert "To try:" in outcome.out


@pytest.mark.parametrize("mode", ["--plain", "--json"])
def test_an_endless_line_ends_the_chat(crschat, mode):
    assert "10,000,000" in crschat(f"{PLAY} {mode}", stdin="/dev/zero").refusal()
