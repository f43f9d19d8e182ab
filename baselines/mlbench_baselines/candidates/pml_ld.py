"""PML-LD: the candidates become label distributions D, to which a kernel model G = KB + b is fitted.

min  tr(B'KB) / 2 + C1 / 2 sum_i max(|D_i - G_i| - eps, 0)^2 - C2 sum(Z * G)
where a row of Z spreads +1 over its candidates and -1 over its other labels
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from scipy.special import softmax
from sklearn.utils import gen_batches

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.memory import require_memory
from mlbench.core.method import Abilities
from mlbench.numerics.convergence import warn_unconverged
from mlbench.numerics.kernels import gaussian_kernel
from mlbench.numerics.least_squares import solve_shifted
from mlbench.numerics.linalg import conjugate_gradients
from mlbench.numerics.neighbours import laplacian, nearest_neighbours, neighbour_graph, squared_distances
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE
from mlbench.staged import StagedMethod, Stages

_JITTER = 1e-11  # on the diagonal of each round's system
_MAX_ROUNDS = 500


def _distributions(X: Matrix, Y: Array, k: int, lam: float) -> Array:
    """The softmax of (I + lam L)^-1 Y. L links each row to its k nearest rows, itself among them."""
    indices, distances = nearest_neighbours(X, k, X)
    graph = neighbour_graph(indices, np.exp(-distances / 200))
    L = lam * laplacian(graph.maximum(graph.T))
    diagonal = 1 + L.diagonal()[:, None]
    F = conjugate_gradients(lambda F: F + L @ F, Y, Y, lambda R: R / diagonal, rtol=1e-12, max_steps=10_000)
    return softmax(F, axis=1)


def _kernel(X: Matrix) -> tuple[Array, float]:
    """The Gaussian kernel and its width, twice the square of the mean distance between two different rows."""
    n = X.shape[0]
    require_memory(24 * n**2, f"regression on a {n:,} x {n:,} kernel", "use fewer rows")
    K = squared_distances(X, X)
    np.fill_diagonal(K, 0)
    width = 2 * float(np.sqrt(K).sum() / max(n * (n - 1), 1)) ** 2 or 1.0
    K /= -width
    return np.exp(K, out=K), width


class _Model(NamedTuple):
    B: Array
    KB: Array
    b: Array


def _regress(K: Array, D: Array, Y: Array, C1: float, C2: float, eps: float) -> tuple[_Model, list[float]]:
    """The model and its objective, by the authors' reweighted least squares.

    Their test for stopping divides by the objective, so it stops in the round after that turns negative.
    """
    counts = Y.sum(axis=1, keepdims=True)
    Z = Y / np.maximum(counts, 1) - (1 - Y) / np.maximum(Y.shape[1] - counts, 1)

    def assess(model: _Model) -> tuple[float, Array]:
        """The objective and each row's error."""
        G = model.KB + model.b
        errors = norm(D - G, axis=1)
        excess = np.maximum(errors - eps, 0)
        return float(np.vdot(model.B, model.KB) / 2 + C1 / 2 * excess @ excess - C2 * np.vdot(Z, G)), errors

    model = _Model(np.zeros_like(D), np.zeros_like(D), np.zeros(D.shape[1]))
    value, errors = assess(model)
    history = [value]
    for _ in range(_MAX_ROUNDS):
        active = errors > eps
        B, b = _weighted_fit(K, D, C2 * Z, active, 2 * C1 * (1 - eps / errors[active]))
        B = np.where(active[:, None], B, model.B)
        target = _Model(B, K @ B, b)
        for fraction in 0.1 ** np.arange(17):
            moved = _Model(*(old + fraction * (new - old) for old, new in zip(model, target, strict=True)))
            value, errors = assess(moved)
            if value <= history[-1]:
                break
        else:
            return model, history
        model, before = moved, history[-1]
        history.append(value)
        if before != 0 and (before - value) / before < 1e-10:
            return model, history
        if not (errors > eps).any():
            return _Model(np.zeros_like(D), np.zeros_like(D), model.b), history
    warn_unconverged("PML-LD", f"{_MAX_ROUNDS} rounds")
    return model, history


