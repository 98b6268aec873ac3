import re
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import tomlkit
from scipy.sparse import csr_array

from crschat.catalog.catalog import Catalog, Dataset, Wording
from crschat.cli.app import main
from crschat.domain import save_domain
from crschat.questions.bank import Question, write_bank
from crschat.recommender.registry import train_policy
from crschat.study.flow import open_study
from crschat.study.folder import create, load_activity
from crschat.study.pages import SUBMIT, PageReply
from crschat.study.reception import Reception, Visitor, new_key
from crschat.study.results import read_data
from crschat.study.store import Recruit, StudyStore, database

GENRES = ["jazz", "metal", "folk", "techno", "opera", "reggae", "blues", "disco"]
MOODS = ["mellow", "loud", "gloomy", "sunny", "live", "vintage"]
USES = ["cooking", "lifting", "hiking", "coding", "bathing", "sailing", "driving", "dancing"]


@pytest.fixture(scope="session")
def domain(tmp_path_factory):
    """A made-up catalogue with a really trained policy and a bank."""
    rng, count = np.random.default_rng(0), 240
    genre = np.arange(count) % len(GENRES)
    has = np.hstack([np.eye(len(GENRES))[genre], rng.random((count, len(MOODS))) < 0.35])
    taste = rng.integers(len(GENRES), size=(120, 1))
    likes = rng.random((120, count)) < np.where(genre == taste, 0.3, 0.01)
    names = ["[/b]<i>Band</i>", *(f"Band {chr(65 + n % 26)}{n}" for n in range(1, count))]
    catalog = Catalog(
        [f"i{n}" for n in range(count)],
        names,
        GENRES + MOODS,
        csr_array(has.astype(np.float32)),
        wording=Wording("artist", "artists", "some music", "Are you in the mood for {}?"),
    )
    data = Dataset(catalog, [f"u{n}" for n in range(120)], csr_array(likes.astype(np.float32)))
    folder = tmp_path_factory.mktemp("bands")
    save_domain(folder, data, {"upsrec-plus": train_policy("upsrec-plus", data)}, "made up")
    bank = [
        Question(f"Do you want some {genre} for {use}?", "some music", use, genre)
        for genre, use in zip(GENRES, USES, strict=True)
    ]
    write_bank(folder / "questions.jsonl", bank)
    return folder


class Bench:
    """A study folder, a clock that the test moves, and people to send through it."""

    def __init__(self, folder):
        self.folder, self.now, self.stores = folder, 1_000_000.0, []

    def edit(self, **changes):
        """`conversation__design="between"` sets a key; numbers pick an entry of a list."""
        path = self.folder / "study.toml"
        document = tomlkit.parse(path.read_text("utf-8")).unwrap()
        for key, value in changes.items():
            *tables, last = (int(p) if p.isdigit() else p for p in key.split("__"))
            place = document
            for table in tables:
                place = place[table]
            place[last] = value
        path.write_text(tomlkit.dumps(document), "utf-8")
        return self

    def load(self):
        return load_activity(self.folder)

    def open(self, accept_change=False):
        """Start the study, or start it again as after a crash."""
        study = open_study(self.folder, accept_change=accept_change, clock=lambda: self.now)
        self.stores.append(study.store)
        self.desk = Reception(study)
        return self

    def visitor(self, name, session=""):
        return Visitor(new_key(), Recruit(external_id=name, session_id=session))

    def join(self, name, session=""):
        visitor = self.visitor(name, session)
        assert self.send(visitor, SUBMIT) is None
        return visitor

    def page(self, visitor):
        return self.desk.show(visitor).page

    def send(self, visitor, action=SUBMIT, **values):
        self.now += 2
        turn = self.desk.show(visitor).turn
        return self.desk.reply(visitor, turn, PageReply(action=action, values=values))

    def step(self, visitor, **closing):
        """Answer the page on screen in the simplest way; option 2 passes the attention check."""
        page = self.page(visitor)
        if page.buttons:
            return self.send(visitor, "yes")
        usual = {
            field.name: "2" if field.options else f"Is this question number {self.now}?"
            for field in page.fields
            if field.required
        }
        if page.title == "Last questions":
            usual |= closing
        return self.send(visitor, **usual)

    def start(self, visitor, **likes):
        return self.send(visitor, situation="A long drive", **likes)

    def until(self, visitor, kind="done", **closing):
        for _ in range(200):
            if self.page(visitor).kind == kind:
                return visitor
            self.step(visitor, **closing)
        raise AssertionError(f"never came to a {kind} page")

    def data(self):
        with closing(StudyStore(database(self.folder))) as store:
            return read_data(store)

    def bytes_on_disk(self):
        return b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())


@pytest.fixture
def make(tmp_path, request):
    benches = []

    def make(kind="conversation", /, **changes):
        folder = tmp_path / f"study{len(benches)}"
        create(
            folder, kind, str(request.getfixturevalue("domain")) if kind == "conversation" else ""
        )
        benches.append(Bench(folder))
        return benches[-1].edit(**changes) if changes else benches[-1]

    yield make
    for bench in benches:
        for store in bench.stores:
            store.close()


@pytest.fixture
def crschat(monkeypatch, capsys):
    """Run the command; returns (status, stdout, stderr)."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["crschat", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def serve():
    """Start `crschat study serve` on a free port; returns its address and its process."""
    servers = []

    def start(folder, *options):
        command = [sys.executable, "-m", "crschat", "study", "serve", str(folder), "--port", "0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        servers.append(server := subprocess.Popen([*command, *options], **pipes))
        address = server.stdout.readline().strip()
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address), server.stderr.read()
        return address, server

    yield start
    for server in servers:
        server.kill()
        server.communicate()
