"""Metrics of scores. Where scores tie, each is its mean over all orders of the tied labels."""

from typing import Literal

import numpy as np

from mlbench.core.arrays import Array
from mlbench.core.rule_checks import check_params
from mlbench.metrics.mean import MeanMetric
from mlbench.params import COUNT


class Ranking:
    """Where each row's true labels stand among its known labels, from one sort.

    `row`, `above`, `true_above`, `tied` and `true_tied` have one entry per true label, best first within a
    row. "Above" counts the labels that score higher, and "tied" those that score the same, itself included.
    """

    def __init__(self, Y: Array, scores: Array) -> None:
        n, self.q = Y.shape
        keys = np.negative(scores, order="C")
        keys[np.isnan(Y)] = np.inf
        true = np.flatnonzero(Y == 1)
        self.row, self._true_keys = true // self.q, keys.ravel()[true]
        keys.sort(axis=1)
        self._keys = keys.ravel()

        self.n_true, self.n_false = np.bincount(self.row, minlength=n), np.count_nonzero(Y == 0, axis=1)
        self.usable = (self.n_true > 0) & (self.n_false > 0)
        self._earlier = (np.cumsum(self.n_true) - self.n_true)[self.row]  # true labels of earlier rows
        self.above, self.true_above = self._count("left")
        self.tied = self.true_tied = np.ones_like(self.above)
        places = self.row * self.q + self.above
        if (self._keys[places] == self._keys.take(places + 1, mode="wrap")).any():
            reached, true_reached = self._count("right")
            self.tied, self.true_tied = reached - self.above, true_reached - self.true_above

    def _count(self, side: Literal["left", "right"]) -> tuple[Array, Array]:
        """All labels, and the true ones, that beat each true label; with "right", also those that tie it."""
        keys, length = self._keys, self.q
        start, beats = self.row * length, np.less_equal if side == "right" else np.less
        ends = start.copy()
        while length > 1:  # bisection, in all rows at once
            ends += length // 2 * beats(keys[length // 2 :].take(ends), self._true_keys)
            length -= length // 2
        ends += beats(keys[ends], self._true_keys)
        ends.sort()
        return ends - start, np.searchsorted(ends, ends, side) - self._earlier

    @property
    def places(self) -> Array:
        """1, 2, ... for as many places as a row has."""
        return np.arange(1, self.q + 1)

    def mean_over_tie(self, by_place: Array) -> Array:
        """For each true label, the mean of those values over the places that its tie takes up."""
        sums = np.r_[0, np.cumsum(by_place)]
        alone = by_place[self.above]  # exact, where a difference of sums is not
        return np.where(self.tied == 1, alone, (sums[self.above + self.tied] - sums[self.above]) / self.tied)

    def total(self, values: Array) -> Array:
        """The sum over each row's true labels; NaN for a row with no true label or no false one."""
        return np.where(self.usable, np.bincount(self.row, values, len(self.usable)), np.nan)


class RankingMetric(MeanMetric):
    takes = "scores"
    version = 2

    def values(self, Y: Array, output: Array) -> Array:
        return self.of(Ranking(Y, output))

    def of(self, r: Ranking) -> Array:
        raise NotImplementedError


class RankingLoss(RankingMetric):
    higher_is_better = False

    def of(self, r: Ranking) -> Array:
        false_ahead = r.above - r.true_above + (r.tied - r.true_tied) / 2
        return r.total(false_ahead) / (r.n_true * r.n_false)


def _where_mixed(true: Array, false: Array, values: Array) -> Array:
    return np.where(true.any(axis=1) & false.any(axis=1), values, np.nan)


class OneError(MeanMetric):
    takes = "scores"
    higher_is_better = False
    version = 2

    def values(self, Y: Array, output: Array) -> Array:
        true, false = Y == 1, Y == 0
        top = output == output.max(axis=1, where=true | false, initial=-np.inf, keepdims=True)
        wrong, right = (top & false).sum(axis=1), (top & true).sum(axis=1)
        return _where_mixed(true, false, wrong / (wrong + right))


class Coverage(MeanMetric):
    takes = "scores"
    higher_is_better = False
    version = 2

    def values(self, Y: Array, output: Array) -> Array:
        true, false = Y == 1, Y == 0
        worst_true = output.min(axis=1, where=true, initial=np.inf, keepdims=True)
        reached, last = (true | false & (output >= worst_true)).sum(axis=1), output == worst_true
        # The t true labels of the last tie part its false ones into t + 1 runs; one comes after them.
        after = (last & false).sum(axis=1) / ((last & true).sum(axis=1) + 1)
        return _where_mixed(true, false, reached - after - 1)


class NormalizedCoverage(Coverage):
    def values(self, Y: Array, output: Array) -> Array:
        return super().values(Y, output) / (~np.isnan(Y)).sum(axis=1)


class AveragePrecision(RankingMetric):
    higher_is_better = True

    def of(self, r: Ranking) -> Array:
        """At place p, the p - above - 1 labels of its tie that precede a true one are true by `share`."""
        share = (r.true_tied - 1) / np.maximum(r.tied - 1, 1)
        precision = share + (r.true_above + 1 - share * (r.above + 1)) * r.mean_over_tie(1 / r.places)
        return r.total(precision) / r.n_true


class PrecisionAtK(RankingMetric):
    higher_is_better = True
    rules = {"k": COUNT}

    def __init__(self, k: int = 3) -> None:
        self.k = k
        check_params(self)

    def of(self, r: Ranking) -> Array:
        return r.total(r.mean_over_tie(r.places <= self.k)) / np.minimum(self.k, r.n_true + r.n_false)


class NDCG(RankingMetric):
    higher_is_better = True

    def of(self, r: Ranking) -> Array:
        gains = 1 / np.log2(1 + r.places)
        return r.total(r.mean_over_tie(gains)) / np.r_[0, np.cumsum(gains)][r.n_true]


class MacroAUC(MeanMetric):
    takes = "scores"
    higher_is_better = True

    def values(self, Y: Array, output: Array) -> Array:
        return 1 - RankingLoss().values(Y.T, output.T)  # each label ranks the rows


class MicroAUC(MacroAUC):
    def values(self, Y: Array, output: Array) -> Array:
        return super().values(Y.reshape(-1, 1), output.reshape(-1, 1))


class MeanAveragePrecision(AveragePrecision):
    def values(self, Y: Array, output: Array) -> Array:
        return super().values(Y.T, output.T)  # each label ranks the rows
