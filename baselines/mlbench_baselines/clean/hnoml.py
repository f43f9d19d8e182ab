"""HNOML, reconstructed: min |XW + b - YB|_2,1 + gamma |W|_2,1 + alpha tr(B'Y'LYB) + beta |Y - YB|^2.

YB is the enriched label matrix and L the Laplacian of the rows' neighbour graph. The solver is iteratively
reweighted least squares.
"""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.method import Abilities
from mlbench.numerics.convergence import warn_unconverged
from mlbench.numerics.kernels import mean_squared_distance
from mlbench.numerics.least_squares import LeastSquares, scale_rows, solve_shifted
from mlbench.numerics.neighbours import heat_graph, laplacian
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE
from mlbench.staged import StagedMethod, Stages

SMOOTHING = 1e-4  # of a row's length
ANCHOR = 1e-8  # holds B at the identity where labels are empty or equal


class HNOML(StagedMethod):
    """`gamma` drops noisy features, `alpha` gives the `k` nearest rows similar enriched labels, and `beta`
    keeps those near the given ones."""

    abilities = Abilities(sparse=True)
    rules = {
        "alpha": NON_NEGATIVE,
        "beta": POSITIVE,
        "gamma": POSITIVE,
        "k": COUNT,
        "max_iter": COUNT,
        "tol": NON_NEGATIVE,
    }
    search_space = {"gamma": [0.1, 0.3, 1.0, 3.0], "beta": [1.0, 10.0], "alpha": [0.01, 0.1]}
    rough = {"tol": 0.005}
    citation = """@article{zhang2020hnoml,
  author = {Zhang, C. and Yu, Z. and Fu, H. and Zhu, P. and Chen, L. and Hu, Q.},
  title = {Hybrid Noise-Oriented Multilabel Learning},
  journal = {IEEE Transactions on Cybernetics},
  volume = {50},
  number = {6},
  pages = {2837--2850},
  year = {2020},
  doi = {10.1109/TCYB.2019.2894985}
}"""
    fidelity = Fidelity.RECONSTRUCTED
    defaults = "ours"
    threshold = 0.5

    def __init__(
        self,
        alpha: float = 0.1,
        beta: float = 10.0,
        gamma: float = 1.0,
        k: int = 10,
        max_iter: int = 30,
        tol: float = 1e-3,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.k = k
        self.max_iter = max_iter
        self.tol = tol

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        problem = stages.once("problem", lambda: _Problem(X, Y))
        M = stages.once(("roughness", self.k), lambda: problem.Y.T @ (laplacian(heat_graph(X, self.k)) @ Y))
        self._reweight(problem, M)

    def _reweight(self, problem: "_Problem", M: Array) -> None:
        """M is Y'LY."""
        X, Y = problem.X, problem.Y
        YY, identity = (Y.T @ Y).toarray(), np.eye(Y.shape[1])
        design, enriched = problem.unweighted, Y.toarray()
        a, c = np.ones(X.shape[0]), np.ones(X.shape[1])
        history: list[float] = []
        for _ in range(self.max_iter):
            centre = a @ enriched / a.sum()
            W = design.solve(enriched - centre, self.gamma * c)
            b = centre - design.mean @ W
            F, AY = X @ W + b, scale_rows(Y, a)
            B = solve_shifted(
                (AY.T @ Y).toarray() + self.alpha * M + self.beta * YY,
                ANCHOR,
                AY.T @ F + self.beta * YY + ANCHOR * identity,
            )
            enriched = Y @ B
            errors, sizes = _lengths(F - enriched), _lengths(W)
            change = identity - B
            label_terms = self.alpha * np.vdot(B, M @ B) + self.beta * np.vdot(change, YY @ change)
            history.append(float(errors.sum() + self.gamma * sizes.sum() + label_terms))
            if len(history) > 1 and history[-2] - history[-1] < self.tol * history[-2]:
                break
            a, c = 0.5 / errors, 0.5 / sizes
            design = LeastSquares(X, a, centre=True)
        else:
            warn_unconverged("HNOML", f"{self.max_iter} rounds")
        self.recovered_scores_ = enriched
        self.coef_, self.intercept_, self.enrichment_ = W / problem.scale, b, B
        self.objective_history_ = {"reweighted least squares": history}

    def decision_function(self, X: Matrix) -> Array:
        return self.check_rows(X) @ self.coef_ + self.intercept_


class _Problem:
    """What does not depend on the penalties. X is scaled to a total variance of 1."""

    def __init__(self, X: Matrix, Y: Array) -> None:
        X = compact(X)
        self.scale = np.sqrt(mean_squared_distance(X) / 2)
        self.X, self.Y = X / self.scale, sparse.csr_array(Y)
        self.unweighted = LeastSquares(self.X, centre=True)


def _lengths(A: Array) -> Array:
    return np.sqrt(row_norms(A, squared=True) + SMOOTHING**2)
