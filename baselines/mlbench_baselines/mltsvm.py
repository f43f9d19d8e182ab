"""MLTSVM, linear form. With H a label's positive rows and g its negative ones, each with a 1 appended:

    min over u:  |Hu|^2 / 2 + lam |u|^2 / 2 + c sum_g max(0, 1 + g . u)

With T'(H'H + lam I)T = I and u = Tv, this is a plain hinge-loss SVM in v.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from sklearn.svm import _liblinear  # LinearSVC's checks of its input cost as much as a small fit

from mlbench import Fidelity
from mlbench.arrays import Array, Matrix, compact, dense
from mlbench.method import Abilities, Method
from mlbench.numerics.interior_point import minimise_hinge
from mlbench.numerics.least_squares import gram
from mlbench.numerics.linalg import gram_spectrum
from mlbench.numerics.memory import require_memory
from mlbench.params import POSITIVE

_POWERS = [2.0**power for power in range(-5, 4, 2)]
_HINGE_DUAL = 3  # LIBLINEAR's number for that solver
_FAR = 1e12  # the distance to a plane without a direction


class MLTSVM(Method):
    """`c` pushes the negative rows off a label's plane, and `lam` shrinks it. A score is minus the distance
    to the plane. Labels within the narrowest margin of all planes are on; failing that, the nearest."""

    abilities = Abilities(sparse=True)
    rules = {"c": POSITIVE, "lam": POSITIVE, "tol": POSITIVE}
    search_space = {"lam": _POWERS, "c": _POWERS}
    citation = """@article{chen2016mltsvm,
  author = {Chen and Shao and Li and Deng},
  title = {{MLTSVM}: a novel twin support vector machine to multi-label learning},
  journal = {Pattern Recognition},
  volume = {52},
  pages = {61--74},
  year = {2016}
}"""
    fidelity = Fidelity.RECONSTRUCTED
    defaults = "ours"

    def __init__(self, c: float = 0.5, lam: float = 1.0, tol: float = 1e-5) -> None:
        self.c = c
        self.lam = lam
        self.tol = tol

    def fit(self, X: Matrix, Y: Array) -> Self:
        X, Y = self.check_training(X, Y)
        n, d = X.shape
        require_memory(32 * n * d, f"whitening {n:,} x {d:,} features", "use fewer rows or features")
        A = compact(np.column_stack([dense(X), np.ones(n)]))
        planes = np.column_stack([self._plane(A, y) for y in Y.T == 1])
        self.coef_, self.intercept_ = planes[:-1], planes[-1]
        self.norms_ = np.maximum(np.linalg.norm(self.coef_, axis=0), 1 / _FAR)
        return self

    def _plane(self, A: Matrix, positive: Array) -> Array:
        if positive.all():
            return np.zeros(A.shape[1])
        Z, unwhiten = _whiten(A[~positive], A[positive], self.lam)
        return -unwhiten(_one_class_svm(np.ascontiguousarray(Z), self.c, self.tol))

    def decision_function(self, X: Matrix) -> Array:
        return -np.abs(self.check_rows(X) @ self.coef_ + self.intercept_) / self.norms_

    def decide(self, scores: Array) -> Array:
        on = scores >= -(1 + self.tol) / self.norms_.max()  # a copy of a support vector lies on the margin
        on[np.arange(len(on)), scores.argmax(axis=1)] = True
        return on.astype(int)


def _whiten(G: Matrix, H: Matrix, lam: float) -> tuple[Array, Callable[[Array], Array]]:
    """GT, and the map from v to Tv."""
    count, d = H.shape
    if count > d / 5:
        factor, failed = dpotrf(gram(H.T) + lam * np.eye(d))
        if not failed:
            T = dtrtri(factor)[0]
            return G @ T, lambda v: T @ v
    values, R = gram_spectrum(H, rtol=0) if count else (np.zeros(0), np.zeros((d, 0)))
    S = (R * ((values + lam) ** -0.5 - lam**-0.5)).T  # T = I / sqrt(lam) + RS
    return (G @ R) @ S + G * lam**-0.5, lambda v: v * lam**-0.5 + R @ (S @ v)


def _one_class_svm(Z: Array, c: float, tol: float) -> Array:
    """The v that minimises |v|^2 / 2 + c sum_z max(0, 1 - z . v). Overwrites Z.

    Coordinate descent is the faster solver for most labels. Where it has not converged at the cost of the
    interior-point method, that takes over.
    """
    n, d = Z.shape
    if n > 1:
        sweeps = 200 + 5 * d
        Z[0] *= -1  # LIBLINEAR needs two classes, so the first row is mirrored into the other
        _liblinear.set_verbosity_wrap(0)
        weights, (used,) = _liblinear.train_wrap(
            X=Z,
            Y=np.append(0, np.ones(n - 1)),
            is_sparse=False,
            solver_type=_HINGE_DUAL,
            eps=tol,
            bias=-1,
            C=c,
            class_weight=np.ones(2),
            max_iter=sweeps,
            random_seed=0,
            epsilon=0,
            sample_weight=np.ones(n),
        )
        if used < sweeps:
            return weights[0]
        Z[0] *= -1
    return minimise_hinge(Z, np.full(d, 1 / c), np.ones((1, n)), max(tol**2, 1e-12))[0]
