"""Rating and collection studies."""

import csv
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat.catalog.tables.cells import as_typed, inert
from crschat.errors import CrschatError
from crschat.questions.training.rows import read_rows
from crschat.study import results
from crschat.study.kinds import complete
from crschat.study.kinds.collection import WrittenQuestion, sentences_of, training
from crschat.study.kinds.rating import ratings
from crschat.study.pages import InvalidReply
from crschat.study.results import build_report

PASSES = {"grammar": "1", "yes_no": "1", "usage": "1", "asker": "1"}


def recruit_all(bench, act):
    """Send people through until no work is left; `act` answers everything but questionnaires."""
    for number in range(100):
        visitor = bench.visitor(f"w{number}")
        if bench.page(visitor).kind == "closed":
            return
        assert bench.send(visitor) is None
        while (page := bench.page(visitor)).kind != "questionnaire":
            act(visitor, page)
        bench.until(visitor)
    raise AssertionError("the work never ran out")


def test_each_question_gets_three_raters_who_see_each_source_once(make):
    bench = make("rating").open()
    bench.step(bench.join("gone"))
    bench.now += 3600
    recruit_all(bench, lambda visitor, page: bench.step(visitor))
    rows = [r for r in complete(ratings(bench.data())) if r["aspect"] == "grammar"]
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
    assert Counter(row["shown_as"] for row in ratings(data)) == {"A": 36, "B": 36}
    (found,) = (finding for finding in build_report(data).findings if finding.significant)
    assert str(found).startswith("Grammar is lower for rewritten than for template: -2.00")


def test_banks_are_rated_by_model_without_their_banned_questions(make):
    bench = make("rating", rating__files=["bank.jsonl"])
    (bench.folder / "bank.jsonl").write_text(
        '{"text": "For camping?", "usage": "camping", "model": "nsqg", "status": "new"}\n'
        '{"text": "For sin?", "usage": "sin", "model": "tqg", "status": "banned"}\n'
    )
    asked = {"question": "For camping?", "source": "camping", "system": "nsqg"}
    assert bench.load().materials == {"1": [asked]}
    with pytest.raises(CrschatError, match=r"rating\.files: .* two systems"):
        bench.edit(rating__method="pairwise").load()


def test_a_system_is_one_however_it_is_spelt_and_is_never_guessed(make):
    bench = make("rating")
    clean, path = bench.load().materials, bench.folder / "questions.csv"
    text = path.read_text("utf-8")
    path.write_text(text.replace("tent,template", "tent,TEMPLATE.").replace(",", ";"), "utf-8")
    assert bench.load().materials == clean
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
    assert WrittenQuestion("r", "q", 3, Counter(faults)).verdict == verdict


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
    assert list(training(bench.data())) == []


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
    status, printed, _ = crschat("study", "forget", collected.folder, writer.id)
    # Two questions are gone, and without their N/A the third sentence needs three writers.
    assert status == 0 and "Needed again: 5 question(s) to write, 15 check(s)" in printed
    assert not any(text in collected.bytes_on_disk() for text in texts)
    assert collected.page(collected.join("newcomer")).kind == "write"


def written(make, questions, sentence="Good for snow."):
    """A study of one sentence, with a finished writer for each ID and question."""
    bench = make("collection")
    (bench.folder / "sentences.csv").write_text(f"category,sentence\nTent,{sentence}\n", "utf-8")
    bench.open()
    for name, question in questions.items():
        bench.send(writer := bench.join(name), question=question)
        bench.until(writer)
    return bench


def approve(bench):
    def act(visitor, page):
        bench.send(visitor, **PASSES, question=f"Is it for use {bench.now}?")

    recruit_all(bench, act)


@pytest.mark.parametrize("answered", range(4))
def test_forgetting_a_writer_spares_the_same_words_of_another_and_withdraws_open_jobs(
    make, crschat, answered
):
    same, other = "Do you camp in snow?", "Is it for winter?"
    bench = written(make, {"ann": same, "bob": same, "cat": other})
    checker = bench.join("checker")
    for _ in range(answered):
        bench.send(checker, **PASSES)
    ann, *_, before = bench.data().participants
    is_open = ann.plan[0].data["ref"] in [s.data.get("ref") for s in before.plan[answered:]]
    _, printed, _ = crschat("study", "forget", bench.folder, "ann")
    assert ("Withdrew 1 open job" in printed) == is_open
    assert "1 question(s) to write" in printed
    while (page := bench.page(checker)).kind != "questionnaire":
        assert "(erased)" not in page.model_dump_json()
        bench.send(checker, **PASSES)
    bench.until(checker)
    (sentence,) = sentences_of(bench.data())
    assert [(each.text, each.votes) for each in sentence.written] == [(same, 1), (other, 1)]
    shown = [row["shown"] for row in results.events(bench.data()) if row["page"] == "validate"]
    assert sorted(shown) == ["(erased)"] * (not is_open) + [same, other]
    approve(bench)
    assert sentences_of(bench.data())[0].stage == "complete"