def _weighted_fit(K: Array, D: Array, Z: Array, active: Array, a: Array) -> tuple[Array, Array]:
    """B and b that solve, on the active rows with their weights a, and with Z summed over all rows:

        (K + diag(1 / a)) B + b = D + Z / a    and    a'(KB + b) = a'D + sum of Z

    The first equation turns the second into one on the column sums of B, which leaves a definite system.
    """
    B, outside = np.zeros_like(D), Z[~active].sum(axis=0)
    if not active.any():
        return B, outside / _JITTER
    right = np.column_stack([D[active] + Z[active] / a[:, None], np.ones(len(a))])
    solved = solve_shifted(K if active.all() else K[np.ix_(active, active)], 1 / a + _JITTER, right)
    sums = (1 + _JITTER * a) @ solved
    b = (sums[:-1] + outside) / (sums[-1] + _JITTER)
    B[active] = solved[:, :-1] - solved[:, -1:] * b
    return B, b


class PMLLD(StagedMethod):
    """Partial multi-label learning with label distribution (Xu, Liu and Geng, AAAI 2020).

    lam smooths the distributions over each row's k nearest rows. This first stage is solved exactly, without
    the authors' term for clusters. C1 weighs the errors beyond eps, and C2 the margin of the candidates.
    """

    abilities = Abilities(sparse=True)
    rules = {"C1": POSITIVE, "C2": NON_NEGATIVE, "eps": NON_NEGATIVE, "lam": NON_NEGATIVE, "k": COUNT}
    search_space = {"C1": [0.1, 1.0, 10.0], "C2": [10.0, 50.0]}
    fidelity = Fidelity.APPROXIMATION
    defaults = "authors"
    citation = """@inproceedings{xu2020pmlld,
  author = {Xu, Ning and Liu, Yun-Peng and Geng, Xin},
  title = {Partial multi-label learning with label distribution},
  booktitle = {Proceedings of the AAAI Conference on Artificial Intelligence},
  volume = {34},
  pages = {6510--6517},
  year = {2020},
  doi = {10.1609/aaai.v34i04.6124}
}"""

    def __init__(self, C1: float = 1.0, C2: float = 50.0, eps: float = 0.1, lam: float = 0.01, k: int = 10):
        self.C1 = C1
        self.C2 = C2
        self.eps = eps
        self.lam = lam
        self.k = k

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        X = compact(X, max_density=0.05)
        K, self.width_ = stages.once("kernel", lambda: _kernel(X))
        D = stages.once(("distributions", self.k, self.lam), lambda: _distributions(X, Y, self.k, self.lam))
        model, history = _regress(K, D, Y, self.C1, self.C2, self.eps)
        self.X_, self.dual_, self.intercept_, self.recovered_scores_ = X.copy(), model.B, model.b, D.copy()
        self.objective_history_ = {"regression": history}

    def decision_function(self, X: Matrix) -> Array:
        X = compact(self.check_rows(X), max_density=0.05)
        blocks = gen_batches(X.shape[0], 1024)
        G = np.vstack([gaussian_kernel(X[block], self.X_, self.width_) @ self.dual_ for block in blocks])
        return softmax(G + self.intercept_, axis=1)

    def decide(self, scores: Array) -> Array:
        """Labels from the top, until they hold more than 0.1 of the softmax of the scores."""
        order = np.argsort(-scores, axis=1, kind="stable")
        shares = np.take_along_axis(softmax(scores, axis=1), order, axis=1)
        counts = 1 + (shares.cumsum(axis=1) <= 0.1).sum(axis=1, keepdims=True)
        return (order.argsort(axis=1) < counts).astype(int)
