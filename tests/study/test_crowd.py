"""Rating and collection studies."""

import csv
from collections import Counter

import pytest

from crschat.errors import CrschatError
from crschat.questions.training.rows import read_rows
from crschat.study import notices
from crschat.study.activities.ledger import Written
from crschat.study.analysis import tables
from crschat.study.analysis.report import build_report
from crschat.study.pages import InvalidReply

PASSES = {"grammar": "1", "yes_no": "1", "usage": "1", "asker": "1"}


def recruit_all(bench, act):
    """Send people through until no work is left; `act` answers everything but questionnaires."""
    for number in range(100):
        visitor = bench.visitor(f"w{number}")
        if bench.send(visitor) == notices.NO_WORK:
            return
        while (page := bench.page(visitor)).kind != "questionnaire":
            act(visitor, page)
        bench.until(visitor)
    raise AssertionError("the work never ran out")


def test_each_question_gets_three_raters_who_see_each_source_once(make):
    bench = make("rating").open()
    bench.step(bench.join("gone"))
    bench.now += 3600
    recruit_all(bench, lambda visitor, page: bench.step(visitor))
    rows = [r for r in tables.counted(tables.ratings(bench.data())) if r["aspect"] == "grammar"]
    assert list(Counter(row["question"] for row in rows).values()) == [3] * 24
    assert len({(row["participant"], row["source"]) for row in rows}) == len(rows)


def test_a_preference_goes_to_its_system_whichever_side_it_was_on(make):
    bench = make("rating", rating__method="pairwise", rating__raters=2).open()

    def prefer_the_template(visitor, page):
        assert "template" not in page.model_dump_json()
        side = "1" if "that is great for" in page.quotes[0].text else "5"
        bench.send(visitor, grammar=side, usefulness="3", answerability="1")

    recruit_all(bench, prefer_the_template)
    data = bench.data()
    assert Counter(row["shown_as"] for row in tables.ratings(data)) == {"A": 36, "B": 36}
    (found,) = (finding for finding in build_report(data).findings if finding.significant)
    assert str(found).startswith("Grammar is lower for rewritten than for template: -2.00")


def test_banks_are_rated_by_model_without_their_banned_questions(make):
    bench = make("rating", rating__files=["bank.jsonl"])
    (bench.folder / "bank.jsonl").write_text(
        '{"text": "For camping?", "usage": "camping", "model": "nsqg", "status": "new"}\n'
        '{"text": "For sin?", "usage": "sin", "model": "tqg", "status": "banned"}\n'
    )
    asked = {"question": "For camping?", "source": "camping", "system": "nsqg"}
    assert bench.load()[1].materials == {"1": [asked]}
    with pytest.raises(CrschatError, match=r"rating\.files: .* two systems"):
        bench.edit(rating__method="pairwise").load()


def test_a_system_is_one_however_it_is_spelt_and_is_never_guessed(make):
    bench = make("rating")
    clean, path = bench.load()[1].materials, bench.folder / "questions.csv"
    text = path.read_text("utf-8")
    path.write_text(text.replace("tent,template", "tent,TEMPLATE.").replace(",", ";"), "utf-8")
    assert bench.load()[1].materials == clean
    path.write_text(text.replace("tent,template", "tent,"), "utf-8")
    with pytest.raises(CrschatError, match="names no system"):
        bench.load()


def test_a_broken_line_of_materials_is_refused(make):
    bench = make("collection")
    (bench.folder / "sentences.csv").write_text("category,sentence\nTent,Good, for camping\n")
    with pytest.raises(CrschatError, match=r"collection\.file: .*line 2"):
        bench.load()


@pytest.mark.parametrize(
    ("faults", "verdict"),
    [
        ({}, "approved"),
        ({"grammar": 2}, "approved"),
        ({"grammar": 3}, "rejected"),
        ({"grammar": 2, "asker": 2}, "rejected"),
        ({"grammar": 2, "asker": 1}, "borderline"),
    ],
)
def test_the_papers_validation_rule(faults, verdict):
    assert Written("r", "q", 3, Counter(faults)).verdict == verdict


@pytest.fixture
def collected(make):
    bench = make("collection")
    (bench.folder / "sentences.csv").write_text(
        "category,sentence\nTent,Good for snow.\nPan,Came fast.\nBike,Good for hills.\n"
    )
    bench.open()
    spoilers = {"Good for snow.": "Do you me want bad?", "Good for hills.": None}

    def act(visitor, page):
        shown = page.quotes[0].text
        if page.kind == "validate":
            return bench.send(visitor, **PASSES | {"grammar": "2" if "bad" in shown else "1"})
        if page.kind == "paraphrase":
            assert len(page.quotes) == 3
            assert "Good for" not in page.model_dump_json()
        text = spoilers.pop(shown, f"Is it for {page.kind} {bench.now}?")
        if shown == "Came fast." or text is None:
            return bench.send(visitor, "n/a")
        return bench.send(visitor, question=text)

    recruit_all(bench, act)
    return bench


def test_collection_reruns_what_failed_and_exports_the_authors_layout(collected, crschat):
    assert crschat("study", "export", collected.folder)[0] == 0
    with (collected.folder / "results" / "training.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert ",".join(header) == (
        "category,sentence,question1,question2,question3,paraphrase1,paraphrase2"
    )
    tent, pan, bike = rows
    assert pan == ["Pan", "Came fast.", "", "", "", "", ""]
    for row in (tent, bike):
        assert [text.split()[3] for text in row[2:]] == ["write"] * 3 + ["paraphrase"] * 2
    read = read_rows(collected.folder / "results" / "training.csv")
    assert [(row.text, len(row.questions)) for row in read] == [
        ("Good for snow.", 5),
        ("Came fast.", 0),
        ("Good for hills.", 5),
    ]
    jobs = [{step.kind for step in person.plan} for person in collected.data().participants]
    assert all(len(kinds - {"questionnaire"}) == 1 for kinds in jobs)


def test_an_open_sentence_is_not_exported_as_not_applicable(make):
    bench = make("collection").open()
    bench.until(bench.join("ann"))
    assert list(tables.training(bench.data())) == []


def test_a_copy_of_the_sentence_is_no_question(make):
    bench = make("collection").open()
    visitor = bench.join("ann")
    with pytest.raises(InvalidReply, match="own words"):
        bench.send(visitor, question=bench.page(visitor).quotes[0].text.upper() + "?")


def test_forgetting_a_writer_erases_their_words_from_other_peoples_pages(collected, crschat):
    data = collected.data()
    writer = data.participants[1]
    texts = [e.reply.values.get("question") for e in data.events[writer.id]]
    texts = [text.encode() for text in texts if text]
    assert all(collected.bytes_on_disk().count(text) > 3 for text in texts) and texts
    assert crschat("study", "forget", collected.folder, writer.id)[0] == 0
    assert not any(text in collected.bytes_on_disk() for text in texts)
    assert collected.page(collected.join("newcomer")).kind == "write"