def test_no_id_in_a_question_reaches_anyone_elses_rows(make, crschat):
    ids = ["60fd1e2a9b3c4d5e6f708192", "jane.doe@example.org", "zebedee"]
    typed = [f"Is {ids[0].upper()} or x{ids[1]} camping?", "Do you ski much?", "Is Zebedee cold?"]
    bench = written(make, dict(zip(ids, typed, strict=True)))
    approve(bench)
    assert not any(
        ids[0] in e.page.model_dump_json().lower() for e in bench.data().counted_events()
    )
    for form in ("csv", "jsonl"):
        crschat("study", "export", bench.folder, "--format", form)
    text = "".join(path.read_text("utf-8") for path in (bench.folder / "results").iterdir())
    assert text.count("camping?") > 6
    assert not any(each in text.lower() for each in ids)
    crschat("study", "forget", bench.folder, ids[1])
    assert ids[1].encode() not in bench.bytes_on_disk()


def test_training_data_is_safe_in_a_spreadsheet_and_is_read_back_exactly(make, crschat):
    typed = ["- Great for hiking?", "'=SUM(1) for hiking?", "'Tis good for hiking?"]
    bench = written(make, dict(zip(["ann", "bob", "cat"], typed, strict=True)), "+ for snow")
    approve(bench)
    crschat("study", "export", bench.folder)
    path = bench.folder / "results" / "training.csv"
    _, cells = csv.reader(path.read_text("utf-8").splitlines())
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    (row,) = read_rows(path)
    assert (row.text, [*row.questions[:3]]) == ("+ for snow", typed)


@settings(derandomize=True, max_examples=200)
@given(st.text("'=+-@a "))
def test_any_text_survives_being_made_inert(text):
    assert as_typed(inert(text)) == text and not inert(text).startswith(tuple("=+-@"))


def test_a_written_question_is_not_dropped_by_the_other_button(make):
    bench = make("collection").open()
    with pytest.raises(InvalidReply, match="Clear this box"):
        bench.send(bench.join("ann"), "n/a", question="Do you camp in snow?")


def test_a_systems_mean_is_over_its_questions(make):
    bench = make("rating", rating__raters=1)
    sources = ["tent"] * 4 + ["bike", "pan"]
    rows = [f"{s},{who},{who} {s} {n}?" for who in "AB" for n, s in enumerate(sources)]
    (bench.folder / "questions.csv").write_text("\n".join(["source,system,question", *rows]))
    bench.open()

    def rate(visitor, page):
        system, source, _ = page.quotes[0].text.split()
        value = "3" if system == "B" else "5" if source == "tent" else "1"
        bench.send(visitor, **{field.name: value for field in page.fields})

    recruit_all(bench, rate)
    measure, _, _, test = build_report(bench.data()).findings[0].contrast
    assert [e.mean for e in measure.estimates().values()] == pytest.approx([11 / 3, 3])
    assert test.difference.mean == pytest.approx(2 / 3)


@pytest.mark.parametrize("leaver", range(3))
def test_a_replaced_raters_side_goes_to_the_replacement(make, leaver):
    bench = make("rating", rating__method="pairwise", rating__raters=4, rating__per_participant=12)
    bench.open()
    for number, visitor in enumerate([bench.join(f"r{n}") for n in range(4)]):
        if number != leaver:
            bench.until(visitor)
    bench.now += 3600
    recruit_all(bench, lambda visitor, page: bench.step(visitor))
    rows = [r for r in complete(ratings(bench.data())) if r["aspect"] == "grammar"]
    assert list(Counter((row["unit"], row["shown_as"]) for row in rows).values()) == [2] * 24


@pytest.mark.parametrize(
    ("files", "systems"),
    [
        (["a/q.csv", "b/q.csv", "b/other.csv", "./a/../b/other.csv"], {"a/q", "b/q", "other"}),
        (["q.csv", "Q.tsv"], {"q.csv", "Q.tsv"}),
    ],
)
def test_files_of_one_name_are_different_systems(make, files, systems):
    bench = make("rating", rating__files=files)
    for file in files:
        (bench.folder / file).parent.mkdir(exist_ok=True)
        (bench.folder / file).write_text("question\nDo you camp?\n")
    assert sorted(unit[0]["system"] for unit in bench.load().materials.values()) == sorted(systems)
