"""The intervals and verdicts of a leaderboard, against SciPy and hand calculations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mlbench.report.leaderboard import leaderboard_table, standing_of
from mlbench.stats.analysis import Analysis, Display
from mlbench.stats.ranks import rank_intervals
from mlbench.stats.scores import Observation, collect


@given(st.integers(0, 1000), st.integers(8, 20), st.integers(2, 8))
def test_the_intervals_are_scipys_percentile_bootstrap(seed, N, k):
    rng = np.random.default_rng(seed)
    ranks = stats.rankdata(rng.random((N, k)) + np.arange(k) / k, axis=1)
    theirs = stats.bootstrap((ranks,), np.mean, method="percentile", rng=rng).bootstrap_distribution
    ours = rank_intervals(ranks, 0.05)
    least, most = (np.quantile(theirs, np.array([0.025, 0.975]) + slack, axis=1).T for slack in (-0.01, 0.01))
    assert (least - 1e-9 <= ours).all() and (ours <= most + 1e-9).all()
    assert (ours[:, 0] <= ranks.mean(axis=0)).all() and (ranks.mean(axis=0) <= ours[:, 1]).all()


def test_an_interval_by_hand():
    # Of three draws, none or all are the odd dataset with chances 8/27 and 1/27.
    ranks = np.array([[1.0, 2], [1, 2], [2, 1]])
    assert rank_intervals(ranks, 0.05)[0] == pytest.approx([1, 2])
    assert rank_intervals(ranks, 0.10)[0] == pytest.approx([1, 5 / 3])


def test_the_verdicts_face_the_users_method():
    means = {"top": 0.9, "good": 0.8, "mine": 0.7, "poor": 0.6, "last": 0.5}
    found = [
        Observation(f"d{i}", method, 0, mean * (1 - i / 100), np.nan, "ok")
        for i in range(12)
        for method, mean in means.items()
    ]
    analysis = Analysis(collect(found, "ap", True, ""), display=Display(own=["mine"]))
    table = leaderboard_table(analysis).frame
    # A gap of one rank has z = 1.55, and of two 3.10. Wilcoxon's p is 2 / 4096 for every pair.
    assert list(table["Holm's test"]) == ["better", "", "", "", "worse"]
    assert list(table["Wilcoxon's test"]) == ["better", "better", "", "worse", "worse"]
    assert standing_of("mine", [analysis])[:2] == [
        "mine is 3rd of 5 in ap, with an average rank of 3.00 (95% interval: 3.0 to 3.0).",
        "By Holm's test, mine is significantly better than last, and significantly worse than top; "
        "no difference is shown from the other 2.",
    ]
