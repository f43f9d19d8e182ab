"""How well a method finds the true labels of its own training rows: among the candidates, or hidden ones."""

from typing import Any, Literal

import numpy as np

from mlbench.core.adapter import Abilities, adapt_features
from mlbench.core.arrays import Array, labelled_rows
from mlbench.core.outputs import checked
from mlbench.experiment.grading import Threshold
from mlbench.experiment.preparation import PreparedSplit

RECOVERY_VERSION = 2  # part of the key of a metric on the training rows; it rises when `to_grade` changes


def training_scores(
    model: Any, abilities: Abilities, split: PreparedSplit
) -> tuple[Array, Literal["recovered", "scored"]]:
    """The model's belief in each label of each training row, and whether it declared one."""
    n, q = split.train_truth.shape
    declared = hasattr(model, "recovered_scores_")
    name = "recovered_scores_" if declared else "transduction_scores_"
    scores, lacking = np.empty(split.Y.shape), np.ones(len(split.Y), dtype=bool)
    if hasattr(model, name):
        fitted = labelled_rows(split.Y) | abilities.unlabeled_rows  # the adapter dropped the others
        scores[fitted] = checked(getattr(model, name), name, (int(fitted.sum()), q))
        lacking = ~fitted
    if len(rows := np.flatnonzero(lacking[:n])):
        output = model.decision_function(adapt_features(abilities, split.X[rows])[0])
        scores[rows] = checked(output, "the output of decision_function", (len(rows), q))
    return scores[:n], "recovered" if declared else "scored"


def _as_many_as(count: int, scores: Array, allowed: Array) -> Array:
    """The highest allowed scores, under the one cut that comes nearest to that count."""
    levels, sizes = np.unique(scores[allowed], return_counts=True)
    above = np.append(sizes[::-1].cumsum()[::-1], 0)
    return scores >= np.append(levels, np.inf)[np.abs(above - count).argmin()]


def to_grade(scores: Array, given: Array, truth: Array, threshold: Threshold) -> tuple[Array, Array, Array]:
    """The truth, scores and predictions of the training rows, as a metric takes them.

    Where labels were hidden and none was added, only the hidden entries count. Otherwise the labelled rows
    count, and their non-candidates score below all else, unless a true label is among those.
    """
    hidden = np.isnan(given) & ~np.isnan(truth)
    if hidden.any() and not ((given == 1) & (truth == 0)).any():
        rows, truth, allowed = hidden.any(axis=1), np.where(hidden, truth, np.nan), np.ones_like(hidden)
    else:
        rows, allowed = labelled_rows(given), (given != 0) | ((given == 0) & (truth == 1)).any()
    truth, scores, allowed = truth[rows], scores[rows], allowed[rows]
    lowest = scores.min(where=allowed, initial=1)
    scores = np.where(allowed, scores, 0 if lowest > 0 else 2 * lowest - 1)
    if threshold.rule in ("fixed", "top-k"):
        predictions = threshold.apply(scores, allowed, 0)
    else:  # beliefs have no common scale, and a method's own rule is made for its test scores
        predictions = _as_many_as(int(np.sum(truth == 1)), scores, allowed & ~np.isnan(truth))
    return truth, scores, predictions & allowed
