"""Reports, exports and erasure, through the command."""

import csv
import json
import runpy
from importlib.resources import files

import pytest

from crschat.study import KINDS, flow
from crschat.study.kinds import questionnaires

ID, SESSION = "60fd1e2a9b3c4d5e6f708192", "77aa1e2a9b3c4d5e6f70ffff"
HOSTILE = '=HYPERLINK("x") <script>alert(1)</script> [/b] \x1b[31m Björk'


@pytest.fixture
def bench(make):
    bench = make().open()
    ann = bench.until(bench.join(ID, SESSION), "question")
    bench.send(ann, text=f"my id is {ID.upper()}")
    bench.until(ann, q4=HOSTILE)
    bench.until(bench.join("bob"), q4="bob's remark")
    bench.until(bench.join("cat"), "question")
    return bench


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def everything(folder):
    return "".join(path.read_text("utf-8") for path in folder.iterdir()).lower()


def test_exports_hold_no_id_unless_asked(bench, crschat, tmp_path):
    for form in ("csv", "jsonl", "dialoguekit"):
        assert crschat("study", "export", bench.folder, "--format", form)[0] == 0
    crschat("study", "report", bench.folder)
    text = everything(bench.folder / "results")
    assert "my id is p-" in text
    assert ID not in text
    assert SESSION not in text
    crschat("study", "export", bench.folder, "--identified", "--out", tmp_path / "pay")
    first, *_ = rows(tmp_path / "pay" / "participants.csv")
    assert (first["external_id"], first["session_id"], first["status"]) == (ID, SESSION, "complete")


def test_an_id_that_was_stored_as_typed_is_still_kept_from_exports(make, crschat, monkeypatch):
    """As in a study of format 1. This ID is also a condition's name, which must survive."""
    monkeypatch.setattr(flow, "without_own_ids", lambda reply, person: reply)
    bench = make(conditions__0__name="group1").open()
    bench.until(bench.join("group1"), q4="I am GROUP1")
    bench.until(bench.join("bob"), q4="My friend is group1.")
    crschat("study", "export", bench.folder)
    answers = rows(bench.folder / "results" / "questionnaires.csv")
    assert "group1" not in "".join(row["answer"] for row in answers).lower()
    crschat("study", "forget", bench.folder, "group1")
    answers = list(questionnaires(bench.data()))
    assert answers[-1]["answer"] == "My friend is (erased)."
    assert "group1" in {row["condition"] for row in answers}


def test_only_the_owner_can_read_what_is_about_people(bench, crschat, tmp_path):
    (results := bench.folder / "results").mkdir()
    for earlier in (results / "participants.jsonl", bench.folder / "study.sqlite"):
        earlier.touch()
        earlier.chmod(0o644)
    crschat("study", "export", bench.folder, "--identified")
    crschat("study", "export", bench.folder, "--format", "dialoguekit", "--out", tmp_path / "out")
    crschat("study", "report", bench.folder, "--out", tmp_path / "out" / "report.html")
    paths = [*bench.folder.rglob("*"), *(tmp_path / "out").iterdir()]
    modes = {path.name: path.stat().st_mode & 0o077 for path in paths if path.is_file()}
    assert {"participants.csv", "report.html", "study.sqlite-wal", "domain.json"} <= modes.keys()
    assert [name for name, mode in modes.items() if mode] in (["study.toml"], [])


