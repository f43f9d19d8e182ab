"""LLSF: min |XW - Y|^2 / 2 + alpha tr(R W'W) / 2 + beta |W|_1, where R is 1 - the cosine between labels.

R is indefinite, so the objective may have no minimum. The start, the cap on steps and the stopping test of
the authors' code are therefore part of the method.
"""

import numpy as np
from sklearn.preprocessing import normalize

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix
from mlbench.core.method import Abilities
from mlbench.numerics.prox import soft_threshold
from mlbench.numerics.unit_rows import UnitRows, unit_product
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines._base import AT_LEAST_HALF

_POWERS = [2.0**power for power in range(-10, 11)]


class LLSF(StagedMethod):
    """`alpha` keeps unrelated labels from sharing features, `beta` makes W sparse, and `gamma` is the
    penalty of the ridge regression that W starts from. Rows are scaled to unit length."""

    abilities = Abilities(sparse=True)
    rules = {
        "alpha": NON_NEGATIVE,
        "beta": NON_NEGATIVE,
        "gamma": POSITIVE,
        "max_iter": COUNT,
        "tol": NON_NEGATIVE,
    }
    search_space = {"gamma": [0.1, 1.0, 10.0], "alpha": _POWERS, "beta": _POWERS}
    citation = """@inproceedings{huang2015llsf,
  author = {Huang, J. and Li, G.-R. and Huang, Q.-M. and Wu, X.-D.},
  title = {Learning label specific features for multi-label classification},
  booktitle = {IEEE International Conference on Data Mining},
  year = {2015}
}"""
    fidelity = Fidelity.CODE
    defaults = "authors"
    threshold = AT_LEAST_HALF

    def __init__(
        self,
        alpha: float = 2**-5,
        beta: float = 2**-3,
        gamma: float = 0.1,
        max_iter: int = 100,
        tol: float = 1e-4,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = tol

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        """Accelerated proximal gradient. Z is W after a gradient step, which is affine in W, so the
        extrapolation is applied to Z and each step takes one product with X'X."""
        problem = stages.once("problem", lambda: _Problem(X, Y))
        L = np.sqrt(2) * np.hypot(problem.rows.gram_norm, self.alpha * problem.R_norm)
        pull, push = problem.XY / L, self.alpha * problem.R
        W = stages.once(("start", self.gamma), lambda: problem.rows.ridge(self.gamma))
        Z = Z_before = W - (problem.rows.gram_times(W) + W @ push) / L + pull
        t = t_before = 1.0
        cost_before, history = 0.0, []
        for _ in range(self.max_iter):
            momentum = (t_before - 1) / t
            W = soft_threshold(Z + momentum * (Z - Z_before), self.beta / L)
            t_before, t = t, (1 + np.sqrt(4 * t**2 + 1)) / 2
            P = problem.rows.gram_times(W) + W @ push
            Z_before, Z = Z, W - P / L + pull
            smooth = np.vdot(W, P) - 2 * np.vdot(W, problem.XY) + problem.YY
            history.append(float(smooth / 2 + self.beta * np.abs(W).sum()))
            cost = smooth + self.beta * np.count_nonzero(W != 0)  # what the authors' code watches
            if abs(cost - cost_before) <= self.tol or cost <= 0:
                break
            cost_before = cost
        self.coef_, self.objective_history_ = W, {"proximal gradient": history}

    def decision_function(self, X: Matrix) -> Array:
        return unit_product(self.check_rows(X), self.coef_)


class _Problem:
    """What does not depend on the parameters."""

    def __init__(self, X: Matrix, Y: Array) -> None:
        self.rows = UnitRows(X, Y)
        self.XY, self.YY = self.rows.AtY, Y.sum()
        columns = normalize(np.where(Y.any(axis=0), Y, 1).T)
        self.R = 1 - columns @ columns.T
        self.R_norm = np.abs(np.linalg.eigvalsh(self.R)).max()
