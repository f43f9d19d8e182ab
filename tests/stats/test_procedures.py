"""The tests on plain arrays, against libraries, published values and hand calculations."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from mlbench.stats import paired, ranks

TABLES = arrays(
    float, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=7), elements=st.integers(0, 5)
)


@given(TABLES)
def test_ranks_are_scipys(table):
    assert np.array_equal(ranks.rank_rows(table), stats.rankdata(table, axis=1))


def test_values_that_differ_in_rounding_tie_and_others_do_not():
    row = [0.1 + 0.2 + 0.3, 0.3 + 0.2 + 0.1, 0.6 + 1e-9, 1e-20, 2e-20, np.inf, np.inf]
    assert row[0] != row[1]
    assert ranks.rank_rows(np.array([row])).tolist() == [[3.5, 3.5, 5, 1, 2, 6.5, 6.5]]


def test_friedman_has_no_tie_correction():
    table = np.array([[1, 1, 2], [1, 2, 3], [1, 1, 1], [1, 2, 2], [1, 2, 3]], dtype=float)
    test = ranks.friedman(ranks.rank_rows(table), 0.05)
    assert (test.chi_square, test.statistic) == pytest.approx((4.9, 4 * 4.9 / (10 - 4.9)))
    assert test.p_value == pytest.approx(stats.f.sf(test.statistic, 2, 8))
    assert test.critical_value == pytest.approx(stats.f.isf(0.05, 2, 8))


def test_friedman_is_scipys_without_ties():
    table = np.random.default_rng(0).random((11, 5))
    expected = stats.friedmanchisquare(*table.T).statistic
    assert ranks.friedman(ranks.rank_rows(table), 0.05).chi_square == pytest.approx(expected)


def test_few_datasets_against_all_possible_orders():
    orders = list(itertools.permutations([1.0, 2.0, 3.0]))
    tests = [ranks.friedman(np.array(rows), 0.05) for rows in itertools.product(orders, repeat=3)]
    unanimous = [test for test in tests if test.statistic == math.inf]
    assert [test.p_value for test in unanimous] == pytest.approx([len(unanimous) / len(tests)] * 6)
    nearly = np.array([[1.0, 2, 3], [1, 2, 3], [2, 1, 3]])
    exact = np.mean([test.statistic >= ranks.friedman(nearly, 0.05).statistic for test in tests])
    assert ranks.permutation_p(nearly) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize(("wins", "ties", "losses"), [(2, 0, 0), (9, 3, 1), (4, 0, 4), (0, 2, 7)])
def test_two_methods_get_the_sign_test(wins, ties, losses):
    table = np.array([[1, 2]] * wins + [[1.5, 1.5]] * ties + [[2, 1]] * losses)
    assert ranks.friedman(table, 0.05).p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("k", [2, 3, 9, 25, 200])
@pytest.mark.parametrize("alpha", [0.1, 0.05, 0.001])
def test_the_range_quantile_is_scipys(k, alpha):
    assert stats.studentized_range.sf(ranks.range_quantile(k, alpha), k, np.inf) == pytest.approx(
        alpha, rel=1e-6
    )


def test_critical_differences():
    assert ranks.nemenyi_difference(3, 2, 0.05) == pytest.approx(2.344, abs=5e-4)  # the standard error is 1
    assert ranks.bonferroni_dunn_difference(9, 16, 0.05) == pytest.approx(2.6475, abs=5e-5)


def test_holm_steps_down():
    assert ranks.holm_adjust(np.array([0.04, 0.01, 0.7, 0.012])) == pytest.approx([0.08, 0.04, 0.7, 0.04])


@given(st.lists(st.integers(-4, 4).filter(bool), min_size=1, max_size=8))
def test_wilcoxon_counts_all_signs_also_with_ties(values):
    sizes = stats.rankdata(np.abs(values))
    leads = np.array(list(itertools.product([-1, 1], repeat=len(values)))) @ sizes
    lead, p = paired.wilcoxon(0.7 + np.array([*values, 0]) / 1000 - 0.7)
    assert lead == sizes @ np.sign(values)
    assert p == pytest.approx(np.mean(np.abs(leads) >= abs(lead)))


@pytest.mark.parametrize("n", [16, 300])
def test_wilcoxon_is_scipys(n):
    gains = np.random.default_rng(n).normal(0.1, size=n)
    assert paired.wilcoxon(gains)[1] == pytest.approx(stats.wilcoxon(gains).pvalue)


def test_the_t_test_is_scipys_and_needs_two_pairs():
    gains = np.array([[0.3, 0.1, 0.25, np.nan], [0, 0, 0, 0], [0.2, np.nan, np.nan, np.nan]])
    assert paired.t_test(gains) == pytest.approx([stats.ttest_1samp(gains[0, :3], 0).pvalue, 1, 1])


@pytest.mark.parametrize("rope", [0.01, 0.02])
def test_the_bayesian_test_is_baycomps(rope):
    baycomp = pytest.importorskip("baycomp")
    gains = np.random.default_rng(1).normal(0.008, 0.04, 14)
    expected = baycomp.SignedRankTest.probs(gains, 0 * gains, rope=rope, nsamples=10_000, random_state=0)
    assert paired.bayesian_signed_rank(gains, rope) == pytest.approx(expected, abs=0.02)
