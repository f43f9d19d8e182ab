"""GLOCAL: latent labels with global and local label correlation."""

import numpy as np

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.method import Abilities
from mlbench.numerics.latent_labels import (
    LATENT_LABEL_COUNT,
    GroupedRows,
    LatentLabels,
    Weights,
    k_means_groups,
)
from mlbench.numerics.linalg import gram_spectrum
from mlbench.numerics.missing import zero_unknown
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE, Rule, optional, whole
from mlbench.staged import StagedMethod, Stages


class GLOCAL(StagedMethod):
    """A linear model without intercept. The weights are in the units of the authors' package.

    `alpha` is the ridge penalty of the map from features to latent labels, in units of the mean squared
    distance of a row from the mean row. "authors" makes it `factor_penalty`, rescaled as in their package,
    which suits only a solver that stops early: at the optimum it overfits wide data.
    """

    abilities = Abilities(missing_labels=True, sparse=True, needs_negatives=True)
    rules = {
        "alpha": Rule("a number above 0 or 'authors'", lambda x: x == "authors" or POSITIVE.accepts(x)),
        "n_latent_labels": LATENT_LABEL_COUNT,
        "coupling": POSITIVE,
        "factor_penalty": POSITIVE,
        "global_weight": NON_NEGATIVE,
        "local_weight": NON_NEGATIVE,
        "n_groups": COUNT,
        "correlation_rank": COUNT,
        "tol": NON_NEGATIVE,
        "max_rounds": COUNT,
        "random_state": optional(whole(0)),
    }
    search_space = {"n_latent_labels": [20, "all"], "alpha": [0.3, 1.0, 3.0, 10.0]}
    rough = {"tol": 0.02}
    citation = """@article{zhu2018glocal,
  author = {Zhu, Y. and Kwok, J. T. and Zhou, Z.-H.},
  title = {Multi-Label Learning with Global and Local Label Correlation},
  journal = {IEEE Transactions on Knowledge and Data Engineering},
  volume = {30},
  number = {6},
  year = {2018}
}"""
    fidelity = Fidelity.CODE
    defaults = "ours"
    threshold = 0.0  # labels are coded -1/+1

    def __init__(
        self,
        alpha: float | str = 1.0,
        n_latent_labels: int | str = 20,
        coupling: float = 1.0,
        factor_penalty: float = 0.125,
        global_weight: float = 1e-3,
        local_weight: float = 1e-5,
        n_groups: int = 3,
        correlation_rank: int = 20,
        tol: float = 1e-3,
        max_rounds: int = 30,
        random_state: int | None = 0,
    ) -> None:
        self.alpha = alpha
        self.n_latent_labels = n_latent_labels
        self.coupling = coupling
        self.factor_penalty = factor_penalty
        self.global_weight = global_weight
        self.local_weight = local_weight
        self.n_groups = n_groups
        self.correlation_rank = correlation_rank
        self.tol = tol
        self.max_rounds = max_rounds
        self.random_state = random_state

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        for_groups, for_start = np.random.default_rng(self.random_state).spawn(2)
        key = ("groups", self.n_groups, self.random_state)
        rows, basis = stages.once(key, lambda: _grouped(X, self.n_groups, for_groups))
        J = ~np.isnan(Y)
        k = Y.shape[1] if self.n_latent_labels == "all" else int(self.n_latent_labels)
        weights = self._weights(rows, J, X.shape[1], k)
        model = LatentLabels(rows, zero_unknown(2 * Y - 1), J, weights, k, self.correlation_rank, for_start)
        self.objective_history_ = {"latent labels": model.solve(self.tol, self.max_rounds)}
        self.recovered_scores_ = model.completed()
        self.coef_ = (model.W if basis is None else basis @ model.W) @ model.U.T

    def decision_function(self, X: Matrix) -> Array:
        return self.check_rows(X) @ self.coef_

    def _weights(self, rows: GroupedRows, J: Array, d: int, k: int) -> Weights:
        """Each term is rescaled by the number of observed labels over the number of its own entries."""
        (n, q), observed = J.shape, J.sum()
        coupling = self.coupling * observed / (n * k)
        u, v, w = (self.factor_penalty * observed / (size * k) for size in (q, n, d))
        if self.alpha != "authors":
            spread = np.trace(rows.gram) / n - np.sum(rows.C.mean(axis=0) ** 2)
            w = self.alpha * coupling * (spread if spread > 0 else 1)
        global_ = self.global_weight * observed / n**2
        return Weights(coupling, u, v, w, global_, self.local_weight * observed / (n / self.n_groups) ** 2)


def _grouped(X: Matrix, n_groups: int, rng: np.random.Generator) -> tuple[GroupedRows, Array | None]:
    """With more features than rows, C holds coordinates in a basis of the rows' span, which comes second."""
    X = compact(X)
    basis = gram_spectrum(X)[1] if X.shape[1] > X.shape[0] and abs(X).max() > 0 else None
    return GroupedRows(X if basis is None else X @ basis, k_means_groups(X, n_groups, rng)), basis
