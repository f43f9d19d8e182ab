"""Stage 2: the convex problem of Eq. 17, with N, W and b eliminated. Labelled rows come first.

    minimise  huber(Fp - Yp) + tr(F' (alpha A + R) F) + eta |F|_*

Like the paper's ADMM, this gives the nuclear norm its own copy Z of F. The Huber loss gets a copy V of Fp
too, since alternating with N stalls when theta is small. The iteration is written in Douglas-Rachford form,
whose state is a single array that Anderson acceleration can extrapolate. A step sees only the graph's modes;
the rest of the graph, which is dear and weak, is a constant that is brought up to date a few times in all.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from mlbench.core.arrays import Array
from mlbench.numerics.anderson import Anderson
from mlbench.numerics.convergence import warn_unconverged
from mlbench.numerics.prox import shrink_singular_values
from mlbench_cs2pml.graph import Graph
from mlbench_cs2pml.smoother import Smoother
from mlbench_cs2pml.stopping import FAINTEST, Accuracy, Remainder, is_faint

MAX_STEPS = 2000
_ROUNDING = 1e-6  # a singular value under this share of the largest is taken for 0
_RELAXATION = 1.8, 1.4  # of the updates for V and for Z


class Weights(NamedTuple):
    alpha: float
    lam: float
    delta: float
    theta: float
    eta: float

    @property
    def stiffness(self) -> float:
        """Of the graph and the model."""
        return self.alpha + min(self.lam, 0.2 * self.delta)

    @property
    def force(self) -> float:
        """With which a label pulls at its score."""
        return min(self.theta, 1)

    def pressure(self, p: int) -> float:
        """Near 1, the nuclear norm starts to lower the rank of p labelled rows."""
        return self.eta / (self.force * p**0.5)

    def caution(self, p: int) -> float:
        """Where labels pull weakly and the scores are just losing rank, the gaps understate the error."""
        pressure = self.pressure(p)
        return 1 + 3 * (1 - self.force) * min(pressure, 1 / max(pressure, 1)) ** 2

    @property
    def graph_influence(self) -> float:
        """Roughly, the share of an error in the graph that reaches the scores."""
        return min(self.alpha / min(self.lam, self.theta, 1), 1)


class Solution(NamedTuple):
    scores: Array
    coef: Array
    intercept: Array
    history: list[float]


class System:
    """Solves (diag(penalties) + alpha A + R) F = B, with the graph's weights cut down to their modes.

    Without the modes this is a weighted ridge regression, and the Woodbury identity puts them back.
    """

    def __init__(self, smoother: Smoother, graph: Graph | None, penalties: Array, w: Weights) -> None:
        self.lam, self.graph = w.lam, graph
        self.diagonal = penalties + w.alpha * graph.degrees if graph else penalties
        self.regress = smoother(self.diagonal * w.lam / (self.diagonal + w.lam), w.delta)
        if graph:
            self.answers = self._without_modes(graph.modes)
            coupling = graph.modes.T @ self.answers[0].astype(np.float64)
            self.feedback = np.linalg.inv(np.diag(1 / (w.alpha * graph.strengths)) - coupling)

    def solve(self, B: Array) -> tuple[Array, ...]:
        """F, and the coefficients and intercept of the model that fits it."""
        parts = self._without_modes(B)
        if not self.graph:
            return parts
        mix = (self.feedback @ (self.graph.modes.T @ parts[0])).astype(B.dtype)
        return tuple(part + answer @ mix for part, answer in zip(parts, self.answers, strict=True))

    def _without_modes(self, B: Array) -> tuple[Array, Array, Array]:
        fitted, coef, intercept = self.regress(B / self.diagonal)
        return (B + self.lam * fitted) / (self.diagonal + self.lam), coef, intercept


def huber(residual: Array, theta: float) -> float:
    inner = residual.clip(-theta / 2, theta / 2)
    return float(np.vdot(inner, 2 * residual - inner))


def choose_penalties(w: Weights, p: int) -> tuple[float, float]:
    """The weights rho of |V - Fp|^2 and mu of |Z - F|^2. They decide the speed, never the solution.

    A split converges fastest near the geometric mean of the curvatures on its two sides, estimated here.
    """
    rho = min(2 * (w.stiffness * w.force) ** 0.5, 1)
    mu = 0.4 * (w.stiffness + 0.4 * w.force) ** 0.5 * min(max(w.pressure(p), 1e-6), 1) ** 0.3
    return rho, mu


def vanishes(Yp: Array, w: Weights) -> bool:
    """Whether F = 0 is the solution: the Huber loss's slope there has a spectral norm of at most eta."""
    pull = min(w.theta, 2)
    return pull * max(Yp.shape) ** 0.5 <= w.eta and pull * np.linalg.norm(Yp, 2) <= w.eta


