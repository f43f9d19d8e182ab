"""MSWL: a row-sparse linear model with a row graph S and a label graph B, which also fills in labels.

    min  |D^(1/2) (AW - T)|^2 + alpha |SAW|^2 + beta |WB'|^2 + gamma |W|_21

D is 1 on labelled rows and p on the others. The intended model has I - S for S and (I - B)' for B.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact, labelled_rows
from mlbench.core.method import Abilities
from mlbench.numerics.least_squares import gram, scale_rows
from mlbench.numerics.linalg import conjugate_gradients
from mlbench.params import COUNT, FLAG, NON_NEGATIVE, POSITIVE, optional
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines._base import AT_LEAST_HALF
from mlbench_baselines.missing_labels._mswl_graphs import label_graph, row_graph

_EPS = 2.0**-52
_SINGLE_FROM = 0.01  # from this tolerance on, the linear systems are solved in float32
_SPREAD = 8  # the largest ratio among the shifts that share one factorisation


class _Problem(NamedTuple):
    A: Matrix  # labelled rows first, without the features that are always 0
    order: Array  # the row of X for each row of A
    features: Array  # a mask of the columns of X that are in A
    targets: Array  # of the labelled rows
    row_weights: Array  # the diagonal of D, as a column
    B: Array  # the stopping test measures |WB|^2
    fit_gram: Array  # A'DA
    graph_gram: Array  # (SA)'(SA)
    label_values: Array  # the spectrum of the matrix that multiplies W from the right, ascending
    label_vectors: Array


def _pose(X: Matrix, Y: Array, mu: float, p: float, k: int | None, intended: bool) -> _Problem:
    """The graphs, and all else that alpha, beta and gamma do not affect."""
    labelled, q = labelled_rows(Y), Y.shape[1]
    order, features = np.argsort(~labelled, kind="stable"), abs(X).sum(axis=0) > 0
    features[0] = True  # so that A has a column
    A, known = compact(X[order][:, features]), Y[labelled]
    S, B = row_graph(A, k or q + 1), label_graph(known, mu)
    targets = np.clip(known + known @ B, 0, 1)
    if intended:
        S, B = sparse.eye_array(len(Y)) - S, np.eye(q) - B
    else:
        S = S - sparse.diags_array(S.diagonal())
    row_weights = np.where(labelled[order], 1.0, p)
    grams = gram(scale_rows(A, np.sqrt(row_weights)).T), gram((S @ A).T)
    values, vectors = np.linalg.eigh(B @ B.T if intended else B.T @ B)
    return _Problem(A, order, features, targets, row_weights[:, None], B, *grams, values.clip(0), vectors)


def _solve_near_shifts(
    H: Array, diagonal: Array, shifts: Array, R: Array, start: Array, rtol: float
) -> Array:
    """Solve (H + diag(diagonal) + shifts[j] I) w = R[:, j] for each column, from one Cholesky factor."""
    centre = (shifts[0] + shifts[-1]) / 2
    M = H.copy().T
    M[np.diag_indices_from(M)] += diagonal + centre
    factor = cho_factor(M, lower=True, overwrite_a=True, check_finite=False)

    def divide(V: Array) -> Array:
        return np.ascontiguousarray(cho_solve(factor, V.astype(H.dtype, copy=False), check_finite=False))

    return conjugate_gradients(
        lambda W: W + divide(W * (shifts - centre)),
        divide(R),
        start,
        rtol=rtol,
        max_steps=100,
        name="MSWL's linear solver",
    )


def _solve_shifted(H: Array, diagonal: Array, shifts: Array, R: Array, start: Array, rtol: float) -> Array:
    """The same for any ascending shifts, in bands so narrow that each system is well conditioned.

    This is a Sylvester equation with one side diagonalised. Doing that to H too would cost far more.
    """
    floor = 1e-13 if H.dtype == np.float64 else 1e-4  # less would be lost in the rounding of H
    diagonal = np.maximum(diagonal, floor * H.diagonal())
    lowest = shifts + diagonal.min()  # a bound on each system's eigenvalues
    bands = np.floor(np.log(lowest / lowest[0]) / np.log(_SPREAD))
    return np.hstack(
        [
            _solve_near_shifts(H, diagonal, shifts[band], R[:, band], start[:, band], rtol)
            for band in bands == np.unique(bands)[:, None]
        ]
    )


def _reweight(
    problem: _Problem, alpha: float, beta: float, gamma: float, max_rounds: int, rtol: float
) -> tuple[Array, list[float]]:
    """W by iteratively reweighted least squares, and the released code's stopping signal in each round."""
    A, E, n = problem.A, problem.label_vectors, len(problem.targets)
    H = problem.fit_gram + alpha * problem.graph_gram
    H = H.astype(np.float32) if rtol >= _SINGLE_FROM else H
    T = np.pad(problem.targets, ((0, A.shape[0] - n), (0, 0)))
    rotated = np.zeros((len(H), len(E)))  # WE
    lengths = np.full(len(H), np.sqrt(len(E) / 3))  # of the rows of W, which starts at 1 / sqrt(3)
    history: list[float] = []
    for _ in range(max_rounds):
        R = A.T @ (problem.row_weights * T) @ E
        rotated = _solve_shifted(H, gamma / (2 * lengths), beta * problem.label_values, R, rotated, rtol)
        W = rotated @ E.T
        lengths = np.sqrt((W**2).sum(axis=1) + _EPS)
        scores = A @ W
        T[n:] = scores[n:].clip(0, 1)
        graphs = alpha * np.vdot(W, problem.graph_gram @ W) + beta * norm(W @ problem.B) ** 2
        history.append(float(norm(scores - T) ** 2 + graphs + gamma * lengths.sum()))
        if len(history) > 1 and abs(history[-1] - history[-2]) < 1e-3 * history[-2]:
            break
    return W, history


