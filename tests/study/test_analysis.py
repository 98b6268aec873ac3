import re

import pytest

from crschat.reporting.page import to_html
from crschat.study.kinds.conversation_results import conversations
from crschat.study.pilot import simulate
from crschat.study.results import build_report, read_data


@pytest.mark.parametrize(
    ("design", "count", "tests"),
    [
        ("within", 24, {"paired t", "McNemar's exact"}),
        ("between", 40, {"Welch's t"}),
    ],
)
def test_the_report_finds_a_planted_effect_where_it_was_planted(make, design, count, tests):
    bench = make(conversation__design=design, conditions__0__wording="plain")
    report = build_report(read_data(simulate(bench.load(), count, effect=2.5)))
    found = {f.contrast.measure.name: f.contrast.test for f in report.findings if f.significant}
    for score in ("ease", "relevance", "satisfaction"):
        assert found.pop(f"experience: {score}").difference.low > 0
    assert found.pop("List rating").difference.low > 0
    assert all(test.p > 0.0005 for test in found.values())
    assert {finding.contrast.test.name for finding in report.findings} >= tests
    groups = [row[0] for row in report.sections[0].rows]
    assert ("plain, then purpose" if design == "within" else "plain") in groups


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["conversation", "rating", "collection"])
def test_a_report_works_from_the_first_participant_on(make, kind):
    bench = make(kind).open()
    visitor = bench.join("ann")
    assert "0 are analysed" in to_html(build_report(bench.data()))
    bench.until(visitor)
    page = to_html(build_report(bench.data()))
    assert "1 are analysed" in page
    assert not re.search(r"\bnan\b", re.sub(r"<[^>]+>", " ", page))


def test_simulated_participants_have_purposes_that_only_one_condition_asks_about(make):
    bench = make()
    activity = bench.load()
    data = read_data(simulate(activity, 12))
    truthful = [
        (data.config.tasks[0].purpose in event.facts["purposes"]) == (event.reply.action == "yes")
        for event in data.counted_events()
        if "purposes" in event.facts and event.step.task == "stated"
    ]
    assert len(truthful) > 5 and sum(truthful) > 0.7 * len(truthful)
    rows = list(conversations(data))
    assert {row["condition"] for row in rows if row["purpose_questions"]} == {"purpose"}
    assert len({row["situation"] for row in rows if row["task"] == "own"}) > 2
    split = next(s for s in build_report(data).sections if s.title == "List rating by knowledge")
    assert sum(row[2] for row in split.rows) == 2 * len(data.analysed)


@pytest.mark.parametrize(("design", "needed", "alone"), [("within", 56, 36), ("between", 212, 128)])
def test_the_sample_size_allows_for_the_design_and_its_tests(make, crschat, design, needed, alone):
    _, printed, _ = crschat("study", "size", make(conversation__design=design).folder)
    assert f"you need {needed} complete" in printed and "8 tests" in printed
    assert f"would need {alone}." in printed
    assert crschat("study", "size", make("rating").folder)[0] == 2
