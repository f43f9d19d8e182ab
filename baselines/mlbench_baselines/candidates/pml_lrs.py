"""PML-LRS: candidate labels as low-rank true labels P plus sparse false ones Q.

min  1/2 |P - X W|^2 + eta |W|_* + gamma |P|_* + beta |Q|_1   subject to  Y = P + Q
"""

import numpy as np

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix
from mlbench.core.method import Abilities
from mlbench.numerics.convergence import warn_unconverged
from mlbench.numerics.linalg import Rotated, gram_spectrum, squared_norm
from mlbench.numerics.prox import shrink_singular_values, soft_threshold
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE, between
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines._base import AT_LEAST_HALF


class PMLLRS(StagedMethod):
    """A linear model without intercept, fitted to the low-rank part of the candidate labels.

    Papers quote the weights 0.01, 0.1 and 1, but which term each belongs to is disputed. The defaults are our
    reading; the other one is eta = 0.01, gamma = 1 and beta = 0.1. The solver's penalty starts at `mu`
    and rises by the factor `growth` in each round.
    """

    abilities = Abilities(sparse=True)
    rules = {
        "eta": NON_NEGATIVE,
        "gamma": NON_NEGATIVE,
        "beta": NON_NEGATIVE,
        "tol": NON_NEGATIVE,
        "max_rounds": COUNT,
        "mu": POSITIVE,
        "growth": between(1, 10),
    }
    search_space = {"eta": [0.01, 0.1, 1.0, 10.0], "gamma": [0.01, 0.1, 1.0], "beta": [0.01, 0.1, 1.0]}
    rough = {"mu": 0.001, "tol": 0.003}
    citation = """@inproceedings{sun2019pmllrs,
  author = {Sun, Lijuan and Feng, Songhe and Wang, Tao and Lang, Congyan and Jin, Yi},
  title = {Partial multi-label learning by low-rank and sparse decomposition},
  booktitle = {Proceedings of the AAAI Conference on Artificial Intelligence},
  volume = {33},
  pages = {5016--5023},
  year = {2019},
  doi = {10.1609/aaai.v33i01.33015016}
}"""
    fidelity = Fidelity.RECONSTRUCTED
    defaults = "ours"
    threshold = AT_LEAST_HALF

    def __init__(
        self,
        eta: float = 1.0,
        gamma: float = 0.01,
        beta: float = 0.1,
        tol: float = 1e-4,
        max_rounds: int = 500,
        mu: float = 1e-4,
        growth: float = 1.1,
    ) -> None:
        self.eta = eta
        self.gamma = gamma
        self.beta = beta
        self.tol = tol
        self.max_rounds = max_rounds
        self.mu = mu
        self.growth = growth

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        C, squares, V = stages.once("decomposition", lambda: _decompose(X))
        weights = map(float, (self.eta, self.gamma, self.beta))
        Y = Y.astype(np.float32)
        W, self.recovered_scores_, history = _solve(
            C,
            squares,
            Y,
            *weights,
            tol=self.tol,
            max_rounds=self.max_rounds,
            mu=float(self.mu),
            growth=float(self.growth),
        )
        self.coef_ = V @ W
        self.objective_history_ = {"augmented Lagrangian": history}

    def decision_function(self, X: Matrix) -> Array:
        return self.check_rows(X) @ self.coef_


def _decompose(X: Matrix) -> tuple[Rotated, Array, Array]:
    """C, its squared column lengths and V, where X = C V' and C'C is diagonal. W stays in the span of V."""
    squares, V = gram_spectrum(X)
    return Rotated(X, V, np.float32), squares[:, None].astype(np.float32), V


def _solve(
    C: Rotated,
    squares: Array,
    Y: Array,
    eta: float,
    gamma: float,
    beta: float,
    *,
    tol: float,
    max_rounds: int,
    mu: float,
    growth: float,
) -> tuple[Array, Array, list[float]]:
    """W and P by an inexact augmented Lagrangian, with copies J = W and Z = P.

    Multipliers are kept divided by mu. The history takes the two nuclear norms from the copies, so it is the
    objective only once they agree.
    """
    P = Q = L1 = L2 = np.zeros_like(Y)
    W = L3 = np.zeros((len(squares), Y.shape[1]), Y.dtype)
    history = []
    for _ in range(max_rounds):
        J, J_size = shrink_singular_values(W + L3, eta / mu)
        Z, Z_size = shrink_singular_values(P + L2, gamma / mu)
        W = (C.transposed_times(P) + mu * (J - L3)) / (squares + mu)
        fitted = C.times(W)
        P = (fitted + mu * (Y - Q + Z + L1 - L2)) / (1 + 2 * mu)
        Q = soft_threshold(Y - P + L1, beta / mu)
        history.append(
            squared_norm(P - fitted) / 2 + eta * J_size + gamma * Z_size + beta * float(np.abs(Y - P).sum())
        )
        residuals = Y - P - Q, P - Z, W - J
        if all(np.abs(residual).max(initial=0) <= tol for residual in residuals):
            break
        growth = min(growth, 1e8 / mu)
        L1, L2, L3 = ((L + residual) / growth for L, residual in zip((L1, L2, L3), residuals, strict=True))
        mu *= growth
    else:
        warn_unconverged("PML-LRS", f"{max_rounds} rounds")
    return W, P, history
