"""Stage 1: the label-level graph over all rows, labelled ones first. No block of it is ever stored."""

import numpy as np
from scipy import sparse
from scipy.linalg import eigh, qr

from mlbench.arrays import Array, Matrix, dense
from mlbench.numerics.linalg import nearest_orthonormal
from mlbench_cs2pml.tiles import cross_products, square_product

MAX_ROUNDS = 500
_STRETCH = 1.3  # of a subspace step; with momentum, 4/3 is the limit of stability
_GUARDS = 6  # columns beside M that track C's most negative eigenvalues
_MODE_COLUMNS = 48  # of E, from which the graph's smooth modes are sought


class LabelSimilarity:
    """P = groups' max(0, L L') groups, where L has one row for each distinct row of Yp."""

    def __init__(self, Yp: Array) -> None:
        packed = np.packbits(Yp > 0, axis=1)
        _, first, group, counts = np.unique(
            packed, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        self.groups = sparse.csr_array((np.ones(len(Yp), np.float32), (group.ravel(), np.arange(len(Yp)))))
        counts = counts[:, None].astype(np.float32)
        self.L = Yp[first] / np.sqrt(square_product(Yp[first], counts))
        self.norm = _inner(counts * self.L, square_product(self.L, counts * self.L)) ** 0.5

    def __matmul__(self, V: Array) -> Array:
        return self.groups.T @ square_product(self.L, self.groups @ V)


class Affinity:
    """The blocks B and U that belong to an embedding E: rectified products, rescaled to their bounds."""

    def __init__(self, P: LabelSimilarity, E: Array) -> None:
        self.P, self.E, self.p = P, E, P.groups.shape[1]
        self.scales = (0.0, 0.0)

    def calibrate(self, V: Array) -> Array:
        """Find the scales of B and U, and return [[0, B], [B', U]] V. The first columns of V must be E.

        The norms come free with the product, as |max(0, A B')|^2 = <A, max(0, A B') B>.
        """
        p, r = self.p, self.E.shape[1]
        ratio = (len(V) - p) / p
        BV, BtV, UV = self._unscaled(V)
        norms = _inner(self.E[:p], BV[:, :r]) ** 0.5, _inner(self.E[p:], UV[:, :r]) ** 0.5
        b = ratio**0.5 * self.P.norm / norms[0] if norms[0] else 0.0
        u = ratio * self.P.norm / norms[1] if norms[1] else 0.0
        self.scales = b, u
        return np.vstack([b * BV, b * BtV + u * UV])

    def __matmul__(self, V: Array) -> Array:
        """[[P, gB], [gB', gU]] V: the weights of Eq. 15."""
        p = self.p
        b, u = (scale * p / max(len(V) - p, 1) for scale in self.scales)
        BV, BtV, UV = self._unscaled(V)
        return np.vstack([self.P @ V[:p] + b * BV, b * BtV + u * UV])

    def _unscaled(self, V: Array) -> tuple[Array, Array, Array]:
        (Ep, Eu), (Vp, Vu) = np.split(self.E, [self.p]), np.split(V, [self.p])
        return *cross_products(Ep, Eu, Vp, Vu), square_product(Eu, Vu)


class Graph:
    """The Laplacian A = diag(degrees) - weights, with weights close to modes diag(strengths) modes'.

    The modes are Ritz vectors of the weights against the degrees: the smoothest and the roughest signals on
    the graph, which are the ones that an iteration would be slowest to settle.
    """

    def __init__(self, weights: Affinity) -> None:
        self.weights, p = weights, weights.p
        E = weights.E[:, :_MODE_COLUMNS]
        directions = np.insert(E / np.linalg.norm(E, axis=1, keepdims=True).clip(1e-20), 0, 1, axis=1)
        k = directions.shape[1]
        V = np.zeros((len(E), 2 * k), np.float32)
        V[:p, :k], V[p:, k:] = directions[:p], directions[p:]
        WV = weights @ V
        self.degrees = WV[:, :1] + WV[:, k : k + 1]
        V = V.astype(np.float64)
        DV = self.degrees * V
        sizes, basis = eigh(V.T @ DV)
        kept = sizes > 1e-6 * sizes[-1]
        basis = basis[:, kept] / np.sqrt(sizes[kept])
        strengths, vectors = eigh(basis.T @ (V.T @ WV) @ basis)
        kept = abs(strengths) > 0.02
        self.strengths = strengths[kept].clip(max=0.999)  # at 1, rounding could make the system indefinite
        self.modes = (DV @ (basis @ vectors[:, kept])).astype(np.float32)

    def remainder(self, F: Array) -> Array:
        """The part of weights @ F that the modes miss."""
        return self.weights @ F - self.modes @ (self.strengths[:, None] * (self.modes.T @ F)).astype(F.dtype)


def _inner(A: Array, B: Array) -> float:
    return max(float(np.einsum("ij,ij->i", A, B).sum(dtype=np.float64)), 0.0)


def _centred(A: Array) -> Array:
    return A - A.mean(axis=0)


def _orthonormal(A: Array) -> Array:
    return qr(A, mode="economic", check_finite=False)[0]


def _top_eigenvectors(C: Array, r: int) -> Array:
    return eigh(C, subset_by_index=[max(len(C) - r, 0), len(C) - 1], check_finite=False)[1][:, ::-1]


def _label_subspace(Xg: Array, PXg: Array, L: Array, r: int) -> Array:
    """The first round's M, when B = U = 0: the top eigenvectors of Xg' PXg, from its shorter side."""
    if Xg.shape[1] <= len(Xg):
        return _top_eigenvectors(Xg.T @ PXg, r)
    Q, R = qr(Xg.T, mode="economic", check_finite=False)
    M = Q @ _top_eigenvectors(R @ square_product(L, R.T.copy()), r)
    return np.pad(M, [(0, 0), (0, r - M.shape[1])])


def _inverse(A: Array) -> Array:
    """Of a small symmetric matrix, with its eigenvalues made positive and kept off zero."""
    values, vectors = np.linalg.eigh((A + A.T).astype(np.float64) / 2)
    values = abs(values) + 1e-6 * abs(values).max() + 1e-30
    return ((vectors / values) @ vectors.T).astype(A.dtype)


def _ascent(M: Array, CM: Array, guard: Array, Cguard: Array) -> tuple[Array, float]:
    """The step of subspace iteration, and the gain in tr(M' C M) that it promises.

    C is indefinite, and a plain step would overshoot along eigenvectors of very negative eigenvalues. The
    guard's columns track those, and along them the step is Newton's.
    """
    quotient = M.T @ CM
    values, rotation = np.linalg.eigh(quotient)
    values = abs(values) + 1e-6 * abs(values).max() + 1e-30
    gradient = (CM - M @ quotient) @ rotation
    lows, vectors = np.linalg.eigh(guard.T @ Cguard)
    N, lows = guard @ vectors, lows.clip(max=0)[:, None]
    step = (gradient + N @ (N.T @ gradient * lows / (values - lows))) / values
    return step @ rotation.T, _inner(gradient, step)


def learn_graph(X: Matrix, Yp: Array, tol: float) -> tuple[Graph, list[float]]:
    """Alternate between M and (B, U) until a round promises less than `tol` of the objective.

    M maximises tr(M' C M), with C = Xc' S Xc. C is only ever applied to a few columns, and M follows its top
    eigenvectors by subspace steps with momentum. Returns the graph and the objective of each round.
    """
    (n, d), (p, q) = X.shape, Yp.shape
    P, r = LabelSimilarity(Yp), min(q, d)
    if p == n:
        return Graph(Affinity(P, Yp)), []
    X = (X / (abs(X).max() or 1)).astype(np.float32)
    Xg = dense(P.groups @ X[:p]) - np.outer(P.groups.sum(axis=1), X.mean(axis=0))
    PXg = square_product(P.L, Xg)

    def apply_c(V: Array) -> tuple[Affinity, Array]:
        """B and U for M = the first r columns of V, and then C V."""
        XV = _centred(X @ V)
        affinity = Affinity(P, np.ascontiguousarray(XV[:, :r]))
        return affinity, X.T @ _centred(affinity.calibrate(XV)) + Xg.T @ (PXg @ V)

    # The objective has several local maxima, and the second round decides which one the paper's iteration
    # reaches. So its eigenvectors are found with care, from a Nystroem sketch of C on M and on
    # the leading principal directions of X.
    M = _label_subspace(Xg, PXg, P.L, r)
    history = [_inner(Xg @ M, PXg @ M)]
    principal = M
    for _ in range(5):
        principal = _orthonormal(X.T @ _centred(X @ principal))
    V = _orthonormal(np.hstack([M, principal]))
    CV = apply_c(V)[1]
    Q, R = qr(CV, mode="economic", check_finite=False)
    V = Q @ _top_eigenvectors(R @ _inverse(V.T @ CV) @ R.T, r + _GUARDS)
    M, guard = V[:, :r], V[:, r:]

    stepped, streak, stretch = M, 0, _STRETCH
    for _ in range(MAX_ROUNDS):
        affinity, CV = apply_c(np.hstack([M, guard]))
        CM, Cguard = CV[:, :r], CV[:, r:]
        step, gain = _ascent(M, CM, guard, Cguard)
        history.append(_inner(M, CM))
        if gain <= tol * history[-1]:
            break
        streak += 1
        if history[-1] < (1 - 1e-6) * history[-2]:  # overshot, by more than rounding
            streak, stretch = 0, 0.7 * stretch
        stepped, previous = nearest_orthonormal(M + stretch * step), stepped
        M = nearest_orthonormal(stepped + max(streak - 1, 0) / (streak + 2) * (stepped - previous))
        guard = _orthonormal(Cguard - M @ (M.T @ Cguard))
    return Graph(affinity), history
