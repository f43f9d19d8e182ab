"""From stored scores and predictions to metric values, under the suite's thresholding rule."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mlbench.core.arrays import Array
from mlbench.core.metric import Metric
from mlbench.metrics.labelsets import HammingLoss
from mlbench.store.records import MetricValue

NO_COUNT = "the cardinality rule needs to know how many labels a row has, which positives alone do not tell"


@dataclass(frozen=True)
class Threshold:
    """How scores become 0/1 predictions. Labels that tie at a cut are all off."""

    rule: Literal["own", "fixed", "top-k", "cardinality"] = "own"
    value: float = 0.5
    k: int = 1

    def __str__(self) -> str:
        return {
            "own": "",
            "fixed": f"a label is on where its score exceeds {self.value:.15g}",
            "top-k": f"each row gets its {self.k} highest-scoring labels",
            "cardinality": "one cut gives the test rows as many labels as the training rows truly have",
        }[self.rule]

    def apply(self, scores: Array, own: Array, labels_per_row: float) -> Array:
        if self.rule == "own":
            return own
        if self.rule == "fixed":
            return scores > self.value
        if self.rule == "top-k":
            pools, k = scores, self.k
        else:
            pools, k = scores.reshape(1, -1), round(labels_per_row * len(scores))
        if k >= pools.shape[1]:
            return np.ones(scores.shape, dtype=bool)
        return scores > np.partition(pools, -k - 1, axis=1)[:, [-k - 1]]


def cardinality(Y: Array) -> float | None:
    """Labels per labelled row, counting unknown entries at the rate of the known ones.

    Where positives alone are known, they tell nothing of that rate.
    """
    ones, zeros = np.count_nonzero(Y == 1), np.count_nonzero(Y == 0)
    return float(ones / (ones + zeros) * Y.shape[1]) if zeros or 0 < ones == Y.size else None


def best_cut(scores: Array, Y: Array) -> float:
    """The threshold that disagrees with the fewest known labels, midway between two scores."""
    known = ~np.isnan(Y)
    levels, level = np.unique(scores[known].astype(float), return_inverse=True)
    # Raising the cut past a level adds a mistake for each of its labels, and removes one for each non-label.
    mistakes = np.append(0, np.cumsum(np.bincount(level, 2 * Y[known] - 1)))
    cuts = np.concatenate([[levels[0] - 1], (levels[:-1] + levels[1:]) / 2, levels[-1:]])
    return float(cuts[mistakes.argmin()])


def grade(metric: Metric, truth: Array, scores: Array, predictions: Array) -> MetricValue:
    output = scores.copy() if metric.takes == "scores" else predictions.astype(int)
    value, skipped = metric.measure(truth.copy(), output)
    graded = MetricValue(value=value if np.isfinite(value) else None, skipped=skipped)
    if isinstance(metric, HammingLoss) and graded.value is not None:
        graded.of_nothing = float(np.count_nonzero(truth == 1) / np.count_nonzero(~np.isnan(truth)))
    return graded
