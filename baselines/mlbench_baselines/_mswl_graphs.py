"""MSWL's two graphs: each label rebuilt from the other labels, and each row from its neighbours."""

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dposv

from mlbench.arrays import Array, Matrix, dense
from mlbench.numerics.least_squares import gram
from mlbench.numerics.neighbours import nearest_neighbours, neighbour_graph
from mlbench.numerics.prox import soft_threshold

_MAX_SWEEPS = 2000
_GRAM_ROWS = 8000  # up to here all inner products are kept, in at most 0.5 GB


def label_graph(Y: Array, mu: float) -> Array:
    """Column j minimises |y_j - Yb| + mu |b|_1 with b_j = 0: coordinate descent on all columns at once."""
    Q = Y.T @ Y
    residuals = np.eye(len(Q))  # I - B, so that column j of Y @ residuals is y_j - Yb
    used = moving = np.flatnonzero(Q.diagonal())
    for _ in range(_MAX_SWEEPS):
        R = residuals.take(moving, axis=1)
        shrink = mu * np.sqrt(np.einsum("ij,ij->j", R, Q @ R).clip(0))
        for k in used:
            best = soft_threshold(Q[k, k] * R[k] - Q[k] @ R, shrink) / Q[k, k]
            R[k] = np.where(moving == k, 1, best)
        change = np.abs(R - residuals[:, moving]).max(axis=0)
        residuals[:, moving] = R
        moving = moving[change >= 1e-9]
        if not len(moving):
            break
    return np.eye(len(Q)) - residuals


def _rebuilding_weights(products: Array) -> Array:
    """The ridged weights, of sum 1, that rebuild a row from its neighbours.

    `products` has the inner products among the row itself, which comes first, and those neighbours.
    """
    shift = products[0, 1:] - products[0, 0] / 2
    G = products[1:, 1:] - shift - shift[:, None]
    trace, weights = G.trace(), np.ones(len(G))
    if trace > 1e-11 * products.trace():  # else they all equal the row, up to rounding
        G.flat[:: len(G) + 1] += 1e-3 * trace
        weights = dposv(G.T, weights, lower=True, overwrite_a=True)[1]
    return weights / weights.sum()


def row_graph(A: Matrix, k: int) -> sparse.csr_array:
    """Row i rebuilds row i of A from its k nearest rows after the first.

    The first is the row itself or an earlier copy of it; in that case its own weight is on the diagonal.
    """
    n = A.shape[0]
    neighbours = np.sort(nearest_neighbours(A, k + 1, queries=A)[0][:, 1:])
    groups = np.column_stack([np.arange(n), neighbours])
    if n <= _GRAM_ROWS:
        everything = gram(A)
        products = (everything.take(n * group[:, None] + group) for group in groups)
    else:
        products = (dense(rows @ rows.T) for rows in (A[group] for group in groups))
    return neighbour_graph(neighbours, np.array([_rebuilding_weights(block) for block in products]))
