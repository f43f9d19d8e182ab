"""Euclidean distances, nearest neighbours with a fixed tie rule, and neighbour graphs."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from mlbench.arrays import Array, Matrix, dense

_BLOCK = 2**20  # distances held at a time


def squared_distances(A: Matrix, B: Matrix) -> Array:
    """|a - b|^2 between every row of A and every row of B."""
    D = dense(A @ B.T)
    D *= -2
    D += row_norms(A, squared=True)[:, None]
    D += row_norms(B, squared=True)
    return np.maximum(D, 0, out=D)


def nearest_neighbours(X: Matrix, k: int, queries: Matrix | None = None) -> tuple[Array, Array]:
    """Indices and squared distances of each query's k nearest rows of X, nearest first.

    Equal distances go to the lower index. Without `queries`, each row of X asks for its nearest *other*
    rows. If there are fewer than k, all are returned. Memory is linear in the number of rows.
    """
    leave_out = queries is None
    queries = X if queries is None else queries
    n, m = X.shape[0], queries.shape[0]
    k = min(k, n - leave_out)
    indices, distances = np.empty((m, k), dtype=np.intp), np.empty((m, k))
    step = max(_BLOCK // n, 64)
    for start in range(0, m if k else 0, step):
        block = slice(start, start + step)
        D = squared_distances(queries[block], X)
        if leave_out:
            np.fill_diagonal(D[:, start:], np.inf)
        rows, columns = np.nonzero(np.partition(D, k - 1, axis=1)[:, k - 1 : k] >= D)
        order = np.lexsort((D[rows, columns], rows))
        chosen = order[np.searchsorted(rows, np.arange(len(D)))[:, None] + np.arange(k)]
        indices[block], distances[block] = columns[chosen], D[rows[chosen], columns[chosen]]
    return indices, distances


def neighbour_graph(indices: Array, weights: Array | float, columns: int | None = None) -> sparse.csr_array:
    """The directed graph whose row i has `weights[i]` at `indices[i]`; square unless `columns` is given."""
    n, k = indices.shape
    values = np.broadcast_to(weights, indices.shape).astype(float).ravel()
    return sparse.csr_array((values, indices.flatten(), np.arange(n + 1) * k), shape=(n, columns or n))


def heat_graph(X: Matrix, k: int, width: float = 1.0) -> sparse.csr_array:
    """The k-nearest-neighbour graph, with an edge wherever either end chose it.

    An edge of length r weighs exp(-r^2 / (width * s)), s being the mean squared neighbour distance.
    """
    indices, distances = nearest_neighbours(X, k)
    scale = width * distances.mean() if distances.any() else 1.0
    graph = neighbour_graph(indices, np.exp(-distances / scale))
    return graph.maximum(graph.T).tocsr()


def laplacian(weights: sparse.csr_array) -> sparse.csr_array:
    """Degrees minus weights."""
    return (sparse.diags_array(weights.sum(axis=1)) - weights).tocsr()
