"""Rank tests for k methods on N datasets (Demšar 2006), as functions of plain arrays."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy  # loads scipy.stats on first use

from mlbench.core.arrays import Array

SHUFFLES = 5_000
RESAMPLES = 10_000
ROUNDING = 1e-12  # means this close, relative to their size, differ only in how they were summed


def same(a: Array, b: Array) -> Array:
    """Whether values are equal but for floating-point rounding."""
    with np.errstate(invalid="ignore"):
        return (a == b) | (np.abs(a - b) <= ROUNDING * np.minimum(np.abs(a), np.abs(b)))


def rank_rows(losses: Array) -> Array:
    """Rank 1 for the lowest value of each row; ties share their average rank."""
    order = np.argsort(losses, axis=1)
    ordered = np.take_along_axis(losses, order, axis=1)
    levels = np.zeros(losses.shape)
    np.put_along_axis(levels, order[:, 1:], np.cumsum(~same(ordered[:, 1:], ordered[:, :-1]), axis=1), axis=1)
    return scipy.stats.rankdata(levels, axis=1)


@dataclass(frozen=True)
class Friedman:
    """Friedman's test without tie correction, in the F form of Iman and Davenport."""

    chi_square: float
    statistic: float  # infinite if every dataset gives the same strict order
    critical_value: float
    p_value: float
    exact: bool  # whether p is an exact probability, not a tail of the F distribution


def friedman(ranks: Array, alpha: float) -> Friedman:
    """Needs two methods and two datasets. One order throughout gets an exact p.

    Two methods get the sign test, with ties split evenly and an odd one ignored (Demšar 2006, 3.1.4).
    SciPy's `friedmanchisquare` refuses two methods, and corrects for ties, which the papers do not.
    """
    N, k = ranks.shape
    # Sums of half-integers are exact, and so is the comparison with the largest possible spread.
    spread = float(((ranks.sum(axis=0) - N * (k + 1) / 2) ** 2).sum())
    largest = N**2 * k * (k**2 - 1) / 12
    statistic = (N - 1) * spread / (largest - spread) if spread < largest else math.inf
    degrees = k - 1, (k - 1) * (N - 1)
    if k == 2:
        wins, losses = np.round((2 - ranks).sum(axis=0), 9).astype(int)  # pooled ranks give parts of a win
        p = scipy.stats.binomtest(wins, wins + losses).pvalue
    elif spread == largest:
        p = math.exp((1 - N) * math.lgamma(k + 1))
    else:
        p = scipy.special.fdtrc(*degrees, statistic)
    critical = float(scipy.special.fdtri(*degrees, 1 - alpha))
    return Friedman(
        N * (k - 1) * spread / largest, statistic, critical, float(p), k == 2 or spread == largest
    )


def permutation_p(ranks: Array) -> float:
    """Friedman's p from seeded shuffles of each dataset's ranks, for when F is a poor approximation."""
    shuffled = np.random.default_rng(0).permuted(np.tile(ranks, (SHUFFLES, 1, 1)), axis=2)
    spreads, seen = (shuffled.sum(axis=1) ** 2).sum(axis=1), (ranks.sum(axis=0) ** 2).sum()
    return float(np.mean(spreads >= seen))


def rank_intervals(ranks: Array, alpha: float) -> Array:
    """Each method's percentile interval for its average rank, from seeded resamples of the datasets."""
    N = len(ranks)
    times_drawn = np.random.default_rng(0).multinomial(N, np.full(N, 1 / N), RESAMPLES)
    return np.quantile(times_drawn @ ranks / N, [alpha / 2, 1 - alpha / 2], axis=0).T


def standard_error(k: int, N: int) -> float:
    """Of the difference between two average ranks."""
    return math.sqrt(k * (k + 1) / (6 * N))


def holm_adjust(p: Array) -> Array:
    """Holm's step-down adjustment, in the order given. SciPy has none, and scikit-posthocs' is private."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


@cache
def range_quantile(k: int, alpha: float) -> float:
    """The range of k standard normal values exceeds this with probability alpha."""
    return float(scipy.stats.studentized_range.isf(alpha, k, np.inf))


def nemenyi_difference(k: int, N: int, alpha: float) -> float:
    """The critical difference between any two average ranks."""
    return range_quantile(k, alpha) / math.sqrt(2) * standard_error(k, N)


def bonferroni_dunn_difference(k: int, N: int, alpha: float) -> float:
    """The critical difference between an average rank and the control's."""
    return float(-scipy.special.ndtri(alpha / (2 * (k - 1)))) * standard_error(k, N)


def close_runs(ascending: Array, difference: float) -> list[range]:
    """The maximal runs of two or more ranks that all lie less than `difference` apart."""
    ends = np.searchsorted(ascending, ascending + difference)
    runs = [range(start, end) for start, end in enumerate(ends) if start == 0 or end > ends[start - 1]]
    return [run for run in runs if len(run) > 1]