class MSWL(StagedMethod):
    """Manifold regularized sparse model for weakly labeled data (Zhang, Li, Jiang and Tan, 2022).

    alpha weighs the row graph, beta the label graph and gamma the row sparsity of W. mu makes the label graph
    sparse, p is the weight of an unlabeled row, and k the number of neighbours (None: labels + 1).
    In the released code both graph terms only shrink; `intended=True` makes them reconstruction errors.
    Each of at most `max_rounds` rounds solves a linear system to the relative accuracy `solver_tol`.
    """

    abilities = Abilities(unlabeled_rows=True, sparse=True)
    rules = {
        "alpha": NON_NEGATIVE,
        "beta": NON_NEGATIVE,
        "gamma": POSITIVE,
        "mu": POSITIVE,
        "p": NON_NEGATIVE,
        "k": optional(COUNT),
        "intended": FLAG,
        "max_rounds": COUNT,
        "solver_tol": POSITIVE,
    }
    search_space = {
        "alpha": [10.0**power for power in range(-3, 4)],
        "beta": [10.0**power for power in range(-3, 4)],
        "gamma": [10.0**power for power in range(-5, 6)],
    }
    rough = {"solver_tol": 0.2, "max_rounds": 10}
    fidelity = Fidelity.CODE
    defaults = "authors"
    citation = """@article{zhang2022mswl,
  author = {Zhang and Li and Jiang and Tan},
  title = {Learning from weakly labeled data based on manifold regularized sparse model},
  journal = {IEEE Transactions on Cybernetics},
  volume = {52},
  pages = {3841--3854},
  year = {2022}
}"""
    threshold = AT_LEAST_HALF

    def __init__(
        self,
        alpha: float = 0.1,
        beta: float = 0.1,
        gamma: float = 1.0,
        mu: float = 0.1,
        p: float = 0.5,
        k: int | None = None,
        intended: bool = False,
        max_rounds: int = 19,
        solver_tol: float = 1e-7,
    ):
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.mu = mu
        self.p = p
        self.k = k
        self.intended = intended
        self.max_rounds = max_rounds
        self.solver_tol = solver_tol

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        settings = self.mu, self.p, self.k, self.intended
        posed = stages.once(("graphs", settings), lambda: _pose(X, Y, *settings))
        W, history = _reweight(posed, self.alpha, self.beta, self.gamma, self.max_rounds, self.solver_tol)
        self.weights_ = np.zeros((len(posed.features), W.shape[1]))
        self.weights_[posed.features] = W
        self.transduction_scores_ = (posed.A @ W)[np.argsort(posed.order)]
        self.recovered_scores_ = self.transduction_scores_
        self.transduction_ = self.decide(self.transduction_scores_)
        self.objective_history_ = {"reweighting": history}

    def decision_function(self, X: Matrix) -> Array:
        return self.check_rows(X) @ self.weights_
