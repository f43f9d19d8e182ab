"""MLTSVM, linear form: for each label, a plane near its positive rows with the negative ones on one side."""

import numpy as np
from scipy import sparse

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.method import Abilities
from mlbench.params import COUNT, POSITIVE, optional
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines.clean._mltsvm_planes import Planes, RoughPlanes

_POWERS = [2.0**power for power in range(-5, 4, 2)]
_FAR = 1e12  # the distance to a plane without a direction


def _with_ones(X: Matrix) -> Matrix:
    X, ones = compact(X), np.ones((X.shape[0], 1))
    return compact(sparse.hstack([X, ones], format="csr") if sparse.issparse(X) else np.hstack([X, ones]))


class MLTSVM(StagedMethod):
    """`c` pushes the negative rows off a label's plane, and `lam` shrinks it. A score is minus the distance
    to the plane. Labels within the narrowest margin of all planes are on; failing that, the nearest.

    The planes are exact to `tol`. With `steps`, that many steps of an iteration approximate them instead.
    """

    abilities = Abilities(sparse=True)
    rules = {"c": POSITIVE, "lam": POSITIVE, "tol": POSITIVE, "steps": optional(COUNT)}
    search_space = {"lam": _POWERS, "c": _POWERS}
    rough = {"steps": 20}
    citation = """@article{chen2016mltsvm,
  author = {Chen, Wei-Jie and Shao, Yuan-Hai and Li, Chun-Na and Deng, Nai-Yang},
  title = {{MLTSVM}: a novel twin support vector machine to multi-label learning},
  journal = {Pattern Recognition},
  volume = {52},
  pages = {61--74},
  year = {2016}
}"""
    fidelity = Fidelity.RECONSTRUCTED
    defaults = "ours"

    def __init__(self, c: float = 0.5, lam: float = 1.0, tol: float = 1e-5, steps: int | None = None) -> None:
        self.c = c
        self.lam = lam
        self.tol = tol
        self.steps = steps

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        A = stages.once("rows", lambda: _with_ones(X))
        if self.steps:
            planes = stages.once("spectrum", lambda: RoughPlanes(A, Y)).after(self.steps, self.c, self.lam)
        else:
            solver = Planes(A, self.c, self.lam, self.tol)
            planes = np.column_stack([solver.plane(y) for y in Y.T == 1])
        self.coef_, self.intercept_ = planes[:-1], planes[-1]
        self.norms_ = np.maximum(np.linalg.norm(self.coef_, axis=0), 1 / _FAR)

    def decision_function(self, X: Matrix) -> Array:
        return -np.abs(self.check_rows(X) @ self.coef_ + self.intercept_) / self.norms_

    def decide(self, scores: Array) -> Array:
        on = scores >= -(1 + self.tol) / self.norms_.max()  # a copy of a support vector lies on the margin
        on[np.arange(len(on)), scores.argmax(axis=1)] = True
        return on.astype(int)
