import numpy as np
import pytest
from scipy import stats

from crschat.reporting import statistics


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


def test_small_tied_samples_get_their_exact_p():
    test = statistics.compare(sample([5, 5, 5, 5, 4, 4]), sample([4] * 6), "ordinal", paired=False)
    assert test.p == pytest.approx(2 * 28 / 924)
    # With equal sizes of difference, the signed-rank test is the sign test.
    p = statistics.against_zero(np.array([1.0] * 13 + [-1] * 4 + [0] * 3), "ordinal").p
    assert p == pytest.approx(stats.binomtest(13, 17).pvalue)


def test_the_rank_sum_test_agrees_with_listing_every_split():
    rng, listing = np.random.default_rng(0), stats.PermutationMethod(n_resamples=np.inf)
    for size in (3, 4, 5, 8) * 2:
        a, b = rng.integers(1, 4, size), rng.integers(2, 5, 5)
        p = statistics.compare(sample(a), sample(b), "ordinal", paired=False).p
        assert p == pytest.approx(stats.mannwhitneyu(a, b, method=listing).pvalue)


def test_sample_sizes_match_the_usual_tables_and_have_their_power():
    assert [statistics.sample_size(d, 0.8, 0.05, False) for d in (0.2, 0.5, 0.8)] == [394, 64, 26]
    size = statistics.sample_size(0.5, 0.8, 0.01, paired=True)
    draws = np.random.default_rng(0).normal(0.5, size=(size, 4000))
    assert np.mean(stats.ttest_1samp(draws, 0).pvalue < 0.01) == pytest.approx(0.8, abs=0.025)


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


def test_repeating_the_same_users_does_not_narrow_the_interval():
    users, values = np.arange(400), np.random.default_rng(0).random(400)
    assert statistics.by_unit(np.tile(users, 3), np.tile(values, 3)) == pytest.approx(values)


def test_intervals_hold_where_users_give_unequal_numbers_of_related_values():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        users = np.repeat(np.arange(150), rng.geometric(0.2, 150))
        values = rng.normal(size=150)[users] + rng.normal(size=len(users))
        found = statistics.estimate(statistics.by_unit(users, values))
        assert found.mean == pytest.approx(values.mean())
        covered.append(found.low <= 0 <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.98
