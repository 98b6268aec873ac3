import json
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array, hstack

from crschat.evaluation.protocols import Experiment
from crschat.evaluation.report import build_report
from crschat.evaluation.results import evaluate
from crschat.reporting.page import to_html
from crschat.reporting.statistics import holm

BUDGETS = Experiment(("splitter", "rote-0", "mute"), "budget", questions=(3, 6))
PACES = Experiment(("splitter", "mute"), paces=("quick", "thorough"))
MARKUP = "<img src=x onerror=alert(1)>[/b]"


def section(results, title):
    return next(s for s in build_report(results, "scenes").sections if s.title.startswith(title))


def test_the_first_policy_is_tested_against_the_others_with_as_many_questions_or_more(scenes, toys):
    results = evaluate(scenes, replace(BUDGETS, seeds=(0, 1)))
    tests = results.as_json()["comparisons"]
    budgets = {(test["first"]["questions"], test["second"]["questions"]) for test in tests}
    assert (len(tests), budgets) == (3 * 2 * 3, {(3, 3), (3, 6), (6, 6)})
    assert [test["adjusted_p"] for test in tests] == holm([test["p"] for test in tests])
    for test in tests:
        entries = (tuple(test[side].values()) for side in ("first", "second"))
        by_user = [
            results.outcomes[e].scores[test["metric"]].reshape(2, -1).mean(0) for e in entries
        ]
        expected = stats.ttest_rel(*by_user)
        found = test["p"], test["difference"]["low"], test["difference"]["high"]
        assert found == pytest.approx((expected.pvalue, *expected.confidence_interval()), abs=1e-7)


def test_a_lead_is_bold_only_where_it_is_over_every_policy(scenes, toys):
    def bold(*policies):
        results = evaluate(scenes, replace(BUDGETS, policies=policies, questions=(6,)))
        verdict = build_report(results, "scenes").summary[1]
        scores = section(results, "Scores")
        assert ("Bold:" in scores.text) == any(cell.bold for row in scores.rows for cell in row[2:])
        return [row[2].bold for row in scores.rows], verdict

    rows, verdict = bold("rote-0", "mute")
    assert rows == [True, False] and verdict.endswith("NDCG@10 is higher than for mute.")
    rows, verdict = bold("rote-0", "mute", "rote-1")
    assert not any(rows) and verdict.endswith("not significantly different from rote-1.")
    rows, verdict = bold("mute", "rote-0")
    assert not any(rows) and verdict.endswith("NDCG@10 is lower than for rote-0.")


def test_fewer_turns_are_better_and_a_lead_states_its_cost(scenes, toys):
    results = evaluate(scenes, PACES)
    assert [row[:2] for row in section(results, "Scores").rows] == [
        ("splitter", "quick"),
        ("splitter", "thorough"),
        ("mute", "any"),
    ]
    assert results.lead("AT", ("splitter", "thorough"), ("mute", "thorough")) == -1
    assert build_report(results, "scenes").summary[2].endswith("It takes more turns than mute.")


@pytest.mark.parametrize("experiment", [BUDGETS, PACES, replace(PACES, protocol="single")])
def test_the_figures_agree_with_the_table(scenes, toys, experiment):
    results, rule = evaluate(scenes, experiment), experiment.rules[-1]
    charts = section(results, "Quality against").charts
    curve = charts[0 if experiment is BUDGETS else -1].lines["splitter"]
    assert curve[-1].y == results.estimate(results.main_metric, ("splitter", rule))
    assert curve[0].y.mean < curve[-1].y.mean

    asking = section(results, "How likely")
    assert not asking.charts[0].lines["mute"]
    shares = [point.y.mean for point in asking.charts[0].lines["splitter"]]
    assert all(a >= b - 1e-12 for a, b in pairwise(shares))
    assert sum(shares) == pytest.approx(float(asking.rows[0][1]), abs=0.01)
    for chart in section(results, "AUC").charts:
        assert len({point.y.n for point in chart.lines["splitter"]}) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "experiment",
    [
        replace(PACES, sample=1),
        replace(PACES, policies=("mute",), protocol="single", sample=4, named=0),
        replace(BUDGETS, questions=(0,), sample=3),
        replace(BUDGETS, questions=(30,), sample=3, attributes=1),
    ],
)
def test_the_smallest_runs_give_sound_json_and_a_whole_page(scenes, toys, experiment):
    results = evaluate(scenes, experiment)
    json.dumps(results.as_json(), allow_nan=False)
    page = re.sub(r"<[^>]+>", " ", to_html(build_report(results, "scenes")))
    assert "AUC on items" in page
    assert not re.search(r"\b(nan|inf|None)\b", page)


def test_the_page_is_readable_with_ten_policies_and_thousands_of_attributes(
    scenes, toys, browser, overprinted
):
    rare = csr_array(np.random.default_rng(0).random((180, 8418)) < 0.003, dtype=np.float32)
    names = [MARKUP, "long " * 40, *map(str, range(8436))]
    has = hstack([scenes.catalog.has, rare], "csr")
    data = replace(scenes, catalog=replace(scenes.catalog, attributes=names, has=has))
    policies = ("splitter", "mute", *(f"rote-{n}" for n in range(8)))
    results = evaluate(data, replace(BUDGETS, policies=policies, sample=6))
    page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("request", requests.append)
    page.set_content(to_html(build_report(results, MARKUP)))

    assert not requests and not page.locator("script, img, link").count()
    assert page.locator("h1").inner_text().startswith(MARKUP)
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 1
    assert page.locator("section", has_text="The most asked attributes").locator("tr").count() <= 41
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("figure").count() == 5
    assert page.locator("figure").first.locator("text", has_text="rote-").count() == 8
    assert overprinted(page) == []

    numbers = page.locator(".numbers")
    assert not numbers.first.is_visible()
    page.get_by_text("Numbers").first.click()
    assert [table.is_visible() for table in numbers.all()] == [True] + [False] * 4
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert all(table.is_visible() for table in numbers.all())
    assert page.locator(".table").evaluate_all(
        "all => all.every(t => t.scrollWidth <= t.clientWidth)"
    )