def test_free_text_stays_text(bench, crschat):
    crschat("study", "export", bench.folder)
    _, printed, _ = crschat("study", "report", bench.folder)
    results = bench.folder / "results"
    answers = [row["answer"] for row in rows(results / "questionnaires.csv")]
    assert "'" + HOSTILE.replace("\x1b[31m ", "") in answers
    cells = [cell for path in results.glob("*.csv") for row in rows(path) for cell in row.values()]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    page = (results / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "\x1b" not in printed


def test_each_chart_can_be_written_as_files_for_a_paper(make, crschat, tmp_path):
    folder = make("rating").folder
    crschat("study", "pilot", folder, "--participants", 8)
    assert crschat("study", "report", folder, "--pilot", "--figures", tmp_path / "paper")[0] == 0
    pdf = (tmp_path / "paper" / "ratings-grammar.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    svg = (tmp_path / "paper" / "ratings-grammar.svg").read_text("utf-8")
    assert all(f">{word}<" in svg for word in ("Grammar", "template", "Simulated participants"))


def test_reversed_items_are_flipped(bench, crschat):
    crschat("study", "export", bench.folder)
    values = {r["item"]: r["value"] for r in rows(bench.folder / "results" / "questionnaires.csv")}
    assert (values["easy"], values["puzzled"], values["check"]) == ("2", "4", "")


def test_jsonl_has_every_event_with_its_page(bench, crschat, tmp_path):
    crschat("study", "export", bench.folder, "--format", "jsonl", "--out", tmp_path / "e.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "e.jsonl").read_text("utf-8").splitlines()]
    stored = [event for events in bench.data().events.values() for event in events]
    assert [line["page"]["prompt"] for line in lines] == [event.page.prompt for event in stored]


def test_dialoguekit_reads_the_export(bench, crschat):
    crschat("study", "export", bench.folder, "--format", "dialoguekit")
    # By path: the package `dialoguekit.utils` imports libraries that it does not declare.
    reader = runpy.run_path(str(files("dialoguekit") / "utils" / "dialogue_reader.py"))
    dialogues = reader["json_to_dialogues"](str(bench.folder / "results" / "dialogues.json"))
    assert len(dialogues) == 5
    assert {dialogue.agent_id for dialogue in dialogues} == {"purpose", "plain"}
    finished = dialogues[1]
    *_, offer, choice, end = finished.utterances
    assert [u.participant.name for u in (offer, choice, end)] == ["AGENT", "USER", "AGENT"]
    assert [u.get_intents()[0].label for u in (offer, choice)] == ["RECOMMEND", "ACCEPT"]
    assert choice.text == finished.metadata["chosen"]
    assert finished.get_utterance_feedback(offer.utterance_id).feedback.name == "POSITIVE"


def test_forget_leaves_no_byte_even_while_the_study_is_open(bench, crschat):
    crschat("study", "export", bench.folder, "--identified")
    crschat("study", "report", bench.folder)
    traces = [t.encode() for t in (ID, SESSION, "HYPERLINK", bench.data().participants[0].id)]
    assert all(trace in bench.bytes_on_disk() for trace in traces)
    assert crschat("study", "forget", bench.folder, ID.upper())[0] == 0
    assert not any(trace in bench.bytes_on_disk() for trace in traces)
    assert b"bob's remark" in bench.bytes_on_disk()
    assert crschat("study", "forget", bench.folder, ID)[0] == 2
    bench.until(bench.join("dan"))


def test_the_report_uses_the_settings_that_the_study_ran_under(bench, crschat):
    bench.edit(conversation__design="between")
    assert "within subjects" in crschat("study", "report", bench.folder)[1]


def test_an_output_path_cannot_overwrite_the_study(bench, crschat):
    for command in ("report", "export"):
        assert (
            crschat("study", command, bench.folder, "--out", bench.folder / "study.sqlite")[0] == 2
        )
    assert len(bench.data().participants) == 3


@pytest.mark.parametrize("kind", ["conversation", "rating", "collection"])
def test_a_pilot_is_labelled_and_kept_apart(make, crschat, kind):
    folder = make(kind).folder
    status, printed, _ = crschat("study", "pilot", folder, "--participants", 8)
    assert status == 0
    assert "simulated" in printed
    assert "simulated" in (folder / "pilot-results" / "report.html").read_text("utf-8")
    assert "add --pilot" in crschat("study", "report", folder)[2]
    crschat("study", "export", folder, "--pilot")
    assert {row["simulated"] for row in rows(folder / "pilot-results" / "events.csv")} == {"True"}
    assert not (folder / "study.sqlite").exists()
    if kind == "collection":
        crschat("study", "pilot", folder, "--participants", 2)
        assert [path.name for path in (folder / "pilot-results").iterdir()] == ["report.html"]


@pytest.mark.parametrize("kind", KINDS)
def test_an_erasure_removes_every_file_that_any_kind_of_study_writes(make, crschat, kind):
    bench = make(kind).open()
    bench.until(bench.join("ann"))
    for form in ("csv", "jsonl", "dialoguekit"):
        crschat("study", "export", bench.folder, "--format", form)
    crschat("study", "report", bench.folder)
    (bench.folder / "results" / "notes.csv").write_text("mine")
    assert len(list((bench.folder / "results").iterdir())) >= 8
    assert crschat("study", "forget", bench.folder, "ann")[0] == 0
    assert [file.name for file in (bench.folder / "results").iterdir()] == ["notes.csv"]
