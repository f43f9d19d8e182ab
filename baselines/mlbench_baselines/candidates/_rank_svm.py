"""The linear Rank-SVM of PML-fp and PML-lc, with a smoothed hinge, by L-BFGS.

min  |W|^2 + sum_i weight_i sum_kl max(0, P_ik - P_il) hinge(1 - F_ik + F_il)     with F = XW + b
"""

import numpy as np
from scipy.optimize import minimize
from sklearn.utils import gen_batches

from mlbench.core.arrays import Array, Matrix
from mlbench.numerics.convergence import warn_unconverged
from mlbench.numerics.linalg import Rotated, gram_spectrum

_WIDTH = 0.01  # the hinge is a parabola from 0 to here
_MAX_STEPS = 500


class RankingLoss:
    """The loss as a function of the scores. Only labels with some confidence can lead a pair."""

    def __init__(self, P: Array, weights: Array) -> None:
        self.blocks = []
        counts = np.count_nonzero(P, axis=1)
        for m in np.unique(counts):
            alike = np.flatnonzero(counts == m)
            for block in gen_batches(len(alike), max(2**15 // (m * P.shape[1]), 1)):
                rows = alike[block]
                labels = np.nonzero(P[rows])[1].reshape(-1, m).T
                costs = weights[rows, None] * np.maximum(P[rows, labels, None] - P[rows], 0)  # m x rows x q
                self.blocks.append((rows, labels, costs))

    def __call__(self, F: Array) -> tuple[float, Array]:
        """The loss and its gradient."""
        loss, gradient, F = 0.0, np.empty_like(F), F / _WIDTH
        for rows, labels, costs in self.blocks:
            depths = F[rows] + (1 / _WIDTH - F[rows, labels, None])
            slopes = depths.clip(0, 1)
            pulls = costs * slopes
            loss += np.vdot(pulls, depths) - np.vdot(pulls, slopes) / 2
            gradient[rows] = pulls.sum(axis=0)
            gradient[rows, labels] -= pulls @ np.ones(F.shape[1])
        return float(_WIDTH * loss), gradient


class RankSVM:
    """Fits on one X. A model has W in the eigenbasis of the centred X'X, above a last row with b."""

    def __init__(self, X: Matrix) -> None:
        mean = X.mean(axis=0)
        self.vectors = gram_spectrum(X, mean, rtol=0)[1]
        self.X, self.shift = Rotated(X, self.vectors), mean @ self.vectors

    def scores(self, model: Array) -> Array:
        return self.X.times(model[:-1]) + (model[-1] - self.shift @ model[:-1])

    def weights_and_intercept(self, model: Array) -> tuple[Array, Array]:
        return self.vectors @ model[:-1], model[-1] - self.shift @ model[:-1]

    def fit(self, P: Array, weights: Array, start: Array | None = None) -> Array:
        ranking_loss = RankingLoss(P, weights)
        start = np.zeros((self.vectors.shape[1] + 1, P.shape[1])) if start is None else start

        def objective(flat: Array) -> tuple[float, Array]:
            model = flat.reshape(start.shape)
            W, (loss, G) = model[:-1], ranking_loss(self.scores(model))
            sums = G.sum(axis=0)
            slope = 2 * W + self.X.transposed_times(G) - np.outer(self.shift, sums)
            return loss + np.vdot(W, W), np.vstack([slope, sums]).ravel()

        options = {"ftol": 1e-8, "maxiter": _MAX_STEPS}
        result = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        if result.nit >= _MAX_STEPS:
            warn_unconverged("the Rank-SVM", f"{_MAX_STEPS} steps")
        return result.x.reshape(start.shape)
