"""PML-fp and PML-lc: a Rank-SVM F = XW + b that weighs each pair of labels by the gap in their confidences P.

min  |W|^2 + C1 sum_i 1 / g_i sum_kl max(0, P_ik - P_il) max(0, 1 - F_ik + F_il) + R(P)
with P in [0, 1] on the candidates and at least 1 in each row's sum, and g_i a row's number of pairs
"""

import numpy as np

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.method import Abilities
from mlbench.numerics.neighbours import squared_distances
from mlbench.params import NON_NEGATIVE, POSITIVE
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines.candidates._confidences import best_confidences
from mlbench_baselines.candidates._rank_svm import RankSVM

_ROUNDS = 10


class _ConfidenceRanking(StagedMethod):
    abilities = Abilities(sparse=True)
    fidelity = Fidelity.PAPER
    defaults = "ours"
    citation = """@inproceedings{xie2018pml,
  author = {Xie, Ming-Kun and Huang, Sheng-Jun},
  title = {Partial multi-label learning},
  booktitle = {Proceedings of the AAAI Conference on Artificial Intelligence},
  volume = {32},
  pages = {4302--4309},
  year = {2018}
}"""
    C1: float

    def _costs(self, X: Matrix, Y: Array, P: Array, stages: Stages) -> Array:
        """The gradient of R at P."""
        raise NotImplementedError

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        used, q = Y.any(axis=1), Y.shape[1]
        self.recovered_scores_ = np.zeros_like(Y)
        if not used.any():
            self.weights_, self.intercept_, self.threshold_ = np.zeros((X.shape[1], q)), np.zeros(q), 0.0
            return
        X, Y = compact(X[used]), Y[used]
        counts = Y.sum(axis=1)
        weights = self.C1 / (counts * (q - counts) + counts**2 / 2)
        svm = stages.once("features", lambda: RankSVM(X))
        P, model = Y, stages.once(("first model", self.C1), lambda: svm.fit(Y, weights))
        for _ in range(_ROUNDS - 1):
            improved = best_confidences(svm.scores(model), Y, weights, self._costs(X, Y, P, stages))
            if np.abs(improved - P).max() < 1e-6:
                break
            P, model = improved, svm.fit(improved, weights, start=model)
        self.weights_, self.intercept_ = svm.weights_and_intercept(model)
        self.recovered_scores_[used] = P
        highest = np.where(Y == 0, svm.scores(model), -np.inf).max(axis=1)[counts < q]
        self.threshold_ = float(highest.mean()) if len(highest) else -np.inf

    def decision_function(self, X: Matrix) -> Array:
        return self.check_rows(X) @ self.weights_ + self.intercept_

    def decide(self, scores: Array) -> Array:
        """On above the mean, over the training rows, of the highest score of a label that is no candidate."""
        return (scores > self.threshold_).astype(int)


def _prototype_distances(X: Matrix, Y: Array) -> Array:
    prototypes = (X.T @ (Y / np.maximum(Y.sum(axis=0), 1))).T
    return np.sqrt(squared_distances(X, prototypes))


def _co_occurrence(Y: Array) -> Array:
    """The rows that have both of two labels, as a share of those that have either."""
    both, counts = Y.T @ Y, Y.sum(axis=0)
    return both / np.maximum(counts[:, None] + counts - both, 1)


class PMLFP(_ConfidenceRanking):
    """Partial multi-label learning with feature prototypes (Xie and Huang, AAAI 2018).

    C1 weighs the ranking loss. R(P) = C3 sum(P * D), where D holds each row's distance to the mean of the
    rows that have a candidate.
    """

    rules = {"C1": POSITIVE, "C3": NON_NEGATIVE}
    search_space = {"C3": [0.1, 1.0, 10.0, 100.0]}

    def __init__(self, C1: float = 1.0, C3: float = 1.0):
        self.C1 = C1
        self.C3 = C3

    def _costs(self, X: Matrix, Y: Array, P: Array, stages: Stages) -> Array:
        return self.C3 * stages.once("distances", lambda: _prototype_distances(X, Y))


class PMLLC(_ConfidenceRanking):
    """Partial multi-label learning with label correlations (Xie and Huang, AAAI 2018).

    C1 weighs the ranking loss. R(P) = -C2 tr(P S P'), where S holds the labels' rates of co-occurrence.
    """

    rules = {"C1": POSITIVE, "C2": NON_NEGATIVE}
    search_space = {"C2": [0.1, 1.0, 10.0]}

    def __init__(self, C1: float = 1.0, C2: float = 1.0):
        self.C1 = C1
        self.C2 = C2

    def _costs(self, X: Matrix, Y: Array, P: Array, stages: Stages) -> Array:
        return -2 * self.C2 * P @ stages.once("co-occurrence", lambda: _co_occurrence(Y))
