"""PML-MA: a kernel model F = KW and low-rank pseudo-labels R agree globally, locally and by prototypes.

min  |F - R|^2 + |Y - RQ'|^2 + lam |R|_* + alpha tr(F'GF + R'GR - 2 F'SR) + beta |MK - RV'|^2 + gamma |W|^2
with Q orthogonal, S a row graph, G its degrees, V the labels' prototypes and M = diag(row sums of R)
"""

from math import ceil

import numpy as np
from numpy.linalg import norm
from sklearn.utils.extmath import row_norms

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix, compact
from mlbench.core.memory import require_memory
from mlbench.core.method import Abilities
from mlbench.numerics.cholesky import Cholesky
from mlbench.numerics.least_squares import gram
from mlbench.numerics.linalg import nearest_orthonormal, squared_norm
from mlbench.numerics.neighbours import squared_distances
from mlbench.numerics.prox import singular_value_threshold
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE
from mlbench.staged import StagedMethod, Stages
from mlbench_baselines._base import AT_LEAST_HALF
from mlbench_baselines.candidates._anchors import (
    AnchorFeatures,
    anchor_features,
    ridge_factor,
    row_graph,
    stalled,
)


def _features(X: Matrix, random_state: int | None) -> tuple[AnchorFeatures, Array]:
    """The anchors are all rows, or from 1,000 rows on a random half, third or quarter of them."""
    n = X.shape[0]
    count = n if n < 1000 else ceil(n / (2 if n < 5000 else 3 if n < 9000 else 4))
    require_memory(16 * count * (n + count), f"a {n:,} x {count:,} kernel", "use fewer rows")
    anchors = X[np.sort(np.random.default_rng(random_state).permutation(n)[:count])]
    return anchor_features(anchors, squared_distances(X, anchors))


class PMLMA(StagedMethod):
    """Feature-label modal alignment (Chen, Lv, Huang, Fang, Wen, Xu and Li, 2026).

    gamma is the ridge penalty, and lam weighs the nuclear norm of the pseudo-labels, alpha the row graph and
    beta the prototypes. `random_state` draws the anchors, and has no effect below 1,000 rows.
    """

    abilities = Abilities(sparse=True)
    rules = {**dict.fromkeys(["lam", "alpha", "beta"], NON_NEGATIVE), "gamma": POSITIVE, "max_iter": COUNT}
    search_space = {"gamma": [0.01, 0.1, 1.0, 10.0, 100.0], "lam": [1.0, 10.0]}
    rough = {"max_iter": 20}
    fidelity = Fidelity.CODE
    defaults = "authors"
    threshold = AT_LEAST_HALF
    citation = """@misc{chen2026pmlma,
  author = {Chen, Yu and Lv, Weijun and Huang, Yue and Fang, Xiaozhao and Wen, Jie and Xu, Yong and
    Li, Guanbin},
  title = {Feature-label modal alignment for robust partial multi-label learning},
  year = {2026},
  eprint = {2604.09064},
  archivePrefix = {arXiv}
}"""

    def __init__(
        self,
        gamma: float = 1.0,
        lam: float = 10.0,
        alpha: float = 0.001,
        beta: float = 0.001,
        max_iter: int = 50,
        random_state: int | None = 0,
    ):
        self.gamma = gamma
        self.lam = lam
        self.alpha = alpha
        self.beta = beta
        self.max_iter = max_iter
        self.random_state = random_state

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        X, seed = compact(X, max_density=0.05), self.random_state
        self.features_, K = stages.once(("features", seed), lambda: _features(X, seed))
        B = stages.once("graph", lambda: row_graph(X))
        G = B.sum(axis=1)[:, None]
        KK = stages.once(("gram", seed, self.alpha), lambda: gram((np.sqrt(1 + self.alpha * G) * K).T))
        ridge = ridge_factor(KK, self.gamma)
        self.weights_, self.recovered_scores_, history = self._solve(K, ridge, (B + B.T) / 2, G, Y)
        self.objective_history_ = {"alternation": history}

    def _solve(
        self, K: Array, ridge: Cholesky, S: Matrix, G: Array, Y: Array
    ) -> tuple[Array, Array, list[float]]:
        """W, R and the objective, in which the lengths of R's columns stand in for its singular values."""
        alpha, beta, lengths = self.alpha, self.beta, row_norms(K, squared=True)
        R, M, history = Y, Y.sum(axis=1, keepdims=True), []
        for done in range(1, self.max_iter + 1):
            W = ridge.solve(K.T @ (R + alpha * (S @ R)))
            totals = R.sum(axis=0)
            V = K.T @ R / np.where(totals == 0, 1, totals)
            F, KV, VV = K @ W, K @ V, V.T @ V
            SF, YQ = S @ F, Y @ nearest_orthonormal(R.T @ Y)
            c = 2 * norm(2 * np.eye(len(VV)) + beta * VV) + alpha * G.max()
            # The objective's gradient has YQ where the authors' code, followed here, has 2 YQ.
            gradient = 2 * R - F - 2 * YQ + alpha * (G * R - SF) + beta * (R @ VV - M * KV)
            shrunk = singular_value_threshold(R - 2 / c * gradient, self.lam / c)
            R = (R * shrunk - Y * np.maximum(R - Y, 0)) / (R + 2.0**-52)
            M = R.sum(axis=1, keepdims=True)

            error = squared_norm(F - R) + squared_norm(YQ - R)
            local = np.vdot(F, G * F) + np.vdot(R, G * R - 2 * SF)
            prototypes = np.vdot(M**2, lengths) + np.vdot(R, R @ VV - 2 * M * KV)
            size = self.lam * norm(R, axis=0).sum() + self.gamma * squared_norm(W)
            history.append(float(error + alpha * local + beta * prototypes + size))
            if done >= 3 and stalled(history[-3], history[-2]):
                break
        return W, R, history

    def decision_function(self, X: Matrix) -> Array:
        X = self.check_rows(X)
        return self.features_.times(compact(X, max_density=0.05), self.weights_)
