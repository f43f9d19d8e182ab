"""CS2PML, its kernel form and its ablation (Tan, Liang, Wu and Zhang, 2022)."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact, dense, labelled_rows
from mlbench.core.memory import require_memory
from mlbench.core.method import Abilities
from mlbench.numerics.kernels import gaussian_kernel, low_rank_map, mean_squared_distance
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE, between, optional
from mlbench.staged import StagedMethod, Stages
from mlbench_cs2pml.smoother import Smoother, kernel_ridge, linear_ridge
from mlbench_cs2pml.solver import Solution, Weights, solve
from mlbench_cs2pml.subspace import GraphLearner

_GRID = (0.01, 0.1, 1.0, 10.0, 100.0)
_ROUGH_GRAPH_INFLUENCE = 0.1  # up to here the graph matters so little that a rough one serves
_ROWS = 1024  # scored at a time by a kernel

Solver: TypeAlias = Callable[[Smoother], Solution]


class _Training:
    """The data as the solver wants it: labelled rows first, with labels coded -1/+1."""

    def __init__(self, X: Matrix, Y: Array) -> None:
        labelled = labelled_rows(Y)
        self.order = np.argsort(~labelled, kind="stable")
        self.Yp = (2 * Y[labelled] - 1).astype(np.float32)
        self.X = compact(X, max_density=0.15)[self.order]
        self.origin = np.zeros(X.shape[1])
        if not sparse.issparse(self.X):  # centred now, a large offset costs no digits in float32
            self.origin = self.X.mean(axis=0)
            self.X -= self.origin


class CS2PML(StagedMethod):
    """Semi-supervised partial multi-label classification by consistency learning, with a linear model.

    `alpha` weighs the graph, `lam` the model's fit to the scores, `delta` the model's size, `theta` the
    sparsity of false labels and `eta` the rank of the scores. `tol` is the relative accuracy sought.
    """

    abilities = Abilities(unlabeled_rows=True, sparse=True)
    rules = {
        "alpha": NON_NEGATIVE,
        "lam": POSITIVE,
        "delta": POSITIVE,
        "theta": POSITIVE,
        "eta": NON_NEGATIVE,
        "tol": between(1e-5, 0.1),
    }
    search_space = {
        "lam": _GRID,
        "delta": _GRID,
        "alpha": _GRID,
        "theta": _GRID,
        "eta": (0.001, 0.01, 0.1, 1.0, 10.0),
    }
    citation = """@article{tan2022cs2pml,
  author = {Tan and Liang and Wu and Zhang},
  title = {Semi-supervised partial multi-label classification via consistency learning},
  journal = {Pattern Recognition},
  year = {2022},
  doi = {10.1016/j.patcog.2022.108839}
}"""
    fidelity = Fidelity.PAPER
    defaults = "ours"
    threshold = 0.0  # labels are coded -1/+1
    version = 3

    def __init__(
        self,
        alpha: float = 0.1,
        lam: float = 1.0,
        delta: float = 1.0,
        theta: float = 1.0,
        eta: float = 0.1,
        tol: float = 3e-3,
    ) -> None:
        self.alpha = alpha
        self.lam = lam
        self.delta = delta
        self.theta = theta
        self.eta = eta
        self.tol = tol

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        data = stages.once("data", lambda: _Training(X, Y))
        weights = Weights(*(float(getattr(self, name)) for name in Weights._fields))
        graph, self.objective_history_ = None, {}
        if self.alpha:  # the graph depends on none of the paper's parameters
            learner = stages.once(("graph", self.tol), lambda: GraphLearner(data.X, data.Yp, self.tol))
            graph, rounds = (
                learner.rough if weights.graph_influence <= _ROUGH_GRAPH_INFLUENCE else learner.refined
            )
            self.objective_history_ = {"graph": list(rounds)} if rounds else {}
        solution = self._fit_model(data, partial(solve, graph, data.Yp, len(Y), weights, self.tol), stages)
        self.recovered_scores_ = self.transduction_scores_ = solution.scores[np.argsort(data.order)]
        self.transduction_ = self.decide(self.transduction_scores_)
        self.objective_history_["scores"] = solution.history

    def decision_function(self, X: Matrix) -> Array:
        return self.check_rows(X) @ self.coef_ + self.intercept_

    def _fit_model(self, data: _Training, solve_with: Solver, stages: Stages) -> Solution:
        """Solve with this method's smoother, and keep what scores new rows."""
        solution = solve_with(partial(linear_ridge, data.X))
        self.coef_, self.intercept_ = solution.coef, solution.intercept - data.origin @ solution.coef
        return solution


class GraphlessCS2PML(CS2PML):
    """CS2PML without the graph term."""

    search_space = {name: values for name, values in CS2PML.search_space.items() if name != "alpha"}
    ablation_of = "cs2pml"
    alpha = 0.0

    def __init__(
        self, lam: float = 1.0, delta: float = 1.0, theta: float = 1.0, eta: float = 0.1, tol: float = 3e-3
    ) -> None:
        self.lam = lam
        self.delta = delta
        self.theta = theta
        self.eta = eta
        self.tol = tol


class KernelCS2PML(CS2PML):
    """CS2PML with a Gaussian kernel, whose width is the mean squared distance between rows.

    The exact kernel takes n x n memory. With `rank`, it is approximated through that many rows, drawn with
    `random_state`, and takes n x rank.
    """

    abilities = CS2PML.abilities  # its transduction is that of the kernel model too
    rules = {**CS2PML.rules, "rank": optional(COUNT)}

    def __init__(
        self,
        alpha: float = 0.1,
        lam: float = 1.0,
        delta: float = 0.1,
        theta: float = 1.0,
        eta: float = 0.1,
        tol: float = 3e-3,
        rank: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(alpha, lam, delta, theta, eta, tol)
        self.rank = rank
        self.random_state = random_state

    def decision_function(self, X: Matrix) -> Array:
        X = self.check_rows(X)
        blocks = (X[start : start + _ROWS] for start in range(0, X.shape[0], _ROWS))
        if self.origin_.any():
            blocks = (dense(block) - self.origin_ for block in blocks)
        scores = [gaussian_kernel(block, self.rows_, self.width_) @ self.coef_ for block in blocks]
        return np.vstack(scores) + self.intercept_

    def _fit_model(self, data: _Training, solve_with: Solver, stages: Stages) -> Solution:
        X, n = data.X, len(data.order)
        self.origin_, self.width_ = data.origin, mean_squared_distance(X)
        if self.rank is None:
            way_out = "set the parameter rank (2000, say) to use a low-rank kernel"
            require_memory(4 * n**2, f"a {n:,} x {n:,} kernel", way_out)
            kernel = partial(gaussian_kernel, width=self.width_)
            solution = solve_with(partial(kernel_ridge, X, kernel=kernel, trace=n, way_out=way_out))
            self.rows_, self.coef_ = X, solution.coef
        else:
            require_memory(32 * n * min(self.rank, n), f"a kernel of rank {self.rank:,}", "lower the rank")
            draw = partial(low_rank_map, X, self.rank, self.width_, self.random_state)
            low_rank = stages.once(("low-rank kernel", self.rank, self.random_state), draw)
            solution = solve_with(partial(linear_ridge, low_rank.features(X)))
            self.rows_, self.coef_ = low_rank.landmarks, low_rank.whitening @ solution.coef
        self.intercept_ = solution.intercept
        return solution
