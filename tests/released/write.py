"""Write what users store, with a released crschat, for test_released.py to open ever after.

    PYTHONPATH=CHECKOUT python tests/released/write.py tests/released/VERSION

Add a folder for each release that changes a format, and never write an old one again.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from crschat.study.flow import open_study
from crschat.study.pages import SUBMIT, PageReply
from crschat.study.reception import Reception, Visitor, new_key
from crschat.study.store import Recruit

CASES = Path(__file__).resolve().parents[1] / "cases" / "files"
CHATS = [
    ("teas", "I like Misty Sencha\nI hate Masala Chai\nI like Garden Mint\nyes"),
    ("lastfm", "I like Radiohead\nI hate Britney Spears\nyes\nno\nshow me\ndone"),
    ("lastfm", "I like Miles Davis\nsomething for studying\nno\nyes"),
    ("movies", "I like Toy Story\nI hate Titanic\nyes\nshow me\ndone"),
    ("movies", "I like Fargo\nno"),
]


def crschat(*arguments, typed=""):
    subprocess.run([sys.executable, "-m", "crschat", *arguments], input=typed.encode(), check=True)


def write_domain():
    from crschat.questions.curation import BankFiles, Curation  # Both are there in every release.

    data = ["--items", "teas.csv", "--interactions", "ratings.csv", "--noun", "tea"]
    crschat("train", "teas", *data, "--policy", "upsrec")
    crschat("build-questions", "reviews.csv", "--domain", "teas")
    bank = Curation(BankFiles.to_curate(None, "teas"))
    bank.reword(bank.search("caffeine-free")[0], "Do you want a bedtime tea without caffeine?")
    bank.decide(next(at for at, q in enumerate(bank.questions) if not q.edited), "banned")


def write_study(name, domain, favourite):
    """One participant finishes, one stops at a question, and one at a list."""
    crschat("study", "init", name, "--domain", domain)
    study = open_study(Path(name))
    with closing(study.store):
        desk = Reception(study)
        for person, stop in (("ana", "done"), ("ben", "question"), ("cho", "recommendation")):
            visitor = Visitor(new_key(), Recruit(external_id=person))
            while (shown := desk.show(visitor)).page.kind != stop or shown.turn < 2 + (
                domain != "teas"
            ):
                assert shown.page.kind != "done"
                page = shown.page
                values = {f.name: "2" for f in page.fields if f.required}
                values |= {"like1": favourite} if page.kind == "start" else {}
                reply = PageReply(action="yes" if page.buttons else SUBMIT, values=values)
                assert desk.reply(visitor, shown.turn, reply) is None


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["CRSCHAT_HOME"] = "home"
        for file in ("teas.csv", "ratings.csv", "reviews.csv"):
            shutil.copy(CASES / file, file)
        write_domain()
        for domain, typed in CHATS:
            crschat("play", "--domain", domain, "--profile", "ana", "--plain", typed=typed + "\n")
        write_study("teas-study", "teas", "Misty Sencha")
        write_study("lastfm-study", "lastfm", "Radiohead")
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns("*.lock", "[rt]*s.csv"))