def best_constant(Yp: Array, n: int, w: Weights) -> Array:
    """The row that is best if all n rows of F equal it. Under heavy penalties, F is close to that."""
    signs = np.array([[-1.0], [1.0]])
    counts = np.stack([(Yp < 0).sum(axis=0), (Yp > 0).sum(axis=0)])
    scale = len(Yp) * w.force

    def cost(row: Array) -> tuple[float, Array]:
        inner = (row - signs).clip(-w.theta / 2, w.theta / 2)
        length = np.sqrt(row @ row + 1e-8)
        value = np.vdot(counts * inner, 2 * (row - signs) - inner) + w.eta * n**0.5 * length
        slope = 2 * (counts * inner).sum(axis=0) + w.eta * n**0.5 * row / length
        return value / scale, slope / scale

    start = np.sign(counts[1] - counts[0])
    return minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x.astype(np.float32)


def first_inputs(Yp: Array, n: int, w: Weights, rho: float, mu: float) -> tuple[Array, Array]:
    """Of the two proximal maps, for F at the best constant. Under light penalties V starts at the labels."""
    level = best_constant(Yp, n, w)
    slope = (level - Yp).clip(-w.theta / 2, w.theta / 2)
    light = w.stiffness < w.force / 2 and w.pressure(len(Yp)) < 0.05
    return Yp if light else level + slope / rho, np.tile(level - slope.sum(axis=0) / (mu * n), (n, 1))


def solve(graph: Graph | None, Yp: Array, n: int, w: Weights, tol: float, smoother: Smoother) -> Solution:
    """`tol` is the accuracy sought, relative to the scores less their column means."""
    (p, q), (rho, mu) = Yp.shape, choose_penalties(w, len(Yp))
    exact_penalties = np.where(np.arange(n)[:, None] < p, mu + rho, mu)
    penalties = exact_penalties.astype(np.float32)
    system = System(smoother, graph, penalties, w)
    if vanishes(Yp, w):
        F, coef, intercept = (part.astype(float) for part in system.solve(np.zeros((n, q), np.float32)))
        return Solution(F, coef, intercept, [huber(Yp, w.theta)])
    bound, metric = w.theta / (2 * rho), (rho / mu) ** 0.5

    # The state stacks the inputs of the two proximal maps, the first scaled so that distances are fair.
    S, T = first_inputs(Yp, n, w, rho, mu)
    state = np.vstack([metric * S, T])
    anderson, history = Anderson(state, memory=3), []
    accuracy = Accuracy(p, (n, q), w.caution(p))
    remainder = Remainder(graph, w.alpha, w.graph_influence, tol, (n, q))
    for _ in range(MAX_STEPS):
        # The copies: V by the proximal map of the Huber loss, and Z by that of the nuclear norm.
        S, T = state[:p] / metric, state[p:]
        V = S - ((S - Yp) / (1 + rho)).clip(-bound, bound)
        Z, nuclear = shrink_singular_values(T, w.eta / (2 * mu))

        # F. A and R ignore a constant row, so it is kept apart and float32's digits go to what varies.
        B = mu * (2 * Z - T)
        B[:p] += rho * (2 * V - S)
        level = np.ones(n, B.dtype) @ B / penalties.sum()
        B -= penalties * level
        varying, coef, intercept = system.solve((B + remainder.value).astype(np.float32, copy=False))
        F = varying + level
        quadratic = float(np.vdot(varying, B - penalties * varying - remainder.value)) + remainder.energy
        history.append(huber(F[:p] - Yp, w.theta) + quadratic + w.eta * nuclear)

        # The multipliers, which are part of the state, move by the gaps between F and its copies.
        gaps = np.vstack([F[:p] - V, F - Z])
        error, drift = accuracy.measure(varying, Z, gaps, remainder.anchor)
        if error <= tol and not remainder.is_outdated(drift):
            if state.dtype == float or not is_faint(varying):
                break
            # float32 cannot order such scores, so the iteration goes on in float64.
            state, penalties = state.astype(float), exact_penalties
            anderson, accuracy = Anderson(state, memory=3), Accuracy(p, (n, q), w.caution(p), FAINTEST)
            continue
        gaps[:p] *= metric * _RELAXATION[0]
        gaps[p:] *= _RELAXATION[1]
        state = anderson.advance(state, gaps)
        if remainder.is_due(drift, error):
            remainder.refresh(varying)
            anderson.shift()
    else:
        warn_unconverged("CS2PML", f"{MAX_STEPS} steps")
    # The model fits F, which still has a residue in the directions that the nuclear norm removed from Z.
    kept = _row_space(Z := Z.astype(float))
    return Solution(Z, coef @ kept @ kept.T, (intercept + level) @ kept @ kept.T, history)


def _row_space(Z: Array) -> Array:
    """An orthonormal basis, as columns."""
    squares, vectors = np.linalg.eigh(Z.T @ Z)
    return vectors[:, squares > _ROUNDING**2 * squares[-1]]
