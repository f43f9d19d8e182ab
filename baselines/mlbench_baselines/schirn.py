"""Schirn: a linear model whose output is rewarded for high rank, beside a sparse 0/1 matrix of false labels.

min  |XW - (Y - N)|^2 + alpha |N|_1 - beta |XW|_* + lam |W|^2     with N in {0, 1} and N <= Y
"""

from typing import NamedTuple, Self

import numpy as np

from mlbench import Fidelity
from mlbench.arrays import Array, Matrix, compact
from mlbench.method import Abilities
from mlbench.numerics.linalg import gram_spectrum
from mlbench.params import NON_NEGATIVE, POSITIVE
from mlbench_baselines._base import PreparedMethod

_ROUNDS = 100


class _Problem(NamedTuple):
    rotated: Array  # X in the eigenbasis of X'X
    Y: Array
    values: Array  # the non-zero eigenvalues, as a column
    vectors: Array


def _raise_singular_values(M: Array, by: float) -> tuple[Array, float]:
    """M with `by` added to each non-zero singular value, and the nuclear norm of the result."""
    squares, E = gram_spectrum(M, rtol=1e-12)
    singular = np.sqrt(squares)
    return M @ ((E * (1 + by / singular)) @ E.T), float((singular + by).sum())


class Schirn(PreparedMethod[_Problem]):
    """Sparsity constraint under high-rank property (Si, Cui, Yang, Yang and Shen, 2025).

    alpha is the price of calling a candidate false, beta the reward for the nuclear norm of the output and
    lam the ridge penalty. There is no intercept.
    """

    abilities = Abilities(sparse=True)
    rules = {"alpha": NON_NEGATIVE, "beta": NON_NEGATIVE, "lam": POSITIVE}
    search_space = {
        "lam": [0.1, 10.0, 100.0, 250.0, 1000.0],
        "alpha": [0.1, 0.5, 1.0, 1.5, 2.0],
        "beta": [0.01, 0.05, 0.1],
    }
    fidelity = Fidelity.RECONSTRUCTED
    defaults = "ours"
    threshold = 0.5
    citation = """@misc{si2025schirn,
  author = {Si and Cui and Yang and Yang and Shen},
  title = {Revisiting sparsity constraint under high-rank property in partial multi-label learning},
  year = {2025},
  eprint = {2505.20938},
  archivePrefix = {arXiv}
}"""

    def __init__(self, alpha: float = 0.5, beta: float = 0.01, lam: float = 10.0):
        self.alpha = alpha
        self.beta = beta
        self.lam = lam

    def _prepare(self, X: Matrix, Y: Array) -> _Problem:
        values, vectors = gram_spectrum(X, rtol=0)
        return _Problem(compact(X) @ vectors, Y, values[:, None], vectors)

    def _fit(self, problem: _Problem) -> Self:
        X, Y, values, vectors = problem
        C = L = np.ones_like(Y)  # the copy of XW, and its multiplier
        mu, history = 1e-4, []
        for _ in range(_ROUNDS):
            W = X.T @ (mu * C - L) / (mu * values + 2 * self.lam)
            output = X @ W
            N = Y * (Y - C - self.alpha / 2 > 0.5)
            C, nuclear = _raise_singular_values(
                (2 * (Y - N) + L + mu * output) / (2 + mu), 2 * self.beta / (2 + mu)
            )
            L = L + mu * (output - C)
            mu = min(1.1 * mu, 10)
            error = C - Y + N
            penalty = self.alpha * N.sum() - self.beta * nuclear + self.lam * np.vdot(W, W)
            history.append(float(np.vdot(error, error) + penalty))
        self.weights_ = vectors @ W
        self.objective_history_ = {"ADMM": history}
        return self

    def decision_function(self, X: Matrix) -> Array:
        return self.check_rows(X) @ self.weights_
