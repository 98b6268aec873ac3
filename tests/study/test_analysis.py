import re

import numpy as np
import pytest
from scipy import stats

from crschat.study.analysis import statistics
from crschat.study.analysis.data import read_data
from crschat.study.analysis.drawing import to_html
from crschat.study.analysis.report import build_report
from crschat.study.pilot import simulate


def sample(values):
    return {str(unit): float(value) for unit, value in enumerate(values)}


def test_holm_matches_a_worked_example():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_pairs_are_matched_by_participant():
    first = {"a": 5.0, "b": 3.0, "c": 4.5, "d": 1.0, "unpaired": 99.0}
    second = {"d": 0.5, "c": 3.0, "b": 2.5, "a": 3.0}
    test = statistics.compare(first, second, "interval", paired=True)
    expected = stats.ttest_rel([5, 3, 4.5, 1], [3, 2.5, 3, 0.5])
    assert (test.p, test.effect) == pytest.approx((expected.pvalue, 1.5))
    assert (test.difference.low, test.difference.high) == pytest.approx(
        tuple(expected.confidence_interval())
    )


def test_the_quick_signed_rank_test_is_scipys():
    for differences in np.random.default_rng(0).integers(-2, 4, size=(10, 7)).astype(float):
        p = statistics.against_zero(differences, "ordinal").p
        assert p == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_effect_sizes_and_exact_tests_match_hand_calculations():
    groups = statistics.compare(sample([2, 4, 6]), sample([0, 2, 4]), "interval", paired=False)
    assert groups.effect == pytest.approx(0.8)
    ones, zeros = sample([1] * 6), sample([0] * 6)
    assert statistics.compare(ones, zeros, "binary", paired=True).p == pytest.approx(2 / 2**6)
    assert statistics.compare(ones, zeros, "binary", paired=False).p == pytest.approx(2 / 924)
    assert statistics.cronbach_alpha([[1, 2], [2, 1], [3, 3]]) == pytest.approx(2 / 3)
    assert statistics.krippendorff_alpha([[1, 2], [4, 5], [3]]) == pytest.approx(0.85)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("level", ["binary", "ordinal", "interval"])
def test_constant_or_tiny_samples_give_no_false_certainty(level, paired):
    ones, zeros = sample([1, 1, 1]), sample([0, 0, 0])
    assert statistics.compare(ones, ones, level, paired).p == 1
    assert statistics.compare(ones, zeros, level, paired).p >= 0.1
    assert statistics.compare(ones, sample([1, 0, 1]), level, paired).p > 0.3
    assert statistics.compare(sample([1]), zeros, level, paired) is None


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("level", ["binary", "ordinal", "interval"])
def test_without_an_effect_tests_err_at_most_about_one_time_in_twenty(level, paired):
    rng, tests = np.random.default_rng(0), []
    for _ in range(400):
        latent = rng.normal(size=(2, 60)) + rng.normal(size=60) * paired
        values = {"binary": latent > 0, "ordinal": latent.round(), "interval": latent}[level]
        tests.append(statistics.compare(*map(sample, values), level, paired))
    assert 0.01 <= np.mean([test.p < 0.05 for test in tests]) <= 0.075
    assert 0.92 <= np.mean([t.difference.low <= 0 <= t.difference.high for t in tests]) <= 0.98


@pytest.mark.parametrize(
    ("design", "count", "tests"),
    [
        ("within", 24, {"paired t", "McNemar's exact"}),
        ("between", 40, {"Welch's t"}),
    ],
)
def test_the_report_finds_a_planted_effect_where_it_was_planted(make, design, count, tests):
    bench = make(conversation__design=design, conditions__0__wording="plain")
    report = build_report(read_data(simulate(*bench.load(), count, effect=2.5)))
    found = {f.contrast.measure.name: f.contrast.test for f in report.findings if f.significant}
    for score in ("ease", "relevance", "satisfaction"):
        assert found.pop(f"experience: {score}").difference.low > 0
    assert all(test.p > 0.0005 for test in found.values())
    assert {finding.contrast.test.name for finding in report.findings} >= tests
    assert to_html(report).count("<svg") == 8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["conversation", "rating", "collection"])
def test_a_report_works_from_the_first_participant_on(make, kind):
    bench = make(kind).open()
    visitor = bench.join("ann")
    assert "0 are analysed" in to_html(build_report(bench.data()))
    bench.until(visitor)
    page = to_html(build_report(bench.data()))
    assert "1 are analysed" in page
    assert not re.search(r"\bnan\b", page)
